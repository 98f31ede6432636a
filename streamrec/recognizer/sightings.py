"""The methods of `Recognizer` that query the log."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, Unpack

from streamrec.capture.urls import is_url, redact_url
from streamrec.core.dependencies import translate_import_errors
from streamrec.core.progress import ProgressCallback, ignore_progress
from streamrec.core.times import TimeArgument, parse_timezone, resolve_time
from streamrec.enrolment.options import FaceChoice
from streamrec.outputs import subtitles
from streamrec.outputs.clip_index import DEFAULT_MARGIN_S, Clip
from streamrec.recognizer.base import RecognizerBase
from streamrec.review.results import SearchResults
from streamrec.store import log, recordings
from streamrec.store.attendance import AttendanceReport
from streamrec.store.clips import find_clip
from streamrec.values import Box, Found, Outage, PathArgument, Sighting, Unsearched

if TYPE_CHECKING:
    from streamrec.capture.images import ImageSource

type TextFilter = str | Sequence[str] | None


class SightingFilters(TypedDict, total=False):
    """The filters of `Recognizer.sightings`, as keyword arguments."""

    name: TextFilter
    source: TextFilter
    since: TimeArgument
    until: TimeArgument
    unknown: bool
    stranger: int | None
    ids: Sequence[int] | None


class SightingMethods(RecognizerBase):
    def sightings(
        self,
        *,
        name: TextFilter = None,
        source: TextFilter = None,
        since: TimeArgument = None,
        until: TimeArgument = None,
        unknown: bool = False,
        stranger: int | None = None,
        ids: Sequence[int] | None = None,
        newest_first: bool = False,
        after: int | None = None,
    ) -> Iterator[Sighting]:
        """Return a lazy iterator over the log, including sightings that are still in view.

        `name` and `source` take one value or several, any of which matches.
        To continue from an earlier page, pass the id of its last sighting as `after`.
        """
        self.run_maintenance()
        log_filter = _build_log_filter(
            name=name,
            source=source,
            since=since,
            until=until,
            unknown=unknown,
            stranger=stranger,
            ids=ids,
        )
        return log.iter_sightings(self.store, log_filter, newest_first=newest_first, after=after)

    def sighting(self, sighting: int) -> Sighting:
        return log.get_sighting(self.store, sighting)

    def thumbnail(self, sighting: int) -> bytes | None:
        """Return a sighting's best face crop as JPEG, or None if it has expired."""
        return log.get_thumbnail(self.store, sighting)

    def recording(self, sighting: int) -> Path | None:
        """Return the path of a sighting's recording, or None if it is missing or has changed."""
        return recordings.find_recording(self.store, sighting)

    def find_clip(self, sighting: int) -> Path | None:
        """Return the path of a live sighting's MP4 clip, or None if it has none (yet)."""
        return find_clip(self.store, sighting)

    def search(
        self,
        photo: ImageSource | Sequence[ImageSource],
        *,
        face: FaceChoice | None = None,
        box: Box | Sequence[Box] | None = None,
        limit: int | None = None,
        **filters: Unpack[SightingFilters],
    ) -> SearchResults:
        """Return the sightings that match the face in one or several photos, newest first.

        The list's `unsearched` has the parts of the log whose faces have expired, and its
        `refused` has the errors of unusable photos among several.
        """
        log_filter, engine = _build_log_filter(**filters), self._get_engine()
        self.run_maintenance()
        with translate_import_errors():
            from streamrec.review.search import search_photos
        return search_photos(engine, photo, log_filter, face=face, box=box, limit=limit)

    def list_unsearched(self, **filters: Unpack[SightingFilters]) -> list[Unsearched]:
        """Count, by source, the sightings whose faces have expired and cannot be searched."""
        self.run_maintenance()
        return log.list_unsearched(self.store, _build_log_filter(**filters))

    def export_clips(
        self,
        sightings: Iterable[Sighting | Found],
        directory: PathArgument,
        *,
        margin_s: float = DEFAULT_MARGIN_S,
        on_progress: ProgressCallback = ignore_progress,
    ) -> list[Clip]:
        """Write an MP4 of each sighting, and index.csv. A clip that failed has `error`."""
        with translate_import_errors():
            from streamrec.outputs.video.clip_export import ClipExport
        export = ClipExport(self.store, sightings, margin_s)
        return export.write_directory(Path(directory), on_progress)

    def write_subtitles(self, sightings: Iterable[Sighting | Found], output: PathArgument) -> None:
        """Write the names in one recording's `sightings` to a new .srt or .vtt file."""
        subtitles.write_subtitles(self.store, sightings, Path(output))

    def list_attendance(
        self,
        *,
        since: TimeArgument = None,
        until: TimeArgument = None,
        name: TextFilter = None,
        source: TextFilter = None,
        timezone: str | None = None,
    ) -> AttendanceReport:
        """Return an iterable of one row per enrolled person and local day, by default for today."""
        self.run_maintenance()
        zone = None if timezone is None else parse_timezone(timezone)
        since = resolve_time(since, timezone=zone)
        until = resolve_time(until, end_of_day=True, timezone=zone)
        log_filter = _build_log_filter(name=name, source=source, since=since, until=until)
        return AttendanceReport(self.store, log_filter, zone)

    def outages(
        self, *, source: TextFilter = None, since: TimeArgument = None, until: TimeArgument = None
    ) -> list[Outage]:
        """Return the intervals in which cameras were down or not being watched, oldest first."""
        self.run_maintenance()
        return log.list_outages(
            self.store, _build_log_filter(source=source, since=since, until=until)
        )

    def sources(self) -> list[str]:
        """Return the labels of the sources in the log, most recently watched first."""
        return log.list_sources(self.store)


def _convert_to_tuple(values: TextFilter) -> tuple[str, ...]:
    if values is None:
        return ()
    return (values,) if isinstance(values, str) else tuple(values)


def _build_log_filter(
    *,
    name: TextFilter = None,
    source: TextFilter = None,
    since: TimeArgument = None,
    until: TimeArgument = None,
    unknown: bool = False,
    stranger: int | None = None,
    ids: Sequence[int] | None = None,
) -> log.LogFilter:
    """Build a filter. A source can also be the URL or camera index that was passed to `watch`."""
    return log.LogFilter(
        names=_convert_to_tuple(name),
        sources=tuple(
            redact_url(label) if is_url(label) else label for label in _convert_to_tuple(source)
        ),
        since=resolve_time(since),
        until=resolve_time(until, end_of_day=True),
        unknown=unknown,
        stranger=stranger,
        ids=tuple(ids or ()),
    )
