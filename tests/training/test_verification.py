import numpy as np
import pytest

from streamrec.matching.verification import compute_rate_terms
from streamrec.training.verification import FITTED_RATES, fit_quantile_curve


@pytest.mark.parametrize("rate", [0.1, 0.01, 0.001])
def test_fitted_curve_holds_each_rate_on_new_heavy_tailed_scores(rate):
    training_scores, test_scores = np.random.default_rng(0).logistic(0.1, 0.03, (2, 300_000))
    quantiles = np.quantile(training_scores, 1 - FITTED_RATES)
    threshold = fit_quantile_curve(quantiles) @ compute_rate_terms(rate)
    assert (test_scores > threshold).mean() == pytest.approx(rate, rel=0.2)
