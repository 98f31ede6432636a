import numpy as np
import pytest

from streamrec.matching.projection import Projection, QuantizedAffineMap, l2_normalize


def test_projection_equals_the_product_of_its_matrices():
    rng = np.random.default_rng(0)
    features, means = rng.normal(size=(2, 3, 50)).astype(np.float32)
    cell_axes, whole_axes, matrix = (
        rng.normal(size=shape) for shape in [(3, 8, 50), (16, 24), (16, 16)]
    )
    projection = Projection(
        (QuantizedAffineMap.from_axes(means, cell_axes),),
        QuantizedAffineMap.from_axes(np.ones((1, 24)), whole_axes[None]),
    )
    reduced = np.einsum("ckb,cb->ck", cell_axes, features - means).ravel()
    expected = l2_normalize(matrix @ whole_axes @ (reduced - 1))
    assert projection.compose_linear(matrix)([features]) == pytest.approx(expected, abs=0.02)
