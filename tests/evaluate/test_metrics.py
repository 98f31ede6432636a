import numpy as np
import pytest
from scipy.stats import multivariate_normal

from streamrec.evaluate.curves import find_best_threshold
from streamrec.evaluate.metrics import METRICS, Examples, csml_loss, ddml_loss
from streamrec.matching.projection import l2_normalize


def make_examples(pair_count, seed, dimension_count=24):
    """Return pairs whose first half of the dimensions encodes identity; the rest is noise."""
    rng = np.random.default_rng(seed)
    is_mated = np.arange(pair_count) % 2 == 0
    first, second = rng.normal(size=(2, pair_count, dimension_count)).astype(np.float32)
    correlated = np.s_[is_mated, : dimension_count // 2]
    second[correlated] = 0.9 * first[correlated] + 0.436 * second[correlated]
    return Examples(first, second, is_mated)


def compute_accuracy(metric_name):
    metric, test_set = METRICS[metric_name](make_examples(2000, 0)), make_examples(2000, 1)
    scores = np.sum(metric(test_set.first)[0] * metric(test_set.second)[1], axis=1)
    return np.mean((scores > find_best_threshold(scores, test_set.same)) == test_set.same)


@pytest.mark.parametrize("name", ["csml", "sub-sml", "ddml", "joint-bayesian"])
def test_learned_metrics_suppress_within_person_variation(name):
    assert compute_accuracy(name) > compute_accuracy("cosine") + 0.06


@pytest.mark.parametrize("name", METRICS)
def test_scores_are_symmetric(name):
    left, right = METRICS[name](make_examples(60, 0))(make_examples(9, 1).first)
    assert np.allclose(left @ right.T, right @ left.T, atol=1e-4)


@pytest.mark.parametrize(("compute_loss", "shape"), [(csml_loss, (6, 6)), (ddml_loss, (2, 7, 6))])
def test_gradients_match_finite_differences(compute_loss, shape):
    examples = make_examples(31, 0, dimension_count=6)
    point, direction = np.random.default_rng(1).normal(0, 0.5, (2, *shape))
    upper, lower = (compute_loss(point + h * direction, examples, 0.1)[0] for h in (1e-6, -1e-6))
    gradient = compute_loss(point, examples, 0.1)[1]
    assert np.sum(gradient * direction) == pytest.approx((upper - lower) / 2e-6, 1e-4)


def test_joint_bayesian_is_the_log_likelihood_ratio():
    examples = make_examples(400, 0, dimension_count=4)
    first = l2_normalize(examples.first)
    second = l2_normalize(first + 0.5 * l2_normalize(examples.second))
    examples = Examples(first, second, np.ones(400, bool))
    samples = np.vstack([first, second])
    total = samples.T @ samples / len(samples)
    between = total - examples.compute_within_covariance()
    mated = multivariate_normal(cov=np.block([[total, between], [between, total]]))
    non_mated = multivariate_normal(cov=np.kron(np.eye(2), total))
    pairs = np.hstack([first, second[::-1]])
    left, right = METRICS["joint-bayesian"](examples)(samples)
    scores = np.sum(left[:400] * right[:399:-1], axis=1)
    assert np.ptp(scores - (mated.logpdf(pairs) - non_mated.logpdf(pairs))) < 1e-3
