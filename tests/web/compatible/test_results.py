from hypothesis import given, settings
from hypothesis import strategies as st

from streamrec.values import Box
from streamrec.web.compatible.results import compute_confidence, format_corners


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(-1.01, 1.01), min_size=2, max_size=2).map(sorted))
def test_confidence_is_monotonic_and_on_the_right_side_of_double_takes_limits(scores):
    rejected = [compute_confidence(score, is_accepted=False) for score in scores]
    accepted = [compute_confidence(score, is_accepted=True) for score in scores]
    assert 0 <= rejected[0] <= rejected[1] < 0.395
    assert 0.6 <= accepted[0] <= accepted[1] <= 1


def test_corners_are_clipped_to_the_image():
    corners = format_corners(Box(-5, 10, 50, 60), (40, 100, 3))
    assert corners == {"x_min": 0, "y_min": 10, "x_max": 45, "y_max": 40}
