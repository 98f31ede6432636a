"""Error rates and ROC curves from comparison scores. An undetected face scores minus infinity."""

import numpy as np
from numpy.typing import NDArray

from streamrec.values import FloatArray

VERIFICATION_RATE = "verified at 1% false accepts"

_FALSE_MATCH_RATES = np.logspace(-3, 0, 61)


def compute_accept_rates(
    mated_scores: FloatArray, non_mated_scores: FloatArray, false_match_rates: NDArray[np.float64]
) -> list[float]:
    """Return the percentage of `mated_scores` accepted at each of `false_match_rates` (0 to 1)."""
    descending = np.append(np.sort(non_mated_scores)[::-1], -np.inf)
    thresholds = descending[(false_match_rates * len(non_mated_scores) + 1e-9).astype(int)]
    return [100 * float(np.mean(mated_scores > threshold)) for threshold in thresholds]


def compute_verification_rate(mated_scores: FloatArray, non_mated_scores: FloatArray) -> float:
    """Return the percentage of `mated_scores` accepted at a false match rate of 1%."""
    return compute_accept_rates(mated_scores, non_mated_scores, np.array([0.01]))[0]


def compute_roc(
    mated_scores: FloatArray, non_mated_scores: FloatArray
) -> tuple[list[float], list[float]]:
    """Return false match rates and their accept rates, both in percent.

    Rates below 1 / len(non_mated_scores) cannot be measured and are omitted.
    """
    rates = _FALSE_MATCH_RATES[_FALSE_MATCH_RATES * len(non_mated_scores) >= 1]
    return (100 * rates).tolist(), compute_accept_rates(mated_scores, non_mated_scores, rates)


def find_best_threshold(scores: FloatArray, is_mated: NDArray[np.bool_]) -> float:
    """Return the threshold at which `scores > threshold` misclassifies the fewest pairs."""
    values, indices = np.unique(np.maximum(scores, np.finfo(np.float32).min), return_inverse=True)
    gains = np.cumsum(np.bincount(indices, np.where(is_mated, -1, 1)))
    best_index = int(np.argmax(gains))
    return float(values[best_index : best_index + 2].astype(np.float64).mean())


def compute_standard_error(percent: float, trial_count: int) -> float:
    """Return the standard error of a proportion, in percentage points.

    Two successes and two failures are added, so that 0 of 5 is not reported as exact.
    """
    proportion = (percent / 100 * trial_count + 2) / (trial_count + 4)
    return 100 * float(np.sqrt(proportion * (1 - proportion) / (trial_count + 4)))
