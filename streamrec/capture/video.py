"""`open_video`: one interface to recordings, webcams, network streams and iterables of frames."""

import os
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeGuard

import cv2

from streamrec.capture.arrays import read_array_frames
from streamrec.capture.frames import check_frame_size
from streamrec.capture.geometry import DEFAULT_GEOMETRY, Geometry, VideoProperties
from streamrec.capture.live import read_live_frames
from streamrec.capture.prefetcher import FramePrefetcher
from streamrec.capture.start_time import StartTime
from streamrec.capture.stream_options import DEFAULT_STREAM_OPTIONS, StreamOptions
from streamrec.capture.urls import get_url_origin, is_remote_source, is_url, redact_url
from streamrec.core.times import parse_timezone
from streamrec.errors import UsageError
from streamrec.values import Frame, Image, Lost

if TYPE_CHECKING:
    from streamrec.capture.conversion import FrameConverter, PacketListener

type VideoSource = int | str | os.PathLike[str] | Iterable[Image | Frame]

_VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv", ".ogv"),
    *(".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".vob", ".mxf", ".dv", ".dav", ".y4m"),
    *(".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg", ".vvc", ".obu", ".ivf"),
    *(".3g2", ".f4v", ".qt", ".divx", ".m2t", ".m2v", ".tod", ".ifv", ".rm", ".rmvb", ".wtv"),
}

if "OPENCV_LOG_LEVEL" not in os.environ:  # every failure that OpenCV would print is raised instead
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


class Video:
    """An open source, created by `open_video`. Iterate it once, inside `with`.

    A live source yields `Lost` once per outage and continues. A truncated recording yields the
    frames that can be decoded and then raises `SourceError`.
    """

    def __init__(
        self,
        label: str,
        prefetcher: FramePrefetcher,
        items: Iterable[Frame | Lost],
        *,
        path: Path | None = None,
        duration_s: float | None = None,
        timezone: str | None = None,
        converter: FrameConverter | None = None,
    ) -> None:
        self.label = label
        """The path, "camera 0", "frames", or a URL without its credentials."""
        self.live = prefetcher.live
        self.path = path
        self.duration_s = duration_s
        self._timezone, self._converter = timezone, converter
        self._prefetcher = prefetcher
        self._items = iter(items)
        # This also runs at interpreter exit, when a thread inside FFmpeg would crash.
        weakref.finalize(self, prefetcher.close)

    @cached_property
    def start_time(self) -> StartTime | None:
        """A recording's start time with its origin; None for other sources."""
        if self.path is None:
            return None
        from streamrec.capture.container import read_start_time

        return read_start_time(self.path, self._timezone)

    @property
    def recorded_at(self) -> datetime | None:
        """A recording's start time, from its metadata or its file name."""
        return self.start_time.at if self.start_time else None

    @property
    def properties(self) -> VideoProperties | None:
        """The codec, size and orientation, available once a frame has been yielded."""
        return self._converter.properties if self._converter else None

    def __iter__(self) -> Iterator[Frame | Lost]:
        # Not `yield from`, which would close the source when the caller breaks out of a loop.
        for item in self._items:  # noqa: UP028
            yield item

    def set_packet_listener(self, listener: PacketListener) -> None:
        """Pass a network stream's further video packets to `listener`, on the decoding thread."""
        if self._converter:
            self._converter.packet_listener = listener

    def stop(self) -> None:
        """End the iteration promptly. Safe from any thread, and from a signal handler."""
        self._prefetcher.request_stop()

    def retry_connection(self) -> None:
        """Make a live source that is down reconnect without delay. Safe from any thread."""
        self._prefetcher.request_retry()

    def close(self) -> None:
        """Stop, and wait for the decoding thread to release the source."""
        self._prefetcher.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def is_video_file(path: Path) -> bool:
    """Return whether `path` has the suffix of a video format, ignoring case."""
    return path.suffix.lower() in _VIDEO_SUFFIXES


def open_video(
    source: VideoSource,
    *,
    fps: float | None = None,
    resolution: tuple[int, int] | None = None,
    start_s: float = 0,
    end_s: float | None = None,
    geometry: Geometry = DEFAULT_GEOMETRY,
    timezone: str | None = None,
    stream_options: StreamOptions = DEFAULT_STREAM_OPTIONS,
) -> Video:
    """Open a source and start decoding it immediately, on another thread.

    Args:
        source: A camera's number (also as a string) or device path, a stream's URL, a recording's
            path, or an iterable of frames. An iterable is read lazily, on the caller's thread.
        fps: Yield only the first frame of each 1/`fps` s, and the last frame. None yields all.
        resolution: The width and height to request from a webcam, which uses its nearest mode.
        start_s, end_s: Yield only those frames of a full read that lie in [start_s, end_s).
        geometry: A rotation and a display ratio, for a source that does not declare them.
        timezone: The zone of a recorder's clock, also where the recording states UTC.
        stream_options: A network camera's pinned certificate and snapshot interval.
    """
    if timezone is not None:
        parse_timezone(timezone)
    upper_bound_s = inf if end_s is None else end_s
    if fps is not None and not 0 < fps < inf:
        raise UsageError(f"fps must be finite and above 0, not {fps}.")
    if not 0 <= start_s <= upper_bound_s:
        raise UsageError(f"start_s must be from 0 to end_s ({upper_bound_s}), not {start_s}.")
    if is_live_source(source):
        if start_s or end_s is not None:
            raise UsageError("start_s and end_s do not apply to a camera or stream.")
        if isinstance(source, int):
            return _open_webcam(source, fps, resolution, geometry)
        if is_url(location := os.fspath(source)):
            return _open_stream(location, fps, geometry, stream_options)
        device = int(location) if location.isdecimal() else location
        return _open_webcam(device, fps, resolution, geometry)
    if isinstance(source, str | os.PathLike):
        return _open_file(Path(source), fps, start_s, upper_bound_s, geometry, timezone)
    if not isinstance(source, Iterable):
        raise UsageError(
            "A video source must be a camera's number, a URL, a path or an iterable of frames, "
            f"not {type(source).__name__}."
        )
    return _open_arrays(source, fps, start_s, upper_bound_s, geometry)


def is_live_source(source: object) -> TypeGuard[int | str | os.PathLike[str]]:
    """Return whether `source` is a camera's number, a device path or a stream's URL."""
    if isinstance(source, str) and (source.isdecimal() or is_remote_source(source)):
        return True
    if isinstance(source, str | os.PathLike):
        return Path(source).is_char_device()
    return isinstance(source, int)


def _open_stream(url: str, fps: float | None, geometry: Geometry, options: StreamOptions) -> Video:
    from streamrec.capture.conversion import FrameConverter  # PyAV takes 0.1 s to import
    from streamrec.capture.streams import create_connector

    converter = FrameConverter(redact_url(url), geometry)
    prefetcher = FramePrefetcher(live=True)
    connect = create_connector(url, options, converter, prefetcher.wait_for_stop)
    prefetcher.start_producer(read_live_frames(connect, fps, prefetcher, get_url_origin(url)))
    return Video(converter.label, prefetcher, prefetcher, converter=converter)


def _open_webcam(
    device: int | str, fps: float | None, resolution: tuple[int, int] | None, geometry: Geometry
) -> Video:
    from streamrec.capture.conversion import FrameConverter  # PyAV takes 0.1 s to import
    from streamrec.capture.webcams import Webcam

    label = f"camera {device}"
    if isinstance(device, int) and not 0 <= device < 100:  # OpenCV reads the hundreds as a backend
        raise UsageError(f"A camera's number must be from 0 to 99, not {device}.")
    if resolution:
        if min(resolution) < 1:
            raise UsageError(f"resolution must be a width and height above 0, not {resolution}.")
        check_frame_size(label, *resolution)
    converter = FrameConverter(label, geometry)
    webcam = Webcam(device, resolution, converter)
    prefetcher = FramePrefetcher(live=True)
    prefetcher.start_producer(read_live_frames(webcam.connect_device, fps, prefetcher, label))
    return Video(label, prefetcher, prefetcher, converter=converter)


def _open_arrays(
    items: Iterable[Image | Frame],
    fps: float | None,
    start_s: float,
    end_s: float,
    geometry: Geometry,
) -> Video:
    prefetcher = FramePrefetcher(live=False)
    frames = read_array_frames(items, fps, start_s, end_s, lambda: prefetcher.stopped)
    if geometry != DEFAULT_GEOMETRY:
        from streamrec.capture.conversion import FrameConverter  # PyAV takes 0.1 s to import

        converter = FrameConverter("frames", geometry)
        frames = (replace(frame, image=converter.convert_array(frame.image)) for frame in frames)
    return Video("frames", prefetcher, frames)


def _open_file(
    path: Path,
    fps: float | None,
    start_s: float,
    end_s: float,
    geometry: Geometry,
    timezone: str | None,
) -> Video:
    from streamrec.capture.container import read_metadata  # PyAV takes 0.1 s to import
    from streamrec.capture.conversion import FrameConverter
    from streamrec.capture.files import decode_file

    metadata = read_metadata(path)
    prefetcher = FramePrefetcher(live=False)
    converter = FrameConverter(str(path), geometry)
    frames = decode_file(
        path, metadata, fps, start_s, end_s, lambda: prefetcher.stopped, converter=converter
    )
    prefetcher.start_producer(frames)
    return Video(
        str(path),
        prefetcher,
        prefetcher,
        path=path,
        duration_s=metadata.duration_s,
        timezone=timezone,
        converter=converter,
    )
