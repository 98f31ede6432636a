"""A real RTSP camera on loopback: a mediamtx server that publishes a recording in a loop.

with RtspCamera(tmp_path, clip_path) as camera:     # mark the test with `needs_mediamtx`
    recognizer.watch(camera.url)                    # the URL contains PASSWORD
    camera.suspend_server(); camera.resume_server(); camera.kill_server(); camera.start_server()
"""

import itertools
import json
import shutil
import signal
import socket
import subprocess
import threading
import time
from contextlib import suppress

import av
import pytest

PASSWORD = "hunter2secret"

needs_mediamtx = pytest.mark.skipif(
    not shutil.which("mediamtx"), reason="the RTSP server mediamtx is not on PATH"
)


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class RtspCamera:
    """`clip_path` is an H.264 recording, preferably with frequent keyframes and no B-frames."""

    def __init__(self, directory, clip_path, *, path="door", server_settings=None):
        """`server_settings` override those of mediamtx. The clip is published over plain RTSP."""
        self._clip_path = clip_path
        port = find_free_port()
        address = f"127.0.0.1:{port}"
        self.label = f"rtsp://{address}/{path}"
        self.url = f"rtsp://viewer:{PASSWORD}@{address}/{path}"
        self._server = None
        self._config_path = directory / f"mediamtx-{port}.yml"
        disabled = ("rtmp", "hls", "webrtc", "srt", "api", "metrics", "pprof", "playback")
        users = [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {"user": "viewer", "pass": PASSWORD, "permissions": [{"action": "read"}]},
        ]
        settings = dict.fromkeys(disabled, False) | {
            "logLevel": "error",
            "rtspAddress": address,
            "rtspTransports": ["tcp"],
            "authInternalUsers": users,
            "paths": {path: {}},
        }
        settings |= server_settings or {}
        self._transport = settings["rtspTransports"][0]
        self._config_path.write_text(json.dumps(settings))  # JSON is valid YAML

    def start_server(self):
        """Start the server, and return once the stream can be read."""
        self._server = subprocess.Popen(
            ["mediamtx", self._config_path], stdout=subprocess.DEVNULL, cwd=self._config_path.parent
        )
        self._publishing, self._killed = threading.Event(), threading.Event()
        self._publisher = threading.Thread(target=self._run_publisher, daemon=True)
        self._publisher.start()
        if not self._publishing.wait(20):
            self.kill_server()
            raise TimeoutError("mediamtx did not accept the stream within 20 s")

    def kill_server(self):
        """Simulate a power failure, except that the kernel closes the connections."""
        if self._server:
            self._killed.set()
            self._server.kill()
            self._server.wait()
            self._publisher.join()
            self._server = None

    def suspend_server(self):
        """Stop sending data. Connections stay open, and new ones are accepted."""
        self._server.send_signal(signal.SIGSTOP)

    def resume_server(self):
        self._server.send_signal(signal.SIGCONT)

    def __enter__(self):
        self.start_server()
        return self

    def __exit__(self, *_):
        self.kill_server()

    def _run_publisher(self):
        while not self._killed.wait(0.02):
            with suppress(av.FFmpegError, OSError):  # the server has not started, or was killed
                self._publish_clip()

    def _publish_clip(self):
        options = {"rtsp_transport": self._transport}
        with (
            av.open(str(self._clip_path)) as clip,
            av.open(self.label, "w", format="rtsp", container_options=options) as server,
        ):
            input_stream = clip.streams.video[0]
            output_stream = server.add_stream_from_template(input_stream)
            packets = [
                (bytes(packet), packet.pts, packet.dts, packet.is_keyframe)
                for packet in clip.demux(input_stream)
                if packet.size
            ]
            first_dts, last_dts = packets[0][2], packets[-1][2]
            loop_ticks = (last_dts - first_dts) * len(packets) // (len(packets) - 1)
            start_s = time.monotonic()
            for loop_index in itertools.count():
                offset_ticks = loop_index * loop_ticks - first_dts
                for data, pts, dts, is_keyframe in packets:
                    packet = av.Packet(data)
                    packet.pts, packet.dts = pts + offset_ticks, dts + offset_ticks
                    packet.stream, packet.time_base = output_stream, input_stream.time_base
                    packet.is_keyframe = is_keyframe
                    deadline_s = start_s + packet.dts * input_stream.time_base
                    if self._killed.wait(deadline_s - time.monotonic()):
                        return
                    server.mux(packet)
                    self._publishing.set()
