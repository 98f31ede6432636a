"""The regions to hide in a frame, and their replacement with black."""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from streamrec.faces.detection import Detection
from streamrec.redaction.tracks import Exemption, Track, TrackPoint
from streamrec.values import Frame, Image

CONFIDENT_DETECTION = 0.6
"""From this confidence, a detection is rarely a false positive."""
_EXTENSION_S, _UNCERTAIN_EXTENSION_S = 0.5, 0.1
"""How long a face is hidden before its first and after its last detection. The second value
applies to a short track without a confident detection."""
_MIN_CERTAIN_POINTS = 4
_SUPPORT_RADIUS_POINTS = 8
"""A detection without a confident one within this many points of its track is probably an ear, or
a box across two heads. It is hidden, except where it overlaps a kept face."""
_GROWTH_PER_SECOND, _MAX_GROWTH = 1.0, 0.5
"""A mask grows with the time to the nearest detection, because its position is less certain."""


class _Margins(NamedTuple):
    """The distances from a detection's center to the edges of a region, in detection sides."""

    horizontal: float
    top: float
    bottom: float


_HEAD_MARGINS = _Margins(0.8, 1.0, 0.85)
_FACE_MARGINS = _Margins(0.58, 0.75, 0.65)
"""The part of a hidden head that is also hidden where it overlaps a kept face."""
_CORNER_RADIUS = 0.4
"""Of that part, in detection sides. Up to 0.44, the part contains the detection's whole box."""
_KEPT_MARGINS = _Margins(0.5, 0.68, 0.55)


class FacePosition(NamedTuple):
    """A face in one frame. An interpolated or extrapolated `detection` has a confidence of 0."""

    detection: Detection
    exemption: Exemption | None = None
    is_spurious: bool = False
    """Whether it has no confident detection within `_SUPPORT_RADIUS_POINTS`."""


def hide_faces(image: Image, positions: Sequence[FacePosition]) -> None:
    """Fill each face without an exemption with black, in place.

    The result does not depend on the hidden pixels, so it cannot be inverted, unlike a blur.
    """
    kept_faces = [face for face, exemption, _ in positions if exemption and face.confidence]
    hidden_positions = [position for position in positions if not position.exemption]
    kept_regions = [_compute_region(face, _KEPT_MARGINS) for face in kept_faces]
    kept_pixels = [image[region].copy() for region in kept_regions]
    for face, _, _ in hidden_positions:
        image[_compute_region(face, _HEAD_MARGINS)] = 0
    for region, pixels in zip(kept_regions, kept_pixels, strict=True):
        image[region] = pixels
    for face, _, is_spurious in hidden_positions:
        # An uncertain detection within a kept face is a part of that face.
        is_part = any(kept.box.contains_point(face.x, face.y) for kept in kept_faces)
        if face.confidence > (CONFIDENT_DETECTION if is_part or is_spurious else 0):
            _fill_rounded_region(image, face)


def _fill_rounded_region(image: Image, face: Detection) -> None:
    """Fill the region of `_FACE_MARGINS` with black, except its rounded corners."""
    region = _compute_region(face, _FACE_MARGINS)
    height, width = image[region].shape[:2]
    xs = np.arange(width) + region[1].start + 0.5 - face.x
    ys = np.arange(height)[:, None] + region[0].start + 0.5 - face.y
    horizontal, top, bottom = (face.side * (margin - _CORNER_RADIUS) for margin in _FACE_MARGINS)
    distances = np.hypot(xs - xs.clip(-horizontal, horizontal), ys - ys.clip(-top, bottom))
    image[region][distances <= _CORNER_RADIUS * face.side + 1] = 0


def _compute_region(face: Detection, margins: _Margins) -> tuple[slice, slice]:
    def create_slice(center: float, before: float, after: float) -> slice:
        start, stop = math.floor(center - before * face.side), math.ceil(center + after * face.side)
        return slice(max(start, 0), max(stop, 0))

    rows = create_slice(face.y, margins.top, margins.bottom)
    return rows, create_slice(face.x, margins.horizontal, margins.horizontal)


def locate_faces(
    frames: Iterable[Frame], tracks: Sequence[Track]
) -> Iterator[tuple[Frame, list[FacePosition]]]:
    """Yield each frame with its faces. `tracks` must be ordered by their first frame."""
    pending_tracks = deque(tracks)
    active_tracks: list[Track] = []
    for frame in frames:
        while pending_tracks and pending_tracks[0].points[0].time_s <= frame.time_s + _EXTENSION_S:
            active_tracks.append(pending_tracks.popleft())
        active_tracks = [
            track
            for track in active_tracks
            if track.points[-1].time_s >= frame.time_s - _EXTENSION_S
        ]
        positions = (_locate_face(track, frame) for track in active_tracks)
        yield frame, [position for position in positions if position]


def _locate_face(track: Track, frame: Frame) -> FacePosition | None:
    points = track.points
    index = bisect_left(points, frame.index, key=lambda point: point.frame_index)
    if index < len(points) and points[index].frame_index == frame.index:
        neighbors = points[
            max(index - _SUPPORT_RADIUS_POINTS, 0) : index + _SUPPORT_RADIUS_POINTS + 1
        ]
        is_spurious = all(point.confidence < CONFIDENT_DETECTION for point in neighbors)
        return FacePosition(points[index].to_detection(), track.exemptions.get(index), is_spurious)
    if 0 < index < len(points):
        exemption = track.exemptions.get(index)
        return FacePosition(
            _interpolate_points(points[index - 1], points[index], frame),
            exemption if exemption == track.exemptions.get(index - 1) else None,
        )
    index = min(index, len(points) - 1)
    gap_s = abs(frame.time_s - points[index].time_s)
    is_certain = len(points) >= _MIN_CERTAIN_POINTS or any(
        point.confidence >= CONFIDENT_DETECTION for point in points
    )
    if gap_s > (_EXTENSION_S if is_certain else _UNCERTAIN_EXTENSION_S):
        return None
    x, y = track.extrapolate_position(frame.time_s)
    detection = _create_estimate(x, y, points[index].side, gap_s)
    return FacePosition(detection, track.exemptions.get(index))


def _interpolate_points(before: TrackPoint, after: TrackPoint, frame: Frame) -> Detection:
    weight = (frame.index - before.frame_index) / (after.frame_index - before.frame_index)
    return _create_estimate(
        before.x + weight * (after.x - before.x),
        before.y + weight * (after.y - before.y),
        max(before.side, after.side),
        min(frame.time_s - before.time_s, after.time_s - frame.time_s),
    )


def _create_estimate(x: float, y: float, side: float, gap_s: float) -> Detection:
    return Detection(x, y, side * (1 + min(_GROWTH_PER_SECOND * gap_s, _MAX_GROWTH)), 0, 0)
