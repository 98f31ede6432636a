import cv2
import numpy as np
import pytest

from streamrec.capture.images import read_image
from streamrec.core.settings import get_weights_directory
from streamrec.faces.detection import MOTION_CELL_PX, Detection
from streamrec.faces.detection.blazeface import (
    MODEL_FILE_NAME,
    BlazeFaceDetector,
    detect_in_tile,
    has_motion,
)
from streamrec.faces.detection.tiles import VIDEO_TILING, Tile
from tests.support.samples import COLLINS, HOPPER
from tests.support.scenes import make_scene


@pytest.mark.parametrize("path", [HOPPER, COLLINS])
def test_detections_equal_those_of_the_mediapipe_runtime(path):
    mp = pytest.importorskip("mediapipe")

    image = cv2.resize(read_image(path)[:512, :512], (192, 192), interpolation=cv2.INTER_AREA)
    base_options = mp.tasks.BaseOptions(str(get_weights_directory() / MODEL_FILE_NAME))
    options = mp.tasks.vision.FaceDetectorOptions(base_options)
    with mp.tasks.vision.FaceDetector.create_from_options(options) as reference_detector:
        rgb = mp.Image(mp.ImageFormat.SRGB, cv2.cvtColor(image, cv2.COLOR_BGR2RGB))
        (expected,) = reference_detector.detect(rgb).detections
    actual = detect_in_tile(192, image, Tile(0, 0, 192), 0.5)[0]
    box = expected.bounding_box
    center = box.origin_x + box.width / 2, box.origin_y + box.height / 2
    assert (actual.x, actual.y, actual.side) == pytest.approx((*center, box.width), abs=2)
    assert actual.confidence == pytest.approx(expected.categories[0].score, abs=0.02)


def test_empty_motion_mask_limits_detection_to_the_predictions():
    detector, image = BlazeFaceDetector(VIDEO_TILING), make_scene("Grace", "Eileen")
    empty_mask = np.zeros((240 // MOTION_CELL_PX, 480 // MOTION_CELL_PX), bool)
    left, _ = sorted(detector.detect_faces(image), key=lambda detection: detection.x)
    assert detector.detect_faces(image, empty_mask) == []
    (verified,) = detector.detect_faces(image, empty_mask, [left.shift_center(8, 0)])
    assert verified.box.is_same_face(left.box)


def test_candidate_next_to_a_changed_region_has_no_motion():
    inside, adjacent = Detection(115, 115, 30, 0, 0.3), Detection(170, 115, 30, 0, 0.3)
    motion_mask = np.zeros((90, 160), bool)
    motion_mask[12:16, 12:16] = True
    assert (has_motion(inside, motion_mask), has_motion(adjacent, motion_mask)) == (True, False)
    assert has_motion(adjacent, np.ones_like(motion_mask))
