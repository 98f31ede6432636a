import cv2
import numpy as np
import pytest

from streamrec.capture.images import read_image
from streamrec.faces.alignment import align_face
from streamrec.faces.finder import FaceFinder
from streamrec.faces.geometry import compute_face_box
from streamrec.faces.mesh import MeshWeights, load_mesh_weights
from streamrec.faces.refiner import compute_face_axes, extract_refiner_features
from streamrec.values import AlignmentParameters
from tests.support.samples import get_orl_path


def find_image_landmarks(finder, image):
    sample = finder.find_faces(image)[0]
    origin = np.subtract(sample.box[:2], compute_face_box(sample.landmarks, (0, 0))[:2])
    return sample.landmarks[:, :2] + origin


def test_refiner_reduces_landmark_error_on_small_faces():
    refined, unrefined = (
        FaceFinder(),
        FaceFinder(weights=MeshWeights(load_mesh_weights().mean_face, {})),
    )
    errors = []
    for person in range(1, 21):
        image = read_image(get_orl_path(person, 1))
        image = cv2.copyMakeBorder(image, 19, 19, 29, 29, cv2.BORDER_REPLICATE)
        downscaled = cv2.resize(image, (25, 25), interpolation=cv2.INTER_AREA)
        expected = find_image_landmarks(unrefined, image)
        errors.append(
            [
                np.abs(6 * find_image_landmarks(finder, downscaled) - expected).mean()
                for finder in (refined, unrefined)
            ]
        )
    refined_error, unrefined_error = np.median(errors, axis=0)
    assert refined_error < unrefined_error


def compute_reference_axes(points, mean_face):
    mean_points = mean_face.points[:, :2]
    (xx, xy), (yx, yy) = mean_points.T @ points / np.vdot(mean_points, mean_points)
    return np.array([[xx + yy, xy - yx], [yx - xy, xx + yy]])


def compute_reference_features(gray, points, mean_face):
    alignment = AlignmentParameters(eye_distance=0.345, eye_y=0.39, regularization=6.0)
    face = align_face(gray, points, mean_face, alignment, 24).astype(np.float32)
    contrast = face - cv2.GaussianBlur(face, (9, 9), 2)
    contrast /= 2 * np.sqrt(cv2.GaussianBlur(contrast * contrast, (13, 13), 3)) + 4
    gradient_x, gradient_y = cv2.Sobel(face, -1, 1, 0), cv2.Sobel(face, -1, 0, 1)
    magnitude = np.hypot(gradient_x, gradient_y)
    magnitude += 0.3 * magnitude.mean() + 1
    x, y = gradient_x / magnitude, gradient_y / magnitude
    orientations = cv2.resize(cv2.merge([x, y, x * x - y * y, 2 * x * y]), (12, 12))
    to_face_coordinates = np.linalg.inv(compute_reference_axes(points, mean_face))
    normalized_points = (points[::6] - points.mean(axis=0)) @ to_face_coordinates
    shape = 4 * (normalized_points - mean_face.points[::6, :2])
    return np.concatenate([contrast, orientations, shape, [10]], axis=None)


@pytest.mark.parametrize("seed", range(6))
def test_kernels_equal_the_reference_implementation(seed):
    rng, mean_face = np.random.default_rng(seed), load_mesh_weights().mean_face
    gray = rng.integers(0, 256 if seed else 1, (60, 60), np.uint8)
    transform = 10 * np.eye(2) + rng.normal(0, 2, (2, 2))
    points = mean_face.points[:, :2] @ transform + rng.normal(30, 0.3, (468, 2))
    expected_axes = compute_reference_axes(points, mean_face)
    assert compute_face_axes(points, mean_face) == pytest.approx(expected_axes, abs=1e-4)
    expected = compute_reference_features(gray, points, mean_face)
    assert extract_refiner_features(gray, points, mean_face) == pytest.approx(expected, abs=1e-4)
