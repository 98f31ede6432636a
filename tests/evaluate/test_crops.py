import cv2
import numpy as np
import pytest

from streamrec.evaluate.crops import DEGRADATIONS, GRAB_LAYOUT, align_by_eyes
from streamrec.values import Box, FaceSample
from tests.support.evaluation import read_orl_image


@pytest.mark.parametrize(("left", "right"), [((60, 90), (100, 70)), ((40, 60), (180, 80))])
def test_alignment_maps_the_eyes_to_the_layout_positions(left, right):
    crop, landmarks = np.zeros((240, 240, 3), np.uint8), np.zeros((468, 3), np.float32)
    for (x, y), corners in ((left, [33, 133]), (right, [362, 263])):
        crop[y - 3 : y + 3, x - 3 : x + 3] = 255
        landmarks[corners, :2] = x, y
    sample = FaceSample(crop, landmarks, Box(0, 0, 1, 1), 1)
    gray, aligned_landmarks = align_by_eyes(sample, GRAB_LAYOUT)
    assert np.allclose(aligned_landmarks[[33, 263]], [[30, 45], [100, 45]], atol=1e-3)
    moments = cv2.moments(gray[:, :65])
    centroid = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5
    assert np.allclose(centroid, [30, 45], atol=0.1)


@pytest.mark.parametrize("kind", ["noise", "blur", "JPEG", "resolution"])
def test_degradations_are_monotonic_and_deterministic(kind):
    face = read_orl_image(3, 1)
    degradations = [function for name, function in DEGRADATIONS.items() if name.startswith(kind)]
    errors = [np.std(degradation(face) - face.astype(float)) for degradation in degradations]
    assert len(errors) >= 4 and (np.diff([0, *errors]) > 0).all()
    assert np.array_equal(degradations[0](face), degradations[0](face))
    if kind == "noise":
        assert errors[-1] == pytest.approx(0.05 * 255, rel=0.03)
