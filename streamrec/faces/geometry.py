"""Size, pose and quality of a face, computed from its (468, 3) landmarks."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from streamrec.values import Box, FloatArray

_WIDTH_PER_RMS_RADIUS = 2.77
_CHEEK_INDICES = [234, 454]
_BROW_AND_CHIN_INDICES = [10, 152]
_OUTER_EYE_CORNER_INDICES = [33, 263]


@dataclass(frozen=True, eq=False)
class MeanFace:
    """The mean landmarks of the training faces. The field names are `.npz` keys."""

    points: FloatArray
    """(468, 3): centered, upright and frontal, with an RMS radius of 1."""
    mirror: NDArray[np.intp]
    """(468,): the index of each landmark's counterpart on the other side of the face."""


def compute_face_width(landmarks: FloatArray) -> float:
    """Return the frontal cheek-to-cheek width, from the 3D RMS radius, which ignores pose."""
    coordinates = _transpose_points(landmarks)
    offsets = (coordinates - coordinates.sum(axis=1, keepdims=True) / len(landmarks)).ravel()
    return _WIDTH_PER_RMS_RADIUS * math.sqrt(offsets @ offsets / len(landmarks))


def compute_face_box(landmarks: FloatArray, origin: tuple[int, int]) -> Box:
    """Return the face's box in the image, for `landmarks` that are relative to `origin`."""
    coordinates = _transpose_points(landmarks)[:2]
    x, y = ((coordinates.min(axis=1) + coordinates.max(axis=1)) / 2 + origin).tolist()
    return Box.from_face_center(x, y, max(compute_face_width(landmarks), 1))


def estimate_pose(landmarks: FloatArray) -> tuple[float, float]:
    """Return yaw and pitch in radians. Both are near zero for a frontal face."""
    axes = (landmarks[b] - landmarks[a] for a, b in (_CHEEK_INDICES, _BROW_AND_CHIN_INDICES))
    yaw, pitch = (math.atan2(axis[2], math.hypot(axis[0], axis[1])) for axis in axes)
    return yaw, pitch


def estimate_roll(landmarks: FloatArray) -> float:
    """Return the clockwise angle of the line through the eyes, in radians."""
    left, right = landmarks[_OUTER_EYE_CORNER_INDICES]
    return math.atan2(right[1] - left[1], right[0] - left[0])


def compute_quality(landmarks: FloatArray, width_px: float, presence_logit: float) -> float:
    """Return 0 to 1: high for a large, frontal face with a high `presence_logit` from the mesh."""
    yaw, pitch = estimate_pose(landmarks)
    pose_factor = math.exp(-((yaw / 0.7) ** 2) - (pitch / 0.7) ** 2)
    size_factor = width_px**2 / (width_px**2 + 30**2)
    presence_factor = 1 / (1 + math.exp(-(presence_logit - 2) / 4))
    return pose_factor * size_factor * presence_factor


def _transpose_points(points: FloatArray) -> FloatArray:
    """Return one contiguous row per axis. NumPy reduces rows ten times as fast as columns."""
    return np.ascontiguousarray(points.T)
