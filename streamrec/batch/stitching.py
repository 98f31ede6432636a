"""Stitching of track fragments into the tracks that a single pipeline would have reported."""

import itertools
from dataclasses import dataclass, replace

from streamrec.batch.segments import TrackFragment
from streamrec.core.settings import DEFAULT_ANALYSIS_FPS
from streamrec.features.selection import select_samples
from streamrec.matching.cohort import Cohort
from streamrec.matching.matcher import Matcher
from streamrec.matching.projection import l2_normalize
from streamrec.tracking.association import assign_greedily
from streamrec.tracking.config import DEFAULT_TRACKER_CONFIG
from streamrec.values import AggregatedFeatures, TrackSnapshot

_MIN_STITCH_SIMILARITY = 0.3
"""A low cosine suffices: both segments processed the same frames, and candidates are few."""


@dataclass(frozen=True, eq=False)
class _OpenTrack:
    """A track that has not been emitted yet."""

    snapshot: TrackSnapshot
    """All of its fragments, merged."""
    last_fragment: TrackFragment
    has_final_match: bool
    """Whether its worker had the same frames and cohort as a single pipeline would have had."""


class TrackStitcher:
    """Takes one recording's segments in order, and emits tracks in the order of their `end_s`."""

    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher
        self._open_tracks: list[_OpenTrack] = []
        self._cohort = Cohort[int]()
        self._cohort_keys = itertools.count()  # track ids repeat across segments
        self._last_end_by_name: dict[str, float] = {}

    def add_fragments(
        self, fragments: list[TrackFragment], start_s: float, end_s: float
    ) -> list[TrackSnapshot]:
        """Add one segment's fragments, and return the tracks that no later segment can change.

        `end_s` is infinite for the last segment.
        """
        predecessors = _assign_fragments(fragments, self._open_tracks, start_s)
        # A pipeline reports a single-sample track in its last frame. If no fragment continues that
        # track, a single pipeline would have discarded it as a false detection.
        last_frame_s = start_s - 1.5 / DEFAULT_ANALYSIS_FPS
        tracks = [
            track
            for track in self._open_tracks
            if track not in predecessors.values() and track.snapshot.start_s < last_frame_s
        ]
        terminated_before_s = end_s - DEFAULT_TRACKER_CONFIG.track_timeout_s
        for fragment in fragments:
            snapshot = fragment.snapshot
            if predecessor := predecessors.get(fragment):
                snapshot = _merge_fragment(predecessor.snapshot, fragment)
            has_final_match = start_s == 0 and snapshot.end_s < terminated_before_s
            tracks.append(_OpenTrack(snapshot, fragment, has_final_match))
        tracks.sort(key=lambda track: (track.snapshot.end_s, track.snapshot.track_id))
        terminated_count = sum(track.snapshot.end_s < terminated_before_s for track in tracks)
        self._open_tracks = tracks[terminated_count:]
        return [
            self._finalize_track(track, tracks[index + 1 :])
            for index, track in enumerate(tracks[:terminated_count])
        ]

    def get_earliest_open_time(self, end_s: float) -> float:
        """Return the earliest `start_s` of the open tracks, and at most the segment's `end_s`."""
        return min([end_s, *(track.snapshot.start_s for track in self._open_tracks)])

    def _finalize_track(self, track: _OpenTrack, later_tracks: list[_OpenTrack]) -> TrackSnapshot:
        """Match `track` with the cohort that a pipeline uses: terminated and concurrent tracks."""
        snapshot = track.snapshot
        if not track.has_final_match:
            cohort = [*self._cohort.list_features(), *track.last_fragment.concurrent_cohort]
            snapshot = replace(snapshot, match=self._matcher.match_probe(snapshot.features, cohort))
            if self._is_name_taken(snapshot, later_tracks):
                snapshot = replace(snapshot, match=replace(snapshot.match, name=None))
        if snapshot.match.name:
            self._last_end_by_name[snapshot.match.name] = snapshot.end_s
        self._cohort.add_member(next(self._cohort_keys), snapshot.features)
        return snapshot

    def _is_name_taken(self, snapshot: TrackSnapshot, later_tracks: list[_OpenTrack]) -> bool:
        """Return whether a concurrent track has the name: an emitted one, or a better match."""
        name, score = snapshot.match.name, snapshot.match.score or 0
        if name is None:
            return False
        return self._last_end_by_name.get(name, 0) > snapshot.start_s or any(
            other.match.name == name
            and (other.match.score or 0) > score
            and other.start_s < snapshot.end_s
            for other in (track.snapshot for track in later_tracks)
        )


def _assign_fragments(
    fragments: list[TrackFragment], open_tracks: list[_OpenTrack], boundary_s: float
) -> dict[TrackFragment, _OpenTrack]:
    """Assign fragments that start before `boundary_s` to open tracks, most similar pairs first."""
    costs = {
        (fragment, track): -similarity
        for fragment in fragments
        if fragment.snapshot.start_s < boundary_s
        for track in open_tracks
        if _can_continue(track.snapshot, fragment.snapshot)
        and (similarity := _compute_similarity(track.last_fragment, fragment))
        >= _MIN_STITCH_SIMILARITY
    }
    return assign_greedily(costs)


def _can_continue(earlier: TrackSnapshot, later: TrackSnapshot) -> bool:
    """Return whether the tracks are close enough in time, and do not have different names."""
    names = {earlier.match.name, later.match.name} - {None}
    gap_s = later.start_s - earlier.end_s
    return len(names) < 2 and gap_s <= DEFAULT_TRACKER_CONFIG.track_timeout_s


def _compute_similarity(earlier: TrackFragment, later: TrackFragment) -> float:
    """Return the cosine over the overlap, or over the entire fragments if that is higher."""
    earlier_features, later_features = earlier.snapshot.features, later.snapshot.features
    earlier_overlap = earlier_features.subtract_features(earlier.features_before_next_overlap)
    later_overlap = later.features_at_start or later_features
    return max(
        _compute_cosine(earlier_overlap, later_overlap),
        _compute_cosine(earlier_features, later_features),
    )


def _compute_cosine(first: AggregatedFeatures, second: AggregatedFeatures) -> float:
    return float(l2_normalize(first.sums.sum(axis=0)) @ l2_normalize(second.sums.sum(axis=0)))


def _merge_fragment(track: TrackSnapshot, fragment: TrackFragment) -> TrackSnapshot:
    """Append `fragment` to `track`, counting the frames of the overlap once."""
    samples = track.samples + fragment.snapshot.samples
    indices = select_samples(samples, DEFAULT_TRACKER_CONFIG.max_best_samples, distinct_frames=True)
    new_features = fragment.snapshot.features.subtract_features(fragment.features_at_start)
    return replace(
        fragment.snapshot,
        start_s=track.start_s,
        samples=tuple(samples[index] for index in indices),
        features=track.features + new_features,
    )
