"""Searching the log through the Python API, on real faces."""

import pytest

import streamrec
from streamrec.errors import EnrolmentError, SourceError, UsageError
from tests.support.review import get_stranger_id, watch_people
from tests.support.samples import COLLINS, HOPPER
from tests.support.scenes import crop_head, make_scene


def test_enrolment_names_past_unknown_sightings(recognizer):
    watch_people(recognizer, "Grace", "Eileen")
    recognizer.strangers()
    watch_people(recognizer, crop_head("Grace", 80))
    assert recognizer.enroll("Grace", HOPPER).found == 2
    assert [stranger.sightings for stranger in recognizer.strangers()] == [1]
    results = recognizer.enroll_all({"Grace": HOPPER, "Nobody": "missing.jpg", "Eileen": COLLINS})
    assert [result.found for result in results] == [0, 0, 1]
    assert recognizer.strangers() == []
    assert [person.photos for person in recognizer.people()] == [1, 1]


def test_search_covers_named_and_unnamed_sightings_with_any_model(recognizer, database_path):
    assert recognizer.search(HOPPER) == []
    first, _ = watch_people(recognizer, "Grace", "Eileen")
    recognizer.name(get_stranger_id(recognizer, first), "Grace")
    (second,) = watch_people(recognizer, "Grace")
    recognizer.reject(second.id)
    results = recognizer.search(HOPPER)
    sightings = [result.sighting for result in results]
    assert [(sighting.id, sighting.name) for sighting in sightings] == [
        (second.id, None),
        (first.id, "Grace"),
    ]
    assert recognizer.search(HOPPER.read_bytes(), limit=1) == results[:1]
    with streamrec.open(database_path, descriptor="grab") as grab_recognizer:
        assert [result.sighting for result in grab_recognizer.search(HOPPER)] == sightings
    with pytest.raises(SourceError, match="no face"):
        recognizer.search(make_scene())
    with pytest.raises(EnrolmentError, match="2 faces"):
        recognizer.search(make_scene("Grace", "Eileen"))


def test_search_uses_the_features_cached_by_watch(recognizer, monkeypatch):
    watch_people(recognizer, "Grace")
    monkeypatch.delattr("streamrec.store.vectors.load_samples")
    assert len(recognizer.search(HOPPER)) == 1


def test_several_photos_find_each_face_and_report_unusable_ones(recognizer, tmp_path):
    grace, eileen = watch_people(recognizer, "Grace", "Eileen")
    results = recognizer.search([HOPPER, make_scene(), crop_head("Grace"), tmp_path / "no.jpg"])
    assert [result.sighting.id for result in results] == [grace.id]
    assert "Photo 2 of 4" in str(results.refused[0]) and "no.jpg" in str(results.refused[1])
    results = recognizer.search([HOPPER, COLLINS])
    assert {result.sighting.id for result in results} == {grace.id, eileen.id}
    scenes = [make_scene("Grace", "Eileen"), make_scene("Eileen", "Grace")]
    (result,) = recognizer.search(scenes, box=[eileen.box, grace.box])
    assert result.sighting.id == eileen.id
    with pytest.raises(EnrolmentError, match="no face"):
        recognizer.search([make_scene(), make_scene()])
    for photos, box in (([], None), ([HOPPER] * 21, None), ([HOPPER] * 3, [grace.box] * 2)):
        with pytest.raises(UsageError):
            recognizer.search(photos, box=box)


def test_filters_select_the_results_and_the_unsearched_sightings(recognizer):
    watch_people(recognizer, "Grace", "Eileen", source="yard")
    recognizer.prune(stranger_days=0)
    recognizer.prune(stranger_days=30)
    (door,) = watch_people(recognizer, "Grace", source="door")
    (hall,) = watch_people(recognizer, "Grace", source="hall")
    results = recognizer.search(HOPPER)
    assert [result.sighting.id for result in results] == [hall.id, door.id]
    assert [(part.source, part.sighting_count) for part in results.unsearched] == [("yard", 2)]
    for filters in ({"source": "door"}, {"ids": [door.id]}):
        results = recognizer.search(HOPPER, **filters)
        assert ([result.sighting.id for result in results], results.unsearched) == ([door.id], [])
    assert recognizer.search(HOPPER, until="2001-01-01") == []
