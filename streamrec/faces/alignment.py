"""Face alignment: a thin-plate spline for descriptors, a similarity transform for embeddings.

Landmark coordinates have their origin at a pixel's corner and OpenCV's at its center, so both
warps subtract 0.5.
"""

from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from streamrec.core.jit import compile_kernel
from streamrec.faces.geometry import MeanFace, compute_face_width
from streamrec.faces.keypoints import extract_keypoints
from streamrec.values import AlignmentParameters, FaceSample, FloatArray, Image

_GRID_SIZE = 24
"""The spline is smooth, so it is evaluated at this many points per side and interpolated."""
_LEFT_EYE_CORNER_INDICES = [33, 133]

_FIVE_POINT_TARGETS = (
    np.array([38.3 + 51.7j, 73.5 + 51.5j, 56.0 + 71.7j, 41.5 + 92.4j, 70.7 + 92.2j]) / 112
)
"""ArcFace's positions of the five keypoints as x + iy, in an image of side 1."""


def extract_gray_face(
    sample: FaceSample, max_width_px: float | None = None
) -> tuple[Image, FloatArray]:
    """Return the grayscale crop and its (468, 2) landmarks.

    A face that is wider than `max_width_px` is downscaled to that width.
    """
    gray, points = cv2.cvtColor(sample.crop, cv2.COLOR_BGR2GRAY), sample.landmarks[:, :2]
    if (
        max_width_px is not None
        and (scale := max_width_px / compute_face_width(sample.landmarks)) < 1
    ):
        size = np.maximum(np.rint(scale * np.array(gray.shape[::-1])), 4)
        points = points * (size / gray.shape[::-1]).astype(np.float32)
        gray = cv2.resize(gray, size.astype(int).tolist(), interpolation=cv2.INTER_AREA)
    return np.asarray(gray, np.uint8), points


def align_face(
    gray: Image,
    points: FloatArray,
    mean_face: MeanFace,
    parameters: AlignmentParameters,
    side_px: int,
) -> Image:
    """Warp `gray` to (side_px, side_px), mapping its (468, 2) `points` onto `mean_face`."""
    grid = np.empty((_GRID_SIZE, _GRID_SIZE, 2), np.float32)
    coordinates = np.ascontiguousarray(points.T, np.float32)
    _evaluate_spline(_compute_spline_matrix(mean_face, parameters), coordinates, grid)
    source_map = cv2.resize(grid, (side_px, side_px)) if side_px != _GRID_SIZE else grid
    aligned = cv2.remap(gray, source_map, None, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE)
    return np.asarray(aligned, np.uint8)


def align_five_points(sample: FaceSample, max_width_px: float, side_px: int) -> Image:
    """Return the (side_px, side_px, 3) BGR input of an ArcFace-style model.

    A face that is wider than `max_width_px` is first downscaled to that width.
    """
    crop, points = sample.crop, extract_keypoints(sample.landmarks)[:, :2] @ [1, 1j]
    if (scale := max_width_px / compute_face_width(sample.landmarks)) < 1:
        downscaled = cv2.resize(crop, None, None, scale, scale, cv2.INTER_AREA)
        crop, points = np.asarray(downscaled, np.uint8), points * scale
    # In complex numbers, the least-squares similarity transform is a linear fit: the slope is the
    # rotation and scale, and the offset is the translation. The models were trained on the fit
    # from the image to the targets; the inverse fit enlarges a profile.
    center, targets = points.mean(), _FIVE_POINT_TARGETS * side_px
    slope = np.vdot(points - center, targets) / np.vdot(points - center, points - center)
    offset = targets.mean() - slope * (center - (0.5 + 0.5j))
    transform = np.array(
        [[slope.real, -slope.imag, offset.real], [slope.imag, slope.real, offset.imag]]
    )
    aligned = cv2.warpAffine(
        crop, transform, (side_px,) * 2, None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE
    )
    return np.asarray(aligned, np.uint8)


@compile_kernel(fastmath=True)
def _evaluate_spline(matrix: FloatArray, coordinates: FloatArray, grid: FloatArray) -> None:
    """Multiply by the (2, 468) `coordinates` in one pass over `matrix`, unlike BLAS."""
    for index in range(len(matrix)):
        x = y = np.float32(0)
        for k in range(matrix.shape[1]):
            x += matrix[index, k] * coordinates[0, k]
            y += matrix[index, k] * coordinates[1, k]
        row, column = divmod(index, _GRID_SIZE)
        grid[row, column, 0], grid[row, column, 1] = x - 0.5, y - 0.5


def _compute_target_points(mean_face: MeanFace, parameters: AlignmentParameters) -> FloatArray:
    """Return the (468, 2) points of `mean_face` in an aligned image of side 1."""
    eye_x, eye_y, _ = mean_face.points[_LEFT_EYE_CORNER_INDICES].mean(axis=0)
    scale = parameters.eye_distance / (2 * abs(eye_x))
    return np.asarray((mean_face.points[:, :2] - [0, eye_y]) * scale + [0.5, parameters.eye_y])


@lru_cache(maxsize=16)
def _compute_spline_matrix(mean_face: MeanFace, parameters: AlignmentParameters) -> FloatArray:
    """Return the smoothing thin-plate spline as a (_GRID_SIZE**2, 468) matrix.

    It maps landmarks to the source coordinates of the grid points.
    """
    knots = np.asarray(_compute_target_points(mean_face, parameters) @ [1, 1j], np.complex128)
    steps = (np.arange(_GRID_SIZE) + 0.5) / _GRID_SIZE

    def evaluate_basis(points: NDArray[np.complex128]) -> NDArray[np.float64]:
        squared_distances = np.abs(points[:, None] - knots) ** 2
        radial_terms = squared_distances * np.log(squared_distances + 1e-12) / 2
        return np.column_stack([radial_terms, points.real, points.imag, np.ones(len(points))])

    knot_count, rows = len(knots), evaluate_basis(knots)
    system = np.vstack([rows, np.pad(rows[:, knot_count:].T, ((0, 0), (0, 3)))])
    system[range(knot_count), range(knot_count)] += parameters.regularization
    grid = (steps + 1j * steps[:, None]).ravel()
    solution = np.linalg.solve(system, evaluate_basis(grid).T)
    return np.ascontiguousarray(solution[:knot_count].T, np.float32)
