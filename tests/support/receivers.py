"""A real HTTP server and a real MQTT broker on loopback, which tests can stop and restart."""

import json
import shutil
import socket
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from paho.mqtt.client import CallbackAPIVersion, Client

from tests.support.rtsp import PASSWORD, find_free_port
from tests.support.waiting import wait_until

MOSQUITTO = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")
needs_mosquitto = pytest.mark.skipif(not MOSQUITTO, reason="mosquitto is not installed")


def summarize_alerts(alerts):
    return [(alert["event"], alert["name"]) for alert in alerts]


def make_alert_pairs(*names):
    """Return the expected summary of one arrival and one departure for each of `names`."""
    return [(event, name) for name in names for event in ("arrived", "left")]


class WebhookServer:
    """Accepts alerts while `status_code` is 200, and blocks while `response_gate` is cleared."""

    def __init__(self):
        self.alerts, self.requests, self.status_code, self.location = [], [], 200, None
        self.retry_after = None
        self.response_gate = threading.Event()
        self.response_gate.set()
        self.port = find_free_port()
        self.url = f"http://user:{PASSWORD}@127.0.0.1:{self.port}/hooks/{PASSWORD}?key={PASSWORD}"
        self._server = None

    def start_server(self):
        webhook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                alert = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                webhook.requests.append((self.path, self.headers["Authorization"]))
                webhook.response_gate.wait()
                if (status_code := webhook.status_code) == 200:
                    webhook.alerts.append(alert)
                with suppress(OSError):
                    self.send_response(status_code)
                    self.send_header("Location", webhook.location or "/")
                    if webhook.retry_after:
                        self.send_header("Retry-After", webhook.retry_after)
                    self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def stop_server(self):
        self.response_gate.set()
        if self._server:
            self._server.shutdown()
            self._server.server_close()


class MosquittoServer:
    def __init__(self, directory):
        self.port = find_free_port()
        self.url = f"mqtt://user:{PASSWORD}@127.0.0.1:{self.port}"
        self._config_path, password_path = directory / "mosquitto.conf", directory / "passwords"
        subprocess.run(
            ["mosquitto_passwd", "-b", "-c", password_path, "user", PASSWORD], check=True
        )
        # Without `user root`, a broker started by root switches to a user without read access.
        self._config_path.write_text(
            f"listener {self.port} 127.0.0.1\nuser root\npassword_file {password_path}\n"
        )
        self._process, self._clients = None, []

    def append_configuration(self, line):
        self._config_path.write_text(f"{self._config_path.read_text()}{line}\n")

    def start_server(self):
        command = [MOSQUITTO, "-c", self._config_path]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        wait_until(self._is_listening)

    def stop_server(self):
        while self._clients:
            client = self._clients.pop()
            client.disconnect()
            client.loop_stop()
        if self._process:
            self._process.kill()
            self._process.wait()

    def subscribe_to_all(self):
        """Return the latest payload by topic and the list of events. Both keep updating."""
        payloads, events = {}, []

        def handle_message(_client, _userdata, message):
            if message.topic.endswith("/events"):
                events.append(json.loads(message.payload))
            elif message.payload:
                payloads[message.topic] = message.payload.decode(
                    "latin-1" if message.topic.endswith("/picture") else "utf-8"
                )
            else:
                payloads.pop(message.topic, None)

        client = Client(CallbackAPIVersion.VERSION2)
        client.username_pw_set("user", PASSWORD)
        client.on_message = handle_message
        client.connect("127.0.0.1", self.port)
        client.subscribe("#")
        client.loop_start()
        self._clients.append(client)
        client.publish("ready", "1")  # delivered after all retained messages
        wait_until(lambda: payloads.pop("ready", None))
        return payloads, events

    def _is_listening(self):
        with socket.socket() as connection:
            return connection.connect_ex(("127.0.0.1", self.port)) == 0
