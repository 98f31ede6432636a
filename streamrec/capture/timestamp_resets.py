"""The points at which a recording's timestamps restart, as in concatenated files."""

from contextlib import suppress
from functools import lru_cache
from math import inf
from pathlib import Path
from typing import NamedTuple

import av

from streamrec.capture.container import (
    get_cache_key,
    open_container,
    read_metadata,
    require_video_stream,
)

DISCONTINUITY_S = 1.0
"""A larger backward step is a timestamp reset."""

_MONOTONIC_FORMATS = {"mov", "avi"}
"""These store durations instead of timestamps, so they are not scanned."""


class TimestampReset(NamedTuple):
    position_bytes: int
    offset_s: float
    """Added to the timestamps from here on, it continues the times of the decoded frames."""


def list_timestamp_resets(path: Path) -> tuple[TimestampReset, ...]:
    """Return the resets of the video stream, in file order."""
    return _scan_resets(path, get_cache_key(path))


@lru_cache(maxsize=4)
def _scan_resets(path: Path, _cache_key: object) -> tuple[TimestampReset, ...]:
    resets, interval_s = [], read_metadata(path).frame_interval_s
    offset_s, previous_dts_s, last_frame_s = 0.0, -inf, -inf
    with open_container(path) as container, suppress(av.FFmpegError):  # the decoder reports it
        if container.format.name.split(",")[0] in _MONOTONIC_FORMATS:
            return ()
        for packet in container.demux(require_video_stream(container, path)):
            if packet.dts is None or packet.pts is None:
                continue
            dts_s, pts_s = (float(ticks * packet.time_base) for ticks in (packet.dts, packet.pts))
            if dts_s < previous_dts_s - DISCONTINUITY_S:
                offset_s = last_frame_s + interval_s - pts_s
                resets.append(TimestampReset(packet.pos or 0, offset_s))
            previous_dts_s, last_frame_s = dts_s, max(last_frame_s, pts_s + offset_s)
    return tuple(resets)
