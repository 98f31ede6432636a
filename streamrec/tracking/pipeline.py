"""From frames to track updates: tracking, then matching. It performs no I/O."""

import operator
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from streamrec.core.parallel import run_on_idle_worker
from streamrec.faces.detection import FaceDetector
from streamrec.features.extractor import FeatureExtractor
from streamrec.matching.matcher import Matcher
from streamrec.tracking.config import DEFAULT_TRACKER_CONFIG, TrackerConfig
from streamrec.tracking.embeddings import EmbeddingCache
from streamrec.tracking.reporting import TrackReporter
from streamrec.tracking.scheduler import FrameScheduler, ScheduledFrame
from streamrec.tracking.state import TrackletState
from streamrec.tracking.tracker import SampleExtractor, Tracker, TrackingResult
from streamrec.tracking.tracklets import predict_position
from streamrec.values import Box, Frame, MapFunction, Match, TrackSnapshot, TrackUpdate

_SCAN_LOOKAHEAD_FRAMES, _TRACK_LOOKAHEAD_FRAMES = 5, 3


class Pipeline:
    """Converts one stream's frames to track updates, deterministically. Not thread-safe."""

    def __init__(
        self,
        detector: FaceDetector,
        sample_extractor: SampleExtractor,
        feature_extractor: FeatureExtractor,
        matcher: Matcher,
        *,
        ignore: Sequence[Box] = (),
        map_function: MapFunction = map,
        config: TrackerConfig = DEFAULT_TRACKER_CONFIG,
    ) -> None:
        """Faces inside an `ignore` box are discarded. `map_function` runs one frame's models."""
        self.matcher = matcher
        """Replaceable at any time: the next analyzed frame matches all reported tracks again."""
        self._config = config
        self._embeddings = embeddings = (
            EmbeddingCache(feature_extractor, map_function) if feature_extractor.embedder else None
        )
        self._tracker = Tracker(
            detector, sample_extractor, feature_extractor, embeddings, ignore, map_function, config
        )
        self._reporter = TrackReporter(embeddings, config)
        self._scheduler = FrameScheduler(detector, config)
        # The backlog of `track_ahead`, with one list per frame.
        self._untracked: deque[list[ScheduledFrame]] = deque()
        self._unreported: deque[list[TrackingResult]] = deque()
        self._tracklets: dict[int, TrackletState] = {}

    def track_ahead(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        """Yield a recording's `frames`, each of which the caller passes to `process_frame`.

        Scanning runs a few frames ahead of tracking, and tracking ahead of matching, so that
        another core has time to compute the scans and the embeddings. The updates do not change.
        """
        pending_frames = deque[Frame]()
        try:
            for frame in frames:
                pending_frames.append(frame)
                self._start_scans(frame)
                if len(self._untracked) > _SCAN_LOOKAHEAD_FRAMES:
                    self._track_oldest_frame()
                if len(self._unreported) > _TRACK_LOOKAHEAD_FRAMES:
                    yield pending_frames.popleft()
        except Exception:  # the frames before a fault, such as a truncation, are still valid
            yield from pending_frames
            raise
        yield from pending_frames

    def process_frame(self, frame: Frame) -> list[TrackUpdate]:
        """Analyze `frame` if it is the first of its time slot. The caller may omit the others.

        After a gap in the timestamps, all tracks terminate before `frame` is analyzed.
        """
        if self._unreported:
            return self._report_results(self._unreported.popleft())
        scheduled_frames = (
            self._untracked.popleft() if self._untracked else self._scheduler.schedule_frame(frame)
        )
        return self._report_results(map(self._tracker.track_frame, scheduled_frames))

    def finish_stream(self) -> list[TrackUpdate]:
        """Scan the last frame and terminate all tracks. Frames may follow, as after an outage."""
        scheduled_frames = chain(*self._untracked, self._scheduler.finish_stream())
        results = chain(*self._unreported, map(self._tracker.track_frame, scheduled_frames))
        self._untracked, self._unreported = deque(), deque()
        return self._report_results(results)

    def list_snapshots(self) -> list[TrackSnapshot]:
        """Return the state of each open track, including the samples since its last update."""
        return self._reporter.list_snapshots()

    def get_visible_faces(self, time_s: float) -> list[tuple[Box, Match]]:
        """Return the reported faces that are in view, with boxes extrapolated to `time_s`."""
        return [
            (predict_position(tracklet, time_s, self._config).box, match)
            for track_id, tracklet in self._tracklets.items()
            if (match := self._reporter.get_match(track_id))
            and time_s - tracklet.last_seen_s < self._config.visibility_timeout_s
        ]

    def _start_scans(self, frame: Frame) -> None:
        self._untracked.append(self._scheduler.schedule_frame(frame))
        for scheduled in self._untracked[-1]:
            if scheduled.run_scan:
                run_on_idle_worker(operator.call, scheduled.run_scan)

    def _track_oldest_frame(self) -> None:
        """Track the oldest untracked frame, and start the embeddings that its matches need."""
        self._unreported.append(list(map(self._tracker.track_frame, self._untracked.popleft())))
        if self._embeddings:
            for result in self._unreported[-1]:
                for inputs in result.selected.values():
                    run_on_idle_worker(self._embeddings.get_embedding, inputs[-1].sample)

    def _report_results(self, results: Iterable[TrackingResult]) -> list[TrackUpdate]:
        updates = []
        for time_s, tracks, selected, tracklets in results:
            self._tracklets = tracklets
            updates += self._reporter.report_tracks(tracks, selected, self.matcher, time_s)
        return updates
