import math

from tests.support.samples import HOPPER
from tests.support.scenes import make_frames


def test_timeout_decides_a_stranger_who_has_turned_away(recognizer, monkeypatch):
    monkeypatch.setattr("streamrec.watching.evidence.MAX_IMMEDIATE_SCORE", -math.inf)
    recognizer.enroll("Grace", HOPPER)
    *_, departure = recognizer.events(make_frames((0.7, "Eileen"), (4,)))
    evidence = departure.evidence
    open_observations = [item for item in evidence.pop_observations() if item.sighting.in_view]
    *early_decisions, last_decision = map(evidence.excludes_gallery, open_observations)
    assert set(early_decisions) == {False}
    assert last_decision and open_observations[-1].is_overdue


def test_enrolled_person_never_excludes_the_gallery(recognizer):
    recognizer.enroll("Grace", HOPPER)
    *_, departure = recognizer.events(make_frames((3, "Grace")))
    observations = departure.evidence.pop_observations()
    assert observations[-1].is_overdue
    assert not any(map(departure.evidence.excludes_gallery, observations))
