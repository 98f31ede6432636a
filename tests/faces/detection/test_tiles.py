import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamrec.faces.detection.tiles import (
    PHOTO_TILING,
    VIDEO_TILING,
    compute_image_tiles,
    compute_motion_tiles,
)
from tests.tracking.test_motion import collect_scans


@given(
    st.integers(1, 9000), st.integers(1, 9000), st.floats(0, 1), st.floats(0, 1), st.floats(0, 1)
)
@settings(derandomize=True, max_examples=300, deadline=None)
def test_every_face_is_inside_a_tile_at_a_detectable_size(width, height, x, y, relative_size):
    min_side, max_side = 1.15 * max(20, max(width, height) / 100), min(width, height)
    if min_side <= max_side:
        side = min_side * (max_side / min_side) ** relative_size
        x, y = side / 2 + x * (width - side), side / 2 + y * (height - side)
        assert any(
            tile.compute_edge_distance(x, y) >= side / 2 - 1
            and side >= 0.99 * PHOTO_TILING.min_face_fraction * tile.side
            for tile in compute_image_tiles(width, height, PHOTO_TILING)
        )


def test_full_video_scan_has_less_input_area_than_a_photo_scan():
    video_tiles = compute_motion_tiles(np.ones((90, 160), bool), 1280, 720, VIDEO_TILING)
    photo_area = len(compute_image_tiles(1280, 720, PHOTO_TILING)) * PHOTO_TILING.input_px**2
    video_area = sum(tile.aspect_ratio for tile in video_tiles) * VIDEO_TILING.input_px**2
    assert 0 < video_area <= photo_area


@pytest.mark.parametrize("size", [(1920, 1080), (800, 600), (360, 640)])
def test_every_position_of_a_full_video_scan_is_inside_a_small_tile(size):
    mask = np.ones((size[1] // 8, size[0] // 8), bool)
    tiles = [tile for tile in compute_motion_tiles(mask, *size, VIDEO_TILING) if tile.side < 270]
    for x, y in np.random.default_rng(0).uniform(20, np.subtract(size, 20), (300, 2)):
        assert any(tile.compute_edge_distance(x, y) >= 15 for tile in tiles)


@pytest.mark.parametrize("seed", range(20))
def test_new_object_is_inside_one_of_few_tiles_within_five_frames(seed):
    rng = np.random.default_rng(seed)
    side, entry_index = int(np.exp(rng.uniform(np.log(22), np.log(300)))), rng.integers(1, 6)
    x, y = rng.integers(0, [1280 - side, 720 - side])
    background = np.zeros((720, 1280, 3), np.uint8)
    with_object = background.copy()
    with_object[y : y + side, x : x + side] = 200
    _, *masks = collect_scans([background] * entry_index + [with_object] * 5).values()
    tiles = [tile for mask in masks for tile in compute_motion_tiles(mask, 1280, 720, VIDEO_TILING)]
    assert len(tiles) <= 6
    assert any(
        tile.compute_edge_distance(x + side / 2, y + side / 2) >= side / 2 - 4
        and side >= VIDEO_TILING.min_face_fraction * tile.side
        for tile in tiles
    )
