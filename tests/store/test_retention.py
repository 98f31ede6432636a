from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

import streamrec
from streamrec.errors import UsageError
from streamrec.store import clock, log, maintenance, people, retention
from streamrec.store.columns import encode_time
from tests.support.rows import enroll_person, insert_sighting, query_column, read_database_bytes
from tests.support.waiting import wait_until


def compute_past_time(days):
    """Return the time `days` before now."""
    return datetime.now(UTC) - timedelta(days)


def backdate_sighting(store, sighting, days):
    with store.write_transaction() as db:
        db.table("sightings").update(
            sighting.id, {"logged_at": encode_time(compute_past_time(days))}
        )
    return sighting.id


def test_open_expires_only_old_unnamed_samples_and_keeps_their_rows(store, database_path):
    enroll_person(store, "Ada")
    backdate_sighting(store, insert_sighting(store), 31)
    retained_ids = [
        backdate_sighting(store, insert_sighting(store), 29),
        backdate_sighting(store, insert_sighting(store, "Ada"), 31),
        # Expiry depends on the time of logging, not on the time of the recording.
        insert_sighting(store, started_at=compute_past_time(400)).id,
    ]
    streamrec.open(database_path).close()
    assert query_column(store, "SELECT sighting_id FROM shots") == retained_ids
    assert len(list(log.iter_sightings(store, log.LogFilter()))) == 4


def test_retention_period_is_stored_in_the_database(store, database_path):
    retention.set_stranger_days(store, 90)
    backdate_sighting(store, insert_sighting(store), 60)
    with streamrec.open(database_path) as recognizer:
        assert query_column(store, "SELECT count(*) FROM shots") == [1]
        assert recognizer.prune(stranger_days=7) == retention.Pruned(sightings=0, faces=1)
        with pytest.raises(UsageError):
            recognizer.prune(stranger_days=-1)


def test_named_samples_expire_only_after_a_period_is_set(store):
    enroll_person(store, "Ada")
    old_id = backdate_sighting(store, insert_sighting(store, "Ada"), 400)
    new_id = insert_sighting(store, "Ada").id
    assert (retention.get_named_days(store), retention.expire_faces(store)) == (None, 0)
    retention.set_named_days(store, 90)
    assert retention.expire_faces(store) == 1
    assert query_column(store, "SELECT sighting_id FROM shots") == [new_id]
    assert log.get_sighting(store, old_id).name == "Ada"
    assert people.get_person(store, "Ada").photos == 1


def test_faces_expire_while_the_program_is_idle(store, database_path, monkeypatch):
    monkeypatch.setattr(maintenance, "MAINTENANCE_INTERVAL_S", 0.01)
    sighting = insert_sighting(store)
    (crop,) = query_column(store, "SELECT crop FROM shots")
    with maintenance.run_periodic_maintenance(store):
        backdate_sighting(store, sighting, 31)
        wait_until(lambda: crop[-200:] not in read_database_bytes(database_path))


@pytest.mark.parametrize(
    ("offsets_days", "expected_counts"),
    [
        ([365, 365.5, 0, 365], [0, 0, 0, 0]),
        ([365, 366.5], [0, 1]),
        ([100, 200], [0, 1]),
        ([-365, 0], [0, 0]),
        ([31], [1]),
    ],
)
def test_large_clock_step_expires_faces_only_if_it_lasts(
    store, monkeypatch, offsets_days, expected_counts
):
    insert_sighting(store)
    expired_counts = []
    for offset_days in offsets_days:
        now = compute_past_time(-offset_days)
        monkeypatch.setattr(clock, "datetime", SimpleNamespace(now=lambda _, now=now: now))
        expired_counts.append(retention.expire_faces(store))
    assert expired_counts == expected_counts


def test_prune_shrinks_the_file(store, database_path):
    for _ in range(40):
        insert_sighting(store, started_at=compute_past_time(100))
    store.checkpoint_wal()
    size_bytes = database_path.stat().st_size
    retention.prune_log(store, compute_past_time(90))
    assert database_path.stat().st_size < size_bytes - 40 * 5000
    assert query_column(store, "PRAGMA freelist_count") == [0]


def test_prune_erases_old_history_and_keeps_people(store, database_path, monkeypatch):
    monkeypatch.setattr(retention, "_BATCH_SIZE", 2)
    enroll_person(store, "Ada")
    for _ in range(5):
        insert_sighting(store, "Ada", started_at=compute_past_time(100))
    (crop,) = query_column(store, "SELECT DISTINCT crop FROM shots")
    assert crop[-200:] in read_database_bytes(database_path)
    assert retention.prune_log(store, compute_past_time(101)).sightings == 0
    assert retention.prune_log(store, compute_past_time(90)).sightings == 5
    assert crop[-200:] not in read_database_bytes(database_path)
    assert len(people.list_people(store)) == 1
