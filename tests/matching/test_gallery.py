import numpy as np
import pytest

from streamrec.matching.gallery import Gallery
from streamrec.matching.projection import l2_normalize
from streamrec.matching.quantization import quantize_rows


@pytest.mark.parametrize("seed", range(4))
def test_similarities_are_cosines_with_each_persons_mean(seed):
    rng = np.random.default_rng(seed)
    names = [f"p{index}" for index in rng.integers(0, 9, 30)]
    vectors, probe = rng.normal(size=(30, 2, 256)), l2_normalize(rng.normal(size=256))
    gallery = Gallery.from_templates(names, quantize_rows(vectors)[0])
    means = [l2_normalize(vectors[np.equal(names, name), 1]).mean(axis=0) for name in gallery.names]
    assert gallery.names == list(dict.fromkeys(names))
    expected = l2_normalize(np.array(means)) @ probe
    assert gallery.compute_similarities(1, probe) == pytest.approx(expected, abs=0.004)


@pytest.mark.parametrize("embedding_dims", [0, 64], ids=["descriptors", "with an embedding"])
def test_prefilter_of_a_large_gallery_keeps_a_weak_match(embedding_dims):
    rng = np.random.default_rng(0)
    scale = np.r_[np.ones(512 - embedding_dims), np.full(embedding_dims, 2.6)].astype(np.float32)
    vectors = rng.standard_normal((12_000, 1, 512), np.float32) * scale
    names = list(map(str, range(len(vectors))))
    gallery = Gallery.from_templates(names, quantize_rows(vectors)[0])
    for row in range(0, len(vectors), 120):
        probe = l2_normalize(0.45 * vectors[row, 0] + rng.normal(size=512) * scale)
        assert gallery.compute_similarities(0, probe).argmax() in gallery.find_nearest(0, probe, 8)


def test_large_and_small_galleries_store_equal_rows():
    rng = np.random.default_rng(0)
    names = np.repeat(np.arange(10_100), rng.integers(1, 4, 10_100))
    templates = rng.integers(-127, 128, (len(names), 2, 64), np.int8)
    large_gallery = Gallery.from_templates(names.astype(str), templates)
    for rows in np.split(np.arange(10_100), 2):
        photo_mask = np.isin(names, rows)
        small_gallery = Gallery.from_templates(names[photo_mask].astype(str), templates[photo_mask])
        np.testing.assert_array_equal(large_gallery.mean_norms[:, rows], small_gallery.mean_norms)
        for band in range(2):
            expected = small_gallery.get_vectors(band, np.arange(len(rows)))
            np.testing.assert_array_equal(large_gallery.get_vectors(band, rows), expected)
