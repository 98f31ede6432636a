"""A batch job, run by the only process that writes to the database."""

import logging
import os
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import Self

from streamrec.batch.cluster import process_segments
from streamrec.batch.options import BatchOptions, Paths
from streamrec.batch.recording import RecordingJob, format_plan
from streamrec.batch.segments import Segment
from streamrec.capture.cameras import Camera, Failure
from streamrec.capture.directories import is_directory, list_files, require_nonempty_file
from streamrec.capture.images import is_image_file
from streamrec.capture.urls import is_remote_source
from streamrec.capture.video import is_video_file
from streamrec.errors import SourceError, StoreError, UsageError
from streamrec.recognition.engine import Engine, GallerySnapshot
from streamrec.recognition.recording_options import merge_stored_options
from streamrec.store import batches, retention
from streamrec.store.database import Store
from streamrec.store.recordings import register_recording
from streamrec.values import Sighting

logger = logging.getLogger(__name__)


class Batch:
    """Yields each sighting once it is stored, and a `Failure` for each unreadable file.

    Iteration drives the work. Leaving the `with` block early stops the job, which can be resumed.
    """

    def __init__(self, store: Store, engine: Engine, paths: Paths, options: BatchOptions) -> None:
        self.finished = self.skipped = self.failed = 0
        """File counts. A file is skipped if it is already in the log or is a copy of another."""
        self._store, self._engine, self._options = store, engine, options
        self._fingerprints: set[str] = set()
        self._failures: deque[Failure] = deque()
        self._file_sizes: dict[Path, int] = {}
        self._completed_bytes = 0
        for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
            self._add_source(path)
        if options.start is not None and len(self._file_sizes) > 1:
            raise UsageError(
                f"`start` requires exactly one file, but the batch has {len(self._file_sizes)}."
            )
        self._results = self._iter_results()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._results.close()

    def __iter__(self) -> Iterator[Sighting | Failure]:
        return self._results

    def totals(self) -> list[batches.PersonTotal]:
        """Return per-person totals for these recordings, including earlier runs' sightings."""
        return batches.compute_totals(self._store, self._fingerprints)

    def count_expiring_sightings(self) -> int:
        """Return the number of these recordings' sightings that a later search will not cover."""
        return batches.count_expiring_sightings(self._store, self._fingerprints)

    def _add_source(self, source: str | os.PathLike[str]) -> None:
        if is_remote_source(source):
            raise UsageError("A batch reads files and directories; use `watch` for streams.")
        path = Path(source)
        try:
            files = list_files(path, _is_media_file) if is_directory(path) else [path]
            if not files:
                raise SourceError(f"The directory {path} contains no recordings or photos.")
        except SourceError as error:
            self._record_failure(path, error)
            return
        for file in files:
            try:
                require_nonempty_file(file)
                self._file_sizes[file] = file.stat().st_size
            except SourceError as error:
                self._record_failure(file, error)

    def _iter_results(self) -> Generator[Sighting | Failure]:
        gallery, total_bytes = self._engine.get_snapshot(), sum(self._file_sizes.values())
        logger.info("Starting a batch of %d files, %d bytes.", len(self._file_sizes), total_bytes)
        results = process_segments(self._iter_segments(gallery), gallery.matcher, self._options)
        recording = None
        try:
            with closing(results):
                for recording, segment, result in results:
                    if recording.has_ended:  # an earlier segment failed
                        continue
                    error = None
                    try:
                        yield from recording.store_result(segment, result)
                    except SourceError as cause:
                        error = cause
                        recording.end_run(complete=False)
                    processed_bytes = self._record_progress(recording, segment, error)
                    self._options.on_progress(processed_bytes / total_bytes)
                    yield from self._drain_failures()
        except BaseException:
            try:
                if recording:
                    recording.end_run(complete=False)
            except StoreError:  # must not replace the original exception
                logger.warning("Could not end an interrupted run; the next process recovers it.")
            raise
        yield from self._drain_failures()
        logger.info(
            "Batch ended: %d finished, %d skipped, %d failed.",
            self.finished,
            self.skipped,
            self.failed,
        )

    def _iter_segments(self, gallery: GallerySnapshot) -> Iterator[tuple[RecordingJob, Segment]]:
        """Open files only as workers have capacity, so that a large archive starts immediately."""
        for path, size_bytes in self._file_sizes.items():
            recording = None
            try:
                recording = self._open_recording(path, gallery)
            except SourceError as error:
                self._record_failure(path, error)
            if recording:
                yield from ((recording, segment) for segment in recording.iter_segments())
            else:
                self._completed_bytes += size_bytes

    def _open_recording(self, path: Path, gallery: GallerySnapshot) -> RecordingJob | None:
        """Return None if the file is skipped."""
        store, options = self._store, self._options
        file = register_recording(store, path)
        fingerprint = file.fingerprint
        is_copy = fingerprint in self._fingerprints
        self._fingerprints.add(fingerprint)
        if options.keep_faces is not None:
            retention.set_keep_faces(store, options.keep_faces, fingerprint)
        is_complete = batches.is_recording_complete(store, fingerprint, path, plan=None)
        if not is_copy and (self._prepare_reprocessing(fingerprint) or not is_complete):
            # First, because a changed option invalidates the plans of the stored runs.
            camera = merge_stored_options(store, fingerprint, options.create_camera(path))
            plan = format_plan(self._engine, gallery, options.part_s)
            if not batches.is_recording_complete(store, fingerprint, path, plan):
                return RecordingJob(
                    store, self._engine, gallery, path, file, camera, options.part_s
                )
        self.skipped += 1
        return None

    def _prepare_reprocessing(self, fingerprint: str) -> bool:
        """Return whether to replace an outdated run. If so, one with expired faces is outdated."""
        options = self._options
        is_requested = options.again or options.start is not None
        if not (is_requested or options.keep_faces):
            return False
        return batches.invalidate_expired_runs(self._store, fingerprint) or is_requested

    def _record_progress(
        self, recording: RecordingJob, segment: Segment, error: SourceError | None
    ) -> float:
        """Update the counts after `segment`, and return the bytes that the batch has processed."""
        if error:
            self._record_failure(recording.path, error)
        elif recording.has_ended:
            self.finished += 1
        size_bytes = self._file_sizes[recording.path]
        processed_bytes = self._completed_bytes + size_bytes * recording.compute_progress(segment)
        if recording.has_ended:
            self._completed_bytes += size_bytes
        return processed_bytes

    def _record_failure(self, path: Path, error: SourceError) -> None:
        self.failed += 1
        self._failures.append(Failure(Camera(path), error))

    def _drain_failures(self) -> Iterator[Failure]:
        while self._failures:
            yield self._failures.popleft()


def _is_media_file(path: Path) -> bool:
    return is_video_file(path) or is_image_file(path)
