"""The file names and the index of a directory of clips. This module imports no numeric library."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from itertools import islice
from pathlib import Path

from streamrec.core.output_files import make_file_stem
from streamrec.errors import SourceError, UsageError
from streamrec.outputs.spreadsheet import SIGHTING_COLUMNS, flatten_sighting, iter_csv_chunks
from streamrec.values import Found, Sighting

INDEX_NAME = "index.csv"
DEFAULT_MARGIN_S = 2.0
MAX_MARGIN_S = 3600
MAX_CLIP_COUNT = 10_000
_INDEX_COLUMNS = ("file", *SIGHTING_COLUMNS, "likeness", "recording", "clip_start_s", "error")


@dataclass(frozen=True)
class Clip:
    """The result of exporting one sighting."""

    sighting: Sighting
    path: Path | None
    """An MP4, or a JPEG for a sighting in a photo. None if nothing could be written."""
    recording: Path | None = None
    """The source file. None for a live source."""
    start_s: float | None = None
    """The time in `recording` at which the clip starts."""
    error: SourceError | None = None
    """Why the clip is missing, or may be incomplete."""


def validate_margin(margin_s: float) -> None:
    if not 0 <= margin_s <= MAX_MARGIN_S:
        raise UsageError(f"The margin must be 0 to {MAX_MARGIN_S} seconds, not {margin_s:g}.")


def list_clip_items[Item](items: Iterable[Item]) -> list[Item]:
    """Return `items` as a list, or raise `UsageError` as soon as they exceed `MAX_CLIP_COUNT`."""
    listed_items = list(islice(items, MAX_CLIP_COUNT + 1))
    if len(listed_items) > MAX_CLIP_COUNT:
        raise UsageError(f"An export has at most {MAX_CLIP_COUNT:,} clips; select fewer sightings.")
    return listed_items


def format_clip_stem(sighting: Sighting, timezone: tzinfo | None) -> str:
    """Return a unique file stem that sorts by time, or else by source and offset."""
    if sighting.started_at:
        prefix = f"{sighting.started_at.astimezone(timezone):%Y-%m-%d_%H-%M-%S}"
    else:
        minutes, seconds = divmod(int(sighting.start_s), 60)
        offset = f"{minutes // 60:02}h{minutes % 60:02}m{seconds:02}s"
        prefix = f"{make_file_stem(Path(sighting.source).stem)}_{offset}"
    return f"{prefix}_{make_file_stem(sighting.name or 'unknown')}_{sighting.id}"


def iter_index_chunks(
    items: Sequence[Sighting | Found], clips: Sequence[Clip], timezone: tzinfo | None
) -> Iterator[str]:
    """Yield the index as CSV, with a row for each of `items` and its clip."""
    rows = (
        {
            "file": clip.path and clip.path.name,
            "likeness": None,
            "recording": clip.recording and str(clip.recording),
            "clip_start_s": clip.start_s and round(clip.start_s, 3),
            "error": clip.error and str(clip.error),
        }
        | flatten_sighting(item, timezone)
        for item, clip in zip(items, clips, strict=True)
    )
    return iter_csv_chunks(_INDEX_COLUMNS, rows)
