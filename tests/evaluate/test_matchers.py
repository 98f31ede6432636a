import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression

from streamrec.evaluate import matchers

COUNTS = np.random.default_rng(0).integers(0, 9, (40, 5, 12), np.uint16)
SQUARE_ROOTS = np.sqrt(COUNTS.reshape(40, -1), dtype=float)


def test_cell_scores_match_known_values():
    a, b = np.array([[[[3, 1, 0], [2, 2, 0]]], [[[1, 3, 0], [2, 2, 0]]]], np.uint16)
    pair = np.zeros((1, 2), np.intp)
    assert matchers.cell_scores(a, b, pair, "intersection").tolist() == [[2, 4]]
    assert matchers.cell_scores(a, b, pair, "nearest")[0] == pytest.approx([-2, 0])


def test_only_discriminative_cells_have_nonzero_weight():
    scores = np.array([[5, 1, 1], [7, 3, 1], [1, 1, 4], [3, 3, 6]], np.float32)
    assert matchers.fisher_weights(scores, np.arange(4) < 2) == pytest.approx([8, 0, 0])


def test_pca_from_the_gram_matrix_matches_scikit_learn():
    reference = PCA(10, whiten=True).fit(SQUARE_ROOTS[:30])
    expected = reference.transform(SQUARE_ROOTS[30:]) * np.sqrt(30 / 29)
    apply_pca = matchers.whitened_pca(matchers.gram(COUNTS[:30], COUNTS[:30]), 300)
    actual = apply_pca(matchers.gram(COUNTS[30:], COUNTS[:30]))
    assert np.allclose(np.abs(actual), np.abs(expected), atol=0.02)


def test_regression_is_least_squares_on_one_hot_targets():
    labels = np.arange(30) // 3
    reference = LinearRegression().fit(SQUARE_ROOTS[:30], np.eye(10)[labels])
    expected = reference.predict(SQUARE_ROOTS[30:]) - 0.1
    assert np.allclose(matchers.regression(COUNTS[:30], labels)(COUNTS[30:]), expected, atol=1e-3)
