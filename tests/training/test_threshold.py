from itertools import islice

import numpy as np
import pytest

from streamrec.core.settings import Settings
from streamrec.features.extractor import FeatureExtractor
from streamrec.matching.projection import l2_normalize
from streamrec.training.simulation import Population, Trial, iter_trials
from streamrec.training.threshold import CAMERA_RANGES, fit_threshold_model


def draw_normal_trials(rng, count):
    """Return the maxima of 1 or 10 normal scores, whose mean and scale depend on the context."""
    contexts = np.column_stack([np.ones(count), rng.random(count)])
    sizes = rng.choice([1, 10], count)
    maxima = np.array([rng.standard_normal(size).max() for size in sizes])
    scores = 2 * contexts[:, 1] + np.exp(0.5 * contexts[:, 1]) * maxima
    return list(map(Trial, scores, contexts, sizes, strict=True))


def compute_exceedance_rate(model, trials, rate):
    return np.mean(
        [t.score > model.compute_threshold(t.context, rate / t.gallery_size) for t in trials]
    )


def test_fitted_model_meets_the_rate_on_new_scores():
    rng = np.random.default_rng(0)
    model = fit_threshold_model(draw_normal_trials(rng, 20_000), rng)
    trials = draw_normal_trials(rng, 10_000)
    for rate in (0.05, 0.01):
        assert compute_exceedance_rate(model, trials, rate) == pytest.approx(rate, rel=0.3)


def test_bundled_model_holds_the_rate_on_simulated_cameras():
    rng = np.random.default_rng(0)
    vectors = l2_normalize(rng.standard_normal((4, 300, 4, 1024), np.float32))
    population = Population(*vectors[:3], attributes=vectors[3, :, 0])
    calibration = FeatureExtractor(Settings()).calibration
    trials = iter_trials(population, CAMERA_RANGES["descriptors"], calibration, rng)
    rate = compute_exceedance_rate(calibration, list(islice(trials, 1500)), 0.1)
    assert 0.01 < rate < 0.1
