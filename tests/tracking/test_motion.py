import numpy as np
import pytest

from streamrec.tracking.config import DEFAULT_TRACKER_CONFIG
from streamrec.tracking.motion import compute_motion
from streamrec.values import Frame

BLACK_IMAGE = np.zeros((720, 1280, 3), np.uint8)


def compute_motions(images):
    motions = [None]
    for index, image in enumerate(images):
        frame = Frame(image, index, index / 6)
        motions.append(compute_motion(motions[-1], frame, DEFAULT_TRACKER_CONFIG))
    return motions[1:]


def collect_scans(images):
    """Return the cells of each regular scan that has any, by frame index."""
    return {
        motion.frame.index: motion.accumulated_cells
        for motion in compute_motions(images)
        if motion.is_scan_due and motion.accumulated_cells.any()
    }


def make_changed_image(gray_level):
    image = BLACK_IMAGE.copy()
    image[80:96, 160:168] = gray_level
    return image


def test_static_noisy_image_gets_only_full_scans():
    noise = np.random.default_rng(0).normal(120, 5, (3, 720, 1280, 3)).astype(np.uint8)
    scans = collect_scans(noise[index % 3] for index in range(122))
    assert {index: cells.all() for index, cells in scans.items()} == {0: True, 120: True}


def test_motion_accumulates_until_the_next_scan():
    scans = collect_scans([BLACK_IMAGE] + [make_changed_image(200)] * 10)
    assert list(scans) == [0, 5]
    assert np.argwhere(scans[5]).tolist() == [[10, 20], [11, 20]]


@pytest.mark.parametrize(("gray_level", "expected_cell_count"), [(10, 0), (11, 2)])
def test_cell_changes_above_the_threshold(gray_level, expected_cell_count):
    _, motion = compute_motions([BLACK_IMAGE, make_changed_image(gray_level)])
    assert motion.changed_cells.sum() == expected_cell_count


def test_abrupt_change_of_the_whole_frame_is_a_scene_cut_and_steady_change_is_not():
    gray_levels = np.array([0, 5, 12, 22, 34, 46, 58, 200, 200], np.uint8)
    motions = compute_motions(BLACK_IMAGE + gray_level for gray_level in gray_levels)
    assert [motion.last_cut_s for motion in motions] == [-np.inf] * 7 + [7 / 6] * 2
