import cv2
import numpy as np
import pytest

from streamrec.capture.images import read_image
from streamrec.core.models import YUNET
from streamrec.faces.finder import FaceFinder
from tests.support.samples import HOPPER, RESEARCH_DIRECTORY, get_orl_path, needs_research_data
from tests.support.scenes import crop_head


@pytest.fixture(scope="module", params=["blazeface", "yunet"])
def face_finder(request):
    if request.param == "blazeface":
        return FaceFinder()
    return FaceFinder(request.getfixturevalue("models_directory") / YUNET.file_name)


def test_20_px_faces_are_found_across_a_1080p_image(face_finder):
    image, corners = np.full((1080, 1920, 3), 120, np.uint8), []
    for index, (row, column) in enumerate(np.ndindex(4, 7)):
        left, top = 5 + 311 * column, 3 + 343 * row
        corners.append((left, top))
        image[top : top + 42, left : left + 42] = crop_head(["Grace", "Eileen"][index % 2], 42)
    boxes = [sample.box for sample in face_finder.find_faces(image)]
    found_count = sum(any(box.contains_point(x + 21, y + 21) for box in boxes) for x, y in corners)
    assert 26 <= found_count <= len(boxes) <= 28  # in a single scan; video is scanned repeatedly
    assert np.median([box.w for box in boxes]) <= 21


def test_all_faces_in_a_group_of_fifty_are_found(face_finder):
    crops = [read_image(get_orl_path(index % 40 + 1, index // 40 + 1)) for index in range(50)]
    padded = [cv2.copyMakeBorder(crop, *[24] * 4, cv2.BORDER_CONSTANT) for crop in crops]
    group = np.vstack([np.hstack(padded[start : start + 10]) for start in range(0, 50, 10)])
    assert len(face_finder.find_faces(group)) == 50


def test_faces_are_found_in_tight_crops_thumbnails_and_48_megapixel_images(face_finder):
    crops = [read_image(get_orl_path(person, 1)) for person in range(1, 41)]
    assert [len(face_finder.find_faces(crop)) for crop in crops] == [1] * 40
    assert len(face_finder.find_faces(crop_head("Grace", 26))) == 1
    (sample,) = face_finder.find_faces(cv2.resize(read_image(HOPPER), (6400, 7500)))
    assert sample.box.contains_point(3300, 2750)
    assert sample.crop.shape == (240, 240, 3)


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (300, 2), (480, 640)])
def test_noise_contains_no_face(face_finder, shape):
    noise = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    assert face_finder.find_faces(noise) == []


@pytest.mark.parametrize("turn_count", [1, 2, 3])
def test_rotated_image_gives_upright_crop_and_box_in_its_own_pixels(face_finder, turn_count):
    for image in (read_image(HOPPER), read_image(get_orl_path(turn_count, 1))):
        (upright,) = face_finder.find_faces(image)
        (sample,) = face_finder.find_faces(np.ascontiguousarray(np.rot90(image, turn_count)))
        np.testing.assert_array_equal(sample.crop, upright.crop)
        marker = cv2.circle(np.zeros(image.shape[:2]), np.intp(upright.box.center), 3, 1, -1)
        x, y = map(round, sample.box.center)
        assert np.rot90(marker, turn_count)[y, x] == 1
        assert all(sample.box.contains_point(*point) for point in sample.keypoints)


def draw_wheel(rng):
    radius, color = int(rng.integers(20, 100)), rng.integers(0, 80, 3).tolist()
    center, thickness = np.full(2, 2 * radius), int(rng.integers(1, radius // 8 + 1))
    image = np.full((4 * radius, 4 * radius, 3), rng.integers(100, 255, 3), np.uint8)
    cv2.circle(image, center, radius, (140, 170, 220), -1, cv2.LINE_AA)
    cv2.circle(image, center, radius, color, thickness + 2, cv2.LINE_AA)
    cv2.circle(image, center, radius // 6, color, -1, cv2.LINE_AA)
    for angle in np.linspace(0, 2 * np.pi, rng.integers(4, 13), endpoint=False) + rng.random():
        end = center + np.intp(radius * np.array([np.cos(angle), np.sin(angle)]))
        cv2.line(image, center, end, color, thickness, cv2.LINE_AA)
    return image


def test_wheels_are_not_faces(face_finder):
    rng = np.random.default_rng(0)
    assert [face_finder.find_faces(draw_wheel(rng)) for _ in range(60)] == [[]] * 60


@needs_research_data
def test_surveillance_faces_that_the_mesh_rejects_are_kept(face_finder):
    paths = sorted(RESEARCH_DIRECTORY.glob("data/frmdb/*/cctv-*"))[::4]
    found = [bool(face_finder.find_faces(read_image(path))) for path in paths]
    assert np.mean(found) >= 0.56, "the mesh alone accepts 46%"
