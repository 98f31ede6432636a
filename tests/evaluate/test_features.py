import cv2
import numpy as np

from streamrec.descriptors import eigenfilters, scbp, scbp_codes
from streamrec.evaluate.features import hd_scbp, learned_filters
from tests.support.evaluation import read_orl_image


def test_hd_scbp_contains_landmark_patches_and_the_grid():
    gray = cv2.resize(read_orl_image(1, 1), (128, 128))
    histograms = hd_scbp(gray, np.full((468, 2), [50, 40], np.float32))
    assert histograms.shape == (3, 22 * 4 + 64, 7, 64)
    assert np.array_equal(histograms[1, 88:], scbp(gray).reshape(64, 7, 64))
    top_right_cell = scbp_codes(gray)[3, 24:40, 50:66]
    assert np.array_equal(histograms[1, 1, 3], np.bincount(top_right_cell.flat, minlength=64))


def test_first_two_pca_filters_span_the_edge_eigenfilters():
    faces = [read_orl_image(person, 1) for person in range(1, 21)]
    filters = learned_filters(faces, "pca").reshape(6, -1)
    projections = filters[:2] @ eigenfilters()[:2].reshape(2, -1).T
    assert np.linalg.norm(projections, axis=1).min() > 0.98
