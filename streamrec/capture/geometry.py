"""The orientation and proportions of a source's frames: the user's settings, and the result."""

import re
from dataclasses import dataclass

from streamrec.errors import UsageError

MAX_ASPECT_RATIO = 10
_RATIO_PATTERN = re.compile(r"(\d+(?:\.\d+)?)(?: ?[:/] ?(\d+(?:\.\d+)?))?")


@dataclass(frozen=True)
class Geometry:
    """Corrections for a source whose metadata is missing or wrong."""

    rotate: int = 0
    """Degrees clockwise, applied after the source's own display matrix."""
    aspect_ratio: str | float | None = None
    """The display ratio before any rotation, such as "16:9". It overrides the metadata."""

    def __post_init__(self) -> None:
        if type(self.rotate) is not int or self.rotate not in range(-270, 360, 90):
            raise UsageError(
                f"rotate must be 0, 90, 180 or 270 degrees clockwise, not {self.rotate!r}."
            )
        self.parse_aspect_ratio()

    def parse_aspect_ratio(self) -> float | None:
        """Return `aspect_ratio` as width divided by height, or None if it is not set."""
        if self.aspect_ratio is None:
            return None
        if match := _RATIO_PATTERN.fullmatch(str(self.aspect_ratio).strip()):
            width, height = float(match[1]), float(match[2] or 1)
            if height and 1 / MAX_ASPECT_RATIO <= width / height <= MAX_ASPECT_RATIO:
                return width / height
        raise UsageError(
            f'aspect_ratio must be a ratio such as "16:9", from 1:{MAX_ASPECT_RATIO} to '
            f"{MAX_ASPECT_RATIO}:1, not {self.aspect_ratio!r}."
        )


DEFAULT_GEOMETRY = Geometry()


@dataclass(frozen=True)
class VideoProperties:
    """How a source's latest frame was interpreted."""

    codec: str
    width: int
    """As displayed: after rotation, and with square pixels."""
    height: int
    fps: float | None
    """The nominal frame rate, if the source declares one."""
    orientation: str
    """The transform that was applied, such as "upright" or "rotated 90 degrees clockwise"."""
    pixel_aspect_ratio: float
    is_interlaced: bool
