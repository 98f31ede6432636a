"""A worker's task: one segment of one recording, on one thread, without database access."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from math import inf

from streamrec.capture.container import read_metadata
from streamrec.capture.conversion import FrameConverter
from streamrec.capture.files import decode_file
from streamrec.capture.geometry import Geometry
from streamrec.capture.images import is_still_image
from streamrec.capture.photos import read_photo
from streamrec.core.parallel import limit_library_threads
from streamrec.core.settings import DEFAULT_ANALYSIS_FPS, Settings
from streamrec.embedding.choice import resolve_models
from streamrec.errors import SetupError, SourceError
from streamrec.matching.matcher import Matcher
from streamrec.recognition.face_models import FaceModels
from streamrec.recognition.identification import match_probes
from streamrec.store.recordings import RecordingFile
from streamrec.tracking.config import DEFAULT_TRACKER_CONFIG
from streamrec.tracking.factory import create_pipeline
from streamrec.values import AggregatedFeatures, Box, TrackSnapshot, TrackUpdate

OVERLAP_S = 2 * DEFAULT_TRACKER_CONFIG.track_timeout_s
"""Decoding starts this long before a segment, to include every track that may continue into it."""


@dataclass(frozen=True)
class Segment:
    file: RecordingFile
    start_s: float
    end_s: float
    """Infinite for the last segment of a recording."""
    settings: Settings
    """Resolved by the writing process, so that a worker cannot fall back to other models."""
    model_id: str
    """The `FeatureExtractor.model_id` of the writing process."""
    geometry: Geometry = field(default_factory=Geometry)
    ignore: tuple[Box, ...] = ()


@dataclass(frozen=True, eq=False)
class TrackFragment:
    """The part of a track that one segment observed."""

    snapshot: TrackSnapshot
    features_at_start: AggregatedFeatures | None
    """Aggregated before the segment's `start_s`. The previous segment has these frames too."""
    features_before_next_overlap: AggregatedFeatures | None
    """Aggregated before the time at which the next segment's decoding starts."""
    concurrent_cohort: tuple[AggregatedFeatures, ...]
    """The features of the other active tracks when this one terminated."""


@dataclass(frozen=True, eq=False)
class SegmentResult:
    fragments: list[TrackFragment]
    error: SourceError | None
    """The decoding error in this segment, if any. `fragments` covers the frames before it."""


def process_segment(
    segment: Segment, matcher: Matcher, is_stopped: Callable[[], bool]
) -> SegmentResult:
    path = segment.file.path
    if not segment.file.is_unchanged():
        raise SourceError(f"{path} has changed, or is a different file on a worker.")
    models = _load_models(segment.settings, segment.model_id)
    if is_still_image(path):
        with limit_library_threads():
            return SegmentResult(_process_photo(segment, models, matcher), None)
    decode_start_s, metadata = max(segment.start_s - OVERLAP_S, 0), read_metadata(path)
    pipeline = create_pipeline(models.extractor, matcher, segment.ignore)
    collector, error = _FragmentCollector(segment), None
    with limit_library_threads():
        try:
            for frame in decode_file(
                path,
                metadata,
                DEFAULT_ANALYSIS_FPS,
                decode_start_s,
                segment.end_s,
                is_stopped,
                converter=FrameConverter(str(path), segment.geometry),
                thread_count=1,  # the workers already use all cores
            ):
                collector.add_updates(pipeline.process_frame(frame))
        except SourceError as cause:
            error = cause
        collector.add_updates(pipeline.finish_stream())
    return SegmentResult(collector.fragments, error)


def _process_photo(segment: Segment, models: FaceModels, matcher: Matcher) -> list[TrackFragment]:
    """Return a fragment of zero duration for each face, matched as by `identify`."""
    image = read_photo(segment.file.path, segment.geometry)
    samples = models.finder.find_faces(image)
    probes = models.extract_probes(samples)
    faces = zip(samples, probes, match_probes(probes, matcher), strict=True)
    return [
        TrackFragment(TrackSnapshot(index, 0, 0, match, (sample,), probe), None, None, ())
        for index, (sample, probe, match) in enumerate(faces)
    ]


@lru_cache(maxsize=1)
def _load_models(settings: Settings, model_id: str) -> FaceModels:
    models = FaceModels(resolve_models(settings))
    if models.extractor.model_id != model_id:
        raise SetupError(
            f"A worker has different weights ({models.extractor.model_id}, expected {model_id}); "
            "install the same version of streamrec on every worker."
        )
    return models


class _FragmentCollector:
    """Builds a `TrackFragment` from the updates of each track that reaches into the segment."""

    def __init__(self, segment: Segment) -> None:
        self.fragments: list[TrackFragment] = []
        self._segment = segment
        self._features_at_start: dict[int, AggregatedFeatures] = {}
        self._features_before_next_overlap: dict[int, AggregatedFeatures] = {}

    def add_updates(self, updates: list[TrackUpdate]) -> None:
        for update in updates:
            snapshot, track_id = update.snapshot, update.snapshot.track_id
            if snapshot.end_s < self._segment.start_s:
                self._features_at_start[track_id] = snapshot.features
            if snapshot.end_s < self._segment.end_s - OVERLAP_S < inf:
                self._features_before_next_overlap[track_id] = snapshot.features
            if update.kind == "left":
                fragment = TrackFragment(
                    snapshot,
                    self._features_at_start.pop(track_id, None),
                    self._features_before_next_overlap.pop(track_id, None),
                    update.cohort,
                )
                # A track that ends within the overlap belongs to the previous segment.
                if snapshot.end_s >= self._segment.start_s:
                    self.fragments.append(fragment)
