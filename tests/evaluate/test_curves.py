import numpy as np

from streamrec.evaluate.curves import compute_accept_rates, find_best_threshold


def test_best_threshold_is_the_midpoint_between_the_classes():
    scores = np.array([-np.inf, 1, 2, 4, 5], np.float32)
    assert find_best_threshold(scores, np.array([1, 0, 0, 1, 1], bool)) == 3


def test_accept_rates_match_known_values():
    mated, non_mated = np.array([9, 3.5, 3, -np.inf]), np.array([1, 2, 3, 4.0])
    assert compute_accept_rates(mated, non_mated, np.array([0, 0.25, 0.5, 1])) == [25, 50, 75, 75]
