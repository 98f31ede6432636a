import numpy as np
import pytest

from streamrec.matching import verification
from tests.support.scenes import crop_head, make_scene


@pytest.mark.parametrize("name", ["descriptors", "fused"])
def test_threshold_rises_with_a_lower_rate_and_a_more_similar_scene(name):
    model, distances = verification.load_verification_model(name), np.linspace(0, 30, 31)
    for band_index in range(4):
        thresholds = np.array(
            [
                model.compute_thresholds(band_index, distances, rate)
                for rate in np.geomspace(0.5, 1e-6, 20)
            ]
        )
        assert (np.diff(thresholds, axis=0) > 0).all() and (np.diff(thresholds, axis=1) <= 0).all()
        assert (thresholds[:, 0] > thresholds[:, -1]).all()


def test_scene_distance_ignores_the_person_and_exposure_but_not_the_colors():
    def compute_colors(name, gains):
        views = make_scene(name), crop_head(name)
        return verification.compute_scene_colors(
            *((view * gains).astype(np.uint8) for view in views)
        )

    near, far = verification.load_verification_model("fused").scene_distances
    reference = compute_colors("Grace", 1)
    assert verification.compute_scene_distances(reference, compute_colors("Eileen", 0.6)) < near
    tinted = compute_colors("Grace", np.array([0.5, 0.8, 1]))
    assert verification.compute_scene_distances(reference, tinted) > far
