"""Selection of the frames in which a face is sampled."""

import math

from streamrec.tracking.association import has_discontinuity
from streamrec.tracking.config import TrackerConfig
from streamrec.tracking.state import BackwardPath, TrackletState, TrackState
from streamrec.values import FaceSample


def needs_sample(
    tracklet: TrackletState, track: TrackState | None, time_s: float, config: TrackerConfig
) -> bool:
    """Return whether to extract a sample of `tracklet`, which is assigned to `track`.

    A new track is sampled often to aggregate features, a mature one only to verify its identity.
    """
    if tracklet.last_attempt_s == time_s:
        return False
    since_attempt_s = time_s - tracklet.last_attempt_s
    is_detected = tracklet.last_detected_s == time_s
    if track is None:
        is_static = (
            tracklet.correlation > config.static_correlation
            and since_attempt_s < config.static_retry_interval_s
        )
        has_just_lost_track = tracklet.unassigned_since_s == math.inf
        return has_just_lost_track or (is_detected and not is_static)
    has_failed_attempt = tracklet.last_attempt_s > track.last_verified_s
    if is_detected and (has_failed_attempt or has_discontinuity(track, config)):
        return True
    if tracklet.change_ratio >= config.discontinuity_change_ratio:
        return True
    width_px = tracklet.detection.box.w
    is_small = width_px < config.small_face_px
    min_sample_count = config.small_face_samples if is_small else config.min_confirmation_samples
    if track.sample_count < min_sample_count:
        return True
    is_mature = (
        track.sample_count >= config.mature_track_samples
        and width_px <= config.resample_size_ratio * track.best_samples[0].box.w
    )
    if is_mature and tracklet.correlation >= config.stable_correlation:
        return since_attempt_s >= config.long_sample_interval_s
    return since_attempt_s >= config.short_sample_interval_s


def select_backfill_path(
    tracklet: TrackletState, sample: FaceSample, config: TrackerConfig
) -> BackwardPath:
    """Return the part of the backward path to sample, for a track that starts with `sample`."""
    if sample.box.w < config.small_face_px:
        return tracklet.backward_path
    return tracklet.backward_path[: config.large_face_backfill_frames]
