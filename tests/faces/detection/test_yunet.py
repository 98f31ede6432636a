import cv2
import numpy as np
import pytest

from streamrec.capture.images import read_image
from streamrec.core.models import YUNET
from streamrec.faces.detection import MOTION_CELL_PX
from streamrec.faces.detection.yunet import YuNetDetector
from tests.support.samples import COLLINS
from tests.support.scenes import make_scene


@pytest.fixture
def detector(models_directory):
    return YuNetDetector(models_directory / YUNET.file_name)


def test_keypoints_agree_with_those_of_opencv(detector, models_directory):
    image = read_image(COLLINS)
    reference = cv2.FaceDetectorYN.create(models_directory / YUNET.file_name, "", (512, 512), 0.7)
    expected = reference.detect(image)[1][0]
    (detection,) = detector.detect_faces(image)
    # OpenCV reports the best anchor, and we report a mean of anchors. The face is 90 px wide.
    assert np.abs(np.ravel(detection.keypoints) - expected[4:14] - 0.5).mean() < 2
    assert detection.confidence == pytest.approx(expected[14], abs=0.01)


def test_video_scan_covers_only_motion_and_predictions(detector):
    image = make_scene("Grace", "Eileen")
    left, right = sorted(detector.detect_faces(image), key=lambda detection: detection.x)
    mask = np.zeros(np.floor_divide(image.shape[:2], MOTION_CELL_PX), bool)
    assert detector.detect_faces(image, mask) == []
    (predicted,) = detector.detect_faces(image, mask, [right.shift_center(20, -10)])
    assert predicted.compute_normalized_distance(right) < 0.1
    mask[10:20, 11:19] = True
    (moving,) = detector.detect_faces(image, mask)
    assert moving.compute_normalized_distance(left) < 0.1


def test_prediction_outside_the_image_gives_no_face(detector):
    image = make_scene("Grace")
    (face,) = detector.detect_faces(image)
    assert (
        detector.detect_faces(image, np.zeros((30, 60), bool), [face.shift_center(-900, 0)]) == []
    )
