import random
import sqlite3
from contextlib import closing

import pytest

from streamrec.errors import NotFoundError, StoreError
from streamrec.store import (
    erasure,
    erasure_plans,
    log,
    maintenance,
    people,
    purge,
    scrubber,
    strangers,
)
from streamrec.store.database import Store
from streamrec.store.runs import RunWriter
from tests.support.rows import (
    enroll_person,
    get_person_ids,
    insert_sighting,
    make_enrolment_sample,
    make_snapshot,
    query_column,
    read_database_bytes,
)


def test_forget_erases_all_bytes_while_another_connection_is_open(store, database_path):
    name = "Zenobia Quill"
    for index in range(300):  # enough for pages to split and rows to move
        enroll_person(store, name if index == 150 else f"Zenobia {index}", index)
    people.rename_person(store, name, name + "feather")
    insert_sighting(store, name + "feather", source=f"{name}.mp4")
    insert_sighting(store, candidate=name + "feather")
    condition = "person_id = (SELECT id FROM people WHERE name LIKE '%Quill%')"
    byte_patterns = [name.encode(), make_enrolment_sample(150).templates.tobytes()]
    byte_patterns += [
        blob[-200:] for blob in query_column(store, f"SELECT crop FROM photos WHERE {condition}")
    ]
    byte_patterns += [make_enrolment_sample(150).sample.landmarks.tobytes()[:64]]
    assert all(pattern in read_database_bytes(database_path) for pattern in byte_patterns)

    with closing(Store(database_path)) as other_store:
        erasure.forget_person(other_store, name + "feather")

    file_contents = read_database_bytes(database_path)
    assert not any(pattern in file_contents for pattern in byte_patterns)
    (stranger,) = log.iter_sightings(store, log.LogFilter())
    assert (stranger.candidate, stranger.score) == (None, None)
    assert query_column(store, "SELECT count(*) FROM shots") == [1]
    assert len(people.list_people(store)) == 299


def test_writer_with_stale_person_ids_does_not_restore_a_deleted_person(store):
    enroll_person(store, "Ada")
    writer, stale_ids = RunWriter(store, "door", live=True), get_person_ids(store)
    writer.save_snapshot(make_snapshot(0, "Ada"), stale_ids, in_view=True)
    writer.save_snapshot(make_snapshot(1), stale_ids, in_view=True)
    erasure.forget_person(store, "Ada")
    enroll_person(store, "Bea")
    assert writer.save_snapshot(make_snapshot(0), stale_ids, in_view=True) is None
    assert writer.save_snapshot(make_snapshot(0), stale_ids, in_view=False) is None
    assert writer.save_snapshot(make_snapshot(1, "Ada"), stale_ids, in_view=False) is None
    assert writer.save_snapshot(make_snapshot(2, "Ada"), stale_ids, in_view=False) is None
    assert query_column(store, "SELECT count(*) FROM shots") == [0]
    assert (
        writer.save_snapshot(make_snapshot(3, candidate="Ada"), stale_ids, in_view=False).candidate
        is None
    )
    writer.end_run(complete=False)


def test_purge_removes_the_copies_that_secure_delete_leaves(store, database_path):
    rng = random.Random(0)
    labels = [f"<{rng.randbytes(8).hex()}>" + "x" * rng.randrange(300) for _ in range(3000)]
    deleted_labels = rng.sample(labels, 2000)
    with store.write_transaction() as db:
        db.conn.executemany("INSERT INTO people (name) VALUES (?)", zip(labels))
        db.conn.executemany("DELETE FROM people WHERE name = ?", zip(deleted_labels))

    def count_remaining_labels():
        content = read_database_bytes(database_path)
        return sum(label[:18].encode() in content for label in deleted_labels)

    assert store.truncate_wal() and count_remaining_labels() > 0
    purge.purge_deleted_data(store)
    with store.write_transaction() as db:  # a stale page cache would write the copies back
        db.execute("UPDATE people SET name_key = ''")
    assert count_remaining_labels() == 0
    assert set(query_column(store, "SELECT name FROM people")) == {*labels} - {*deleted_labels}
    assert store.check_integrity() == []


@pytest.mark.parametrize(
    "page",
    [
        bytes([0, 0, 0, 9]),  # an overflow page
        bytes([13, 0, 0, 0, 1, 1, 0, 0, 0, 50]),  # a cell below the content offset
        bytes([5, 0, 0, 0, 0, 2, 0, 0, 0, 0, 0, 2]),  # its own child
    ],
)
def test_scrubber_rejects_a_damaged_page(page):
    with pytest.raises(StoreError, match="Page 2"):
        scrubber.find_residues(bytes(512) + page.ljust(512, b"x"), 512, [2])


def test_reader_delays_the_purge_but_no_writer(store, database_path, monkeypatch):
    monkeypatch.setattr(purge, "READER_TIMEOUT_S", 0)
    enroll_person(store, "Zenobia")
    with closing(sqlite3.connect(database_path, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM people").fetchall()
        with pytest.raises(StoreError, match="read transaction"):
            erasure.forget_person(store, "Zenobia")
        maintenance.run_maintenance(store)
        assert insert_sighting(store) and people.list_people(store) == []
        assert reader.execute("SELECT name FROM people").fetchall() == [("Zenobia",)]
        reader.rollback()
        maintenance.run_maintenance(store)
        assert b"Zenobia" not in read_database_bytes(database_path)
    assert query_column(store, "SELECT id FROM pending_purges") == []


def test_one_stranger_or_sighting_is_erased_atomically(store, database_path):
    first, second, third = (insert_sighting(store, source=f"source-{key}") for key in "abc")
    stranger_id = strangers.assign_strangers(store, {first.id: -1})[-1]
    with pytest.raises(NotFoundError):
        erasure_plans.plan_sightings(store, [third.id, 99])
    for plan in (
        erasure_plans.plan_stranger(store, stranger_id),
        erasure_plans.plan_sightings(store, [second.id]),
    ):
        erasure.erase_plan(store, plan)
    assert list(log.iter_sightings(store, log.LogFilter())) == [third]
    assert query_column(store, "SELECT id FROM strangers") == []
    content = read_database_bytes(database_path)
    assert [f"source-{key}".encode() in content for key in "abc"] == [False, False, True]
