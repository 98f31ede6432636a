"""Fits the mean face, and the refiners that correct the mesh on small faces."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from streamrec.faces.geometry import MeanFace
from streamrec.faces.refiner import Refiner, compute_face_axes, extract_refiner_features
from streamrec.values import FloatArray, Image

_FLIP_X = np.array([-1, 1, 1], np.float32)
_STAGE_COUNT, _MODE_COUNT, _RIDGE = 2, 32, 400


def fit_mean_face(meshes: FloatArray) -> MeanFace:
    """Return the symmetric mean of (faces, 468, 3) `meshes`, each rotated to a frontal pose."""
    meshes = meshes - meshes.mean(axis=1, keepdims=True)
    meshes /= np.sqrt(np.square(meshes).sum(axis=2).mean(axis=1))[:, None, None]
    mean = meshes.mean(axis=0)
    left_eye, right_eye = mean[[33, 263]]
    x_axis = (right_eye - left_eye) / np.linalg.norm(right_eye - left_eye)
    flipped = mean - 2 * np.outer(mean @ x_axis, x_axis)
    mirror_indices = linear_sum_assignment(cdist(mean, flipped, "sqeuclidean"))[1]
    for _ in range(2):
        symmetric_mean = mean + mean[mirror_indices] * _FLIP_X
        u, _, vt = np.linalg.svd(meshes.transpose(0, 2, 1) @ symmetric_mean)
        mean = (meshes @ (u @ vt)).mean(axis=0)
    points = (mean + mean[mirror_indices] * _FLIP_X) / 2
    return MeanFace(points.astype(np.float32), mirror_indices)


@dataclass(frozen=True, eq=False)
class RefinerExample:
    """A small face, its predicted (468, 2) landmarks, and those from the full-resolution photo."""

    gray: Image
    predicted_landmarks: FloatArray
    target_landmarks: FloatArray

    def flip_horizontally(self, mean_face: MeanFace) -> RefinerExample:
        right_edge = np.array([self.gray.shape[1], 0], np.float32)
        predicted, target = (
            right_edge + _FLIP_X[:2] * landmarks[mean_face.mirror]
            for landmarks in (self.predicted_landmarks, self.target_landmarks)
        )
        return RefinerExample(np.ascontiguousarray(self.gray[:, ::-1]), predicted, target)


def fit_refiner(examples: Sequence[RefinerExample], mean_face: MeanFace) -> Refiner:
    """Fit a cascade in which each stage is a ridge regression to the remaining landmark error."""
    examples = [*examples, *(example.flip_horizontally(mean_face) for example in examples)]
    points = np.array([example.predicted_landmarks for example in examples])
    targets = np.array([example.target_landmarks for example in examples])
    regressors, mode_bases = [], []
    for _ in range(_STAGE_COUNT):
        features = np.array(
            [
                extract_refiner_features(example.gray, landmarks, mean_face)
                for example, landmarks in zip(examples, points, strict=True)
            ]
        )
        axes = np.array([compute_face_axes(landmarks, mean_face) for landmarks in points])
        errors = ((targets - points) @ np.linalg.inv(axes)).reshape(len(points), -1)
        # Exclude the examples in which the mesh was fitted to another face or to none.
        is_inlier = np.abs(errors).mean(axis=1) < 0.25
        inputs, errors = features[is_inlier], errors[is_inlier]
        modes = np.linalg.eigh(errors.T @ errors)[1][:, -_MODE_COUNT:]
        gram = (inputs.T @ inputs).astype(np.float64) + _RIDGE * np.eye(inputs.shape[1])
        regressors.append(np.linalg.solve(gram, inputs.T @ (errors @ modes)).astype(np.float32))
        mode_bases.append(modes.T)
        points = points + (features @ regressors[-1] @ mode_bases[-1]).reshape(points.shape) @ axes
    return Refiner(np.array(regressors), np.array(mode_bases))
