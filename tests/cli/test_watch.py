import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager

import av
import pytest

from tests.outputs.video.test_window import display, press_key, wait_for_pixels  # noqa: F401
from tests.support.rows import read_database_bytes
from tests.support.rtsp import PASSWORD, RtspCamera, needs_mediamtx
from tests.support.samples import HOPPER
from tests.support.scenes import write_clip


@pytest.fixture(scope="module")
def video_path(tmp_path_factory):
    return write_clip(
        tmp_path_factory.mktemp("clips") / "a.mp4", (2, "Grace"), (2,), (2, None, "Eileen")
    )


@contextmanager
def start_process(database_path, *args, **environment):
    """Run streamrec in a subprocess, and kill it after 90 s so that no test can hang."""
    command = [sys.executable, "-m", "streamrec", *args, "--db", database_path]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | environment, **pipes) as process:
        kill_timer = threading.Timer(90, process.kill)
        kill_timer.start()
        try:
            yield process
        finally:
            kill_timer.cancel()
            process.kill()


def wait_for_event(process, kind):
    while (event := json.loads(process.stdout.readline()))["event"] != kind:
        pass
    return event


def test_reprocessing_after_an_enrolment_replaces_the_sightings(cli, video_path, tmp_path):
    first_records = cli("watch", "--json", video_path).records
    names_and_times = [(record["name"], record["started_at"]) for record in first_records]
    assert names_and_times == [(None, None)] * 2
    cli("enroll", "Grace", HOPPER)
    moved_path = shutil.copy(video_path, tmp_path / "moved.mp4")
    second_records = cli("watch", "--json", moved_path, "--start", "2027-03-14T09:30Z").records
    assert [record["name"] for record in second_records] == ["Grace", None]
    assert cli("log", "--json").records == second_records
    assert cli("log", "--json", "--since", "2027-03-14T09:30:03Z").records == second_records[1:]


def test_truncated_recording_is_logged_and_reported(cli, tmp_path):
    video_bytes = write_clip(tmp_path / "a.mkv", (15, "Grace"), (15, "Eileen")).read_bytes()
    (truncated_path := tmp_path / "cut.mkv").write_bytes(video_bytes[: len(video_bytes) // 2])
    result = cli("watch", "--json", truncated_path)
    assert result.exit_code == 1 and "cut.mkv" in result.stderr
    assert result.records == cli("log", "--json").records != []


def test_output_has_every_frame_and_never_overwrites(cli, video_path, tmp_path):
    assert cli("watch", video_path, "--output", tmp_path / "out.mp4").exit_code == 0
    with av.open(tmp_path / "out.mp4") as container:
        assert (container.streams.video[0].name, len(list(container.decode()))) == ("h264", 36)
    for existing_path in (video_path, tmp_path / "out.mp4"):
        original_bytes = existing_path.read_bytes()
        result = cli("watch", video_path, "--output", existing_path)
        assert result.exit_code == 1 and "already exists" in result.stderr
        assert existing_path.read_bytes() == original_bytes


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere there is always a display")
def test_missing_camera_or_display_prints_one_line_with_a_remedy(
    store, cli, video_path, monkeypatch
):
    monkeypatch.delenv("DISPLAY", raising=False)
    for args, remedy in (([99], "plugged in"), ([video_path, "--show"], "--output")):
        result = cli("watch", *args)
        assert (result.exit_code, result.stderr.count("\n")) == (1, 1) and remedy in result.stderr


def test_window_shows_the_video_until_q_is_pressed(display, store, database_path, tmp_path):  # noqa: F811
    video_path = write_clip(tmp_path / "long.mp4", (60, "Grace"))
    for _ in range(4):  # under Xvfb with no window manager, a window occasionally stays unpainted
        with start_process(
            database_path, "watch", video_path, "--show", "--events", "--json", DISPLAY=display
        ) as process:
            wait_for_event(process, "arrived")
            background_pixels = wait_for_pixels(display, process, (120, 120, 120), 50_000)
            if background_pixels is None:
                process.kill()
                continue
            press_key(display, background_pixels, "q")
            assert wait_for_event(process, "left")["end_s"] < 59
            assert process.stderr.read() == "Stopped before the end of the recording.\n"
            return
    pytest.fail("no window was painted")


@pytest.fixture
def camera(tmp_path):
    path = tmp_path / "loop.mp4"
    with RtspCamera(tmp_path, write_clip(path, (1, "Grace"))) as rtsp_camera:
        yield rtsp_camera


@needs_mediamtx
def test_stream_handles_enrolment_outage_and_sigterm(
    camera, recognizer, cli, database_path, tmp_path
):
    (cameras_path := tmp_path / "cameras.toml").write_text(f'[[camera]]\nsource = "{camera.url}"')
    with start_process(
        database_path, "watch", "--cameras", cameras_path, "--events", "--json"
    ) as process:
        assert wait_for_event(process, "arrived")["source"] == camera.label
        recognizer.enroll("Grace", HOPPER)
        assert wait_for_event(process, "named")["name"] == "Grace"
        camera.kill_server()
        departures = [wait_for_event(process, "left")]
        camera.start_server()
        wait_for_event(process, "arrived")
        process.terminate()
        departures.append(wait_for_event(process, "left"))
        messages = process.stderr.read()
        assert process.wait() == 0
    down_message, recovery_message = messages.splitlines()
    assert "is down" in down_message and "is back" in recovery_message
    assert [{"event": "left"} | record for record in cli("log", "--json").records] == departures
    outages = recognizer.outages(source=camera.url)
    assert [outage.ended_at is None for outage in outages] == [False, True]
    assert PASSWORD not in messages and PASSWORD.encode() not in read_database_bytes(database_path)


@needs_mediamtx
@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGHUP])
def test_signal_finalizes_the_output_file_without_messages(
    camera, store, database_path, tmp_path, stop_signal
):
    output_path = tmp_path / "out.mp4"
    with start_process(
        database_path, "watch", camera.url, "--events", "--json", "--output", output_path
    ) as process:
        wait_for_event(process, "arrived")
        process.send_signal(stop_signal)
        wait_for_event(process, "left")
        assert (process.stderr.read(), process.wait()) == ("", 0)
    with av.open(output_path) as container:
        assert next(container.decode()).width == 480


@needs_mediamtx
def test_enrolment_from_a_stream_prints_prompts(camera, store, cli, monkeypatch):
    monkeypatch.setattr("streamrec.enrolment.guide.TURN_TIMEOUT_S", 0.1)
    result = cli("enroll", "Grace", camera.url, "--no-preview")
    assert result.exit_code == 0 and "Look straight" in result.stderr and "enough" in result.stderr
    assert cli("identify", "--json", HOPPER).records[0]["name"] == "Grace"
    assert PASSWORD.encode() not in read_database_bytes(store.path)
