"""The methods of `Recognizer` that process cameras and recordings."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from streamrec.batch.options import BatchOptions, Paths
from streamrec.capture.cameras import Camera
from streamrec.core.clip_options import ClipOptions
from streamrec.core.dependencies import translate_import_errors
from streamrec.core.progress import ProgressCallback, ignore_progress
from streamrec.core.times import TimeArgument, resolve_time
from streamrec.recognizer.base import RecognizerBase
from streamrec.values import Event, PathArgument, Sighting

if TYPE_CHECKING:
    from streamrec.batch.job import Batch
    from streamrec.capture.video import VideoSource
    from streamrec.redaction.results import Redaction
    from streamrec.watching.monitor import Monitor
    from streamrec.watching.watcher import FrameResult, Watcher


class VideoMethods(RecognizerBase):
    def watch(
        self,
        source: VideoSource | Camera = 0,
        *,
        start: TimeArgument = None,
        timezone: str | None = None,
        clips: ClipOptions | None = None,
    ) -> Iterator[Sighting]:
        """Process and log `source` on the calling thread, yielding each sighting when it ends.

        `timezone` is that of the recorder's clock. It and `start` override a `Camera`'s fields.
        With `clips`, a clip of each sighting of a live source is kept.
        """
        events = self.events(source, start=start, timezone=timezone, clips=clips)
        return (event.sighting for event in events if event.kind == "left")

    def events(
        self,
        source: VideoSource | Camera = 0,
        *,
        start: TimeArgument = None,
        timezone: str | None = None,
        clips: ClipOptions | None = None,
    ) -> Iterator[Event]:
        """Process `source` as `watch` does, yielding `arrived`, `named` and `left` events."""
        event_iterator = self.create_watcher(
            source, start=start, timezone=timezone, clips=clips
        ).iter_events()
        self._event_iterators.add(event_iterator)
        with closing(event_iterator):
            yield from (event for event in event_iterator if isinstance(event, Event))

    def monitor(
        self,
        sources: Iterable[VideoSource | Camera],
        *,
        start: TimeArgument = None,
        timezone: str | None = None,
        on_view: Callable[[FrameResult], None] | None = None,
        clips: ClipOptions | None = None,
    ) -> Monitor:
        """Return a context manager that watches `sources` on background threads.

        `on_view` is called for every frame, on the thread of the frame's source.
        """
        watchers = [
            self.create_watcher(
                source, start=start, timezone=timezone, on_view=on_view, clips=clips
            )
            for source in sources
        ]
        from streamrec.watching.monitor import Monitor

        return Monitor(watchers)

    def batch(self, paths: Paths, **options: Any) -> Batch:
        """Log recordings, photos and directories on Dask. Iterate the result inside `with`.

        `options` are the fields of `BatchOptions`.
        """
        batch_options, engine = BatchOptions(**options), self._get_engine()
        from streamrec.batch.job import Batch

        self.run_maintenance()
        return Batch(self.store, engine, paths, batch_options)

    def redact_file(
        self,
        source: PathArgument,
        output: PathArgument,
        *,
        keep: str | Iterable[str] = (),
        contact_sheet: PathArgument | None = None,
        rotate: int = 0,
        on_progress: ProgressCallback = ignore_progress,
    ) -> Redaction:
        """Copy a recording or an image, hiding every face but those of the people in `keep`."""
        engine = self._get_engine()
        with translate_import_errors():
            from streamrec.redaction.files import create_kept_gallery, redact_file
        gallery = create_kept_gallery(engine, keep)
        return redact_file(
            source,
            output,
            engine.settings,
            gallery,
            contact_sheet=contact_sheet,
            rotate=rotate,
            on_progress=on_progress,
        )

    def create_watcher(
        self,
        source: VideoSource | Camera,
        *,
        start: TimeArgument = None,
        timezone: str | None = None,
        on_view: Callable[[FrameResult], None] | None = None,
        clips: ClipOptions | None = None,
    ) -> Watcher:
        """Return an unstarted watcher of one source. The arguments are those of `monitor`."""
        with translate_import_errors():
            from streamrec.watching.watcher import Watcher
        camera = source if isinstance(source, Camera) else Camera(source)
        if timezone:
            camera = replace(camera, timezone=timezone)
        camera = replace(camera, start=resolve_time(start) or camera.start)
        return Watcher(self.store, self._get_engine, camera, on_view, clips)
