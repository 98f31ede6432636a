"""Conversion between the 468 mesh landmarks and five keypoints.

The keypoints are the eyes, the nose tip and the mouth corners, each pair from left to right.
"""

import numpy as np

from streamrec.faces.geometry import MeanFace, compute_face_width
from streamrec.values import FloatArray

_LANDMARK_INDICES = np.array([[33, 133], [362, 263], [4, 1], [61, 61], [291, 291]])
"""Landmark pairs whose midpoints are the keypoints."""


def extract_keypoints(landmarks: FloatArray) -> FloatArray:
    """Return the (5, 3) keypoints of (468, 3) `landmarks`."""
    return np.asarray(landmarks[_LANDMARK_INDICES].mean(axis=1))


def fit_mean_face(keypoints: FloatArray, width_px: float, mean_face: MeanFace) -> FloatArray:
    """Return (468, 3) landmarks: `mean_face` at `width_px`, in the pose of the (5, 2) `keypoints`.

    `extract_keypoints` returns exactly `keypoints` from the result.
    """
    model = extract_keypoints(mean_face.points)
    projection = np.linalg.lstsq(model - model.mean(axis=0), keypoints - keypoints.mean(axis=0))[0]
    # The nearest orthonormal projection gives two axes of the rotation, which imply the third.
    left_vectors, _, right_vectors = np.linalg.svd(projection, full_matrices=False)
    x_axis, y_axis = (left_vectors @ right_vectors).T
    rotation = np.column_stack([x_axis, y_axis, np.cross(x_axis, y_axis)])
    landmarks = mean_face.points @ rotation * (width_px / compute_face_width(mean_face.points))
    residuals = keypoints - extract_keypoints(landmarks)[:, :2]
    landmarks[:, :2] += residuals.mean(axis=0)
    landmarks[_LANDMARK_INDICES, :2] += (residuals - residuals.mean(axis=0))[:, None]
    return np.asarray(landmarks, np.float32)
