"""Naming strangers through the Python API, on real faces."""

import pytest

from streamrec.enrolment.enroller import Enroller
from streamrec.enrolment.options import EnrolmentOptions
from streamrec.errors import EnrolmentError, NotFoundError, UsageError
from streamrec.store.integrity import check_integrity
from tests.support.review import (
    enroll_ambiguous_template,
    get_stranger_id,
    list_logged_names,
    watch_people,
)
from tests.support.rows import query_column
from tests.support.samples import COLLINS, HOPPER
from tests.support.scenes import crop_head, make_frames, write_clip


def test_naming_enrolls_and_names_past_and_future_sightings(recognizer):
    grace, eileen = watch_people(recognizer, "Grace", "Eileen")
    watch_people(recognizer, "Grace")
    stranger_id = get_stranger_id(recognizer, grace)
    person = recognizer.name(stranger_id, " Grace ")
    assert (person.name, person.photos) == ("Grace", 1)  # all her samples show the same image
    assert sorted(list_logged_names(recognizer), key=str) == ["Grace", "Grace", None]
    remaining_ids = [stranger.id for stranger in recognizer.strangers()]
    assert remaining_ids == [get_stranger_id(recognizer, eileen)]
    assert [sighting.name for sighting in watch_people(recognizer, "Grace")] == ["Grace"]
    assert recognizer.person("Grace").photos == 1  # an automatic match adds no photo
    with pytest.raises(NotFoundError, match=f"no stranger {stranger_id}"):
        recognizer.name(stranger_id, "Grace")


def test_existing_name_merges_and_stranger_ids_are_not_reused(recognizer):
    recognizer.enroll("Grace", HOPPER)
    first_id = get_stranger_id(recognizer, *watch_people(recognizer, "Eileen"))
    assert recognizer.name(first_id, "Grace", force=True).photos == 2
    assert [photo.source for photo in recognizer.photos("Grace")] == [str(HOPPER), "door"]
    recognizer.forget("Grace")
    assert get_stranger_id(recognizer, *watch_people(recognizer, "Eileen")) > first_id


@pytest.mark.parametrize("is_enrolled", [False, True])
def test_poor_sample_is_enrolled_only_for_a_person_without_photos(
    recognizer, monkeypatch, is_enrolled
):
    if is_enrolled:
        recognizer.enroll("Grace", HOPPER)
    stranger_id = get_stranger_id(recognizer, *watch_people(recognizer, "Eileen"))
    monkeypatch.setattr("streamrec.enrolment.checks.MIN_SHARPNESS", 9)
    recognizer.name(stranger_id, "Grace", force=True)
    expected_source = str(HOPPER) if is_enrolled else "door"
    assert [photo.source for photo in recognizer.photos("Grace")] == [expected_source]


def test_naming_rejects_the_name_for_a_split_stranger(recognizer):
    (grace,), (eileen,) = watch_people(recognizer, "Grace"), watch_people(recognizer, "Eileen")
    merged = recognizer.merge(
        get_stranger_id(recognizer, eileen), get_stranger_id(recognizer, grace)
    )
    recognizer.split([eileen.id])
    enroll_ambiguous_template(recognizer)
    recognizer.name(merged.id, "Grace")
    assert query_column(recognizer.store, "SELECT sighting_id FROM rejections") == [eileen.id]


def test_reprocessing_a_recording_keeps_strangers_and_corrections(recognizer, tmp_path):
    video_path = write_clip(tmp_path / "a.mp4", (1, "Grace", "Eileen"))
    grace, eileen = sorted(recognizer.watch(video_path), key=lambda sighting: sighting.box.x)
    grace_id, eileen_id = (get_stranger_id(recognizer, sighting) for sighting in (grace, eileen))
    recognizer.dismiss(grace_id)
    list(recognizer.watch(video_path))
    assert [stranger.id for stranger in recognizer.strangers()] == [eileen_id]

    recognizer.name(eileen_id, "Eileen")
    list(recognizer.watch(video_path))
    (named,) = recognizer.sightings(name="Eileen")
    assert named.id != eileen.id
    assert recognizer.recording(named.id) == video_path.resolve()
    with pytest.raises(UsageError, match="All photos of Eileen") as raised:
        recognizer.reject(named.id)  # the photo now refers to the new sighting
    assert (raised.value.remedy, recognizer.person("Eileen").photos) == ("force", 1)
    recognizer.reject(named.id, force=True)
    assert recognizer.person("Eileen").photos == 0
    assert recognizer.enroll("Eileen", COLLINS).found == 0
    list(recognizer.watch(video_path))
    assert list_logged_names(recognizer) == [None, None]
    assert len(query_column(recognizer.store, "SELECT 1 FROM rejections")) == 1
    assert check_integrity(recognizer.store) == []
    video_path.write_bytes(b"something else")
    assert recognizer.recording(next(recognizer.sightings()).id) is None


def test_naming_refuses_the_face_of_another_enrolled_person(recognizer):
    (eileen,) = watch_people(recognizer, "Eileen")
    stranger_id = get_stranger_id(recognizer, eileen)
    enroller = Enroller(recognizer._get_engine(), EnrolmentOptions())  # names no past sighting
    list(enroller.enroll_roster([("Eileen", COLLINS), ("Grace", HOPPER)]))
    for name in ("Grace", "Ada"):
        with pytest.raises(EnrolmentError, match="face matches Eileen") as raised:
            recognizer.name(stranger_id, name)
        assert raised.value.remedy == "force"
    assert recognizer.name(stranger_id, "eileen", existing=True).name == "Eileen"


def test_other_person_in_a_cluster_is_neither_previewed_nor_enrolled(recognizer):
    grace, eileen = watch_people(recognizer, "Grace", "Eileen")
    watch_people(recognizer, crop_head("Grace", 130))
    stranger_id = get_stranger_id(recognizer, grace)
    recognizer.merge(get_stranger_id(recognizer, eileen), stranger_id)
    preview = recognizer.preview_naming(stranger_id)
    assert eileen.id not in [sample.sighting for sample in preview]
    recognizer.name(stranger_id, "Grace")
    crops = [recognizer.photo(photo.id) for photo in recognizer.photos("Grace")]
    assert crops == [sample.crop for sample in preview]
    assert recognizer.identify(COLLINS)[0].name is None


def test_naming_finds_the_sightings_of_other_strangers(recognizer):
    (first,) = watch_people(recognizer, "Grace")
    stranger_id = get_stranger_id(recognizer, first)
    watch_people(recognizer, "Grace", "Eileen")
    naming = recognizer.name(stranger_id, "Grace")
    assert (naming.sightings, naming.found) == (1, 1)
    assert sorted(list_logged_names(recognizer), key=str) == ["Grace", "Grace", None]


def test_sighting_in_view_can_be_named(recognizer):
    events = recognizer.events(make_frames((3, "Grace")))
    sighting_id = next(events).sighting.id
    assert recognizer.name_sighting(sighting_id, "Grace").photos == 1
    assert [event.sighting.name for event in events if event.kind == "left"] == ["Grace"]
    with pytest.raises(UsageError, match="already named Grace"):
        recognizer.name_sighting(sighting_id, "Ada")


def test_stale_stranger_leaves_the_others_unchanged(recognizer):
    watch_people(recognizer, "Grace", "Eileen")
    first, second = strangers = recognizer.strangers()
    with pytest.raises(NotFoundError):
        recognizer.merge([first.id, 99], second.id)
    with pytest.raises(NotFoundError):
        recognizer.dismiss([first.id, 99])
    assert recognizer.strangers() == strangers
    recognizer.dismiss([first.id, second.id])
    assert [stranger.dismissed for stranger in recognizer.strangers(dismissed=True)] == [True] * 2
