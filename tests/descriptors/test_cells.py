import numpy as np
import pytest

from streamrec.descriptors import cell_histograms
from streamrec.errors import UsageError


def test_histograms_of_known_codes():
    codes = np.array([[[0, 1, 2, 2], [1, 1, 2, 0]]], np.uint8)
    assert cell_histograms(codes, (1, 2), 3).tolist() == [[[[1, 3, 0]], [[1, 0, 3]]]]


@pytest.mark.parametrize("seed", range(10))
def test_each_pixel_is_counted_in_cell_containing_its_center(seed):
    rng = np.random.default_rng(seed)
    (height, width), (rows, columns) = rng.integers(8, 30, 2), rng.integers(1, 9, 2)
    codes = rng.integers(0, 5, (3, height, width), np.uint8)
    expected = np.zeros((rows, columns, 3, 5), int)
    for (map_index, y, x), code in np.ndenumerate(codes):
        expected[
            int((y + 0.5) * rows / height), int((x + 0.5) * columns / width), map_index, code
        ] += 1
    assert np.array_equal(cell_histograms(codes, (rows, columns), 5), expected)


@pytest.mark.parametrize(
    ("codes", "cells", "expected_message"),
    [
        (np.full((1, 8, 8), 64, np.uint8), (1, 1), "out of range"),
        (np.zeros((1, 4, 4), np.uint8), (8, 8), "cannot be divided"),
        (np.zeros((1, 256, 256), np.uint8), (1, 1), "65,535"),
        (np.zeros((8, 8), np.uint8), (1, 1), "shape"),
    ],
)
def test_invalid_arguments_are_rejected(codes, cells, expected_message):
    with pytest.raises(UsageError, match=expected_message):
        cell_histograms(codes, cells)
