"""Exclusive names: a person is at most one of the faces in a frame."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from streamrec.tracking.state import TrackState, TrackStatus
from streamrec.values import Match


@dataclass
class _Constraints:
    """What other tracks imply for one track. It outlives them."""

    rival_scores: dict[str, float] = field(default_factory=dict)
    """By name: the highest weighted score of a terminated concurrent track that had it."""
    min_start_s: float = -math.inf
    max_end_s: float = math.inf


class NameResolver:
    """Gives a name to the highest-scoring one of concurrent tracks. Not thread-safe."""

    def __init__(self, visibility_timeout_s: float) -> None:
        self._visibility_timeout_s = visibility_timeout_s
        self._constraints = defaultdict[int, _Constraints](_Constraints)

    def resolve_names(
        self, tracks: Sequence[TrackState], matches: Mapping[int, Match], time_s: float
    ) -> dict[int, Match]:
        """Return `matches`, keyed by track id, without the names that a rival's score exceeds.

        Scores are weighted by sample quality: a small or blurred face, such as a reflection, has
        higher cosines with everyone. `tracks` is all of the stream's tracks.
        """
        resolved = dict(matches)
        claims = [
            (track, match.name, match.score * math.sqrt(track.best_samples[0].quality))
            for track in tracks
            if (match := matches.get(track.track_id)) and match.name and match.score is not None
        ]
        holders = defaultdict[str, list[TrackState]](list)
        for track, name, score in sorted(claims, key=lambda claim: -claim[2]):
            rival_score = self._constraints[track.track_id].rival_scores.get(name, -math.inf)
            if rival_score >= score or any(self._is_rival(track, h, time_s) for h in holders[name]):
                resolved[track.track_id] = replace(matches[track.track_id], name=None)
                continue
            holders[name].append(track)
            if track.status is TrackStatus.TERMINATED:
                for other in tracks:
                    if other is not track and _is_concurrent(track, other):
                        scores = self._constraints[other.track_id].rival_scores
                        scores[name] = max(score, scores.get(name, score))
        for group in holders.values():
            for earlier, later in pairwise(sorted(group, key=lambda track: track.first_sample_s)):
                self._separate_intervals(earlier, later)
        return resolved

    def get_interval(self, track: TrackState) -> tuple[float, float]:
        """Return the start and end of `track`, without overlap with a track of the same name."""
        constraints = self._constraints[track.track_id]
        max_end_s = constraints.max_end_s
        if track.last_verified_s > max_end_s:  # The face has been sampled since.
            max_end_s = math.inf
        end_s = min(track.end_s, max_end_s)
        return min(max(track.start_s, constraints.min_start_s), end_s), end_s

    def retain_tracks(self, track_ids: set[int]) -> None:
        """Discard the state of all other tracks."""
        for track_id in self._constraints.keys() - track_ids:
            del self._constraints[track_id]

    def _is_rival(self, first: TrackState, second: TrackState, time_s: float) -> bool:
        return _is_concurrent(first, second) or all(
            track.status is not TrackStatus.TERMINATED
            and time_s - track.end_s < self._visibility_timeout_s
            for track in (first, second)
        )

    def _separate_intervals(self, earlier: TrackState, later: TrackState) -> None:
        """Two fragments of one person overlap where template matching extended them."""
        if earlier.end_s > later.start_s:
            boundary_s = max(later.start_s, earlier.last_verified_s)
            self._constraints[earlier.track_id].max_end_s = boundary_s
            self._constraints[later.track_id].min_start_s = boundary_s


def _is_concurrent(first: TrackState, second: TrackState) -> bool:
    """Return whether the intervals in which the tracks were sampled overlap."""
    return (
        first.first_sample_s <= second.last_verified_s
        and second.first_sample_s <= first.last_verified_s
    )
