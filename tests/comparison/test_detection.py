import cv2
import numpy as np
import PIL.Image
import pytest

import streamrec
from streamrec.errors import UsageError
from streamrec.records import record
from tests.support.scenes import crop_head, make_scene, save_image


def test_every_input_type_gives_the_same_face_and_creates_no_database(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    bgr_image = crop_head("Eileen")
    rgb_image, path = bgr_image[..., ::-1], save_image(tmp_path / "a.png", bgr_image)
    (expected,) = streamrec.detect_faces(bgr_image)
    assert np.linalg.norm(expected.embedding) == pytest.approx(1)
    assert 0.5 < expected.confidence < 1 and expected.model_id
    for source in (path, str(path), path.read_bytes(), PIL.Image.fromarray(rgb_image), rgb_image):
        (face,) = streamrec.detect_faces(source, channel_order="rgb")
        assert record(face) == record(expected)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("turn_count", [1, 2])
def test_landmarks_are_in_pixels_of_a_large_or_rotated_image(turn_count):
    image = cv2.resize(make_scene(right="Grace"), None, fx=3, fy=3)
    (upright,) = streamrec.detect_faces(image, embed=False)
    left_eye, right_eye, nose, left_corner, _ = upright.landmarks
    assert left_eye[0] < nose[0] < right_eye[0] and left_eye[1] < nose[1] < left_corner[1]
    assert all(upright.box.contains_point(*point) for point in upright.landmarks)
    (face,) = streamrec.detect_faces(np.rot90(image, turn_count))
    mask = np.zeros(image.shape[:2], bool)
    mask[round(left_eye[1]), round(left_eye[0])] = True
    assert face.landmarks[0] == pytest.approx(
        np.argwhere(np.rot90(mask, turn_count))[0, ::-1], abs=4
    )


def test_faces_are_listed_largest_first_and_embeddings_are_optional():
    faces = streamrec.detect_faces(make_scene("Grace", crop_head("Eileen", 220)), embed=False)
    assert [(face.box.x > 240, face.embedding.size) for face in faces] == [(True, 0), (False, 0)]
    assert streamrec.detect_faces(make_scene()) == []


def test_unknown_channel_order_is_refused():
    with pytest.raises(UsageError, match="bgr or rgb, not 'RGB'"):
        streamrec.detect_faces(make_scene(), channel_order="RGB")
