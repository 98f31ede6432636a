"""Linking the detections of consecutive frames into tracks, by position only."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from streamrec.faces.detection import Detection
from streamrec.values import Frame, RedactedFace

_MAX_GAP_S = 1.5
"""The longest time without a detection that is bridged."""
_VELOCITY_WINDOW_POINTS = 6
_MAX_PREDICTION_S = 0.5
_MIN_GATE, _MAX_GATE, _GATE_PER_SECOND = 0.6, 2.0, 2.5
"""The distance in face sides up to which a detection continues a track. It grows with the gap."""
_MAX_LOG_SIZE_RATIO = 0.7
_MAX_SIMILAR_SIZE_RATIO = 1.6
_GAP_COST_PER_SECOND = 2.0
_INFEASIBLE_COST = _MAX_GATE + _MAX_LOG_SIZE_RATIO + 1 + _GAP_COST_PER_SECOND * _MAX_GAP_S


class TrackPoint(NamedTuple):
    """A `Detection` without its keypoints, which would triple the memory of a track."""

    frame_index: int
    time_s: float
    x: float
    y: float
    side: float
    confidence: float

    @classmethod
    def from_detection(cls, frame: Frame, face: Detection) -> TrackPoint:
        return cls(frame.index, frame.time_s, face.x, face.y, face.side, face.confidence)

    def to_detection(self) -> Detection:
        return Detection(self.x, self.y, self.side, 0, self.confidence)


class Exemption(NamedTuple):
    """The identification that leaves a face visible."""

    name: str
    score: float


@dataclass(eq=False)
class Track:
    """Detections at a continuous position. They can be of different people."""

    points: list[TrackPoint] = field(default_factory=list)
    exemptions: dict[int, Exemption] = field(default_factory=dict)
    """By index into `points`. Every other point is hidden."""

    def extrapolate_position(self, time_s: float) -> tuple[float, float]:
        """Return the center at a `time_s` outside the track, from the velocity at that end."""
        if time_s < self.points[0].time_s:
            window = self.points[:_VELOCITY_WINDOW_POINTS][::-1]
        else:
            window = self.points[-_VELOCITY_WINDOW_POINTS:]
        inner, outer = window[0], window[-1]
        duration_s = abs(outer.time_s - inner.time_s)
        if not duration_s:
            return outer.x, outer.y
        # A short window has a noisy velocity, so it is not extrapolated far beyond its duration.
        ratio = min(abs(time_s - outer.time_s), _MAX_PREDICTION_S, 3 * duration_s) / duration_s
        return outer.x + ratio * (outer.x - inner.x), outer.y + ratio * (outer.y - inner.y)

    def iter_faces(self) -> Iterator[RedactedFace]:
        """Yield each maximal run of points that are all hidden, or have the same exemption."""
        runs = groupby(enumerate(self.points), lambda item: self.exemptions.get(item[0]))
        for exemption, run in runs:
            points = [point for _, point in run]
            best = max(points, key=lambda point: point.confidence)
            name, score = exemption or (None, None)
            box = best.to_detection().box
            yield RedactedFace(
                exemption is None,
                name,
                score,
                box,
                best.frame_index,
                points[0].time_s,
                points[-1].time_s,
            )


class TrackLinker:
    """Assigns every detection to a track. No detection is discarded."""

    def __init__(self) -> None:
        self.tracks: list[Track] = []
        """All tracks, ordered by their first frame."""
        self.active_tracks: list[Track] = []
        """Those that a detection can still continue."""

    def link_detections(
        self, frame: Frame, detections: Sequence[Detection]
    ) -> dict[Track, Detection]:
        """Append each of the `detections` in `frame` to its track, and return the pairs."""
        active_tracks = self.active_tracks = [
            track
            for track in self.active_tracks
            if frame.time_s - track.points[-1].time_s <= _MAX_GAP_S
        ]
        costs = np.reshape(
            [_compute_costs(track, frame.time_s, detections) for track in active_tracks],
            (len(active_tracks), len(detections)),
        )
        track_by_column = {
            column: active_tracks[row]
            for row, column in zip(*linear_sum_assignment(costs), strict=True)
            if costs[row, column] < _INFEASIBLE_COST
        }
        links = {}
        for column, detection in enumerate(detections):
            if (track := track_by_column.get(column)) is None:
                self.tracks.append(track := Track())
                active_tracks.append(track)
            track.points.append(TrackPoint.from_detection(frame, detection))
            links[track] = detection
        return links


def is_near(first: Detection, second: Detection, max_distance: float) -> bool:
    """Return whether two detections have similar sizes, and are within `max_distance` sides."""
    smaller_side, larger_side = sorted((first.side, second.side))
    return (
        larger_side < _MAX_SIMILAR_SIZE_RATIO * smaller_side
        and first.compute_normalized_distance(second) < max_distance
    )


def can_continue(last: TrackPoint, first: TrackPoint) -> bool:
    """Return whether one face can be at `last` and later at `first`, within the widest gate."""
    return (
        0 < first.time_s - last.time_s <= _MAX_GAP_S
        and last.to_detection().compute_normalized_distance(first.to_detection()) <= _MAX_GATE
        and abs(math.log(first.side / last.side)) <= _MAX_LOG_SIZE_RATIO
    )


def _compute_costs(track: Track, time_s: float, detections: Sequence[Detection]) -> list[float]:
    last, (x, y) = track.points[-1], track.extrapolate_position(time_s)
    gap_s = time_s - last.time_s
    gate = min(_MIN_GATE + _GATE_PER_SECOND * gap_s, _MAX_GATE)

    def compute_cost(face: Detection) -> float:
        distance = math.hypot(face.x - x, face.y - y) / max(face.side, last.side)
        log_size_ratio = abs(math.log(face.side / last.side))
        if distance > gate or log_size_ratio > _MAX_LOG_SIZE_RATIO:
            return _INFEASIBLE_COST
        confidence_change = abs(face.confidence - last.confidence)
        return distance + log_size_ratio + confidence_change + _GAP_COST_PER_SECOND * gap_s

    return [compute_cost(face) for face in detections]
