"""Matching of tracks against the gallery, and the updates that result."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

from streamrec.matching.cohort import Cohort
from streamrec.matching.matcher import Matcher
from streamrec.tracking.config import TrackerConfig
from streamrec.tracking.embeddings import EmbeddingCache, FusionInputs
from streamrec.tracking.match_schedule import is_premature
from streamrec.tracking.naming import NameResolver
from streamrec.tracking.state import TrackState, TrackStatus
from streamrec.values import AggregatedFeatures, Match, TrackSnapshot, TrackUpdate


class TrackReporter:
    """The owner of one stream's matches and cohort. Not thread-safe.

    A method's `tracks` parameter is all of the stream's tracks, in creation order.
    """

    def __init__(self, embeddings: EmbeddingCache | None, config: TrackerConfig) -> None:
        """`embeddings` is None without an embedder."""
        self._embeddings = embeddings
        self._config = config
        self._name_resolver = NameResolver(config.visibility_timeout_s)
        self._matches: dict[int, Match] = {}
        """The matcher's results, in which two tracks can have one name."""
        self._reported_matches: dict[int, Match] = {}
        self._last_report_s: dict[int, float] = {}
        self._fused_features: dict[int, AggregatedFeatures] = {}
        self._terminated_cohort = Cohort[int]()
        self._previous_matcher: Matcher | None = None
        self._active_tracks: list[TrackState] = []

    def get_match(self, track_id: int) -> Match | None:
        """Return the latest match, or None if the track has not been reported."""
        return self._reported_matches.get(track_id)

    def list_snapshots(self) -> list[TrackSnapshot]:
        """Return the current state of each track that has arrived and not yet left."""
        return list(map(self._create_snapshot, self._active_tracks))

    def report_tracks(
        self,
        tracks: Sequence[TrackState],
        selected: Mapping[int, FusionInputs],
        matcher: Matcher,
        time_s: float,
    ) -> list[TrackUpdate]:
        """Return the updates for the frame at `time_s`, those of terminated tracks first.

        `selected` is the result of `MatchScheduler.select_tracks` for that frame.
        """
        terminated, active, final_cohorts = list[TrackState](), list[TrackState](), {}
        for track in tracks:
            if track.track_id in selected or track.track_id in self._matches:
                (terminated if track.status is TrackStatus.TERMINATED else active).append(track)
        if self._embeddings:
            for track_id, inputs in selected.items():
                self._fused_features[track_id] = self._embeddings.fuse_features(inputs)
        remaining = list(tracks)
        for track in terminated:
            self._match_track(track, remaining, matcher)
            final_cohorts[track.track_id] = self._collect_cohort(track, remaining)
            self._terminated_cohort.add_member(track.track_id, self._get_probe_features(track))
            remaining.remove(track)
        for track in active:
            if track.track_id in selected or matcher is not self._previous_matcher:
                self._match_track(track, remaining, matcher)
        self._previous_matcher, self._active_tracks = matcher, active

        matches, updates = self._name_resolver.resolve_names(tracks, self._matches, time_s), []
        for track in terminated:
            track_id = track.track_id
            updates += self._report_match(track, matches[track_id])
            updates += [TrackUpdate("left", self._create_snapshot(track), final_cohorts[track_id])]
            del self._matches[track_id], self._reported_matches[track_id]
            self._last_report_s.pop(track_id, None)
            self._fused_features.pop(track_id, None)
        for track in active:
            updates += self._report_progress(track, matches[track.track_id], time_s)
        self._name_resolver.retain_tracks({track.track_id for track in remaining})
        return updates

    def _match_track(
        self, track: TrackState, tracks: Sequence[TrackState], matcher: Matcher
    ) -> None:
        cohort = [*self._terminated_cohort.list_features(), *self._collect_cohort(track, tracks)]
        match = matcher.match_probe(self._get_probe_features(track), cohort)
        if is_premature(track, self._config):
            match = replace(match, name=None)
        self._matches[track.track_id] = match

    def _report_progress(self, track: TrackState, match: Match, time_s: float) -> list[TrackUpdate]:
        updates = self._report_match(track, match)
        if not updates and (
            track.end_s - self._last_report_s[track.track_id] >= self._config.report_interval_s
        ):
            updates = [TrackUpdate("seen", self._create_snapshot(track))]
        if updates:
            self._last_report_s[track.track_id] = time_s
        return updates

    def _report_match(self, track: TrackState, match: Match) -> list[TrackUpdate]:
        """Return the updates for a first match and for a changed name."""
        previous_match = self.get_match(track.track_id)
        self._reported_matches[track.track_id] = match
        updates = [] if previous_match else [TrackUpdate("arrived", self._create_snapshot(track))]
        if match.name != (previous_match.name if previous_match else None):
            kind: Literal["named", "seen"] = "named" if match.name else "seen"
            updates.append(TrackUpdate(kind, self._create_snapshot(track)))
        return updates

    def _collect_cohort(
        self, track: TrackState, tracks: Sequence[TrackState]
    ) -> tuple[AggregatedFeatures, ...]:
        """Return the probe features of the other tracks that have arrived and not yet left."""
        return tuple(
            self._get_probe_features(other)
            for other in tracks
            if other.track_id in self._matches and other is not track
        )

    def _get_probe_features(self, track: TrackState) -> AggregatedFeatures:
        return self._fused_features.get(track.track_id, track.features)

    def _create_snapshot(self, track: TrackState) -> TrackSnapshot:
        match, features = self._reported_matches[track.track_id], self._get_probe_features(track)
        start_s, end_s = self._name_resolver.get_interval(track)
        return TrackSnapshot(track.track_id, start_s, end_s, match, track.best_samples, features)
