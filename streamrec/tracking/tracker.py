"""The tracking stages for one frame, in order. None of them depends on the gallery."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from streamrec.faces.detection import Detection, FaceDetector
from streamrec.features.extractor import FeatureExtractor
from streamrec.tracking.config import TrackerConfig
from streamrec.tracking.embeddings import EmbeddingCache, FusionInputs
from streamrec.tracking.match_schedule import MatchScheduler
from streamrec.tracking.sampling import needs_sample
from streamrec.tracking.scheduler import ScheduledFrame
from streamrec.tracking.state import (
    BackwardPath,
    Observation,
    TrackletState,
    TrackState,
    TrackStatus,
)
from streamrec.tracking.tracklets import TrackletTracker
from streamrec.tracking.tracks import TrackManager
from streamrec.tracking.verification import IdentityVerifier
from streamrec.values import Box, FaceSample, Frame, Image, MapFunction


class SampleExtractor(Protocol):
    """A stateless landmark predictor that is safe to share between threads."""

    def extract_sample(
        self, image: Image, detection: Detection, frame_index: int, allow_single_pass: bool
    ) -> FaceSample | None:
        """Return the face at `detection`, or None if there is none.

        `allow_single_pass` permits a faster, less accurate result.
        """


class TrackingResult(NamedTuple):
    """The immutable state of a stream after the frame at `time_s`."""

    time_s: float
    tracks: list[TrackState]
    """In creation order."""
    selected: dict[int, FusionInputs]
    """The tracks to match, by id."""
    tracklets: dict[int, TrackletState]
    """The tracklets that have a track, by the track's id."""


class Tracker:
    """Converts one stream's frames to tracks. Not thread-safe."""

    def __init__(
        self,
        detector: FaceDetector,
        sample_extractor: SampleExtractor,
        feature_extractor: FeatureExtractor,
        embeddings: EmbeddingCache | None,
        ignore: Sequence[Box],
        map_function: MapFunction,
        config: TrackerConfig,
    ) -> None:
        self._sample_extractor = sample_extractor
        self._feature_extractor = feature_extractor
        self._map_function = map_function
        self._config = config
        self._tracklet_tracker = TrackletTracker(detector, config, ignore)
        verifier = IdentityVerifier(embeddings, config)
        self._track_manager = TrackManager(self._sample_path, verifier, config)
        self._match_scheduler = MatchScheduler(embeddings, config)

    def track_frame(self, scheduled: ScheduledFrame) -> TrackingResult:
        """Return the state after `scheduled`. A final frame terminates all tracks."""
        time_s, is_final = scheduled.motion.frame.time_s, scheduled.is_final
        manager = self._track_manager
        tracklets = self._tracklet_tracker.update_tracklets(scheduled)
        observations = self._sample_tracklets(tracklets, scheduled.motion.frame)
        self._tracklet_tracker.apply_feedback(
            manager.update_tracks(tracklets, observations, time_s)
        )
        tracks = manager.terminate_tracks() if is_final else manager.expire_tracks(time_s)
        selected = self._match_scheduler.select_tracks(tracks, time_s, is_final=is_final)
        for track in tracks:
            if track.status is TrackStatus.TENTATIVE and track.track_id in selected:
                manager.confirm_track(track.track_id)
        assigned_tracklets = {
            assigned.track_id: tracklet
            for tracklet in self._tracklet_tracker.get_tracklets()
            if (assigned := manager.get_assigned_track(tracklet.tracklet_id))
        }
        return TrackingResult(time_s, tracks, selected, assigned_tracklets)

    def _sample_tracklets(
        self, tracklets: Sequence[TrackletState], frame: Frame
    ) -> dict[int, Observation | None]:
        """Return the extraction result of each tracklet that needs a sample, by tracklet id."""
        requests = {}
        for tracklet in tracklets:
            track = self._track_manager.get_assigned_track(tracklet.tracklet_id)
            if needs_sample(tracklet, track, frame.time_s, self._config):
                requests[tracklet.tracklet_id] = frame, tracklet.detection, track is not None
        results = self._map_function(
            lambda request: self._extract_observation(*request), list(requests.values())
        )
        return dict(zip(requests, results, strict=True))

    def _sample_path(self, path: BackwardPath) -> Iterable[Observation | None]:
        """Extract lazily, because the caller stops at the first sample that does not match."""
        return (self._extract_observation(*step, allow_single_pass=True) for step in path)

    def _extract_observation(
        self, frame: Frame, detection: Detection, allow_single_pass: bool
    ) -> Observation | None:
        """Extract a sample and its features. It runs on worker threads and has no side effects."""
        sample = self._sample_extractor.extract_sample(
            frame.image, detection, frame.index, allow_single_pass
        )
        if sample is None or not detection.box.is_same_face(sample.box):
            return None
        return Observation(sample, self._feature_extractor.extract_descriptor_features([sample]))
