"""The result of a redaction. This module imports no numeric library."""

from dataclasses import dataclass
from pathlib import Path

from streamrec.errors import SourceError
from streamrec.values import RedactedFace


@dataclass(frozen=True)
class Redaction:
    """A redacted copy that has been written."""

    output: Path
    faces: tuple[RedactedFace, ...]
    """Ordered by `start_s`."""
    frame_count: int
    missing_names: tuple[str, ...]
    """The people to keep who were not recognized anywhere."""
    error: SourceError | None = None
    """The damage in a recording of which only the decodable frames were written."""
