import cv2
import numpy as np
import pytest

from streamrec.faces.geometry import compute_face_width, estimate_pose
from streamrec.faces.keypoints import extract_keypoints, fit_mean_face
from streamrec.faces.mesh import load_mesh_weights


@pytest.mark.parametrize("seed", range(5))
def test_mean_face_is_recovered_from_its_projected_keypoints(seed):
    rng, mean_face = np.random.default_rng(seed), load_mesh_weights().mean_face
    rotation, _ = cv2.Rodrigues(rng.uniform(-0.8, 0.8, 3))
    expected = 30 * mean_face.points @ rotation + 100
    keypoints = extract_keypoints(expected)[:, :2]
    landmarks = fit_mean_face(keypoints, compute_face_width(expected), mean_face)
    assert landmarks[:, :2] == pytest.approx(expected[:, :2], abs=0.01)
    assert estimate_pose(landmarks) == pytest.approx(estimate_pose(expected), abs=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_arbitrary_keypoints_are_preserved(seed):
    keypoints = np.random.default_rng(seed).uniform(0, 100, (5, 2))
    landmarks = fit_mean_face(keypoints, 60, load_mesh_weights().mean_face)
    assert extract_keypoints(landmarks)[:, :2] == pytest.approx(keypoints, abs=0.001)
