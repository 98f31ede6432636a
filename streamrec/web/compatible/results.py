"""Conversion of results and errors to the conventions that both APIs share."""

from collections.abc import Mapping, Sequence
from typing import Any

from streamrec.values import Box

_MIN_ACCEPTED_CONFIDENCE = 0.6
_MAX_REJECTED_CONFIDENCE = 0.39


class ProtocolError(Exception):
    """An error whose status and body the emulated API defines."""

    def __init__(self, status_code: int, body: Mapping[str, Any]) -> None:
        super().__init__(status_code)
        self.status_code, self.body = status_code, body


def compute_confidence(score: float, is_accepted: bool = True) -> float:
    """Map a cosine similarity or a detector's confidence to the scale that clients expect.

    Clients apply fixed limits, whereas our threshold depends on the gallery and the face. An
    accepted `score` therefore maps to 0.6 to 1, and a rejected one to under 0.4. Both increase
    with `score`, steeply at first, because a typical match has a cosine of only 0.2 to 0.6.
    """
    fraction = 1 - (1 - min(max(score, 0), 1)) ** 3
    low, high = (_MIN_ACCEPTED_CONFIDENCE, 1) if is_accepted else (0, _MAX_REJECTED_CONFIDENCE)
    return round(low + (high - low) * fraction, 5)


def format_corners(box: Box, image_shape: Sequence[int]) -> dict[str, int]:
    """Return the corners of `box`, clipped to the image, because clients crop with them."""
    height, width = image_shape[:2]
    return {
        "x_min": max(box.x, 0),
        "y_min": max(box.y, 0),
        "x_max": min(box.x + box.w, width),
        "y_max": min(box.y + box.h, height),
    }
