"""Landmark refinement for small faces, by cascaded linear regression trained on sharp photos.

The mesh model was not trained on faces of 10 to 20 px, and has systematic errors on them. Each
stage extracts features from the aligned face and shifts the landmarks (Xiong and De la Torre,
2013).
"""

from dataclasses import dataclass

import cv2
import numpy as np

from streamrec.core.jit import compile_kernel
from streamrec.faces.alignment import align_face
from streamrec.faces.geometry import MeanFace
from streamrec.values import AlignmentParameters, FloatArray, Image

REFINER_MAX_WIDTHS_PX = (15, 26, 50)
"""The exclusive upper limit of the face width for each refiner."""

_ALIGNMENT = AlignmentParameters(eye_distance=0.345, eye_y=0.39, regularization=6.0)
_ALIGNED_SIDE_PX = 24
_SHAPE_STRIDE = 6
"""Every sixth landmark is a shape feature."""
_BIAS = 10
_FILTER_MATRICES = np.array(
    [
        cv2.filter2D(np.eye(_ALIGNED_SIDE_PX), -1, np.reshape(kernel, (-1, 1)))
        for kernel in (
            cv2.getGaussianKernel(9, 2),
            cv2.getGaussianKernel(13, 3),
            [1.0, 2.0, 1.0],
            [-1.0, 0.0, 1.0],
        )
    ],
    np.float32,
)
"""Two Gaussian blurs and Sobel's two factors, as matrices that include the border reflection."""


@dataclass(frozen=True, eq=False)
class Refiner:
    """The weights of one cascade. The field names are `.npz` keys."""

    reads: FloatArray
    """(stages, features, modes): the regression from features to shape coefficients."""
    moves: FloatArray
    """(stages, modes, 468 * 2): the landmark shifts of each mode, in face coordinates."""

    def refine_landmarks(self, gray: Image, points: FloatArray, mean_face: MeanFace) -> FloatArray:
        """Return corrected (468, 2) landmarks for the face at `points` in `gray`."""
        for regression, shape_modes in zip(self.reads, self.moves, strict=True):
            shift = extract_refiner_features(gray, points, mean_face) @ regression @ shape_modes
            points = points + shift.reshape(-1, 2) @ compute_face_axes(points, mean_face)
        return points


def compute_face_axes(points: FloatArray, mean_face: MeanFace) -> FloatArray:
    """Return the (2, 2) least-squares rotation and scale from `mean_face` to `points`."""
    cosine, sine = _fit_rotation(np.ascontiguousarray(points, np.float32), mean_face.points)
    return np.array([[cosine, sine], [-sine, cosine]], np.float32)


def extract_refiner_features(gray: Image, points: FloatArray, mean_face: MeanFace) -> FloatArray:
    """Return one stage's input: local contrast, gradient orientations, shape and a bias term."""
    face = align_face(gray, points, mean_face, _ALIGNMENT, _ALIGNED_SIDE_PX)
    features = np.empty(2 * face.size + 2 * len(points[::_SHAPE_STRIDE]) + 1, np.float32)
    _write_image_features(face.astype(np.float32), _FILTER_MATRICES, features)
    shape_features = features[2 * face.size : -1]
    _write_shape_features(
        np.ascontiguousarray(points, np.float32), mean_face.points, shape_features
    )
    features[-1] = _BIAS
    return features


@compile_kernel(fastmath=True)
def _fit_rotation(points: FloatArray, mean_points: FloatArray) -> tuple[float, float]:
    """Return the scale times the cosine and the sine. `mean_points` must be centered."""
    cosine = sine = energy = 0.0
    for i in range(len(points)):
        x, y = mean_points[i, 0], mean_points[i, 1]
        cosine += x * points[i, 0] + y * points[i, 1]
        sine += x * points[i, 1] - y * points[i, 0]
        energy += x * x + y * y
    return cosine / energy, sine / energy


@compile_kernel(fastmath=True)
def _write_shape_features(points: FloatArray, mean_points: FloatArray, out: FloatArray) -> None:
    """Write the (x, y) offsets of the landmarks from the mean face, in face coordinates."""
    axis, center = complex(*_fit_rotation(points, mean_points)), 0j
    for i in range(len(points)):
        center += complex(points[i, 0], points[i, 1]) / len(points)
    for index, i in enumerate(range(0, len(points), _SHAPE_STRIDE)):
        point = (complex(points[i, 0], points[i, 1]) - center) / axis
        out[2 * index] = 4 * (point.real - mean_points[i, 0])
        out[2 * index + 1] = 4 * (point.imag - mean_points[i, 1])


@compile_kernel(fastmath=True)
def _write_image_features(face: FloatArray, filters: FloatArray, out: FloatArray) -> None:
    """Write the contrast of each pixel, then four orientation features per 2x2 pixels."""
    side = len(face)
    contrast = _filter_separably(face, filters[0], filters[0])
    gradient_x = _filter_separably(face, filters[2], filters[3])
    gradient_y = _filter_separably(face, filters[3], filters[2])
    energy, magnitude, total_magnitude = np.empty_like(face), np.empty_like(face), 0.0
    for y in range(side):
        for x in range(side):
            contrast[y, x] = face[y, x] - contrast[y, x]
            energy[y, x] = contrast[y, x] ** 2
            magnitude[y, x] = np.sqrt(gradient_x[y, x] ** 2 + gradient_y[y, x] ** 2)
            total_magnitude += magnitude[y, x]
            out[face.size + y * side + x] = 0
    energy = _filter_separably(energy, filters[1], filters[1])
    for y in range(side):
        for x in range(side):
            out[y * side + x] = contrast[y, x] / (2 * np.sqrt(energy[y, x]) + 4)
            norm = magnitude[y, x] + 0.3 * total_magnitude / face.size + 1
            dx, dy = gradient_x[y, x] / norm, gradient_y[y, x] / norm
            start = face.size + 4 * (y // 2 * (side // 2) + x // 2)
            for offset, value in enumerate((dx, dy, dx * dx - dy * dy, 2 * dx * dy)):
                out[start + offset] += value / 4


@compile_kernel(fastmath=True)
def _filter_separably(
    image: FloatArray, vertical: FloatArray, horizontal: FloatArray
) -> FloatArray:
    """Return `vertical @ image @ horizontal.T`, for square arrays."""
    return _multiply_transposed(vertical, _multiply_transposed(horizontal, image))


@compile_kernel(fastmath=True)
def _multiply_transposed(left: FloatArray, right: FloatArray) -> FloatArray:
    product = np.empty_like(left)
    for i in range(_ALIGNED_SIDE_PX):
        for j in range(_ALIGNED_SIDE_PX):
            total = np.float32(0)
            for k in range(_ALIGNED_SIDE_PX):
                total += left[i, k] * right[j, k]
            product[i, j] = total
    return product
