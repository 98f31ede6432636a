"""Segments, the parts of a track that show one person, and the decision which stay visible."""

from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from streamrec.redaction.gallery import Evidence, MatchLevel
from streamrec.redaction.tracks import Exemption, Track, TrackPoint, can_continue
from streamrec.values import FloatArray

CONTINUOUS_SIMILARITY, _CUT_SIMILARITY, _OCCLUSION_SIMILARITY = 0.33, 0.55, 0.45
"""The similarity of two views of one face. Of two people at one camera, 1% exceed 0.32. A
discontinuity needs the second value, which falls to the third over `_OCCLUSION_S`."""
_OCCLUSION_S = 0.4
_COMPARED_CHECKPOINT_COUNT = 2
"""On each side of the gap between two candidates."""
_MAX_PROPAGATION_S = 4.0
"""A face is hidden if the nearest checkpoint that matches the kept person is further away."""
_MIN_CONCLUSIVE_QUALITY, _MIN_CONCLUSIVE_WIDTH_PX = 0.5, 50
"""From these values, a checkpoint without a match is evidence of another person."""
_MAX_SHARED_FRAMES = 3
"""One face can have two detections in a few frames. In more frames, they are two faces."""
_DESCRIPTOR_WIDTH_RATIO = 0.8
"""Without an embedder, a face often fails to match at a smaller size than where it does match."""
_MIN_SCORE_RATIO = 0.6
"""A similar stranger can be confirmed, above all at the camera of the enrolled photo. A candidate
that is not certain therefore needs this fraction of the person's best score in the recording."""


class Checkpoint(NamedTuple):
    """The match of a segment's best samples within about one second."""

    point_index: int
    quality: float
    width_px: int
    evidence: Evidence | None = None
    vector: FloatArray | None = None
    """The unit vector for comparisons between faces. It is present with `evidence`."""

    @property
    def is_confirmed(self) -> bool:
        return self.evidence is not None and self.evidence.level >= MatchLevel.CONFIRMED


@dataclass
class Segment:
    track: Track
    point_indices: list[int] = field(default_factory=list)
    """The track's points that are verified to be of one face, in ascending order."""
    checkpoints: list[Checkpoint] = field(default_factory=list)


@dataclass(eq=False)
class _Candidate:
    """Consecutive points of a segment that match one kept person, at least leniently."""

    exemption: Exemption
    level: MatchLevel
    segment: Segment
    point_indices: list[int]
    checkpoints: list[Checkpoint]
    """Only those that match."""

    def get_point(self, index: int) -> TrackPoint:
        return self.segment.track.points[self.point_indices[index]]


def compute_discontinuity_threshold(interval_s: float) -> float:
    """Return the similarity that links two samples, which falls as the pose can change."""
    weight = min(interval_s / _OCCLUSION_S, 1)
    return _CUT_SIMILARITY + weight * (_OCCLUSION_SIMILARITY - _CUT_SIMILARITY)


def assign_exemptions(segments: Iterable[Segment], *, has_embedder: bool) -> None:
    """Set the exemptions of the segments' tracks."""
    candidates_by_name: dict[str, list[_Candidate]] = defaultdict(list)
    for segment in segments:
        for candidate in _iter_candidates(segment, has_embedder):
            candidates_by_name[candidate.exemption.name].append(candidate)
    for candidates in candidates_by_name.values():
        _exempt_person(sorted(candidates, key=lambda c: -c.exemption.score))


def _exempt_person(candidates: Sequence[_Candidate]) -> None:
    """Exempt the confirmed `candidates` of one name, then those that continue an exempt one.

    They are ordered by descending score. Of two simultaneous faces, the first one wins.
    """
    scores = (c.exemption.score for c in candidates if c.level >= MatchLevel.CONFIRMED)
    min_score = _MIN_SCORE_RATIO * max(scores, default=0)

    def is_sufficient(candidate: _Candidate) -> bool:
        has_low_score = candidate.exemption.score < min_score
        return candidate.level >= (MatchLevel.CERTAIN if has_low_score else MatchLevel.CONFIRMED)

    queue = deque(filter(is_sufficient, candidates))
    remaining = [candidate for candidate in candidates if not is_sufficient(candidate)]
    exempt_frames: set[int] = set()
    while queue:
        candidate = queue.popleft()
        track, indices = candidate.segment.track, candidate.point_indices
        frame_indices = {track.points[index].frame_index for index in indices}
        max_shared_frames = _MAX_SHARED_FRAMES if is_sufficient(candidate) else 0
        if len(frame_indices & exempt_frames) > max_shared_frames:
            continue
        exempt_frames |= frame_indices
        track.exemptions |= dict.fromkeys(indices, candidate.exemption)
        for other in [other for other in remaining if _is_continuation(other, candidate)]:
            remaining.remove(other)
            queue.append(other)


def _is_continuation(candidate: _Candidate, exempt: _Candidate) -> bool:
    """Return whether `candidate` is the face of `exempt`, just before or after it.

    The samples next to an occlusion are often too poor to link, unlike the checkpoints.
    """
    before, after = sorted((candidate, exempt), key=lambda item: item.get_point(0).time_s)
    is_adjacent = can_continue(before.get_point(-1), after.get_point(0))
    if not is_adjacent or before.segment is after.segment:
        return False
    for first, second in product(
        before.checkpoints[-_COMPARED_CHECKPOINT_COUNT:],
        after.checkpoints[:_COMPARED_CHECKPOINT_COUNT],
    ):
        assert first.vector is not None and second.vector is not None
        start_s = before.segment.track.points[first.point_index].time_s
        end_s = after.segment.track.points[second.point_index].time_s
        threshold = compute_discontinuity_threshold(end_s - start_s)
        if candidate.level >= MatchLevel.PROBABLE:
            threshold -= _OCCLUSION_SIMILARITY - CONTINUOUS_SIMILARITY
        if first.vector @ second.vector >= threshold:
            return True
    return False


def _iter_candidates(segment: Segment, has_embedder: bool) -> Iterator[_Candidate]:
    """Yield the points to which each match propagates.

    It ends at the last matching checkpoint before a contradicting one, which limits the effect of
    a gradual change of person, as in a dissolve.
    """
    checkpoints = _discard_chance_matches(segment.checkpoints)
    indices, points = segment.point_indices, segment.track.points
    min_width_px: float = _MIN_CONCLUSIVE_WIDTH_PX
    if not has_embedder:
        widths_px = (c.width_px for c in checkpoints if c.is_confirmed)
        min_width_px = max(min_width_px, _DESCRIPTOR_WIDTH_RATIO * min(widths_px, default=0))
    for first, last, matching in _iter_consistent_runs(checkpoints, min_width_px):
        if not matching:
            continue
        start = bisect_left(indices, matching[0].point_index) if first else 0
        is_last_run = last == len(checkpoints) - 1
        stop = None if is_last_run else bisect_right(indices, matching[-1].point_index)
        times_s = [points[checkpoint.point_index].time_s for checkpoint in matching]
        supported = [i for i in indices[start:stop] if _is_supported(points[i].time_s, times_s)]
        exemption, level = _combine_evidence([c.evidence for c in matching if c.evidence])
        # Small faces have low scores, but are rarely confirmed for a similar stranger.
        is_small = all(c.width_px < _MIN_CONCLUSIVE_WIDTH_PX for c in matching if c.is_confirmed)
        if has_embedder and is_small and level == MatchLevel.CONFIRMED:
            level = MatchLevel.CERTAIN
        if supported:  # a checkpoint's point can have been discarded from its segment
            yield _Candidate(exemption, level, segment, supported, matching)


def _discard_chance_matches(checkpoints: Sequence[Checkpoint]) -> list[Checkpoint]:
    """Remove lenient matches if only other names are probable: poor samples match by chance."""
    evidence = [checkpoint.evidence for checkpoint in checkpoints if checkpoint.evidence]
    names = {item.exemption.name for item in evidence if item.level >= MatchLevel.PROBABLE}
    return [
        c._replace(evidence=None)
        if names and c.evidence and c.evidence.exemption.name not in names
        else c
        for c in checkpoints
    ]


def _combine_evidence(items: Sequence[Evidence]) -> Evidence:
    """Return the best score and the highest level, unless that level is an isolated outlier.

    Each checkpoint is a chance of a false name, so a confirmation among three or more of them
    needs a second one that is probable.
    """
    level, *other_levels = sorted((item.level for item in items), reverse=True)
    is_isolated = len(other_levels) > 1 and other_levels[0] < MatchLevel.PROBABLE
    if level == MatchLevel.CONFIRMED and is_isolated:
        level = MatchLevel.PROBABLE
    min_level = min(level, MatchLevel.CONFIRMED)
    return Evidence(max(item.exemption for item in items if item.level >= min_level), level)


def _iter_consistent_runs(
    checkpoints: Sequence[Checkpoint], min_conclusive_width_px: float
) -> Iterator[tuple[int, int, list[Checkpoint]]]:
    """Yield the first and last index, and the matching checkpoints, of each run of one name."""
    first, name = 0, None
    matching: list[Checkpoint] = []
    for index, checkpoint in enumerate(checkpoints):
        exemption = checkpoint.evidence.exemption if checkpoint.evidence else None
        is_conclusive = (
            checkpoint.quality >= _MIN_CONCLUSIVE_QUALITY
            and checkpoint.width_px >= min_conclusive_width_px
        )
        is_contradiction = name not in (None, exemption.name) if exemption else is_conclusive
        if is_contradiction:
            yield first, index - 1, matching
            first, name, matching = index if exemption else index + 1, None, []
        if exemption:
            name = exemption.name
            matching.append(checkpoint)
    yield first, len(checkpoints) - 1, matching


def _is_supported(time_s: float, checkpoint_times_s: Sequence[float]) -> bool:
    start = bisect_left(checkpoint_times_s, time_s - _MAX_PROPAGATION_S)
    return start < bisect_right(checkpoint_times_s, time_s + _MAX_PROPAGATION_S)
