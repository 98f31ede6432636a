"""A desktop window that displays frames as they arrive."""

import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Self

import cv2

from streamrec.errors import OutputError
from streamrec.values import Image

_QUIT_KEYS = (ord("q"), ord("Q"), 27)  # 27 is Esc
_MAX_INITIAL_SIZE_PX = (1280, 720)


class PreviewWindow:
    """A resizable window, which appears with the first frame. Use it on the main thread."""

    def __init__(self, title: str) -> None:
        os.environ.setdefault("QT_LOGGING_RULES", "*=false")
        if sys.platform == "linux":
            _require_display()
        self._title = title.encode(errors="replace").decode()
        self._is_created = False
        self._is_closed = False

    def show_frame(self, image: Image) -> bool:
        """Display a BGR frame. Return False once the user closes the window or presses q or Esc."""
        if not self.poll_events():
            return False
        if not self._is_created:
            height, width = image.shape[:2]
            scale = min(1, _MAX_INITIAL_SIZE_PX[0] / width, _MAX_INITIAL_SIZE_PX[1] / height)
            cv2.namedWindow(self._title, cv2.WINDOW_NORMAL | cv2.WINDOW_GUI_NORMAL)
            cv2.resizeWindow(self._title, round(width * scale), round(height * scale))
            self._is_created = True
        cv2.imshow(self._title, image)
        return self.poll_events()

    def poll_events(self) -> bool:
        """Process GUI events between frames. Return False once the window is closed."""
        if self._is_created and not self._is_closed:
            quit_pressed = cv2.pollKey() & 0xFF in _QUIT_KEYS
            if quit_pressed or not self._is_visible():
                self.close()
        return not self._is_closed

    def close(self) -> None:
        if self._is_created and not self._is_closed:
            with suppress(cv2.error):  # the user has already closed it
                cv2.destroyWindow(self._title)
                cv2.pollKey()
        self._is_closed = True

    def _is_visible(self) -> bool:
        try:
            return cv2.getWindowProperty(self._title, cv2.WND_PROP_VISIBLE) != 0
        except cv2.error:  # the Qt backend shuts down with its last window
            return False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _require_display() -> None:
    if not os.environ.get("DISPLAY"):
        raise OutputError(
            "There is no display for a window: run this on a desktop or over ssh -X.",
            remedy="output",
        )
    # The OpenCV and PyAV wheels each bundle libxcb-shm. The first copy loaded is used by both, and
    # PyAV's makes Qt hang.
    wheel_names = re.findall(rb"(\w+)\.libs/libxcb-shm", Path("/proc/self/maps").read_bytes())
    if set(wheel_names) == {b"av"}:
        raise OutputError("A window would hang: import cv2 before av in your program.")
    # Qt aborts the process when it cannot start, so test it in a subprocess first.
    script = "import os, cv2; cv2.namedWindow('test'); os._exit(0)"
    if subprocess.run([sys.executable, "-P", "-c", script], capture_output=True).returncode:
        raise OutputError(
            f"No window opens on display {os.environ['DISPLAY']}: check DISPLAY, that libSM and "
            "libICE are installed and that OpenCV is not a headless build.",
            remedy="output",
        )
