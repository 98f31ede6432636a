"""The identity checks in the default configuration, which can tell a mismatch from one photo."""

import pytest

import streamrec
from streamrec.enrolment.rosters import read_csv_roster
from streamrec.errors import EnrolmentError
from tests.support.review import get_stranger_id, watch_people
from tests.support.samples import COLLINS, HOPPER, RESEARCH_DIRECTORY, needs_research_data
from tests.support.scenes import crop_head


@pytest.fixture
def recognizer(database_path, models_directory):
    with streamrec.open(database_path, models_dir=models_directory) as recognizer:
        yield recognizer


@needs_research_data
def test_fourth_photo_is_accepted_only_under_its_own_name(recognizer):
    directories = sorted((RESEARCH_DIRECTORY / "data/lfw").iterdir())
    photo_lists = (sorted(directory.iterdir()) for directory in directories)
    people = {photos[0].parent.name: photos for photos in photo_lists if len(photos) >= 4}
    names = list(people)[:6]
    results = recognizer.enroll_all({name: people[name][:3] for name in names}, face="center")
    assert [result.added for result in results] == [3] * len(names)
    for name, other_name in zip(names, names[1:] + names[:1], strict=True):
        with pytest.raises(EnrolmentError, match=f"face matches {name}"):
            recognizer.enroll(other_name, people[name][3], face="center")
        assert recognizer.enroll(name, people[name][3], face="center").added == 1


def test_mismatch_needs_force_on_every_way_in(recognizer, tmp_path):
    (csv_path := tmp_path / "roster.csv").write_text(f"name,path\nG,{HOPPER}\nG,{COLLINS}\n")
    (result,) = recognizer.enroll_all(read_csv_roster(csv_path).people)
    assert str(*result.refused) == f"{COLLINS}: face does not match the other photos of G."
    stranger_id = get_stranger_id(recognizer, *watch_people(recognizer, "Eileen"))
    with pytest.raises(EnrolmentError, match="does not match the other photos of G"):
        recognizer.name(stranger_id, "G")
    recognizer.name(stranger_id, "E")
    with pytest.raises(EnrolmentError, match="photos of E do not match") as raised:
        recognizer.merge_people("E", "G")
    assert raised.value.remedy == "force"
    assert recognizer.merge_people("E", "G", force=True).photos == 2


def test_majority_of_a_new_person_defines_the_identity(recognizer):
    result = recognizer.enroll("Grace", [COLLINS, HOPPER, crop_head("Grace")])
    assert (result.added, str(*result.refused).startswith(str(COLLINS))) == (2, True)
