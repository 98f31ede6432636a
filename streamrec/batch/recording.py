"""One file in a batch: its division into segments, and the storage of their results."""

import logging
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from math import inf
from pathlib import Path

from streamrec.batch.segments import OVERLAP_S, Segment, SegmentResult
from streamrec.batch.stitching import TrackStitcher
from streamrec.capture.cameras import Camera
from streamrec.capture.container import find_keyframe_before, read_metadata
from streamrec.capture.images import is_still_image, read_capture_time
from streamrec.capture.start_time import resolve_start_time
from streamrec.errors import SourceError
from streamrec.recognition.engine import Engine, GallerySnapshot
from streamrec.store import batches, erasure
from streamrec.store.database import Store
from streamrec.store.recordings import RecordingFile
from streamrec.store.runs import RunWriter
from streamrec.values import Sighting, TrackSnapshot

logger = logging.getLogger(__name__)


def format_plan(engine: Engine, gallery: GallerySnapshot, segment_s: float) -> str:
    """Return a string of all inputs, besides the file, that determine a recording's sightings.

    Only a run with an equal plan can be resumed. Plans are stored, so the format must not change.
    """
    fpir, model_id = engine.settings.false_name_rate, engine.extractor.model_id
    plan = f"gallery {gallery.version}, {model_id}, rate {fpir}, parts of {segment_s:g} s"
    return f"{plan}, {engine.settings.detector}" if engine.settings.detector_path else plan


class RecordingJob:
    def __init__(
        self,
        store: Store,
        engine: Engine,
        gallery: GallerySnapshot,
        path: Path,
        file: RecordingFile,
        camera: Camera,
        segment_s: float,
    ) -> None:
        self.path = path
        self.has_ended = False
        self._store, self._engine, self._file, self._camera = store, engine, file, camera
        self._tombstones = erasure.list_tombstones(store, file.fingerprint)
        self._person_ids = gallery.person_ids
        self._is_photo = is_still_image(file.path)
        self._duration_s = 0 if self._is_photo else read_metadata(path).duration_s or 0
        recorded_at = camera.start or self._read_start_time()
        self._recorded_at = recorded_at and recorded_at.astimezone(UTC)
        self._segment_count = max(round(self._duration_s / segment_s), 1)
        if self._segment_count > 1 and not find_keyframe_before(path, inf):
            self._segment_count = 1  # not seekable: each segment would decode from the start
        self._plan = format_plan(engine, gallery, segment_s)
        self._checkpoint = batches.find_checkpoint(store, file.fingerprint, self._plan)
        self._remaining_tie_count = self._checkpoint.tie_count if self._checkpoint else 0
        """Stored sightings that end exactly at the checkpoint and have not been skipped yet."""
        self._stitcher = TrackStitcher(gallery.matcher)
        self._run: RunWriter | None = None
        if checkpoint := self._checkpoint:
            logger.info("Resuming run %d from %.1f s.", checkpoint.run_id, checkpoint.reached_s)

    def iter_segments(self) -> Iterator[Segment]:
        """Yield the unprocessed segments. Their bounds do not depend on the number of workers."""
        step_s = self._duration_s / self._segment_count
        # A track may first be detected in the overlap before the segment in which it starts.
        resume_s = max(self._checkpoint.reached_s - OVERLAP_S, 0) if self._checkpoint else 0
        first_index = min(int(resume_s / (step_s or inf)), self._segment_count - 1)
        for index in range(first_index, self._segment_count):
            if self.has_ended:
                return
            yield Segment(
                self._file,
                start_s=index * step_s,
                end_s=(index + 1) * step_s if index + 1 < self._segment_count else inf,
                settings=self._engine.settings,
                model_id=self._engine.extractor.model_id,
                geometry=self._camera.geometry,
                ignore=tuple(self._camera.ignore),
            )

    def compute_progress(self, segment: Segment) -> float:
        """Return the fraction of the recording that is processed once `segment` is stored."""
        return 1 if self.has_ended else segment.end_s / self._duration_s

    def store_result(
        self, segment: Segment, result: SegmentResult | SourceError
    ) -> Iterator[Sighting]:
        """Store and yield the sightings that `segment` completes. Segments must come in order.

        The last segment ends the run. After a `SourceError`, the caller must call `end_run`.
        """
        if isinstance(result, SourceError):
            raise result  # open tracks are not stored, so that a later run can stitch them
        self._run = run = self._run or RunWriter(
            self._store,
            self._camera.display_label,
            live=False,
            path=self._file,
            plan=self._plan,
            checkpoint=self._checkpoint,
        )
        end_s = inf if result.error else segment.end_s
        for snapshot in self._stitcher.add_fragments(result.fragments, segment.start_s, end_s):
            if self._is_erased(snapshot) or self._skip_if_stored(snapshot):
                continue
            if sighting := self._save_sighting(run, snapshot):
                yield sighting
        if result.error:
            raise result.error
        resume_s = self._stitcher.get_earliest_open_time(min(end_s, self._duration_s))
        run.reached_s = max(run.reached_s, resume_s)
        run.write_heartbeat()
        logger.debug("Run %d: stored the segment from %.1f s.", run.run_id, segment.start_s)
        if end_s == inf:
            self.end_run(complete=True)

    def end_run(self, *, complete: bool) -> None:
        run, self._run, self.has_ended = self._run, None, True
        if run:
            run.end_run(complete=complete)

    def _read_start_time(self) -> datetime | None:
        path = self.path
        reading = read_capture_time(path) if self._is_photo else read_metadata(path).clock_reading
        start_time = resolve_start_time(path, reading, self._camera.timezone)
        start_time.warn_if_ambiguous()
        return start_time.at

    def _is_erased(self, snapshot: TrackSnapshot) -> bool:
        return any(
            tombstone.covers_track(snapshot, self._person_ids) for tombstone in self._tombstones
        )

    def _skip_if_stored(self, snapshot: TrackSnapshot) -> bool:
        """Return whether the resumed run has stored `snapshot`. Call once per track, in order."""
        end_s = round(snapshot.end_s, 3)
        if self._checkpoint and end_s == self._checkpoint.last_end_s:
            self._remaining_tie_count -= 1
            return self._remaining_tie_count >= 0
        return self._checkpoint is not None and end_s < self._checkpoint.last_end_s

    def _save_sighting(self, run: RunWriter, snapshot: TrackSnapshot) -> Sighting | None:
        start, end = timedelta(seconds=snapshot.start_s), timedelta(seconds=snapshot.end_s)
        times = (self._recorded_at + start, self._recorded_at + end) if self._recorded_at else None
        model_id = self._engine.extractor.model_id
        return run.save_snapshot(
            snapshot, self._person_ids, in_view=False, times=times, model_id=model_id
        )
