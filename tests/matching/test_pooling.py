import numpy as np
import pytest

from streamrec.matching.pooling import QUANTIZATION_STEP, pool_template_groups, pool_templates
from streamrec.matching.projection import l2_normalize


def test_weights_apply_per_band_to_unit_vectors():
    templates = np.array([[[3, 4], [5, 0]], [[0, 9], [0, 2]]], np.int8)
    pooled = pool_templates(templates, np.array([[1, 0], [2, 3]], np.float32))
    assert pooled == pytest.approx(np.array([[0.6, 2.8], [0, 3]]))


def test_kernel_equals_unweighted_pooling_up_to_rounding():
    templates = np.random.default_rng(0).integers(-127, 128, (7, 2, 256), np.int8)
    group_ends, means = np.array([1, 3, 7]), np.zeros((2, 4, 256), np.int8)
    norms = pool_template_groups(templates, group_ends, 1, means)
    assert not means[:, 0].any()
    for index, group in enumerate(np.split(templates, group_ends[:-1])):
        expected = pool_templates(group) / len(group)
        assert norms[:, index] == pytest.approx(np.linalg.norm(expected, axis=1), abs=1e-5)
        scaled = l2_normalize(expected) * 256**0.5 / QUANTIZATION_STEP
        assert means[:, 1 + index] == pytest.approx(scaled, abs=0.501)
