"""The frame size limit and the frame rate limit that all video sources share."""

from streamrec.errors import SourceError
from streamrec.values import compute_time_slot

MAX_FRAME_PIXELS = 40_000_000
"""Above 8K video, which has 35 megapixels."""


def check_frame_size(label: str, width: int, height: int) -> None:
    """Raise `SourceError` if a frame of the source `label` exceeds `MAX_FRAME_PIXELS`."""
    if width * height > MAX_FRAME_PIXELS:
        raise SourceError(
            f"{label} has frames of {width}x{height}, above the limit of "
            f"{MAX_FRAME_PIXELS // 10**6} megapixels; scale it down first."
        )


class FrameRateLimiter:
    """Accepts the first frame of each 1/`fps` time slot, or every frame if `fps` is None."""

    def __init__(self, fps: float | None) -> None:
        self._fps = fps
        self._current_slot: int | None = None

    def accept_frame(self, time_s: float) -> bool:
        """Return whether to keep the frame at `time_s`. Call it once per frame, in order."""
        if self._fps is None:
            return True
        previous_slot, self._current_slot = self._current_slot, compute_time_slot(time_s, self._fps)
        return self._current_slot != previous_slot
