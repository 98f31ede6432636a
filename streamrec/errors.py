"""The exceptions that the library raises deliberately, with messages fit for an end user."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from streamrec.values import Box

Remedy = Literal["force", "box", "at", "existing", "embedder", "models", "output"]
"""The option that resolves an error. Each interface formats it in its own syntax.

- `force`: skip the check that failed.
- `box`: select one of the faces in an image.
- `at`: select a time in a recording.
- `existing`: confirm that the name denotes the enrolled person, or choose another name.
- `embedder`: select another embedder file, or none.
- `models`: download the models, or select a directory that contains them.
- `output`: write a video file instead of opening a window.
"""


class FaceLocation(NamedTuple):
    """A face that the caller can select."""

    box: Box
    time_s: float | None = None
    """The time of its frame in a recording; None in an image."""


class StreamrecError(Exception):
    """The base class of errors whose message states the cause, so that no traceback is needed.

    A message contains no command-line flag. `remedy` identifies the option that resolves the
    error, and `choices` lists the faces that can be selected for the remedies `box` and `at`.
    """

    def __init__(
        self, message: str, *, remedy: Remedy | None = None, choices: Iterable[FaceLocation] = ()
    ) -> None:
        super().__init__(message)
        self.remedy: Remedy | None = remedy
        self.choices = tuple(choices)


class UsageError(StreamrecError, ValueError):
    """An argument or option is invalid, regardless of the content of any file."""


class SourceError(StreamrecError):
    """An image, recording, camera or stream cannot be read."""


class NoFaceError(SourceError):
    """An image, or the selected region of it, has no detectable face."""


class EnrolmentError(StreamrecError):
    """A face is refused for the gallery."""

    refusals: tuple[StreamrecError, ...] = ()
    """The individual errors, if `from_refusals` created this one."""

    @classmethod
    def from_refusals(cls, refusals: Sequence[StreamrecError]) -> StreamrecError:
        """Join the messages of `refusals`, and keep the first remedy with its choices.

        A refusal of the name applies to all sources, and is returned unchanged.
        """
        for refusal in refusals:
            if isinstance(refusal, ConflictError | NotFoundError):
                return refusal
        error = cls(" ".join(map(str, refusals)))
        error.refusals = tuple(refusals)
        if resolvable := next((refusal for refusal in refusals if refusal.remedy), None):
            error.remedy, error.choices = resolvable.remedy, resolvable.choices
        return error


class ConflictError(EnrolmentError):
    """A name equals an enrolled person's, apart from case and spacing."""

    def __init__(self, message: str, *, name: str = "", remedy: Remedy | None = None) -> None:
        super().__init__(message, remedy=remedy)
        self.name = name
        """The enrolled spelling."""


class NotFoundError(StreamrecError, LookupError):
    """No person, stranger, photo or sighting has the given name or id."""


class StalePlanError(StreamrecError):
    """The data that an erasure plan lists has changed since the plan was made."""


class StoreError(StreamrecError):
    """The database cannot be opened or written."""


class OutputError(StreamrecError):
    """A window, file or alert channel cannot accept output."""


class SetupError(StreamrecError):
    """A required library or weights file is missing or damaged."""
