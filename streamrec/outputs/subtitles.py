"""Subtitles that name the people in view in one recording, as SRT or WebVTT."""

import html
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple

from streamrec.core.names import UNKNOWN_LABEL
from streamrec.core.output_files import create_output_file
from streamrec.errors import UsageError
from streamrec.store.database import Store
from streamrec.store.recordings import load_recordings
from streamrec.values import Found, Sighting

SubtitleFormat = Literal["srt", "vtt"]

MIN_DISPLAY_MS = 1000
"""A shorter sighting is extended to this, so that its name can be read."""
_SRT_REPLACEMENTS = str.maketrans("<>{}\\", "\uff1c\uff1e\uff5b\uff5d\uff3c")
"""SRT has no escape syntax, so the characters of players' markup become their full-width forms."""


class Cue(NamedTuple):
    start_ms: int
    end_ms: int
    text: str


def get_subtitle_format(path: Path) -> SubtitleFormat:
    match path.suffix.lower():
        case ".srt":
            return "srt"
        case ".vtt":
            return "vtt"
    raise UsageError(f"The name of a subtitle file must end in .srt or .vtt: {path} does not.")


def write_subtitles(store: Store, items: Iterable[Sighting | Found], output: Path) -> None:
    """Write a new file in the format of its suffix. `items` must be from one recording."""
    text = format_subtitles(store, items, get_subtitle_format(output))
    with create_output_file(output) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8")


def format_subtitles(
    store: Store, items: Iterable[Sighting | Found], subtitle_format: SubtitleFormat
) -> str:
    """Return the content of a subtitle file. `items` must be from one recording."""
    sightings = [item.sighting if isinstance(item, Found) else item for item in items]
    _require_one_recording(store, sightings)
    is_vtt = subtitle_format == "vtt"
    separator = "." if is_vtt else ","
    blocks = ["WEBVTT\n\n"] if is_vtt else []
    for number, (start_ms, end_ms, text) in enumerate(build_cues(sightings), 1):
        start, end = (_format_timestamp(time_ms, separator) for time_ms in (start_ms, end_ms))
        escaped_text = (
            html.escape(text, quote=False) if is_vtt else text.translate(_SRT_REPLACEMENTS)
        )
        blocks.append(f"{number}\n{start} --> {end}\n{escaped_text}\n\n")
    return "".join(blocks)


def build_cues(sightings: Sequence[Sighting]) -> list[Cue]:
    """Return cues that do not overlap, because many players show only one at a time."""
    cues: list[Cue] = []
    for cue in _iter_intervals(sightings):
        if cues and (cues[-1].end_ms, cues[-1].text) == (cue.start_ms, cue.text):
            cues[-1] = cues[-1]._replace(end_ms=cue.end_ms)
        else:
            cues.append(cue)
    return cues


def _iter_intervals(sightings: Sequence[Sighting]) -> Iterator[Cue]:
    """Yield a cue for each interval in which the same sightings are displayed."""
    toggled_at_ms: defaultdict[int, set[Sighting]] = defaultdict(set)
    for sighting in sightings:
        start_ms = round(1000 * sighting.start_s)
        toggled_at_ms[start_ms].add(sighting)
        toggled_at_ms[max(round(1000 * sighting.end_s), start_ms + MIN_DISPLAY_MS)].add(sighting)
    displayed: set[Sighting] = set()
    for start_ms, end_ms in pairwise(sorted(toggled_at_ms)):
        displayed ^= toggled_at_ms[start_ms]
        if displayed:
            yield Cue(start_ms, end_ms, _format_labels(displayed))


def _format_labels(sightings: Iterable[Sighting]) -> str:
    """List each name once, in order of arrival, with the number of unknown faces."""
    ordered = sorted(sightings, key=lambda sighting: (sighting.start_s, sighting.id))
    counts = Counter(sighting.name or UNKNOWN_LABEL for sighting in ordered)
    return ", ".join(
        f"{label} x{count}" if label == UNKNOWN_LABEL and count > 1 else label
        for label, count in counts.items()
    )


def _require_one_recording(store: Store, sightings: Sequence[Sighting]) -> None:
    recordings = load_recordings(store, (sighting.id for sighting in sightings))
    if other := next((sighting for sighting in sightings if sighting.id not in recordings), None):
        raise UsageError(f"Subtitles require a recording, but {other.source} is not a file.")
    if (recording_count := len(set(recordings.values()))) > 1:
        raise UsageError(
            f"Subtitles are for one recording, but the sightings are from {recording_count}; "
            "select one with `source`."
        )


def _format_timestamp(time_ms: int, separator: str) -> str:
    minutes, milliseconds = divmod(time_ms, 60_000)
    seconds = f"{milliseconds // 1000:02}{separator}{milliseconds % 1000:03}"
    return f"{minutes // 60:02}:{minutes % 60:02}:{seconds}"
