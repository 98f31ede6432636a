import json
import os
import signal
import socket
import ssl
import subprocess
import sys
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest

from streamrec.cli import web_server
from streamrec.service.watchdog import Watchdog
from streamrec.web.tls import ensure_certificate
from tests.support.samples import HOPPER
from tests.support.scenes import make_scene
from tests.support.waiting import wait_until
from tests.support.web import TIMEOUT_S, TOKEN, create_client


@pytest.fixture
def start_server(database_path):
    """A function that runs `streamrec serve` and returns its process and the printed URL."""
    processes = []

    def start_process(*args, **environment):
        options = ["--db", database_path, "--port", "0", "--json"]
        process = subprocess.Popen(
            [sys.executable, "-m", "streamrec", "serve", *options, *args],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | environment,
        )
        processes.append(process)
        return process, json.loads(process.stdout.readline())["url"]

    yield start_process
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def post_recorder():
    """An HTTP server at `url` that appends the body of each POST request to `bodies`."""

    class RecordingHandler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), RecordingHandler) as server:
        server.bodies, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()


def test_sigterm_closes_open_sightings_and_event_streams(
    start_server, recognizer, camera, post_recorder
):
    recognizer.enroll("Grace", HOPPER)
    camera.image = make_scene("Grace")
    process, url = start_server(camera.url, "--webhook", post_recorder.url)
    base_url, token = url.split("#token=")
    assert base_url.startswith("http://127.0.0.1:") and len(token) >= 32
    with create_client(base_url, token) as client, client.stream("GET", "/api/events") as stream:
        assert b"Grace" in wait_until(lambda: post_recorder.bodies, TIMEOUT_S)[0]
        assert client.get("/api/sightings").json() == []
        assert client.get("/api/sightings?in_view=1").json()[0]["in_view"]
        process.send_signal(signal.SIGTERM)
        assert '"event": "left"' in stream.read().decode()
    assert (*process.communicate(timeout=30), process.returncode) == ("", "", 0)
    (sighting,) = recognizer.sightings()
    assert (sighting.name, sighting.in_view) == ("Grace", False)


def test_sigint_aborts_stalled_upload_without_output_or_telemetry(
    start_server, recognizer, post_recorder
):
    process, url = start_server(
        STREAMREC_TOKEN="persistent-secret",
        FASTAPI_OTEL_AUTO_CONFIGURE="true",
        OTEL_EXPORTER_OTLP_ENDPOINT=post_recorder.url,
    )
    assert "secret" not in url
    with (
        create_client(url, "persistent-secret") as client,
        socket.create_connection(("127.0.0.1", client.base_url.port)) as stalled_connection,
    ):
        stalled_connection.sendall(
            b"POST /api/enrolments HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n"
            b"Authorization: Bearer persistent-secret\r\n\r\n{"
        )
        assert client.get("/api/cameras").json() == []
        process.send_signal(signal.SIGINT)
        assert (*process.communicate(timeout=30), process.returncode) == ("", "", 0)
    assert post_recorder.bodies == []


def test_port_in_use_or_invalid_token_fails_without_creating_database(cli, database_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result = cli("serve", "--port", listener.getsockname()[1])
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert "already in use" in result.stderr
    for invalid_token in ("two words", ""):
        assert cli("serve", "--token", invalid_token).exit_code == 2
    assert not database_path.exists()


def test_https_server_responds_despite_1100_idle_connections(start_server, store, tmp_path):
    certificate_path, key_path = tmp_path / "server.crt", tmp_path / "server.key"
    ensure_certificate(certificate_path, key_path, ["127.0.0.1"])
    process, url = start_server("--tls-cert", certificate_path, "--tls-key", key_path)
    base_url, token = url.split("#token=")
    assert base_url.startswith("https://127.0.0.1:")
    psutil.Process(process.pid).rlimit(psutil.RLIMIT_NOFILE, (1024, 1024))
    tls_context = ssl.create_default_context(cafile=certificate_path)
    with create_client(base_url, token, verify=tls_context) as client, ExitStack() as stack:
        limits = psutil.Process().rlimit(psutil.RLIMIT_NOFILE)
        psutil.Process().rlimit(psutil.RLIMIT_NOFILE, (max(limits[0], 2048), limits[1]))
        address = ("127.0.0.1", client.base_url.port)
        for _ in range(1100):
            stack.enter_context(socket.create_connection(address, TIMEOUT_S))
        assert client.get("/api/people").json() == []
        process.send_signal(signal.SIGTERM)
        assert (*process.communicate(timeout=30), process.returncode) == ("", "", 0)


@pytest.mark.parametrize(("options", "scheme"), [([], "https"), (["--no-tls"], "http")])
def test_address_beyond_loopback_defaults_to_https(
    cli, database_path, monkeypatch, options, scheme
):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    status_codes = []

    def send_request(_watchdog):
        verify = bool(options) or ssl.create_default_context(cafile=f"{database_path}.crt")
        with create_client(f"{scheme}://127.0.0.1:{port}", verify=verify) as client:
            status_codes.append(client.get("/api/people").status_code)
        signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(web_server, "_is_loopback", lambda _listener: False)
    monkeypatch.setattr(Watchdog, "send_ping", send_request)
    result = cli("serve", "--port", port, "--token", TOKEN, *options)
    assert (result.exit_code, status_codes) == (0, [200])
    assert f"Open {scheme}://" in result.stdout
    assert ("unencrypted" if options else "fingerprint") in result.stderr


def test_invalid_tls_options_fail_without_creating_database(cli, database_path):
    for options in (["--tls-key", "a"], ["--tls-cert", "a"], ["--tls-cert", "a", "--no-tls"]):
        assert cli("serve", "--port", 0, *options).exit_code == 2
    assert not database_path.exists()
