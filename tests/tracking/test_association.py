import pytest

from streamrec.faces.detection import Detection
from streamrec.tracking.association import (
    assign_greedily,
    compute_position_costs,
    compute_similarity_threshold,
)
from streamrec.tracking.config import DEFAULT_TRACKER_CONFIG


def test_greedy_assignment_takes_the_lowest_cost_first():
    costs = {("a", 0): 2, ("a", 1): 9, ("b", 0): 1, ("b", 1): 2, ("c", 0): 3}
    assert assign_greedily(costs) == {"b": 0, "a": 1}
    assert assign_greedily({}) == {}


def test_greedy_assignment_breaks_ties_by_input_order():
    assert assign_greedily({("b", 0): 1, ("a", 0): 1}) == {"b": 0}


def test_unstable_prediction_has_a_wider_gate_and_a_higher_cost():
    prediction = Detection(0, 0, 100, 0, 1)
    detections = [Detection(x, 0, 100, 0, 1) for x in (40, 50, 90)]
    detections.append(Detection(0, 0, 170, 0, 1))
    costs = compute_position_costs(
        [prediction] * 2, [0.8, 0.79], detections, DEFAULT_TRACKER_CONFIG
    )
    assert costs == pytest.approx({(0, 0): 0.4, (1, 0): 0.55, (1, 1): 0.65})


@pytest.mark.parametrize(("mean_similarity", "expected"), [(0, 0.12), (0.6, 0.25), (1, 0.38)])
def test_similarity_threshold_is_linear_and_clamped(mean_similarity, expected):
    threshold = compute_similarity_threshold(mean_similarity, 0.12, DEFAULT_TRACKER_CONFIG)
    assert threshold == pytest.approx(expected)
