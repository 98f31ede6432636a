import itertools
import logging
import os
import signal
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime
from types import SimpleNamespace
from urllib.parse import urlsplit

import cv2
import pytest

from streamrec.capture import live, packets
from streamrec.capture.video import open_video
from streamrec.errors import SourceError, UsageError
from streamrec.values import Frame, Lost
from tests.support.clips import make_numbered_image, make_timestamps, read_image_number, write_clip
from tests.support.http_camera import (
    encode_numbered_jpeg,
    make_mjpeg_responder,
    open_with_watchdog,
    read_next_item,
    serve_http,
)
from tests.support.rtsp import PASSWORD, RtspCamera, find_free_port, needs_mediamtx

LOGIN_PAGE = b"HTTP/1.0 200 OK\r\nContent-Length: 9\r\n\r\n<p>Log in"


@pytest.fixture
def short_timeouts(monkeypatch):
    monkeypatch.setattr(packets, "READ_TIMEOUT_S", 0.7)
    monkeypatch.setattr(live, "INITIAL_RETRY_DELAY_S", 0.001)
    monkeypatch.setattr(live, "MAX_RETRY_DELAY_S", 0.05)


@pytest.fixture
def clip_path(tmp_path):
    return write_clip(tmp_path / "a.mp4", make_timestamps(50), options={"bf": "0", "g": "5"})


@needs_mediamtx
@pytest.mark.usefixtures("short_timeouts")
def test_rtsp_reconnects_after_refusal_kill_and_timeout(tmp_path, clip_path, capfd):
    camera = RtspCamera(tmp_path, clip_path)
    with open_with_watchdog(camera.url) as video:
        assert (video.label, video.live, video.path) == (camera.label, True, None)
        assert next(iter(video)).reason == "connection refused"
        with camera:
            frames = [next(iter(video))]
            faults = (
                (camera.kill_server, camera.start_server),
                (camera.suspend_server, camera.resume_server),
            )
            for inject_fault, clear_fault in faults:
                inject_fault()
                failed_at = datetime.now(UTC)
                lost = read_next_item(Lost, video)
                assert frames[-1].captured_at <= lost.at
                assert (lost.at - failed_at).total_seconds() < 0.5  # not when the timeout expired
                assert PASSWORD not in lost.reason
                time.sleep(0.3)  # several retries fail, and none may yield another Lost
                clear_fault()
                frames.append(next(iter(video)))
    assert all(isinstance(frame, Frame) for frame in frames)
    for earlier, later in itertools.pairwise(frames):
        assert later.index > earlier.index
        elapsed_s = (later.captured_at - earlier.captured_at).total_seconds()
        assert later.time_s - earlier.time_s == pytest.approx(elapsed_s, abs=0.1)
    assert frames[-1].image.shape == make_numbered_image(0).shape
    assert capfd.readouterr() == ("", "")


@needs_mediamtx
def test_wrong_password_and_wrong_path_have_distinct_reasons(tmp_path, clip_path):
    with RtspCamera(tmp_path, clip_path) as camera:
        with open_with_watchdog(camera.url.replace(PASSWORD, "guess")) as video:
            assert "password was refused" in next(iter(video)).reason
        with open_with_watchdog(camera.url + "way") as video:
            assert "password" not in next(iter(video)).reason


@needs_mediamtx
def test_sigint_does_not_wait_for_unresponsive_camera(tmp_path, clip_path):
    script = """
import sys
from streamrec.capture import packets, video
packets.READ_TIMEOUT_S = 600
try:
    with video.open_video(sys.argv[1]) as camera:
        for frame in camera:
            print(frame.index, flush=True)
except KeyboardInterrupt:
    sys.exit(130)
"""
    with RtspCamera(tmp_path, clip_path) as camera:
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        child = subprocess.Popen([sys.executable, "-c", script, camera.url], **pipes)
        try:
            child.stdout.readline()
            camera.suspend_server()
            time.sleep(0.2)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=15)[1] == b""
        finally:
            child.kill()
    assert child.returncode == 130


def test_signal_handler_interrupts_retry_delay(monkeypatch):
    monkeypatch.setattr(live, "INITIAL_RETRY_DELAY_S", 600)
    with open_video(f"rtsp://127.0.0.1:{find_free_port()}/") as video:
        previous_handler = signal.signal(signal.SIGALRM, lambda *_: video.stop())
        try:
            assert isinstance(next(iter(video)), Lost)
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            assert list(video) == []
        finally:
            signal.signal(signal.SIGALRM, previous_handler)
    assert not video._prefetcher._thread.is_alive()


def test_retry_connection_interrupts_retry_delay(monkeypatch):
    monkeypatch.setattr(live, "INITIAL_RETRY_DELAY_S", 600)
    responders = iter([lambda request: None, make_mjpeg_responder(250, 0.01)])
    with (
        serve_http(lambda request: next(responders)(request)) as url,
        open_with_watchdog(url) as video,
    ):
        assert isinstance(next(iter(video)), Lost)
        video.retry_connection()
        assert isinstance(next(iter(video)), Frame)


def test_retry_delay_doubles_up_to_maximum():
    def refuse_connection():
        raise live.OutageError("refused")

    def record_delay(delay_s):
        delays_s.append(delay_s)
        prefetcher.stopped = len(delays_s) == 8

    delays_s, prefetcher = [], SimpleNamespace(stopped=False, wait_for_retry=record_delay)
    items = live.read_live_frames(refuse_connection, None, prefetcher, "camera 0")
    assert [lost.reason for lost in items] == ["refused"]
    assert delays_s == [0.25, 0.5, 1, 2, 4, 8, 10, 10]


def test_newest_frame_replaces_queued_frame():
    sent_numbers = []
    with (
        serve_http(make_mjpeg_responder(250, 0.01, sent_numbers)) as url,
        open_with_watchdog(url) as video,
    ):
        assert PASSWORD not in video.label
        for _ in range(3):
            time.sleep(0.4)
            newest_number = sent_numbers[-1] if sent_numbers else 0
            assert read_image_number(next(iter(video)).image) >= newest_number - 20


def test_fps_limit_applies_to_stream():
    with (
        serve_http(make_mjpeg_responder(250, 0.01)) as url,
        open_with_watchdog(url, fps=5) as video,
    ):
        frames = list(itertools.islice(video, 4))
    assert len({int(frame.time_s * 5 + 0.01) for frame in frames}) == 4
    assert all(read_image_number(frame.image) == frame.index for frame in frames)


@pytest.mark.usefixtures("short_timeouts")
def test_100_reconnections_leak_no_thread_or_descriptor(monkeypatch):
    def count_resources():
        return len(os.listdir("/dev/fd")), threading.active_count()  # noqa: PTH208

    monkeypatch.setattr(live, "MAX_RETRY_DELAY_S", 0.001)
    baseline = count_resources()
    with serve_http(make_mjpeg_responder(3, 0)) as url, open_with_watchdog(url) as video:
        items = list(itertools.islice((item for item in video if isinstance(item, Lost)), 100))
        during = count_resources()
    assert len(items) == 100
    assert during[0] <= baseline[0] + 6 and during[1] <= baseline[1] + 6
    assert count_resources()[0] <= baseline[0] and count_resources()[1] <= baseline[1]


@pytest.mark.usefixtures("short_timeouts")
@pytest.mark.parametrize(
    ("send_response", "reason"),
    [
        (lambda request: time.sleep(1), "connection timed out"),
        (lambda request: request.wfile.write(b"HTTP/1.0 404 No\r\n\r\n"), "no stream at that path"),
        (lambda request: request.wfile.write(LOGIN_PAGE), "not video"),
    ],
)
def test_server_without_video_reports_outage_reason(send_response, reason):
    with serve_http(send_response) as url, open_with_watchdog(url) as video:
        assert reason in next(iter(video)).reason


def test_stream_with_only_audio_packets_times_out(tmp_path, monkeypatch):
    monkeypatch.setattr(packets, "FRAME_TIMEOUT_S", 0.3)
    content = write_clip(tmp_path / "a.ts", make_timestamps(10), audio=("aac", 0, 12)).read_bytes()

    def send_response(request):
        request.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
        for start in range(0, len(content), 1000):
            request.wfile.write(content[start : start + 1000])
            time.sleep(0.02)

    with serve_http(send_response) as url, open_with_watchdog(url) as video:
        assert read_next_item(Lost, video).reason == "the server sends no video"


def test_finite_http_file_plays_once_in_real_time(tmp_path):
    content = write_clip(tmp_path / "a.mkv", make_timestamps(15)).read_bytes()
    header = b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n" % len(content)
    with (
        serve_http(lambda request: request.wfile.write(header + content)) as url,
        open_with_watchdog(url) as video,
    ):
        frames = list(video)
    assert read_image_number(frames[-1].image) == frames[-1].index == 14
    assert frames[-1].time_s > 0.2  # paced in real time


@pytest.mark.usefixtures("short_timeouts")
def test_connection_events_are_logged_without_credentials_or_path(caplog):
    caplog.set_level(logging.DEBUG, "streamrec")
    with serve_http(make_mjpeg_responder(3, 0)) as url, open_with_watchdog(url) as video:
        for _ in range(2):
            read_next_item(Lost, video)
    origin = f"http://127.0.0.1:{urlsplit(url).port}: "
    assert all(message.startswith(origin) for message in caplog.messages)
    events = [message.removeprefix(origin) for message in caplog.messages]
    assert events[0] == "connected"
    assert events[1].startswith("outage started: ")
    assert events[2].endswith("retrying in 0.001 s")
    assert events[3] == "reconnected"
    assert not any(PASSWORD in event or "/live" in event for event in events)


def test_decode_errors_are_logged_at_a_limited_rate_and_skipped(caplog):
    def encode_image(number):
        return (
            b"\xff\xd8\xff\xfe\x00\x02corrupt\xff\xd9"
            if 10 <= number < 15
            else encode_numbered_jpeg(number)
        )

    send_response = make_mjpeg_responder(20, 0.01, encode_image=encode_image)
    with serve_http(send_response) as url, open_with_watchdog(url) as video:
        read_next_item(Lost, video)
    messages = [message for message in caplog.messages if "cannot be decoded" in message]
    assert messages == [
        f"Skipped a packet that cannot be decoded (InvalidDataError; {error_count} in this stream)"
        for error_count in (1, 2, 4)
    ]


@pytest.fixture
def webcam(monkeypatch, clip_path):
    """A fake device backed by a recording, whose end simulates a disconnection."""
    real_capture, state = (
        cv2.VideoCapture,
        SimpleNamespace(is_connected=True, devices=[], settings={}),
    )

    def open_capture(device, _backend):
        state.devices.append(device)
        file = (
            real_capture(str(clip_path), cv2.CAP_FFMPEG) if state.is_connected else real_capture()
        )
        return SimpleNamespace(
            set=state.settings.__setitem__,
            **{name: getattr(file, name) for name in ("isOpened", "grab", "retrieve", "release")},
        )

    monkeypatch.setattr(cv2, "VideoCapture", open_capture)
    return state


@pytest.mark.usefixtures("short_timeouts")
def test_webcam_uses_resolution_and_reopens_after_disconnect(webcam):
    with open_with_watchdog("2", resolution=(1280, 720), rotate=90) as video:
        assert (video.label, video.live) == ("camera 2", True)
        first = read_next_item(Frame, video)
        assert first.image.shape == (128, 96, 3)
        assert "stopped sending" in read_next_item(Lost, video).reason
        assert next(iter(video)).time_s > first.time_s
    assert set(webcam.devices) == {2}
    assert webcam.settings[cv2.CAP_PROP_FRAME_WIDTH] == 1280
    assert webcam.settings[cv2.CAP_PROP_FRAME_HEIGHT] == 720


def test_missing_camera_raises_without_native_output(capfd):
    with pytest.raises(SourceError, match="Cannot open camera 99: check that it is plugged in"):
        open_video(99)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("source", "options"), [(-1, {}), (200, {}), (99, {"start_s": 1}), (99, {"resolution": (0, 1)})]
)
def test_invalid_camera_options_are_rejected(source, options):
    with pytest.raises(UsageError):
        open_video(source, **options)
