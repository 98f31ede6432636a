import numpy as np
import pytest

from streamrec.descriptors.bands import BANDS
from streamrec.training.projection import compute_within_class_scatter, fit_projection


def test_within_class_scatter_of_known_array():
    vectors = np.array([[0, 1], [2, 1], [9, 9]], np.float32)
    scatter = compute_within_class_scatter(vectors, np.array([5, 5, 7]))
    assert scatter == pytest.approx(np.array([[2, 0], [0, 0]]))


def test_projection_attenuates_within_person_variation():
    rng, person_labels = np.random.default_rng(0), np.arange(600) // 2
    lighting = 6 * rng.normal(size=(600, 3)) @ rng.normal(size=(3, 96))
    faces = (rng.normal(size=(300, 96))[person_labels] + lighting).reshape(600, 4, 24)
    projection = fit_projection(BANDS[0], [faces[:400]], person_labels[:400])
    held_out = np.array([projection([face]) for face in faces[400:]])
    assert np.mean((held_out[::2] @ held_out[1::2].T).argmax(axis=1) == np.arange(100)) > 0.95
