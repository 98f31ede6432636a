"""A video source with its options."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from streamrec.capture.geometry import Geometry
from streamrec.capture.stream_options import StreamOptions
from streamrec.capture.urls import is_url, redact_url
from streamrec.core.names import format_path
from streamrec.core.times import parse_timezone
from streamrec.errors import SourceError, UsageError
from streamrec.values import Box

if TYPE_CHECKING:
    from streamrec.capture.video import Video, VideoSource


@dataclass(frozen=True)
class Camera:
    """Any video source, and the options for watching it."""

    source: VideoSource = field(repr=False)  # a URL may contain a password
    label: str | None = None
    """Its name in the sighting log. Defaults to its path, number, or URL without credentials."""
    ignore: Sequence[Box] = ()
    """Regions in which faces are ignored, such as a poster, a mirror or the street."""
    resolution: tuple[int, int] | None = None
    """The width and height to request from a webcam."""
    start: datetime | None = None
    """A recording's start time, which overrides its metadata."""
    rotate: int | None = None
    """Degrees clockwise by which to rotate the frames of a camera on its side or upside down."""
    aspect_ratio: str | float | None = None
    """The display ratio before rotation, such as "16:9", if the pixels are not square."""
    timezone: str | None = None
    """The zone of a recorder's clock, such as "Europe/Berlin"."""
    poll_interval_s: float | None = None
    """The period of requests to a snapshot URL. Defaults to 1 s."""
    certificate_sha256: str | None = None
    """The fingerprint of the camera's TLS certificate, which is then the only one accepted."""

    def __post_init__(self) -> None:
        _ = self.geometry, self._stream_options  # both validate their fields
        if self.timezone is not None:
            parse_timezone(str(self.timezone))

    @property
    def geometry(self) -> Geometry:
        return Geometry(0 if self.rotate is None else self.rotate, self.aspect_ratio)

    @property
    def _stream_options(self) -> StreamOptions:
        return StreamOptions(self.poll_interval_s, self.certificate_sha256)

    def open_video(self, fps: float | None = None, start_s: float = 0) -> Video:
        """Open the source with these options. See `video.open_video` for the parameters."""
        from streamrec.capture.video import open_video  # OpenCV takes 0.1 s to import

        return open_video(
            self.source,
            fps=fps,
            resolution=self.resolution,
            start_s=start_s,
            geometry=self.geometry,
            timezone=self.timezone,
            stream_options=self._stream_options,
        )

    @property
    def display_label(self) -> str:
        """The source's name in the sighting log, available before the source is opened."""
        source = self.source
        if self.label or not isinstance(source, int | str | os.PathLike):
            return self.label or "frames"
        if self.file_path:
            return format_path(self.file_path)
        if str(source).isdecimal():
            return f"camera {int(str(source))}"
        if is_url(str(source)):
            return redact_url(str(source))
        return format_path(f"camera {source}" if str(source).startswith("/dev/") else str(source))

    @property
    def file_path(self) -> Path | None:
        """The source's path if it is an existing regular file, else None."""
        if isinstance(self.source, str | os.PathLike) and Path(self.source).is_file():
            return Path(self.source)
        return None


@dataclass(frozen=True)
class Failure:
    """A permanent error of one source. The other sources continue."""

    camera: Camera
    error: SourceError | UsageError


def parse_resolution(text: str) -> tuple[int, int]:
    """Parse text such as "1280x720" into (width, height)."""
    if match := re.fullmatch(r" *([1-9]\d{0,4}) *[xX\u00d7] *([1-9]\d{0,4}) *", text):
        return int(match[1]), int(match[2])
    raise UsageError("A resolution must be a width and a height, such as 1280x720.")
