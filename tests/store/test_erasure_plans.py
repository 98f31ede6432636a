import pytest

from streamrec.core.clip_options import ClipOptions
from streamrec.errors import StalePlanError, UsageError
from streamrec.store import clips, corrections, erasure, erasure_plans, outbox, people, strangers
from streamrec.store.runs import RunWriter
from tests.support.rows import (
    enroll_person,
    get_person_ids,
    insert_sighting,
    make_snapshot,
    query_column,
    read_database_bytes,
)


@pytest.fixture
def store(recognizer):
    enroll_person(recognizer.store, "Ada", 0)
    enroll_person(recognizer.store, "Bob", 1)
    return recognizer.store


def insert_run(store, *intervals, complete=True, **options):
    """Log one sighting per (name, start_s, end_s), and return them."""
    writer = RunWriter(store, "door", live=not options, **options)
    sightings = [
        writer.save_snapshot(
            make_snapshot(index, name, start_s=start_s, end_s=end_s),
            get_person_ids(store),
            in_view=False,
        )
        for index, (name, start_s, end_s) in enumerate(intervals)
    ]
    writer.end_run(complete=complete)
    return sightings


def test_matches_attributed_to_someone_else_are_kept(recognizer, store):
    intervals = [("Ada", 0, 5), (None, 3, 8), ("Bob", 10, 12), ("Ada", 20, 22), (None, 30, 32)]
    own, concurrent, named, rejected, unnamed = (item.id for item in insert_run(store, *intervals))
    corrections.reject_name(store, rejected, [])
    plan = erasure_plans.plan_person(store, "Ada", [own, concurrent, named, rejected, unnamed])
    assert [[item.id for item in items] for items in (plan.sightings, plan.matches)] == [
        [own],
        [unnamed],
    ]
    with pytest.raises(UsageError):
        plan.exclude_matches([own])
    recognizer.erase_plan(plan)
    assert [item.id for item in recognizer.sightings()] == [concurrent, named, rejected]


@pytest.mark.parametrize(
    "change_data",
    [
        lambda store: insert_sighting(store, "Ada"),
        lambda store: enroll_person(store, "Ada", 2),
        lambda store: people.merge_people(store, "Bob", "Ada"),
        lambda store: people.rename_person(store, "Ada", "Cy"),
        lambda store: [
            people.rename_person(store, *pair) for pair in (("Ada", "Cy"), ("Bob", "Ada"))
        ],
        lambda store: corrections.apply_matches(
            store, {1: make_snapshot(0, "Bob").match}, get_person_ids(store)
        ),
    ],
)
def test_stale_plan_erases_nothing(recognizer, store, change_data):
    plan = erasure_plans.plan_person(store, "Ada", [insert_sighting(store).id])
    change_data(store)
    expected = recognizer.people(), list(recognizer.sightings())
    with pytest.raises(StalePlanError):
        recognizer.erase_plan(plan)
    assert (recognizer.people(), list(recognizer.sightings())) == expected


def test_sighting_that_joins_a_stranger_after_the_plan_remains(recognizer, store):
    listed, later = insert_sighting(store), insert_sighting(store)
    stranger_id = strangers.assign_strangers(store, {listed.id: -1})[-1]
    plan = erasure_plans.plan_stranger(store, stranger_id)
    strangers.assign_strangers(store, {later.id: stranger_id})
    recognizer.erase_plan(plan)
    assert query_column(store, "SELECT id FROM sightings") == [later.id]


@pytest.mark.parametrize(
    ("interval", "is_kept"),
    [
        ((0, 10), False),
        ((0, 11), True),
        ((18, 19), True),
        ((20, 30), False),
        ((30, 30), True),
        ((31, 32), False),
    ],
)
def test_match_is_kept_if_it_shares_a_frame_with_the_person(store, interval, is_kept):
    own_intervals = [("Ada", 30, 30), ("Ada", 10, 20), ("Ada", 12, 13)]
    match, *_ = insert_run(store, (None, *interval), *own_intervals)
    (other_run_match,) = insert_run(store, (None, *interval))
    plan = erasure_plans.plan_person(store, "Ada", [match.id, other_run_match.id])
    assert [item.id for item in plan.kept] == [match.id] * is_kept


def test_cluster_is_included_if_half_of_it_matches(store):
    ids = [insert_sighting(store).id for _ in range(5)]
    strangers.assign_strangers(store, dict(zip(ids, [-1, -1, -2, -2, -2], strict=True)))
    assert erasure_plans.add_cluster_members(store, [ids[0], ids[2]]) == set(ids[:3])


def test_erasure_of_a_sighting_covers_clips_alerts_and_bytes(recognizer, store, database_path):
    sightings = insert_run(store, (None, 0, 4), ("Bob", 2, 6), ("Bob", 100, 104))
    for item in sightings:
        content = clips.ClipContent(item.id, item.start_s, item.end_s, {item.id}, b"mp4")
        clips.save_clip(store, content, ClipOptions())
    outbox.enqueue_arrival(store, {"channel": "frame"}, sightings[0], None, b"frame-marker")
    crop = recognizer.thumbnail(sightings[0].id)
    plan = recognizer.plan_erasure(sighting=sightings[0].id)
    assert plan.clips == 2
    recognizer.erase_plan(plan)
    clip_directory = clips.get_clip_directory(store)
    assert [path.name for path in clip_directory.iterdir()] == ["3.mp4"]
    clip_directory.rename(database_path.with_name("clips"))
    content = read_database_bytes(database_path)
    assert b"frame-marker" not in content
    assert crop[-100:] not in content


def test_erasure_covers_the_copy_in_an_unfinished_run(recognizer, store, tmp_path):
    (path := tmp_path / "door.mp4").write_bytes(b"video")
    intervals = (None, 0, 4), (None, 10, 14)
    shown = insert_run(store, *intervals, path=path)
    hidden = insert_run(store, *intervals, path=path, complete=False)
    recognizer.erase_plan(recognizer.plan_erasure(sighting=shown[0].id))
    assert query_column(store, "SELECT sighting_id FROM shots") == [shown[1].id, hidden[1].id]
    (fingerprint,) = query_column(store, "SELECT fingerprint FROM recordings")
    assert {item.end_s for item in erasure.list_tombstones(store, fingerprint)} == {4}
