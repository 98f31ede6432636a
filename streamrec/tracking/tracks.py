"""The track lifecycle: creation, sample aggregation, re-identification and termination."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from streamrec.faces.geometry import estimate_roll
from streamrec.features.selection import select_samples
from streamrec.matching.projection import l2_normalize
from streamrec.tracking.association import compute_similarity, has_discontinuity
from streamrec.tracking.config import TrackerConfig
from streamrec.tracking.sampling import select_backfill_path
from streamrec.tracking.state import (
    BackwardPath,
    ChangePoint,
    Observation,
    TrackletFeedback,
    TrackletState,
    TrackState,
    TrackStatus,
)
from streamrec.tracking.verification import IdentityVerifier, Verdict
from streamrec.values import FaceSample, FloatArray

type PathSampler = Callable[[BackwardPath], Iterable[Observation | None]]
"""Extracts an observation at each position of a path, or None where it finds no face."""


class TrackManager:
    """The owner of one stream's tracks and of their assignment to tracklets. Not thread-safe."""

    def __init__(
        self, sample_path: PathSampler, verifier: IdentityVerifier, config: TrackerConfig
    ) -> None:
        self._verifier = verifier
        self._sample_path = sample_path
        self._config = config
        self._track_ids = itertools.count()
        self._tracks: dict[int, TrackState] = {}
        self._track_id_by_tracklet: dict[int, int] = {}

    def get_assigned_track(self, tracklet_id: int) -> TrackState | None:
        track_id = self._track_id_by_tracklet.get(tracklet_id)
        return None if track_id is None else self._tracks[track_id]

    def update_tracks(
        self,
        tracklets: Sequence[TrackletState],
        observations: Mapping[int, Observation | None],
        time_s: float,
    ) -> list[TrackletFeedback]:
        """Update the tracks from the `tracklets` that are located in the frame at `time_s`.

        `observations` maps the id of each sampled tracklet to its result, or None for a failure.
        """
        # Assigned tracklets go first, so that a new one cannot re-identify a visible track.
        ordered_tracklets = sorted(
            tracklets,
            key=lambda tracklet: (
                tracklet.tracklet_id not in self._track_id_by_tracklet,
                tracklet.correlation < self._config.stable_correlation,
            ),
        )
        return [self._update_track(item, observations, time_s) for item in ordered_tracklets]

    def confirm_track(self, track_id: int) -> None:
        """Mark a track as reported, after which it is never merged into another one."""
        self._store_track(replace(self._tracks[track_id], status=TrackStatus.CONFIRMED))

    def expire_tracks(self, time_s: float) -> list[TrackState]:
        """Return all tracks in creation order with their status at `time_s`.

        Terminated tracks are removed, so each is returned once.
        """
        tracks = []
        for track in list(self._tracks.values()):
            if time_s - track.end_s > self._config.track_timeout_s:
                track = _terminate_track(track, self._config)
                self._remove_track(track.track_id)
            elif track.status is not TrackStatus.TENTATIVE:
                status = TrackStatus.LOST if track.end_s < time_s else TrackStatus.CONFIRMED
                if status is not track.status:
                    track = self._store_track(replace(track, status=status))
            tracks.append(track)
        return tracks

    def terminate_tracks(self) -> list[TrackState]:
        """Remove all tracks, and return them in creation order."""
        tracks = [_terminate_track(track, self._config) for track in self._tracks.values()]
        self._tracks.clear()
        self._track_id_by_tracklet.clear()
        return tracks

    def _update_track(
        self, tracklet: TrackletState, observations: Mapping[int, Observation | None], time_s: float
    ) -> TrackletFeedback:
        track, refined_detection = self.get_assigned_track(tracklet.tracklet_id), None
        if track:
            track = self._store_track(_update_change_point(track, tracklet, time_s))
        observation = observations.get(tracklet.tracklet_id)
        if observation and (updated := self._add_observation(observation, tracklet, track, time_s)):
            track, sample = self._store_track(updated), observation.sample
            roll = estimate_roll(sample.landmarks)
            refined_detection = tracklet.detection.fit_to_box(sample.box, roll)
        # A face that is turned away or partly occluded gives no sample, but continues its track.
        is_assigned = False
        if track and time_s - track.last_verified_s <= self._config.track_timeout_s:
            detection = refined_detection or tracklet.detection
            track = self._store_track(replace(track, last_detection=detection, end_s=time_s))
            if track.status is TrackStatus.TENTATIVE:
                track = self._reidentify_track(track)
            self._assign_tracklet(tracklet.tracklet_id, track.track_id)
            is_assigned = True
        return TrackletFeedback(
            tracklet_id=tracklet.tracklet_id,
            is_assigned=is_assigned,
            was_attempted=tracklet.tracklet_id in observations,
            refined_detection=refined_detection,
        )

    def _add_observation(
        self,
        observation: Observation,
        tracklet: TrackletState,
        track: TrackState | None,
        time_s: float,
    ) -> TrackState | None:
        """Return `track` with `observation` added, a new track, or None to discard it."""
        if track is None:
            return self._create_track(observation, tracklet, time_s)
        is_detected = tracklet.last_detected_s >= time_s
        match self._verifier.verify_sample(track, observation, time_s, is_detected=is_detected):
            case Verdict.SAME:
                return add_sample(track, observation, time_s, self._config)
            case Verdict.CONTINUOUS:
                return replace(track, last_verified_s=time_s)
            case Verdict.UNDECIDED:
                return None
            case Verdict.DIFFERENT:
                return self._split_track(track, self._create_track(observation, tracklet, time_s))

    def _split_track(self, track: TrackState, new_track: TrackState) -> TrackState:
        """End `track` at its change point, and return `new_track` starting there."""
        if track.sample_count == 1 and not has_discontinuity(track, self._config):
            self._remove_track(track.track_id)  # That single sample was an outlier.
            return replace(new_track, start_s=track.start_s)
        assert track.change_point is not None
        before_s, after_s, _ = track.change_point
        self._store_track(replace(track, end_s=before_s, last_verified_s=track.last_sample_s))
        return replace(new_track, start_s=after_s, split_from_id=track.track_id)

    def _create_track(
        self, observation: Observation, tracklet: TrackletState, time_s: float
    ) -> TrackState:
        """Return a track from `observation` and the frames before the tracklet's detection."""
        config, (sample, features) = self._config, observation
        vector = features.sums.sum(axis=0)
        track = TrackState(
            track_id=next(self._track_ids),
            status=TrackStatus.TENTATIVE,
            start_s=min(tracklet.entered_s, tracklet.unassigned_since_s, time_s),
            end_s=time_s,
            first_sample_s=time_s,
            last_sample_s=time_s,
            last_verified_s=time_s,
            first_detection=tracklet.detection,
            last_detection=tracklet.detection,
            last_width_px=sample.box.w,
            sample_count=1,
            features=features,
            recent_vector=vector,
            mean_similarity=config.initial_mean_similarity,
            best_samples=(sample,),
            latest_samples=(sample,),
            previous_cut_s=tracklet.last_cut_s,
            is_transit=self._is_transit(tracklet, time_s),
            best_vectors=(l2_normalize(vector),),
        )
        for earlier in self._sample_path(select_backfill_path(tracklet, sample, config)):
            if (
                earlier is None
                or compute_similarity(track, earlier.features) < config.min_backfill_similarity
            ):
                break
            track = _aggregate_observation(track, earlier, config)
        return track

    def _is_transit(self, tracklet: TrackletState, time_s: float) -> bool:
        if time_s - tracklet.entered_s < self._config.min_transit_s or not tracklet.backward_path:
            return False
        _, entry = tracklet.backward_path[-1]
        distance = entry.compute_normalized_distance(tracklet.detection)
        return distance >= self._config.min_transit_distance and all(
            track.end_s < tracklet.entered_s for track in self._tracks.values()
        )

    def _reidentify_track(self, track: TrackState) -> TrackState:
        """Merge `track` into the earlier track that it continues, if any; return the result."""
        earlier = self._verifier.find_predecessor(track, self._tracks.values())
        if earlier is None:
            return track
        self._remove_track(track.track_id)
        return self._store_track(merge_track(earlier, track, self._config))

    def _store_track(self, track: TrackState) -> TrackState:
        self._tracks[track.track_id] = track
        return track

    def _remove_track(self, track_id: int) -> None:
        del self._tracks[track_id]
        self._unassign_track(track_id)

    def _assign_tracklet(self, tracklet_id: int, track_id: int) -> None:
        """Make this the only tracklet of the track."""
        if self._track_id_by_tracklet.get(tracklet_id) != track_id:
            self._unassign_track(track_id)
            self._track_id_by_tracklet[tracklet_id] = track_id

    def _unassign_track(self, track_id: int) -> None:
        self._track_id_by_tracklet = {
            tracklet_id: other_id
            for tracklet_id, other_id in self._track_id_by_tracklet.items()
            if other_id != track_id
        }


def add_sample(
    track: TrackState, observation: Observation, time_s: float, config: TrackerConfig
) -> TrackState:
    """Return `track` with `observation` as its latest sample."""
    sample, features = observation
    deviation = compute_similarity(track, features) - track.mean_similarity
    return replace(
        _aggregate_observation(track, observation, config),
        last_sample_s=time_s,
        last_verified_s=time_s,
        latest_samples=(*track.latest_samples, sample)[-config.max_reference_samples :],
        change_point=None,
        last_width_px=sample.box.w,
        recent_vector=config.recent_vector_decay * track.recent_vector + features.sums.sum(axis=0),
        mean_similarity=track.mean_similarity + config.mean_similarity_rate * deviation,
    )


def merge_track(earlier: TrackState, later: TrackState, config: TrackerConfig) -> TrackState:
    """Return `earlier` continued by `later`."""
    return replace(
        _update_best_samples(earlier, later.best_samples, later.best_vectors, config),
        end_s=later.end_s,
        last_sample_s=later.last_sample_s,
        last_verified_s=later.last_verified_s,
        latest_samples=later.latest_samples,
        change_point=later.change_point,
        last_detection=later.last_detection,
        last_width_px=later.last_width_px,
        sample_count=earlier.sample_count + later.sample_count,
        features=earlier.features + later.features,
        recent_vector=later.recent_vector + config.merged_vector_decay * earlier.recent_vector,
    )


def _terminate_track(track: TrackState, config: TrackerConfig) -> TrackState:
    """Exclude the time after a discontinuity if no sample has shown it to be the same person."""
    if track.change_point and has_discontinuity(track, config):
        track = replace(track, end_s=track.change_point.before_s)
    return replace(track, status=TrackStatus.TERMINATED)


def _update_change_point(track: TrackState, tracklet: TrackletState, time_s: float) -> TrackState:
    if track.change_point and track.change_point.change_ratio > tracklet.change_ratio:
        return track
    return replace(track, change_point=ChangePoint(track.end_s, time_s, tracklet.change_ratio))


def _aggregate_observation(
    track: TrackState, observation: Observation, config: TrackerConfig
) -> TrackState:
    """Update the fields that do not depend on the order of the samples."""
    sample, features = observation
    unit_vector = l2_normalize(features.sums.sum(axis=0))
    return replace(
        _update_best_samples(track, [sample], [unit_vector], config),
        sample_count=track.sample_count + 1,
        features=track.features + features,
    )


def _update_best_samples(
    track: TrackState,
    new_samples: Sequence[FaceSample],
    new_vectors: Sequence[FloatArray],
    config: TrackerConfig,
) -> TrackState:
    samples, vectors = [*track.best_samples, *new_samples], [*track.best_vectors, *new_vectors]
    indices = select_samples(
        samples, config.max_best_samples, vectors, config.max_best_sample_similarity
    )
    return replace(
        track,
        best_samples=tuple(samples[index] for index in indices),
        best_vectors=tuple(vectors[index] for index in indices),
    )
