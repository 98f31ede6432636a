"""The frames of a recording, with indices and times that do not depend on where reading starts."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import av
from av.container import InputContainer

from streamrec.capture.container import (
    VideoMetadata,
    find_keyframe_before,
    open_container,
    require_video_stream,
)
from streamrec.capture.conversion import FrameConverter
from streamrec.capture.decoder import DecodedFrame, Packet, StreamDecoder
from streamrec.capture.frames import FrameRateLimiter
from streamrec.capture.skipping import FrameSkipper
from streamrec.capture.timestamp_resets import DISCONTINUITY_S
from streamrec.errors import SourceError
from streamrec.values import Frame, compute_time_slot

_TIMESTAMP_TOLERANCE_S = 1e-5
_MAX_DEMUX_ATTEMPTS = 300
"""The most consecutive demuxer errors to skip."""
_MAX_SINGLE_THREAD_PIXELS = 1280 * 720
"""One thread decodes such frames faster than they are analyzed, with less CPU time than several."""


def decode_file(
    path: Path,
    metadata: VideoMetadata,
    fps: float | None,
    start_s: float,
    end_s: float,
    is_stopped: Callable[[], bool],
    *,
    converter: FrameConverter | None = None,
    thread_count: int | None = None,
) -> Generator[Frame]:
    """Yield the first frame of each time slot, and the file's last, within [start_s, end_s).

    At the end of a truncated or damaged file, raise `SourceError`.
    """
    if thread_count is None:
        thread_count = 1 if metadata.frame_pixel_count <= _MAX_SINGLE_THREAD_PIXELS else 0
    converter = converter or FrameConverter(str(path))
    reader = _FileReader(path, metadata, fps, start_s, converter, thread_count, is_stopped)
    rate_limiter = FrameRateLimiter(fps)
    unused_frame = None
    with closing(reader.iter_frames()) as frames:
        for frame in frames:
            if frame.time_s >= end_s:
                return
            is_accepted = rate_limiter.accept_frame(frame.time_s)
            if frame.time_s >= start_s:
                unused_frame = None if is_accepted else frame
                if is_accepted:
                    yield frame.convert_to_frame()
    if is_stopped():
        return
    if unused_frame:
        yield unused_frame.convert_to_frame()
    reader.check_integrity()


@dataclass(frozen=True, eq=False, slots=True)
class _TimedFrame:
    decoded: DecodedFrame
    index: int
    time_s: float

    def convert_to_frame(self) -> Frame:
        return Frame(self.decoded.convert_to_bgr(), self.index, self.time_s)


class _FrameClock:
    """Converts timestamps to times that count from the file's start and never decrease."""

    def __init__(self, stream: av.VideoStream, metadata: VideoMetadata) -> None:
        self._metadata = metadata
        self._start_ticks, self._tick_s = stream.start_time or 0, float(stream.time_base or 0)
        self._offset_s = metadata.video_offset_s
        self._time_s: float | None = None

    def convert_ticks(self, ticks: int) -> float:
        return (ticks - self._start_ticks) * self._tick_s + self._offset_s

    def advance_to_frame(self, frame: av.VideoFrame) -> float:
        """Return the time of `frame`. Call it once per frame, in order."""
        ticks = frame.dts if frame.pts is None else frame.pts
        previous_s, interval_s = self._time_s, self._metadata.frame_interval_s
        if ticks is None or not self._metadata.has_timestamps:
            time_s = self._offset_s if previous_s is None else previous_s + interval_s
        else:
            time_s = self.convert_ticks(ticks)
        if previous_s is not None and time_s < previous_s - DISCONTINUITY_S:
            self._offset_s += previous_s + interval_s - time_s
            time_s = previous_s + interval_s
        self._time_s = max(previous_s or 0.0, time_s)
        return round(self._time_s, 6)


@dataclass
class _FileReader:
    """Decodes from the keyframe before `start_s`, and records which parts were undecodable."""

    path: Path
    metadata: VideoMetadata
    fps: float | None
    start_s: float
    converter: FrameConverter
    thread_count: int
    is_stopped: Callable[[], bool]
    _last_time_s: float | None = None
    _error_count: int = 0
    """The decoder's error count at the last gap."""
    _first_damaged_range_s: tuple[float, float] | None = None

    def iter_frames(self) -> Generator[_TimedFrame]:
        seek_s = self.start_s - self.metadata.video_offset_s - _TIMESTAMP_TOLERANCE_S
        if seek_s > 0 and (keyframe := find_keyframe_before(self.path, seek_s)):
            yield from self._decode_from(*keyframe)
        if self._last_time_s is None:  # no keyframe, or decoding cannot start at it
            yield from self._decode_from(0, None)

    def check_integrity(self) -> None:
        """Raise `SourceError` if a part of the file is missing. Call it after the last frame."""
        if self._last_time_s is None:
            raise SourceError(f"{self.path} has no frame that can be decoded.")
        end_s = self.metadata.video_offset_s + self.metadata.last_timestamp_s
        if self.metadata.is_truncated or self._is_gap(end_s - self._last_time_s):
            raise SourceError(
                f"{self.path} is truncated or damaged: "
                f"it plays only up to {self._last_time_s:.1f} s."
            )
        if self._first_damaged_range_s:
            first_s, last_s = self._first_damaged_range_s
            raise SourceError(
                f"{self.path} is damaged: the frames from {first_s:.1f} s to {last_s:.1f} s "
                "cannot be decoded. It was read to its end."
            )

    def _is_gap(self, duration_s: float) -> bool:
        return duration_s > max(DISCONTINUITY_S, 3 * self.metadata.frame_interval_s)

    def _decode_from(self, frame_index: int, keyframe_s: float | None) -> Iterator[_TimedFrame]:
        """Decode from the given keyframe, or from the start. Yield nothing if seeking fails."""
        with open_container(self.path) as container:
            stream = require_video_stream(container, self.path)
            decoder = StreamDecoder(stream, self.converter, self.thread_count)
            clock = _FrameClock(stream, self.metadata)
            keyframe_pts = None
            if keyframe_s is None:
                packets = self._read_packets(container, stream)
            else:
                keyframe_pts = (stream.start_time or 0) + round(keyframe_s / stream.time_base)
                packets = self._seek_to_keyframe(container, stream, keyframe_pts)
            skipper = FrameSkipper(stream, decoder, lambda *pts: self._is_redundant(clock, *pts))
            for skipped_count, decoded in skipper.decode_packets(packets):
                if keyframe_pts is not None and self._last_time_s is None:
                    pts = decoded.frame.dts if decoded.frame.pts is None else decoded.frame.pts
                    if pts is None or pts > keyframe_pts:
                        return
                    if pts < keyframe_pts:  # a leading frame of an open GOP
                        continue
                time_s = clock.advance_to_frame(decoded.frame)
                self._record_time(time_s, decoder.error_count)
                frame_index += skipped_count
                yield _TimedFrame(decoded, frame_index, time_s)
                frame_index += 1

    def _record_time(self, time_s: float, error_count: int) -> None:
        """Record a gap in the timestamps as damage if decoding errors account for it."""
        previous_s = self._last_time_s
        if previous_s is not None and self._is_gap(time_s - previous_s):
            if self._is_gap((error_count - self._error_count) * self.metadata.frame_interval_s):
                self._first_damaged_range_s = self._first_damaged_range_s or (previous_s, time_s)
            self._error_count = error_count
        self._last_time_s = time_s

    def _is_redundant(self, clock: _FrameClock, pts: int, previous_pts: int) -> bool:
        """Return whether a frame is not the first of its time slot."""
        if self.fps is None or not self.metadata.has_timestamps:
            return False
        slot, previous_slot = (
            compute_time_slot(round(clock.convert_ticks(ticks), 6), self.fps)
            for ticks in (pts, previous_pts)
        )
        return slot == previous_slot

    def _read_packets(self, container: InputContainer, stream: av.VideoStream) -> Iterator[Packet]:
        error_count = 0
        while error_count < _MAX_DEMUX_ATTEMPTS:
            try:
                for packet in container.demux(stream):
                    if self.is_stopped():
                        return
                    if packet.size:  # an empty packet would flush the codec
                        error_count = 0
                        yield packet
            except av.FFmpegError:
                error_count += 1
            else:
                return

    def _seek_to_keyframe(
        self, container: InputContainer, stream: av.VideoStream, keyframe_pts: int
    ) -> Iterator[Packet]:
        """Return the packets from the keyframe on, or none if seeking does not reach it."""
        # A format without an index, such as MPEG-TS, seeks by decoding timestamp, and inexactly.
        for margin_s in (0, 1, 10):
            try:
                container.seek(keyframe_pts - round(margin_s / stream.time_base), stream=stream)
            except av.FFmpegError:
                break
            packets = self._read_packets(container, stream)
            for packet in packets:
                pts = packet.dts if packet.pts is None else packet.pts
                if packet.is_keyframe and pts == keyframe_pts:
                    return chain([packet], packets)
                if packet.is_keyframe and pts is not None and pts > keyframe_pts:
                    break
        return iter(())
