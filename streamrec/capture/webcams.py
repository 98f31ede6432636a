"""Cameras attached to this computer, read by OpenCV."""

import sys
from typing import cast

import cv2

from streamrec.capture.conversion import FrameConverter
from streamrec.capture.live import Connection, OutageError
from streamrec.errors import SourceError
from streamrec.values import Image

_PERMISSION_HINT = {
    "linux": "that you are in the video group",
    "darwin": "that this terminal may use it (System Settings, Privacy & Security, Camera)",
}.get(sys.platform, "that the privacy settings let desktop apps use it")


class Webcam:
    """A local camera. The constructor opens it, so a missing device is an error, not an outage."""

    def __init__(
        self, device: int | str, resolution: tuple[int, int] | None, converter: FrameConverter
    ) -> None:
        self._device, self._converter = device, converter
        self._resolution = resolution
        self._capture = self._open_capture()
        if not self._capture.isOpened():
            raise SourceError(
                f"Cannot open {converter.label}: check that it is plugged in, that no other "
                f"program is using it and {_PERMISSION_HINT}, or give another camera's number, a "
                "video file or a stream URL."
            )

    def connect_device(self) -> Connection:
        """Read frames until the device fails, after reopening it if necessary."""
        if not self._capture.isOpened():
            self._capture = self._open_capture()
        try:
            while self._capture.grab():
                yield self._retrieve_image
        finally:
            self._capture.release()
        raise OutageError("the camera stopped sending frames")

    def _open_capture(self) -> cv2.VideoCapture:
        capture = cv2.VideoCapture(self._device, cv2.CAP_V4L2 if sys.platform == "linux" else 0)
        if self._resolution:
            # USB 2 carries only about five uncompressed 1080p frames per second.
            capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, self._resolution[0])
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, self._resolution[1])
        return capture

    def _retrieve_image(self) -> Image:
        is_decoded, image = self._capture.retrieve()
        if not is_decoded:
            raise OutageError("the camera sent a corrupt frame")
        return self._converter.convert_array(cast(Image, image))
