"""Splitting tracks into segments of one person, while the frames are still in memory.

A link between two detections is continuous if the pixels change smoothly and no other face is
near. Any other link needs a high similarity between the faces on both sides of it.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import cv2

from streamrec.faces.crops import crop_square
from streamrec.faces.detection import Detection
from streamrec.faces.mesh import FaceMesh, load_mesh_weights
from streamrec.features.extractor import FeatureExtractor
from streamrec.matching.projection import l2_normalize
from streamrec.redaction.checkpoints import CheckpointMatcher, clamp_sample_width
from streamrec.redaction.gallery import KeptGallery
from streamrec.redaction.masks import CONFIDENT_DETECTION
from streamrec.redaction.segments import (
    CONTINUOUS_SIMILARITY,
    Segment,
    assign_exemptions,
    compute_discontinuity_threshold,
)
from streamrec.redaction.tracks import Track, is_near
from streamrec.values import FaceSample, FloatArray, Frame, Image

_SAMPLE_INTERVAL_S, _CHECKPOINT_INTERVAL_S = 0.23, 1.0
_MIN_RELIABLE_QUALITY = 0.2
"""A sample of lower quality, such as a profile, can be dissimilar to its own person."""
_MAX_BACKFILL_S = 0.5
"""How far a sample verifies the continuous points before it that have no usable sample."""
_UNRELIABLE_SIMILARITY = 0.15
"""For the first reliable sample that is continuous with unreliable ones."""
_EMBEDDING_WEIGHT = 0.65
"""An insufficient descriptor similarity is averaged with the embeddings' at this weight."""
_MAX_RIVAL_DISTANCE = 0.7
_PATCH_PX, _SEARCH_MARGIN_PX, _PATCH_SCALE = 24, 4, 1.3
_MAX_CHANGE_RATIO, _NOISE_CHANGE, _MAX_CHANGE, _MEAN_CHANGE_RATE = 2.3, 0.02, 0.4, 0.3
"""A change is 1 minus the correlation of a head with the next frame. It is a discontinuity from
`_MAX_CHANGE_RATIO` times the track's mean change plus `_NOISE_CHANGE`, and from `_MAX_CHANGE`."""


@dataclass(eq=False)
class _Observation:
    """A sample of a track's point. Its vectors are computed on demand."""

    extractor: FeatureExtractor
    sample: FaceSample
    point_index: int

    @property
    def is_reliable(self) -> bool:
        return self.sample.quality >= _MIN_RELIABLE_QUALITY

    @cached_property
    def descriptor(self) -> FloatArray:
        features = self.extractor.extract_descriptor_features([clamp_sample_width(self.sample)])
        return l2_normalize(features.sums.sum(axis=0))

    @cached_property
    def embedding(self) -> FloatArray | None:
        return self.extractor.extract_embedding(clamp_sample_width(self.sample))

    def is_same_person(self, other: _Observation, min_similarity: float) -> bool:
        similarity = float(self.descriptor @ other.descriptor)
        if similarity < min_similarity and self.embedding is not None:
            assert other.embedding is not None
            similarity += _EMBEDDING_WEIGHT * (float(self.embedding @ other.embedding) - similarity)
        return similarity >= min_similarity


class IdentityVerifier:
    """Sets the exemptions of tracks. It holds a few samples per active track, and one frame."""

    def __init__(self, gallery: KeptGallery) -> None:
        self._extractor = gallery.engine.extractor
        self._matcher = CheckpointMatcher(gallery)
        self._mesh = FaceMesh(load_mesh_weights())
        self._verifiers: dict[Track, _TrackVerifier] = {}
        self._segments: list[Segment] = []

    def process_frame(
        self, frame: Frame, links: Mapping[Track, Detection], active_tracks: Collection[Track]
    ) -> None:
        """`links` and `active_tracks` are those of a `TrackLinker` after `frame`."""
        for track, verifier in list(self._verifiers.items()):
            if track not in links:
                verifier.interrupt_track()
                if track not in active_tracks:
                    self._segments += self._verifiers.pop(track).finish_track()
        for track, detection in links.items():
            if track not in self._verifiers:
                self._verifiers[track] = _TrackVerifier(
                    track, self._extractor, self._mesh, self._matcher
                )
            has_rival = any(_is_rival(other, detection) for other in links.values())
            self._verifiers[track].add_detection(frame, detection, has_rival=has_rival)

    def finish_tracks(self) -> None:
        for verifier in self._verifiers.values():
            self._segments += verifier.finish_track()
        self._matcher.match_pending_probes()
        assign_exemptions(self._segments, has_embedder=self._extractor.embedder is not None)


class _TrackVerifier:
    def __init__(
        self, track: Track, extractor: FeatureExtractor, mesh: FaceMesh, matcher: CheckpointMatcher
    ) -> None:
        self._track, self._extractor, self._mesh, self._matcher = track, extractor, mesh, matcher
        self._segments = [Segment(track)]
        """The last one is still being extended."""
        self._window: dict[int, FaceSample] = {}
        """The segment's samples since its last checkpoint, by point index."""
        self._reference: _Observation | None = None
        """The segment's latest reliable sample, or its latest sample if none is reliable."""
        self._is_linked = False
        """Whether every link since the segment's last point is continuous."""
        self._previous: tuple[Frame, Detection, int] | None = None
        """The detection in the previous frame, with its point index."""
        self._sampled_index = -1
        self._continuous_index = 0
        """The first point after the latest discontinuity."""
        self._mean_change = _MAX_CHANGE / _MAX_CHANGE_RATIO

    def add_detection(self, frame: Frame, detection: Detection, *, has_rival: bool) -> None:
        """Process the track's last point."""
        points = self._track.points
        is_continuous = self._update_change(frame, detection) and not has_rival
        if not is_continuous:
            self.interrupt_track()
            self._continuous_index = len(points) - 1
        self._previous = frame, detection, len(points) - 1
        is_due = frame.time_s - points[self._sampled_index].time_s >= _SAMPLE_INTERVAL_S
        # Without a link, the first confident detection is sampled at once.
        is_confident = detection.confidence >= CONFIDENT_DETECTION
        if is_due or (is_confident and not (self._is_linked and is_continuous)):
            self._verify_point(*self._previous)

    def interrupt_track(self) -> None:
        """Verify the points up to a discontinuity."""
        if self._previous and self._is_linked and self._previous[2] != self._sampled_index:
            self._verify_point(*self._previous)
        self._previous, self._is_linked = None, False

    def finish_track(self) -> list[Segment]:
        self.interrupt_track()
        self._add_checkpoint()
        return self._segments

    def _update_change(self, frame: Frame, detection: Detection) -> bool:
        """Return whether the head changed smoothly since the previous frame."""
        if self._previous is None:
            return False
        previous_frame, previous_detection, _ = self._previous
        side = _PATCH_SCALE * previous_detection.side
        template = _crop_patch(previous_frame.image, previous_detection, side, 0)
        search_area = _crop_patch(frame.image, detection, side, _SEARCH_MARGIN_PX)
        change = 1 - float(cv2.matchTemplate(search_area, template, cv2.TM_CCOEFF_NORMED).max())
        max_change = min(_MAX_CHANGE_RATIO * (self._mean_change + _NOISE_CHANGE), _MAX_CHANGE)
        self._mean_change += _MEAN_CHANGE_RATE * (min(change, max_change) - self._mean_change)
        return change < max_change

    def _verify_point(self, frame: Frame, detection: Detection, point_index: int) -> None:
        self._sampled_index = point_index
        sample = self._mesh.extract_sample(frame.image, detection, allow_single_pass=True)
        if sample is None:
            if self._is_linked:
                self._extend_segment(point_index)
            return
        observation = _Observation(self._extractor, sample, point_index)
        if (reference := self._reference) and not self._is_consistent(reference, observation):
            if reference.is_reliable and not observation.is_reliable:
                return  # This point is hidden, and a better sample can still resume the segment.
            if self._is_linked:  # continuity led to another person, so it verifies no point
                self._discard_points_after(reference.point_index)
                self._continuous_index = point_index
            self._add_checkpoint()
            self._segments.append(Segment(self._track))
            self._reference, self._is_linked = None, False
        self._extend_segment(point_index)
        self._is_linked = True
        if observation.is_reliable or not (self._reference and self._reference.is_reliable):
            self._reference = observation
        self._window[point_index] = sample
        window_start_s = self._track.points[min(self._window)].time_s
        if frame.time_s - window_start_s >= _CHECKPOINT_INTERVAL_S - _SAMPLE_INTERVAL_S:
            self._add_checkpoint()

    def _is_consistent(self, reference: _Observation, observation: _Observation) -> bool:
        if not self._is_linked:
            start, end = (self._track.points[o.point_index] for o in (reference, observation))
            threshold = compute_discontinuity_threshold(end.time_s - start.time_s)
            return observation.is_same_person(reference, threshold)
        if not observation.is_reliable:
            return True
        threshold = CONTINUOUS_SIMILARITY if reference.is_reliable else _UNRELIABLE_SIMILARITY
        return observation.is_same_person(reference, threshold)

    def _extend_segment(self, point_index: int) -> None:
        indices, points = self._segments[-1].point_indices, self._track.points
        if self._is_linked:
            start = indices[-1] + 1
        else:
            min_time_s = points[point_index].time_s - _MAX_BACKFILL_S
            start = bisect_left(points, min_time_s, self._continuous_index, key=lambda p: p.time_s)
        indices += range(start, point_index + 1)

    def _discard_points_after(self, point_index: int) -> None:
        indices = self._segments[-1].point_indices
        del indices[bisect_right(indices, point_index) :]

    def _add_checkpoint(self) -> None:
        self._matcher.add_samples(self._segments[-1], self._window)
        self._window = {}


def _is_rival(other: Detection, detection: Detection) -> bool:
    """Return whether a track could pass from `detection` to the face `other` unnoticed."""
    return (
        other is not detection
        and other.confidence >= CONFIDENT_DETECTION
        and is_near(detection, other, _MAX_RIVAL_DISTANCE)
    )


def _crop_patch(image: Image, center: Detection, side: float, margin_px: int) -> Image:
    """Return the square of `side` resized to `_PATCH_PX`, with `margin_px` more on each side."""
    output_px = _PATCH_PX + 2 * margin_px
    side = max(round(side * output_px / _PATCH_PX), 1)
    left, top = round(center.x - side / 2), round(center.y - side / 2)
    return crop_square(image, left, top, side, output_px, cv2.BORDER_REPLICATE)
