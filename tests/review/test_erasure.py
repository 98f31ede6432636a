"""The search for an erasure plan, on real faces."""

from streamrec.matching.calibration import Calibration
from tests.support.review import watch_people
from tests.support.samples import HOPPER


def test_match_that_passes_only_the_search_threshold_is_listed_and_kept(recognizer, monkeypatch):
    (sighting,) = watch_people(recognizer, "Grace")
    assert [item.id for item in recognizer.plan_erasure(photo=HOPPER).matches] == [sighting.id]

    min_fpir = recognizer.settings.false_name_rate / 8  # a track is tested at a quarter of the rate
    monkeypatch.setattr(
        Calibration, "compute_threshold", lambda _self, _context, fpir: 1000 * (fpir < min_fpir)
    )
    assert len(recognizer.search(HOPPER)) == 1
    plan = recognizer.plan_erasure(photo=HOPPER)
    assert (plan.matches, [item.id for item in plan.kept]) == ((), [sighting.id])
    recognizer.erase_plan(plan)
    assert [item.id for item in recognizer.sightings()] == [sighting.id]
