import os
import select
import shutil
import subprocess
import sys
import time

import numpy as np
import PIL.ImageGrab
import pytest

from streamrec.errors import OutputError
from streamrec.outputs.video.window import PreviewWindow
from tests.support.clips import make_timestamps, write_clip

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these tests drive an X server")

# The module that needs PyAV is imported first, the order in which a window could hang.
VIEWER_SCRIPT = """
import pathlib, sys, time
import numpy as np
from streamrec.outputs.video.writer import VideoWriter
from streamrec.capture.video import open_video
from streamrec.outputs.video.window import PreviewWindow
list(open_video(sys.argv[1]))
green = np.full((240, 320, 3), (0, 200, 0), np.uint8)
with PreviewWindow("streamrec: Zoë") as window, VideoWriter(pathlib.Path(sys.argv[2])) as writer:
    writer.write_frame(green, 0)
    while window.show_frame(green):
        time.sleep(0.02)
        print(flush=True)
    assert not window.show_frame(green)
"""


@pytest.fixture(scope="module")
def display():
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("Xvfb and xdotool are not on PATH")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        yield f":{int(server.stdout.readline())}"
        server.terminate()


def wait_for_pixels(display, viewer, color, min_count):
    """Return the coordinates of at least `min_count` pixels of `color`, or None after 6 s."""
    for _ in range(12):
        time.sleep(0.5)
        assert viewer.poll() is None
        screen = np.asarray(PIL.ImageGrab.grab(xdisplay=display)).astype(int)
        pixels = np.argwhere((abs(screen - color) < 5).all(axis=2))
        if len(pixels) >= min_count:
            return pixels
    return None


def press_key(display, pixels, key):
    y, x = pixels.mean(axis=0).astype(int).astype(str)
    command = ["xdotool", "mousemove", x, y, "click", "1", "key", key]
    subprocess.run(command, env=os.environ | {"DISPLAY": display})


@pytest.mark.parametrize("key", ["q", "Escape"])
def test_window_shows_frame_until_quit_key(display, tmp_path, key):
    environment = os.environ | {"DISPLAY": display}
    command = [
        sys.executable,
        "-c",
        VIEWER_SCRIPT,
        write_clip(tmp_path / "a.mp4", make_timestamps(3)),
    ]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # Under Xvfb with no window manager, a Qt window is occasionally never painted.
    for attempt in range(4):
        viewer = subprocess.Popen(
            [*command, f"{attempt}.mp4"], env=environment, cwd=tmp_path, **pipes
        )
        try:
            assert select.select([viewer.stdout], [], [], 30)[0]
            if (
                green := wait_for_pixels(display, viewer, (0, 200, 0), 0.8 * 320 * 240)
            ) is not None:
                press_key(display, green, key)
                assert viewer.communicate(timeout=20)[1] == b""
                assert viewer.returncode == 0
                return
        finally:
            viewer.kill()
    pytest.fail("no window was painted")


def test_importing_pyav_first_raises_instead_of_hanging(display):
    script = "import av, numpy\nfrom streamrec.outputs.video.window import PreviewWindow\n"
    script += "PreviewWindow('a').show_frame(numpy.zeros((9, 9, 3), 'u1'))"
    environment = os.environ | {"DISPLAY": display}
    command = [sys.executable, "-c", script]
    process = subprocess.run(command, env=environment, capture_output=True, timeout=30)
    assert process.returncode == 0 or b"import cv2 before av" in process.stderr


def test_missing_display_raises_with_remedy(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    with pytest.raises(OutputError, match="no display") as error:
        PreviewWindow("streamrec")
    assert error.value.remedy == "output"


def test_invalid_display_raises_instead_of_aborting():
    command = [
        sys.executable,
        "-c",
        "from streamrec.outputs.video.window import PreviewWindow; PreviewWindow('a')",
    ]
    process = subprocess.run(command, env=os.environ | {"DISPLAY": "invalid"}, capture_output=True)
    assert process.returncode == 1
    assert b"OutputError: No window opens on display invalid" in process.stderr
    assert b"qt." not in process.stderr
