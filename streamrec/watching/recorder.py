"""Running one source's frames through a tracking pipeline, and storing the results."""

import logging
import time
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING

from streamrec.capture.cameras import Camera
from streamrec.capture.video import Video
from streamrec.core.parallel import map_with_idle_workers
from streamrec.store.database import Store
from streamrec.store.recordings import RecordingFile
from streamrec.store.runs import RunWriter
from streamrec.values import Event, Frame, Lost, Outage, TrackSnapshot, TrackUpdate
from streamrec.watching.evidence import TrackEvidence
from streamrec.watching.write_queue import WriteQueue

if TYPE_CHECKING:
    from streamrec.recognition.engine import Engine
    from streamrec.watching.clip_recorder import ClipRecorder

logger = logging.getLogger(__name__)

GALLERY_REFRESH_INTERVAL_S = 0.5
"""The interval between checks for changes to the gallery."""
HEARTBEAT_INTERVAL_S = 5.0
"""The interval between heartbeats. After a crash, the outage starts at the last heartbeat."""
MAX_FRAME_GAP = timedelta(seconds=30)
"""A longer gap between live frames, as when the computer is suspended, is also an outage."""

_MAX_PENDING_FRAMES = 32


class IntervalTimer:
    """A polled timer that expires once per `interval_s`."""

    def __init__(self, interval_s: float) -> None:
        self._interval_s, self._started_s = interval_s, time.monotonic()

    def restart_if_expired(self) -> bool:
        """Return whether the interval has elapsed, and if so start the next one."""
        if time.monotonic() - self._started_s < self._interval_s:
            return False
        self._started_s = time.monotonic()
        return True


class SightingRecorder:
    """Passes frames to a pipeline, keeps its gallery current, and stores its updates."""

    def __init__(
        self,
        store: Store,
        engine: Engine,
        camera: Camera,
        video: Video,
        file: RecordingFile | None,
        clip_recorder: ClipRecorder | None = None,
    ) -> None:
        # A slow import, deferred until the source is already connecting.
        from streamrec.tracking.factory import create_pipeline

        gallery = engine.get_snapshot()
        # One core is enough for a live source, and dispatching to workers adds CPU time.
        mapper = map if video.live else map_with_idle_workers
        self.pipeline = create_pipeline(engine.extractor, gallery.matcher, camera.ignore, mapper)
        self._engine, self._is_live = engine, video.live
        self._person_ids = gallery.person_ids
        start = camera.start or video.recorded_at
        self._origin = start and start.astimezone(UTC)  # the wall-clock time of time_s = 0
        self._track_origins: dict[int, datetime] = {}
        self._last_frame_at: datetime | None = None  # None until the source is up
        self._had_outage = False
        self._refresh_timer = IntervalTimer(GALLERY_REFRESH_INTERVAL_S)
        self._heartbeat_timer = IntervalTimer(HEARTBEAT_INTERVAL_S)
        self._sighting_ids: dict[int, int] = {}  # by track id; used only within writes
        self._erased_track_ids: set[int] = set()  # in view; used only within writes
        self._evidence: dict[int, TrackEvidence] = {}  # by track id; changed only within writes
        self._clip_recorder = clip_recorder
        self._writes = WriteQueue[Event | Outage](is_background=video.live)
        self.run_writer = RunWriter(store, camera.label or video.label, live=video.live, path=file)

    def process_frame(self, frame: Frame) -> Iterator[Event | Outage]:
        """Return the events and outages that have been stored since the previous call."""
        if frame.captured_at:
            if self._is_live:
                self._register_arrival(frame.captured_at)
            # Recomputed for each frame, because the wall clock is adjusted during a long run.
            self._origin = frame.captured_at.astimezone(UTC) - timedelta(seconds=frame.time_s)
        self.run_writer.reached_s = frame.time_s
        self._run_periodic_tasks()
        if self._clip_recorder:
            self._clip_recorder.add_frame(frame)
        self._submit_updates(self.pipeline.process_frame(frame), frame)
        self._submit_updates(self._create_due_updates(frame.time_s), frame)
        return self._writes.iter_results()

    def begin_outage(self, loss: Lost) -> Iterator[Event | Outage]:
        """Close the open sightings, and store the start of an outage."""
        self._submit_outage(loss)
        yield from self._writes.iter_results(wait_for_all=True)
        if self._clip_recorder:
            self._clip_recorder.flush_clips()

    def close_sightings(self) -> Iterator[Event | Outage]:
        self._submit_updates(self.pipeline.finish_stream())
        yield from self._writes.iter_results(wait_for_all=True)

    def end_run(self, *, complete: bool) -> None:
        self._writes.close()
        if self._clip_recorder:
            self._clip_recorder.close()
        self.run_writer.end_run(complete=complete)

    def _submit_outage(self, loss: Lost) -> None:
        self._last_frame_at, self._had_outage = None, True
        self._submit_updates(self.pipeline.finish_stream())
        self._writes.submit_write(lambda: [self.run_writer.begin_outage(loss.at, loss.reason)])

    def _register_arrival(self, arrived_at: datetime) -> None:
        """Start an outage if this live frame follows a gap, and end any open outage."""
        if self._last_frame_at and (gap := arrived_at - self._last_frame_at) > MAX_FRAME_GAP:
            logger.warning("Run %d: no frame for %d s", self.run_writer.run_id, gap.total_seconds())
            self._submit_outage(Lost(self._last_frame_at, "the computer was asleep or busy"))
        if self._last_frame_at is None:
            self._writes.submit_write(partial(self._end_outage, arrived_at, self._had_outage))
        self._last_frame_at = arrived_at

    def _end_outage(self, ended_at: datetime, is_reported: bool) -> list[Outage]:
        """The gap between two runs is stored as an outage, but not reported."""
        outage = self.run_writer.end_outage(ended_at)
        return [outage] if outage and is_reported else []

    def _write_heartbeat(self) -> list[Event]:
        self.run_writer.write_heartbeat()
        return []

    def _create_due_updates(self, time_s: float) -> list[TrackUpdate]:
        """Return an additional update for each track whose evidence needs one."""
        due_ids = {
            key for key, item in self._evidence.copy().items() if item.update_due_s <= time_s
        }
        snapshots = self.pipeline.list_snapshots() if due_ids else ()
        return [TrackUpdate("seen", item) for item in snapshots if item.track_id in due_ids]

    def _run_periodic_tasks(self) -> None:
        if self._refresh_timer.restart_if_expired():
            gallery = self._engine.get_snapshot()
            if gallery.matcher is not self.pipeline.matcher:
                self.pipeline.matcher = gallery.matcher
                # Keep the old entries, because a track may still report an earlier name.
                self._person_ids = self._person_ids | gallery.person_ids
        if self._heartbeat_timer.restart_if_expired():
            self._writes.submit_write(self._write_heartbeat)

    def _submit_updates(self, updates: list[TrackUpdate], frame: Frame | None = None) -> None:
        time_s = self.run_writer.reached_s
        for update in updates:
            times = self._compute_wall_times(update.snapshot, in_view=update.kind != "left")
            # A backlog of writes would otherwise keep all of its frames in memory.
            event_frame = frame if self._writes.pending_count < _MAX_PENDING_FRAMES else None
            self._writes.submit_write(
                partial(self._save_update, update, self._person_ids, times, time_s, event_frame)
            )

    def _save_update(
        self,
        update: TrackUpdate,
        person_ids: Mapping[str, int],
        times: tuple[datetime, datetime] | None,
        time_s: float,
        frame: Frame | None,
    ) -> list[Event]:
        in_view, track_id = update.kind != "left", update.snapshot.track_id
        model_id = self._engine.extractor.model_id
        sighting = self.run_writer.save_snapshot(
            update.snapshot, person_ids, in_view=in_view, times=times, model_id=model_id
        )
        previous_id = self._sighting_ids.pop(track_id, None)
        if self._clip_recorder:
            self._clip_recorder.register_update(update, sighting.id if sighting else None)
        evidence = self._evidence.pop(track_id, None) or TrackEvidence(self._engine)
        self._erased_track_ids.discard(track_id)
        if sighting is None:
            for other in self._evidence.values():  # its frame can show the forgotten person
                other.frame = None
            if in_view:
                self._erased_track_ids.add(track_id)
            return []
        if self._erased_track_ids:  # the frame shows a person who has been forgotten
            frame = None
        evidence.add_update(update, sighting, time_s, frame)
        if in_view:
            self._sighting_ids[track_id], self._evidence[track_id] = sighting.id, evidence
        events = []
        if sighting.id != previous_id and update.kind != "arrived":
            # The track's earlier sighting was erased, and its person has been enrolled again.
            events.append(Event("arrived", sighting, evidence=evidence))
            if sighting.name and update.kind != "named":
                events.append(Event("named", sighting, evidence=evidence))
        return (
            events
            if update.kind == "seen"
            else [*events, Event(update.kind, sighting, evidence=evidence)]
        )

    def _compute_wall_times(
        self, snapshot: TrackSnapshot, in_view: bool
    ) -> tuple[datetime, datetime] | None:
        """Return a track's wall-clock start and end, or None if the source's start is unknown.

        Both use the origin at the track's start, so a clock adjustment cannot change its duration.
        """
        if self._origin is None:
            return None
        first_origin = self._track_origins.setdefault(snapshot.track_id, self._origin)
        if not in_view:
            del self._track_origins[snapshot.track_id]
        started_at = first_origin + timedelta(seconds=snapshot.start_s)
        return started_at, first_origin + timedelta(seconds=snapshot.end_s)
