import random
import unicodedata

import pytest

from streamrec.errors import ConflictError, EnrolmentError, NotFoundError, UsageError
from streamrec.store import log, people, templates
from streamrec.values import Person
from tests.support.rows import (
    MODEL_ID,
    enroll_person,
    insert_sighting,
    make_enrolment_sample,
)


def test_duplicate_photo_is_stored_once(store):
    assert enroll_person(store, "Ada", 1, 1, 2) == 2
    assert enroll_person(store, "Ada", 2, 3) == 1
    assert people.list_people(store) == [Person("Ada", 3)]


def test_composed_and_decomposed_names_are_equal(store):
    enroll_person(store, "Zoë", 1)
    enroll_person(store, unicodedata.normalize("NFD", " Zoë "), 2)
    assert people.list_people(store) == [Person("Zoë", 2)]


@pytest.mark.parametrize(
    "name",
    [
        "",
        "  ",
        "a\nb",
        "a\0",
        "x" * 201,
        "\udcff",
        "\u200b",
        "\u3164 \ufeff",
        "(unknown)",
        "( Unknown )",
        "(stranger 7)",
    ],
)
def test_invalid_names_are_rejected(store, name):
    with pytest.raises(UsageError):
        enroll_person(store, name)


def test_name_that_differs_in_case_or_spacing_is_neither_merged_nor_duplicated(store):
    enroll_person(store, "Zoë Strauß", 1)
    rng = random.Random(0)
    for _ in range(30):
        variant = "\u200b" + "".join(
            rng.choice([character.upper(), character.lower()]) + rng.choice(["", " ", "\u3000"])
            for character in "ZoëStrauß"
        )
        with pytest.raises(ConflictError, match="only in case, spacing") as raised:
            enroll_person(store, variant, 2)
        assert (raised.value.name, raised.value.remedy) == ("Zoë Strauß", "existing")
        assert people.resolve_name(store, variant, True) == "Zoë Strauß"
    assert people.resolve_name(store, "zoë strauß", None, force=True) == "zoë strauß"
    assert enroll_person(store, "Zoe Strauß", 2) == 1


def test_typographic_apostrophe_does_not_create_a_second_person(store):
    enroll_person(store, "Mary-Jo O'Neil", 1)
    with pytest.raises(ConflictError):
        enroll_person(store, "Mary\u2013Jo O\u2019Neil", 2)


def test_existing_option_is_checked_in_the_write_transaction(store):
    enroll_person(store, "Ada", 1)
    samples = [make_enrolment_sample(2)]
    with pytest.raises(ConflictError, match="already enrolled"):
        people.add_photos(store, "Ada", samples, MODEL_ID, existing=False, force=True)
    with pytest.raises(NotFoundError):
        people.add_photos(store, "Bea", samples, MODEL_ID, existing=True, force=True)
    assert people.list_people(store) == [Person("Ada", 1)]


def test_rename_applies_the_checks_of_a_new_name(store):
    enroll_person(store, "ada", 1)
    enroll_person(store, "Bea", 2)
    people.rename_person(store, "ada", "Ada")
    with pytest.raises(ConflictError, match="'Ada' is already enrolled"):
        people.rename_person(store, "Bea", "ADA")
    with pytest.raises(UsageError, match="reserved"):
        people.rename_person(store, "Bea", "(unknown)")


def test_merge_moves_photos_sightings_and_candidates(store):
    enroll_person(store, "Ada", 1, 2)
    enroll_person(store, "A. Lovelace", 2, 3)
    insert_sighting(store, "A. Lovelace")
    insert_sighting(store, candidate="A. Lovelace")
    with pytest.raises(UsageError, match="same person"):
        people.merge_people(store, "Ada", "Ada")
    people.merge_people(store, "A. Lovelace", "Ada")
    assert people.list_people(store) == [Person("Ada", 3)]
    sightings = log.iter_sightings(store, log.LogFilter())
    assert [(sighting.name, sighting.candidate) for sighting in sightings] == [
        ("Ada", "Ada"),
        (None, "Ada"),
    ]


def test_unknown_name_error_suggests_a_similar_name(store):
    enroll_person(store, "Ada Lovelace")
    with pytest.raises(NotFoundError, match="did you mean 'Ada Lovelace'"):
        people.get_person(store, "ada")


def test_rename_updates_the_log_and_rejects_an_existing_name(store):
    enroll_person(store, "Ada", 1)
    enroll_person(store, "Bea", 2)
    insert_sighting(store, "Ada")
    people.rename_person(store, "Ada", "O'Hara; --")
    assert [sighting.name for sighting in log.iter_sightings(store, log.LogFilter())] == [
        "O'Hara; --"
    ]
    with pytest.raises(EnrolmentError, match="already enrolled"):
        people.rename_person(store, "Bea", "O'Hara; --")


def test_only_gallery_changes_increment_the_gallery_version(store):
    enroll_person(store, "Ada")
    initial_version = templates.get_gallery_version(store)
    insert_sighting(store, "Ada")
    templates.save_templates(store, "model-b", [(1, make_enrolment_sample(5).templates)])
    assert templates.get_gallery_version(store) == initial_version
    people.rename_person(store, "Ada", "Bea")
    assert templates.get_gallery_version(store) > initial_version


def test_templates_are_keyed_by_model(store):
    enroll_person(store, "Ada", 1)
    with templates.open_gallery(store, "model-b") as reader:
        assert reader.missing_photo_ids == [1]
    templates.save_templates(
        store,
        "model-b",
        [(1, make_enrolment_sample(7).templates), (99, make_enrolment_sample(8).templates)],
    )
    for model_id, seed in [("model-b", 7), (MODEL_ID, 1)]:
        with templates.open_gallery(store, model_id) as reader:
            assert reader.read_templates(1) == make_enrolment_sample(seed).templates.tobytes()
