from dataclasses import replace

import pytest

from streamrec.tracking.config import DEFAULT_TRACKER_CONFIG
from streamrec.tracking.sampling import needs_sample
from tests.support.scripted_video import ScriptedFace, make_track, make_tracklet

ADA = ScriptedFace("Ada")


@pytest.mark.parametrize(
    ("sample_count", "side", "correlation", "interval_s"),
    [
        (2, 80, 1, 0.01),
        (3, 80, 1, 0.3),
        (9, 80, 1, 0.3),
        (10, 80, 1, 0.95),
        (10, 80, 0.79, 0.3),
        (10, 100, 1, 0.3),
        (8, 40, 1, 0.01),
        (9, 40, 1, 0.3),
        (12, 40, 1, 0.95),
    ],
)
def test_sample_interval_of_an_assigned_tracklet(sample_count, side, correlation, interval_s):
    track = make_track(ADA, sample_count=sample_count)
    tracklet = make_tracklet(
        0, replace(ADA, side=side), 0, last_attempt_s=0, correlation=correlation
    )
    assert not needs_sample(tracklet, track, interval_s - 0.01, DEFAULT_TRACKER_CONFIG)
    assert needs_sample(tracklet, track, interval_s, DEFAULT_TRACKER_CONFIG)


def test_failed_attempt_is_retried_at_the_next_detection():
    tracklet = make_tracklet(0, ADA, 0.2, last_attempt_s=0.1)
    assert needs_sample(tracklet, make_track(ADA, sample_count=10), 0.2, DEFAULT_TRACKER_CONFIG)


@pytest.mark.parametrize(
    ("time_s", "correlation", "expected"), [(2.49, 0.91, False), (2.5, 0.91, True), (1, 0.9, True)]
)
def test_unassigned_tracklet_is_retried_after_a_change_or_the_interval(
    time_s, correlation, expected
):
    tracklet = make_tracklet(0, ADA, time_s, last_attempt_s=0, correlation=correlation)
    assert needs_sample(tracklet, None, time_s, DEFAULT_TRACKER_CONFIG) == expected
