"""The files that `log` and `search` write for their sightings: clips and subtitles."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from streamrec.cli.formatting import format_count
from streamrec.cli.option_groups import OptionGroup
from streamrec.cli.printing import print_message, show_progress
from streamrec.core.output_files import check_output_path
from streamrec.errors import UsageError
from streamrec.outputs.clip_index import (
    DEFAULT_MARGIN_S,
    INDEX_NAME,
    list_clip_items,
    validate_margin,
)
from streamrec.outputs.subtitles import get_subtitle_format
from streamrec.values import Found, Sighting

if TYPE_CHECKING:
    from streamrec.recognizer import Recognizer


@dataclass(frozen=True)
class SightingOutputs:
    """The fields are the options. Construction refuses an existing file, before any slow work."""

    clip_directory: Annotated[
        Path | None,
        Option("--clips", metavar="DIR", help="Write an MP4 of each sighting, and index.csv."),
    ] = None
    margin_s: Annotated[
        float | None,
        Option(
            "--margin",
            metavar="SECONDS",
            help=f"The video before and after each sighting. By default, {DEFAULT_MARGIN_S:g}.",
        ),
    ] = None
    subtitle_path: Annotated[
        Path | None,
        Option("--subtitles", metavar="FILE", help="Write one recording's names as .srt or .vtt."),
    ] = None

    def __post_init__(self) -> None:
        if self.clip_directory:
            validate_margin(self.margin_s or 0)
            check_output_path(self.clip_directory / INDEX_NAME)
        elif self.margin_s is not None:
            raise UsageError("--margin requires --clips.")
        if self.subtitle_path:
            get_subtitle_format(self.subtitle_path)
            check_output_path(self.subtitle_path)

    @property
    def is_requested(self) -> bool:
        return bool(self.clip_directory or self.subtitle_path)

    def collect_sightings(self, sightings: Iterator[Sighting]) -> list[Sighting]:
        """Consume `sightings` only if a file needs them, so that a plain log is streamed."""
        if self.clip_directory:
            return list_clip_items(sightings)
        return list(sightings) if self.subtitle_path else []

    def write_files(self, recognizer: Recognizer, sightings: Sequence[Sighting | Found]) -> bool:
        """Write the requested files, and return whether all of them are complete."""
        if self.is_requested and not sightings:
            print_message("No file was written.")
            return True
        if self.subtitle_path:
            recognizer.write_subtitles(sightings, self.subtitle_path)
            print_message(f"Wrote {self.subtitle_path}.")
        if not self.clip_directory:
            return True
        margin_s = DEFAULT_MARGIN_S if self.margin_s is None else self.margin_s
        with show_progress("Cutting") as set_progress:
            clips = recognizer.export_clips(
                sightings, self.clip_directory, margin_s=margin_s, on_progress=set_progress
            )
        messages = dict.fromkeys(str(clip.error) for clip in clips if clip.error)
        for message in messages:
            print_message(message)
        missing_count = sum(clip.path is None for clip in clips)
        print_message(
            f"Wrote {format_count(len(clips) - missing_count, 'clip')} and {INDEX_NAME} to "
            f"{self.clip_directory}{f'; {missing_count:,} failed' if missing_count else ''}."
        )
        if any(clip.recording and not clip.recording.exists() for clip in clips):
            print_message("If a recording has moved, run `streamrec batch` on its new path.")
        return not messages


OutputOptions = Annotated[SightingOutputs, OptionGroup(SightingOutputs)]
NO_OUTPUTS = SightingOutputs()
