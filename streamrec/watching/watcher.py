"""The loop that reads one video source and yields its events."""

import logging
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

from streamrec.capture.cameras import Camera
from streamrec.capture.video import Video
from streamrec.core.clip_options import ClipOptions
from streamrec.core.parallel import limit_library_threads
from streamrec.core.settings import DEFAULT_ANALYSIS_FPS
from streamrec.errors import StoreError, UsageError
from streamrec.recognition.recording_options import merge_stored_options
from streamrec.store.database import Store
from streamrec.store.maintenance import run_periodic_maintenance
from streamrec.store.recordings import register_recording
from streamrec.values import Box, Event, Frame, Lost, Match, Outage
from streamrec.watching.recorder import SightingRecorder

if TYPE_CHECKING:
    from streamrec.recognition.engine import Engine
    from streamrec.watching.clip_recorder import ClipRecorder

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class FrameResult:
    """A source's latest frame, with the faces in it."""

    source: str
    frame: Frame
    faces: list[tuple[Box, Match]]
    duration_s: float | None
    """The duration of a recording; None for other sources."""


class Watcher:
    """Watches one source on the thread that iterates `iter_events`."""

    def __init__(
        self,
        store: Store,
        get_engine: Callable[[], Engine],
        camera: Camera,
        on_view: Callable[[FrameResult], None] | None = None,
        clips: ClipOptions | None = None,
    ) -> None:
        """`on_view` receives every frame. Without it, only analyzed frames are converted to BGR."""
        self.camera = camera
        self.view: FrameResult | None = None
        self.frame_count = 0
        """The number of frames passed to the pipeline."""
        self.connection_loss: Lost | None = None
        """The start and reason of a live source's current outage."""
        self.ended = False
        """Whether the source has reached its end, or been stopped, without an error."""
        self.interrupted = False
        """Whether a recording was stopped before its end."""
        self._clip_options = clips
        self._clip_recorder: ClipRecorder | None = None
        self._store, self._get_engine, self._on_view = store, get_engine, on_view
        self._video: Video | None = None
        self._stop_requested = False

    @property
    def clip_error(self) -> str | None:
        """Why the last clip was not stored, such as a full disk."""
        return self._clip_recorder.error if self._clip_recorder else None

    def stop(self) -> None:
        """Close the open sightings and end. Safe from any thread or a signal handler."""
        self._stop_requested = True
        if video := self._video:
            video.stop()

    def retry_connection(self) -> None:
        """Make a live source that is down reconnect now. Safe from any thread."""
        if video := self._video:
            video.retry_connection()

    def iter_events(self) -> Generator[Event | Outage]:
        """Yield each event after it is stored. An outage is yielded at its start and its end."""
        if self._stop_requested:
            self.interrupted = True
            return
        fps = None if self._on_view else DEFAULT_ANALYSIS_FPS
        camera, file = self.camera, None
        if path := camera.file_path:
            file = register_recording(self._store, path)
            camera = merge_stored_options(self._store, file.fingerprint, camera)
        # The source is opened first, so that it connects and decodes while the models load.
        video = camera.open_video(fps)
        with video, limit_library_threads(), run_periodic_maintenance(self._store):
            self._video = video
            if self._stop_requested:
                video.stop()
            if video.live and camera.start:
                raise UsageError(f"{video.label} is live, so it takes no start time.")
            if video.live and self._clip_options:
                from streamrec.watching.clip_recorder import ClipRecorder  # imports PyAV

                self._clip_recorder = ClipRecorder(self._store, camera, video, self._clip_options)
            recorder = SightingRecorder(
                self._store, self._get_engine(), camera, video, file, self._clip_recorder
            )
            run = recorder.run_writer
            logger.info("Run %d started (live=%s)", run.run_id, video.live)
            try:
                yield from self._process_video(video, recorder)
            except BaseException:
                try:
                    recorder.end_run(complete=False)
                except StoreError:  # raise the original exception; the next process ends the run
                    logger.warning("Run %d could not be marked as ended", run.run_id)
                raise
            self.interrupted = self._stop_requested and not video.live
            recorder.end_run(complete=not self._stop_requested)
            self.ended = True
            logger.info("Run %d ended after %d frames", run.run_id, self.frame_count)

    def _process_video(self, video: Video, recorder: SightingRecorder) -> Iterator[Event | Outage]:
        items: Iterable[Frame | Lost] = video
        if self.camera.file_path:  # a file has no outages
            items = recorder.pipeline.track_ahead(cast(Iterable[Frame], video))
        try:
            for item in items:
                yield from self._process_item(item, video, recorder)
        except StoreError:
            raise
        except Exception:  # the sightings before a fault, such as a truncation, are still valid
            yield from recorder.close_sightings()
            raise
        yield from recorder.close_sightings()

    def _process_item(
        self, item: Frame | Lost, video: Video, recorder: SightingRecorder
    ) -> Iterator[Event | Outage]:
        if isinstance(item, Lost):
            self.connection_loss = item
            yield from recorder.begin_outage(item)
            return
        events = recorder.process_frame(item)
        faces = recorder.pipeline.get_visible_faces(item.time_s)
        self.view = view = FrameResult(recorder.run_writer.source, item, faces, video.duration_s)
        yield from events
        self.frame_count, self.connection_loss = self.frame_count + 1, None
        if self._on_view:
            self._on_view(view)
