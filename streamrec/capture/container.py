"""Opening a recording, and reading its metadata and timestamps without decoding it."""

from array import array
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from math import inf
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from streamrec.capture.decoder import select_video_stream
from streamrec.capture.directories import require_nonempty_file
from streamrec.capture.frames import MAX_FRAME_PIXELS, check_frame_size
from streamrec.capture.start_time import (
    MAX_YEAR,
    MIN_YEAR,
    ClockReading,
    StartTime,
    parse_tag_time,
    resolve_start_time,
)
from streamrec.errors import SourceError

# Self-contained formats only. Playlists and similar formats refer to other files or hosts, and
# FFmpeg detects them by content, regardless of the suffix.
_ALLOWED_FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,asf,ogg,mxf,dv,dhav,nut,ivf,gif,yuv4mpegpipe,"
    "h264,hevc,vvc,obu,m4v,mjpeg,mpjpeg,jpeg_pipe,hxvs,ifv,rm,wtv"
)
_DURATION_TOLERANCE_S = 0.5
"""How much earlier than its declared duration the data of an intact file may end."""
_MPEGTS_PACKET_SIZES = (188, 192, 204)
# Apple's tag preserves the capture time and its time zone when a video is exported later.
_START_TIME_TAGS = ("com.apple.quicktime.creationdate", "creation_time", "date_recorded", "date")
_AVI_HEADER_BYTES = 2**16


@dataclass(frozen=True)
class VideoMetadata:
    """Properties of a recording. Timestamps count from the video stream's start."""

    duration_s: float | None
    clock_reading: ClockReading | None
    """The start time as stored. `read_start_time` interprets it."""
    container_start_s: float
    """The container's timestamp at `time_s` 0. Browsers seek by the container's timestamps."""
    frame_interval_s: float
    """The nominal interval between frames."""
    video_offset_s: float
    """The video stream's start relative to the file's start, which may have only audio."""
    last_timestamp_s: float
    has_timestamps: bool
    """False for a raw H.264 or HEVC stream, whose frames are spaced by `frame_interval_s`."""
    is_truncated: bool
    frame_pixel_count: int


def open_container(path: Path) -> InputContainer:
    """Open a local recording such that FFmpeg can access no other file and no host."""
    try:
        return av.open(
            f"file:{path}",
            container_options={
                "format_whitelist": _ALLOWED_FORMATS,
                "protocol_whitelist": "file",
                "fflags": "-genpts",
            },
            # Opening decodes one frame to probe the stream.
            options={"max_pixels": str(MAX_FRAME_PIXELS)},
        )
    except av.FFmpegError:
        raise SourceError(
            f"{path} is not a video, or is too damaged or truncated to be opened."
        ) from None


def read_metadata(path: Path) -> VideoMetadata:
    """Return the metadata of the recording at `path`, or raise `SourceError`."""
    require_nonempty_file(path)
    return _probe_container(path, get_cache_key(path))


def read_start_time(path: Path, timezone: str | None = None) -> StartTime:
    """Return the start time of a recording, and emit `StartTimeWarning` if it is ambiguous.

    `timezone` is the zone of the recorder's clock. By default it is the local zone.
    """
    start_time = resolve_start_time(path, read_metadata(path).clock_reading, timezone)
    start_time.warn_if_ambiguous()
    return start_time


def get_cache_key(path: Path) -> object:
    """Identify the file's version, so that a worker scans it once for all of its segments."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(maxsize=4)
def _probe_container(path: Path, _cache_key: object) -> VideoMetadata:
    with open_container(path) as container:
        stream = require_video_stream(container, path)
        check_frame_size(str(path), stream.cctx.width, stream.cctx.height)
        frame_interval_s = 1 / float(stream.guessed_rate or 25)
        start_s = _convert_to_seconds(stream, stream.start_time or 0)
        duration_s = container.duration / av.time_base if container.duration else None
        tolerance_s = max(_DURATION_TOLERANCE_S, 2 * frame_interval_s)
        min_end_s = _get_declared_end(container, stream) - tolerance_s
        has_timestamps = stream.start_time is not None
        scan = _PacketScan()
        if has_timestamps and duration_s:
            scan = _scan_packets(container, stream.index, start_s + duration_s)
        if not scan.frame_count or scan.end_s < min_end_s:
            # The seek may have skipped the last frame or a long subtitle, so scan the whole file
            # before reporting truncation.
            with open_container(path) as reopened:
                scan = _scan_packets(reopened, stream.index, None)
        return VideoMetadata(
            duration_s=duration_s,
            clock_reading=_read_clock(path, container, stream),
            container_start_s=(container.start_time or 0) / av.time_base,
            frame_interval_s=frame_interval_s,
            video_offset_s=max(0, start_s - (container.start_time or 0) / av.time_base),
            last_timestamp_s=(
                scan.last_frame_s - start_s
                if has_timestamps
                else (scan.frame_count - 1) * frame_interval_s
            ),
            has_timestamps=has_timestamps,
            is_truncated=(
                scan.ends_inside_packet
                or scan.end_s < min_end_s
                or _has_partial_mpegts_packet(container)
            ),
            frame_pixel_count=stream.cctx.width * stream.cctx.height,
        )


def require_video_stream(container: InputContainer, path: Path) -> av.VideoStream:
    """Return the stream that `select_video_stream` selects, or raise `SourceError`."""
    stream = select_video_stream(container)
    if stream is None:
        if any(candidate.cctx is None for candidate in container.streams.video):
            raise SourceError(f"{path} uses a video codec that FFmpeg cannot decode.")
        raise SourceError(f"{path} contains no video stream.")
    if not stream.cctx.width:
        raise SourceError(
            f"{path} is damaged, or has frames above the limit of "
            f"{MAX_FRAME_PIXELS // 10**6} megapixels."
        )
    return stream


def _convert_to_seconds(stream: av.stream.Stream, ticks: int) -> float:
    return ticks * float(stream.time_base or 0)


def _get_declared_end(container: InputContainer, stream: av.VideoStream) -> float:
    """Return the end time in seconds from the header, or 0 if FFmpeg only estimated it."""
    format_name = container.format.name.split(",")[0]
    if format_name == "avi":  # FFmpeg scales the duration to the file size, but not the frame count
        return _convert_to_seconds(stream, stream.frames)
    if format_name == "mov":
        return _convert_to_seconds(stream, (stream.start_time or 0) + (stream.duration or 0))
    # These declare one duration for all streams. A per-stream one is estimated from the bit rate.
    if format_name in ("matroska", "flv") and stream.duration is None:
        return (container.duration or 0) / av.time_base
    return 0


def _has_partial_mpegts_packet(container: InputContainer) -> bool:
    """Detect truncation of MPEG-TS, which declares no duration but has fixed-size packets."""
    file_size = container.size or 0
    return container.format.name == "mpegts" and all(
        file_size % packet_size for packet_size in _MPEGTS_PACKET_SIZES
    )


@dataclass
class _PacketScan:
    frame_count: int = 0
    last_frame_s: float = 0
    end_s: float = 0
    """The end time of the longest stream."""
    ends_inside_packet: bool = False


def _scan_packets(
    container: InputContainer, video_index: int, start_s: float | None
) -> _PacketScan:
    """Demux without decoding, from the keyframe before `start_s`, or from the start if None."""
    scan = _PacketScan()
    with suppress(av.FFmpegError):  # the packets before the error determine where the file ends
        if start_s is not None:
            container.seek(int(start_s * av.time_base))
        for packet in container.demux():
            if not packet.size or packet.stream is None:
                continue
            ticks = (packet.dts if packet.pts is None else packet.pts) or 0
            scan.ends_inside_packet = packet.is_corrupt
            packet_end_s = _convert_to_seconds(packet.stream, ticks + (packet.duration or 0))
            scan.end_s = max(scan.end_s, packet_end_s)
            if packet.stream_index == video_index and not packet.is_discard:
                scan.frame_count += 1
                frame_s = _convert_to_seconds(packet.stream, ticks)
                scan.last_frame_s = max(scan.last_frame_s, frame_s)
    return scan


def _read_clock(
    path: Path, container: InputContainer, stream: av.VideoStream
) -> ClockReading | None:
    if container.format.name == "dhav":  # FFmpeg converts the local time as if it were UTC
        time = datetime.fromtimestamp(0, UTC) + timedelta(microseconds=container.start_time or 0)
        if MIN_YEAR <= time.year <= MAX_YEAR:
            return ClockReading(time.replace(tzinfo=None), "the DAV header")
    tags = {key.lower(): value for key, value in (stream.metadata | container.metadata).items()}
    idit_chunk = _read_idit_chunk(path) if container.format.name == "avi" else ""
    # FFmpeg copies the chunk to creation_time, unless its date has colons, as in EXIF.
    if idit_chunk and (chunk_time := parse_tag_time(tags.get("creation_time", idit_chunk))):
        return ClockReading(chunk_time, "the IDIT chunk")
    for tag in _START_TIME_TAGS:
        if tag_time := parse_tag_time(tags.get(tag, "")):
            return ClockReading(tag_time, f"the {tag} tag")
    return None


def _read_idit_chunk(path: Path) -> str:
    with path.open("rb") as file:
        chunk = file.read(_AVI_HEADER_BYTES).partition(b"IDIT")[2]
    return chunk[4 : 4 + int.from_bytes(chunk[:4], "little")].partition(b"\0")[0].decode("latin-1")


def find_keyframe_before(path: Path, timestamp_s: float) -> tuple[int, float] | None:
    """Return the frame index and timestamp of the last keyframe before `timestamp_s`.

    Return None if that is the first keyframe, or if the file's timestamps make seeking unreliable.
    """
    frame_times_s, keyframe_times_s = _read_timestamps(path, get_cache_key(path))
    earlier_s = keyframe_times_s[keyframe_times_s < timestamp_s]
    if len(earlier_s) < 2:
        return None
    return int(np.searchsorted(frame_times_s, earlier_s[-1])), float(earlier_s[-1])


@lru_cache(maxsize=4)
def _read_timestamps(
    path: Path, _cache_key: object
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the sorted timestamps, in seconds, of all frames and of the keyframes.

    Both arrays are empty if any timestamp is missing or out of order.
    """
    frame_ticks, keyframe_ticks = array("q"), array("q")
    with open_container(path) as container:
        stream = require_video_stream(container, path)
        has_b_frames = stream.cctx.has_b_frames
        previous_dts = -inf
        with suppress(av.FFmpegError):  # frames after the error are reached by decoding
            for packet in container.demux(stream):
                if not packet.size:
                    continue
                pts = packet.dts if packet.pts is None and not has_b_frames else packet.pts
                dts = previous_dts if packet.dts is None else packet.dts
                if pts is None or dts < previous_dts:
                    return np.empty(0), np.empty(0)
                previous_dts = dts
                if packet.is_keyframe:
                    keyframe_ticks.append(pts)
                # Frames before the first keyframe, or trimmed by an edit list, are never decoded.
                if keyframe_ticks and pts >= keyframe_ticks[0] and not packet.is_discard:
                    frame_ticks.append(pts)
        start_ticks, tick_s = stream.start_time or 0, _convert_to_seconds(stream, 1)
        # The index of a keyframe that shares its timestamp with another frame is unknown.
        unique_ticks, counts = np.unique(frame_ticks, return_counts=True)
        seekable_ticks = np.setdiff1d(keyframe_ticks, unique_ticks[counts > 1])
        return (
            (np.sort(frame_ticks) - start_ticks) * tick_s,
            (seekable_ticks - start_ticks) * tick_s,
        )
