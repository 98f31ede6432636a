"""Frames that the caller supplies as an iterable."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from math import isfinite

import numpy as np

from streamrec.capture.frames import FrameRateLimiter, check_frame_size
from streamrec.errors import UsageError
from streamrec.values import Frame, Image

ARRAY_FPS = 30.0
"""The frame rate assumed for plain arrays. A `Frame` has its own `time_s`."""


def read_array_frames(
    items: Iterable[Image | Frame],
    fps: float | None,
    start_s: float,
    end_s: float,
    is_stopped: Callable[[], bool],
) -> Iterator[Frame]:
    """Yield the first frame of each time slot, and the last frame, within [start_s, end_s)."""
    rate_limiter = FrameRateLimiter(fps)
    skipped_frame = None
    previous_time_s = 0.0
    for index, item in enumerate(items):
        frame = item if isinstance(item, Frame) else Frame(item, index, index / ARRAY_FPS)
        _validate_frame(frame, previous_time_s)
        previous_time_s = frame.time_s
        if frame.time_s >= end_s or is_stopped():
            return
        is_accepted = rate_limiter.accept_frame(frame.time_s)
        if frame.time_s >= start_s:
            skipped_frame = None if is_accepted else frame
            if is_accepted:
                yield _copy_frame(frame)
    if skipped_frame:
        yield _copy_frame(skipped_frame)


def _copy_frame(frame: Frame) -> Frame:
    """Copy the pixels, because many camera libraries reuse one buffer for all frames."""
    return replace(frame, image=frame.image.copy())


def _validate_frame(frame: Frame, previous_time_s: float) -> None:
    image = frame.image
    is_array = isinstance(image, np.ndarray)
    if not (is_array and image.dtype == np.uint8 and image.shape[2:] == (3,) and image.size):
        actual = f"{image.dtype} of shape {image.shape}" if is_array else type(image).__name__
        raise UsageError(
            f"Frame {frame.index} must be a uint8 BGR array of shape (height, width, 3), "
            f"not {actual}."
        )
    check_frame_size("The video", image.shape[1], image.shape[0])
    if not (isfinite(frame.time_s) and frame.time_s >= previous_time_s):
        raise UsageError(
            f"Frame {frame.index} has time_s={frame.time_s}, but time_s must be finite and at "
            f"least {previous_time_s}: it starts at 0 or later and never decreases."
        )
