"""Pure functions that associate detections with tracklets, and compare descriptor features."""

import math
from collections.abc import Hashable, Mapping, Sequence

from streamrec.faces.detection import Detection
from streamrec.tracking.config import TrackerConfig
from streamrec.tracking.state import TrackState
from streamrec.values import AggregatedFeatures, FaceSample


def assign_greedily[Row: Hashable, Column: Hashable](
    costs: Mapping[tuple[Row, Column], float],
) -> dict[Row, Column]:
    """Return a one-to-one assignment that takes the pairs in `costs` by increasing cost.

    Pairs that are absent from `costs` are never assigned. Ties keep the order of `costs`.
    """
    assignment: dict[Row, Column] = {}
    assigned_columns: set[Column] = set()
    for row, column in sorted(costs, key=costs.__getitem__):
        if row not in assignment and column not in assigned_columns:
            assignment[row] = column
            assigned_columns.add(column)
    return assignment


def compute_position_costs(
    predictions: Sequence[Detection],
    correlations: Sequence[float],
    detections: Sequence[Detection],
    config: TrackerConfig,
) -> dict[tuple[int, int], float]:
    """Return the cost of each (prediction index, detection index) pair within the gates.

    `correlations` has one value per prediction. A stable prediction is accurate, so it has a
    narrower gate and takes precedence.
    """
    costs = {}
    for row, (prediction, correlation) in enumerate(zip(predictions, correlations, strict=True)):
        is_stable = correlation >= config.stable_correlation
        max_distance = config.max_stable_distance if is_stable else config.max_unstable_distance
        penalty = 0 if is_stable else config.unstable_cost
        for column, detection in enumerate(detections):
            distance = prediction.compute_normalized_distance(detection)
            log_size_ratio = abs(math.log(detection.side / prediction.side))
            if distance < max_distance and log_size_ratio < config.max_log_size_ratio:
                costs[row, column] = distance + log_size_ratio + penalty
    return costs


def compute_similarity(track: TrackState, features: AggregatedFeatures) -> float:
    """Return the higher of the cosines of `features` with the recent and the whole `track`."""
    vector = features.sums.sum(axis=0)
    return float((track.unit_vectors @ vector).max()) / max(math.sqrt(vector @ vector), 1e-12)


def compute_similarity_threshold(
    mean_similarity: float, min_threshold: float, config: TrackerConfig
) -> float:
    """Return a cosine threshold that is linear in the track's `mean_similarity`, clamped.

    Harsh lighting and motion blur lower the similarity between samples of one face, so a fixed
    threshold would split tracks in such video.
    """
    threshold = config.threshold_slope * mean_similarity - config.threshold_offset
    return min(max(threshold, min_threshold), config.max_threshold)


def is_reliable(sample: FaceSample, config: TrackerConfig) -> bool:
    """Return whether the descriptors of `sample` are evidence of its identity."""
    return sample.quality >= config.min_reliable_quality


def has_discontinuity(track: TrackState, config: TrackerConfig) -> bool:
    """Return whether `track` has a discontinuity after its latest sample."""
    point = track.change_point
    return point is not None and point.change_ratio >= config.discontinuity_change_ratio


def compute_sample_threshold(
    track: TrackState, width_px: int, time_s: float, config: TrackerConfig
) -> float:
    """Return the similarity from which a sample of the track's own tracklet continues it."""
    if track.change_point and track.change_point.change_ratio >= config.certain_cut_change_ratio:
        return _compute_strict_threshold(track, config.reidentification_similarity, config)
    if _may_be_cut(track, width_px, config):
        return _compute_strict_threshold(track, config.min_cut_similarity, config)
    is_continuous = time_s - track.last_sample_s < config.continuous_gap_s and _is_similar_size(
        width_px, track.last_width_px, config
    )
    min_threshold = (
        config.min_continuous_similarity if is_continuous else config.min_discontinuous_similarity
    )
    return compute_similarity_threshold(track.mean_similarity, min_threshold, config)


def is_sequential(earlier: TrackState, later: TrackState) -> bool:
    """Return whether `later` starts after `earlier`, so that both can be one person."""
    return earlier.last_verified_s < later.first_sample_s and earlier.end_s < later.end_s


def is_nearby(earlier: TrackState, later: TrackState, config: TrackerConfig) -> bool:
    """Return whether `later` starts where, and at the size that, `earlier` has just ended."""
    before, after = earlier.last_detection, later.first_detection
    return (
        later.first_sample_s - earlier.end_s < config.max_occlusion_s
        and later.previous_cut_s <= earlier.last_verified_s
        and before.compute_normalized_distance(after) < config.max_occlusion_distance
        and _is_similar_size(before.side, after.side, config)
    )


def compute_reidentification_threshold(
    earlier: TrackState, later: TrackState, config: TrackerConfig, *, is_only_pair: bool = False
) -> float:
    """Return the similarity from which `later` continues `earlier`.

    `is_only_pair` means that the stream has no other track. Position is then better evidence than
    the descriptors of two unreliable tracks.
    """
    if has_discontinuity(earlier, config):
        return _compute_strict_threshold(earlier, config.reidentification_similarity, config)
    if earlier.track_id == later.split_from_id:
        if _may_be_cut(earlier, later.last_width_px, config):
            return _compute_strict_threshold(earlier, config.min_occlusion_similarity, config)
        min_threshold = config.min_split_similarity
        return compute_similarity_threshold(earlier.mean_similarity, min_threshold, config)
    if is_nearby(earlier, later, config):
        samples = earlier.best_samples[0], later.best_samples[0]
        if is_only_pair and not any(is_reliable(sample, config) for sample in samples):
            return config.min_continuous_similarity
        return _compute_strict_threshold(earlier, config.min_occlusion_similarity, config)
    return _compute_strict_threshold(earlier, config.reidentification_similarity, config)


def _may_be_cut(track: TrackState, width_px: int, config: TrackerConfig) -> bool:
    """Return whether `track` has changed more than its motion to a face of `width_px` explains."""
    widths_px = width_px, track.last_width_px
    return has_discontinuity(track, config) or (
        track.change_point is not None
        and track.change_point.change_ratio >= config.constant_size_change_ratio
        and max(widths_px) <= config.constant_size_ratio * min(widths_px)
    )


def _compute_strict_threshold(
    track: TrackState, min_threshold: float, config: TrackerConfig
) -> float:
    """Return a threshold for a face whose position is no evidence of its identity."""
    return max(config.cut_similarity_ratio * track.mean_similarity, min_threshold)


def _is_similar_size(first_px: float, second_px: float, config: TrackerConfig) -> bool:
    return max(first_px, second_px) < config.max_size_ratio * min(first_px, second_px)
