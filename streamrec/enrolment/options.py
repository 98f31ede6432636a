"""The options and results of an enrolment."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

from streamrec.errors import StreamrecError, UsageError
from streamrec.values import Box, Image

FaceChoice = Literal["center", "largest"]


@dataclass(frozen=True, eq=False)
class Guidance:
    """The feedback on one frame for a person who is enrolling at a camera."""

    image: Image
    box: Box | None
    prompt: str


@dataclass(frozen=True)
class EnrolmentOptions:
    """The keyword arguments of `Recognizer.enroll`."""

    face: FaceChoice | None = None
    """Which face to select in an image that has several."""
    box: Box | None = None
    """Select the face whose center is in this region."""
    at_s: float | None = None
    """Enrol from the single frame at this time of a recording."""
    force: bool = False
    """Skip the checks of a face's size, sharpness and identity, and of similar names."""
    resolution: tuple[int, int] | None = None
    """The width and height to request from a webcam."""
    on_guidance: Callable[[Guidance], None] | None = None
    """Called on the caller's thread for each frame of a camera. Raise to cancel."""
    existing: bool | None = None
    """True requires an enrolled name, in any case or spacing; False requires a new name."""

    def __post_init__(self) -> None:
        if self.face not in (None, *get_args(FaceChoice)):
            raise UsageError(f"face must be center or largest, not {self.face!r}.")
        if self.face and self.box:
            raise UsageError("Select the face with the option face or box, not with both.")
        if self.at_s is not None and not 0 <= self.at_s < 1e9:
            raise UsageError(f"at_s must be seconds from the recording's start, not {self.at_s}.")


@dataclass(frozen=True)
class Enrolment:
    """The result of enrolling one person's sources."""

    name: str
    added: int
    duplicates: int
    """The number of faces that were already enrolled for this person."""
    refused: tuple[StreamrecError, ...]
    """Each error states its source and the cause."""
    found: int = 0
    """The number of past unknown sightings that received this name."""
    photo_ids: tuple[int, ...] = ()
    """The ids of the added photos, and of the enrolled photos that duplicates are equal to."""
