"""Rejecting names through the Python API, on real faces."""

import cv2
import numpy as np
import pytest

import streamrec
from streamrec.errors import UsageError
from tests.support.review import enroll_ambiguous_template, get_stranger_id, watch_people
from tests.support.samples import COLLINS, HOPPER
from tests.support.scenes import make_frames


def test_rejection_removes_the_photo_taken_from_the_sighting(recognizer):
    recognizer.enroll("Grace", HOPPER)
    (eileen,) = watch_people(recognizer, "Eileen")
    recognizer.name(get_stranger_id(recognizer, eileen), "Grace", force=True)
    assert recognizer.reject(eileen.id).name is None
    assert [photo.source for photo in recognizer.photos("Grace")] == [str(HOPPER)]
    assert recognizer.strangers()[0].best_sighting == eileen.id
    with pytest.raises(UsageError, match="no name"):
        recognizer.reject(eileen.id)


def test_rejected_match_is_not_repeated_and_can_be_undone(recognizer, database_path):
    enroll_ambiguous_template(recognizer)
    (misidentified,) = watch_people(recognizer, "Eileen")
    assert misidentified.name == "Grace"
    recognizer.reject(misidentified.id)
    with streamrec.open(database_path) as other_recognizer:
        sightings = watch_people(other_recognizer, "Grace", "Eileen")
        assert [sighting.name for sighting in sightings] == ["Grace", None]
        names = [other_recognizer.identify(photo)[0].name for photo in (HOPPER, COLLINS)]
        assert names == ["Grace", None]
    recognizer.name(get_stranger_id(recognizer, misidentified), "Grace")
    assert recognizer.identify(COLLINS)[0].name == "Grace"


def test_rejection_applies_while_the_face_is_in_view(recognizer):
    enroll_ambiguous_template(recognizer)
    events = recognizer.events(make_frames((4, "Eileen")))
    misidentified = next(event.sighting for event in events if event.sighting.name)
    recognizer.reject(misidentified.id)
    assert [event.sighting.name for event in events if event.kind == "left"] == [None]


def test_retention_of_a_rejected_face_starts_at_its_rejection(recognizer):
    recognizer.enroll("Grace", HOPPER)
    (sighting,) = watch_people(recognizer, "Grace")
    with recognizer.store.write_transaction() as db:
        db.execute("UPDATE sightings SET logged_at = '2001-01-01T00:00:00.000+00:00'")
    recognizer.reject(sighting.id)
    assert recognizer.prune().faces == 0
    jpeg = np.frombuffer(recognizer.thumbnail(sighting.id), np.uint8)
    assert cv2.imdecode(jpeg, cv2.IMREAD_COLOR).any()
