import itertools
import os
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from tempfile import TemporaryDirectory

import pytest

from streamrec.service import watchdog
from tests.support.rtsp import find_free_port
from tests.support.waiting import wait_until


@pytest.fixture
def receive_notifications(monkeypatch):
    """Each ping of the watchdog advances its clock by 50 s."""
    monkeypatch.setattr(watchdog, "monotonic", itertools.count(0, 50).__next__)
    with (
        TemporaryDirectory() as directory,  # `tmp_path` can exceed a socket path's length limit
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as receiver,
    ):
        receiver.bind(f"{directory}/notify")
        receiver.setblocking(False)
        monkeypatch.setenv("NOTIFY_SOCKET", receiver.getsockname())
        monkeypatch.setenv("WATCHDOG_USEC", "60000000")
        monkeypatch.setenv("WATCHDOG_PID", str(os.getpid()))

        def receive_all():
            notifications = []
            with suppress(BlockingIOError):
                while True:
                    notifications.append(receiver.recv(100).decode())
            return notifications

        yield receive_all


def test_pings_cease_while_a_camera_thread_is_blocked(
    recognizer, camera_url, receive_notifications
):
    is_released, messages = threading.Event(), []
    with (
        recognizer.monitor([camera_url], on_view=lambda _: is_released.wait(30)) as monitor,
        watchdog.Watchdog(monitor, messages.append) as notifier,
    ):
        wait_until(lambda: monitor.watchers[0].frame_count)
        for _ in range(5):
            notifier.send_ping()
        is_released.set()
        assert receive_notifications() == ["READY=1", "WATCHDOG=1", "WATCHDOG=1"]
        wait_until(lambda: monitor.watchers[0].frame_count > 1)
        notifier.send_ping()
    assert receive_notifications() == ["WATCHDOG=1", "STOPPING=1"]
    assert len(messages) == 1 and "neither a frame nor an outage" in messages[0]


def test_pings_continue_for_cameras_that_are_down_or_failed(recognizer, receive_notifications):
    with recognizer.monitor([f"http://127.0.0.1:{find_free_port()}/", "missing.mp4"]) as monitor:
        wait_until(lambda: monitor.watchers[0].connection_loss and monitor.get_failure(1))
        notifier = watchdog.Watchdog(monitor, pytest.fail)
        for _ in range(5):
            notifier.send_ping()
    assert receive_notifications() == ["WATCHDOG=1"] * 5


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_unit_passes_verification(tmp_path, pytestconfig):
    unit = (pytestconfig.rootpath / "deploy/streamrec.service").read_text()
    path = tmp_path / "streamrec.service"
    path.write_text(unit.replace("/opt/streamrec", sys.prefix))
    result = subprocess.run(["systemd-analyze", "verify", path], capture_output=True, text=True)
    assert result.returncode == 0 and path.name not in result.stderr
