"""Removing photos, undoing namings and merging people through the Python API, on real faces."""

import pytest

from streamrec.errors import NotFoundError, UsageError
from streamrec.values import Person
from tests.support.review import get_stranger_id, list_logged_names, watch_people
from tests.support.samples import COLLINS, HOPPER
from tests.support.scenes import crop_head


def test_photos_can_be_read_and_removed_except_the_last(recognizer):
    recognizer.enroll("Grace", [HOPPER, crop_head("Grace")])
    first, second = recognizer.photos("Grace")
    assert recognizer.identify(recognizer.photo(first.id))[0].name == "Grace"
    recognizer.remove_photo(first.id)
    with pytest.raises(UsageError, match="only photo"):
        recognizer.remove_photo(second.id)
    assert recognizer.photos("Grace") == [second]


@pytest.mark.parametrize("expected_name", [None, "Eileen"])
def test_removing_a_wrong_photo_corrects_the_sightings_that_it_named(recognizer, expected_name):
    recognizer.enroll("Grace", [HOPPER, COLLINS], force=True)
    watch_people(recognizer, "Grace")
    watch_people(recognizer, "Eileen")
    assert list_logged_names(recognizer) == ["Grace", "Grace"]
    if expected_name:
        recognizer.enroll(expected_name, COLLINS, force=True)
    assert recognizer.remove_photo(recognizer.photos("Grace")[1].id) == 1
    assert list_logged_names(recognizer) == ["Grace", expected_name]


@pytest.mark.parametrize("is_enrolled", [False, True])
def test_undo_restores_the_stranger_and_the_gallery(recognizer, is_enrolled):
    if is_enrolled:
        recognizer.enroll("Grace", HOPPER)
    stranger_id = get_stranger_id(recognizer, *watch_people(recognizer, "Eileen"))
    recognizer.dismiss(stranger_id)
    stranger, people = recognizer.stranger(stranger_id), recognizer.people()
    watch_people(recognizer, "Eileen")
    naming = recognizer.name(stranger_id, "Grace", force=True)
    assert recognizer.photos("Grace")[-1].naming == naming.naming
    watch_people(recognizer, "Eileen")
    assert list_logged_names(recognizer) == ["Grace"] * 3
    recognizer.undo_naming(naming.naming)
    assert list_logged_names(recognizer) == [None] * 3
    assert (recognizer.stranger(stranger_id), recognizer.people()) == (stranger, people)
    with pytest.raises(NotFoundError, match="no naming"):
        recognizer.undo_naming(naming.naming)


def test_undo_keeps_a_person_who_has_other_photos(recognizer):
    naming = recognizer.name(get_stranger_id(recognizer, *watch_people(recognizer, "Grace")), "G")
    recognizer.enroll("G", HOPPER)
    watch_people(recognizer, "Grace")
    recognizer.undo_naming(naming.naming)
    assert (recognizer.people(), list_logged_names(recognizer)) == ([Person("G", 1)], [None, "G"])


def test_two_entries_of_one_person_can_be_merged(recognizer):
    recognizer.enroll("G. Hopper", crop_head("Grace"))
    watch_people(recognizer, "Grace")
    recognizer.enroll("Grace", HOPPER, force=True)
    assert recognizer.merge_people("G. Hopper", "Grace") == Person("Grace", 2)
    assert [sighting.name for sighting in watch_people(recognizer, "Grace")] == ["Grace"]
    assert list_logged_names(recognizer) == ["Grace", "Grace"]
