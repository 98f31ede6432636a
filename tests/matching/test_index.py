import numpy as np
import pytest

from streamrec.matching.index import VectorIndex
from streamrec.matching.projection import l2_normalize


def make_index(prefilter_count):
    templates = np.random.default_rng(0).integers(-127, 128, (200, 2, 256), np.int8)
    index = VectorIndex(200, (2, 256), prefilter_count)
    index.write_rows(0, templates, [1] * 200)
    return index, templates, l2_normalize(templates.astype(np.float32))


@pytest.mark.parametrize("prefilter_count", [None, 4, 16, 500])
def test_search_finds_an_overwritten_row(prefilter_count):
    index, templates, queries = make_index(prefilter_count)
    index.write_rows(150, templates[7:8], [1])
    assert sorted(index.find_nearest(1, queries[7, 1], 2)) == [7, 150]
    assert index.compute_similarities(1, queries[7, 1])[150] == pytest.approx(1, abs=0.004)
    assert templates.flags.writeable


@pytest.mark.parametrize("prefilter_count", [None, 16])
def test_each_row_is_compared_in_its_own_band(prefilter_count):
    index, _, queries = make_index(prefilter_count)
    query, row_bands = np.array([queries[3, 0], queries[5, 1]]), np.zeros(100, np.uint8)
    assert index.find_nearest_across_bands(query, row_bands, 1).tolist() == [3]
    row_bands[[3, 5]] = 1
    assert index.find_nearest_across_bands(query, row_bands, 1).tolist() == [5]


def test_writing_beyond_capacity_raises():
    index, templates, _ = make_index(None)
    with pytest.raises(IndexError, match="capacity 200"):
        index.write_rows(199, templates[:2], [1, 1])
