import shutil
from datetime import UTC, datetime, timedelta

import pytest

from streamrec.core.clip_options import ClipOptions
from streamrec.errors import NotFoundError, UsageError
from streamrec.store import clips, erasure, maintenance, retention
from streamrec.store.runs import RunWriter
from tests.support.rows import enroll_person, get_person_ids, make_snapshot, query_column

OPTIONS = ClipOptions()


@pytest.fixture
def sightings(store):
    """Ada at 100 s, a stranger beside her, and Bob much later, all in one live run."""
    enroll_person(store, "Ada", 0)
    enroll_person(store, "Bob", 1)
    writer, person_ids = RunWriter(store, "door", live=True), get_person_ids(store)
    snapshots = [
        make_snapshot(index, name, start_s=start_s, end_s=start_s + 4)
        for index, (name, start_s) in enumerate([("Ada", 100), (None, 102), ("Bob", 200)])
    ]
    result = [writer.save_snapshot(snapshot, person_ids, in_view=False) for snapshot in snapshots]
    writer.end_run(complete=False)
    return result


def save_clips(store, sightings, options=OPTIONS, size_bytes=1000, other_ids=()):
    for sighting in sightings:
        interval, ids = (sighting.start_s - 3, sighting.end_s + 2), {sighting.id, *other_ids}
        content = clips.ClipContent(sighting.id, *interval, ids, bytes(size_bytes))
        clips.save_clip(store, content, options)


def list_clip_ids(store):
    """Return the ids of the files, after checking that they equal those of the rows."""
    file_ids = sorted(int(path.stem) for path in clips.get_clip_directory(store).glob("*"))
    assert file_ids == query_column(store, "SELECT sighting_id FROM clips ORDER BY 1")
    return file_ids


def set_free_bytes(monkeypatch, free_bytes):
    usage = shutil.disk_usage(".")._replace(free=free_bytes)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)


def test_clip_files_are_private(store, sightings):
    save_clips(store, sightings[:1])
    path = clips.find_clip(store, 1)
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert query_column(store, "SELECT size_bytes FROM clips") == [1000]
    assert clips.find_clip(store, 2) is None
    with pytest.raises(NotFoundError):
        clips.find_clip(store, 99)


def test_forget_deletes_concurrent_clips(store, sightings):
    save_clips(store, sightings)
    erasure.forget_person(store, "Ada")
    assert list_clip_ids(store) == [3]


def test_clip_with_an_erased_sighting_is_not_stored(store, sightings):
    erasure.forget_person(store, "Ada")
    save_clips(store, sightings[1:2], other_ids=[1])
    assert list_clip_ids(store) == []


def test_prune_deletes_clips(store, sightings):
    save_clips(store, sightings)
    retention.set_stranger_days(store, 0)
    retention.prune_log(store, None)
    assert list_clip_ids(store) == [1, 3]
    retention.prune_log(store, datetime.now(UTC) + timedelta(1))
    assert list_clip_ids(store) == []


def test_budget_evicts_the_oldest_clip(store, sightings):
    save_clips(store, sightings, ClipOptions(budget_mb=1), size_bytes=400_000)
    assert list_clip_ids(store) == [2, 3]
    with pytest.raises(OSError, match="budget_mb"):
        save_clips(store, sightings[:1], ClipOptions(budget_mb=1), size_bytes=1_000_001)
    assert list_clip_ids(store) == [2, 3]


def test_clips_expire(store, sightings):
    save_clips(store, sightings[:1], ClipOptions(retention_days=1))
    save_clips(store, sightings[1:])
    clips.expire_clips(store, datetime.now(UTC) + timedelta(2))
    assert list_clip_ids(store) == [2, 3]


def test_maintenance_deletes_a_partial_clip_after_a_crash(store, sightings):
    save_clips(store, sightings)
    with store.write_transaction() as db:
        db.execute("UPDATE clips SET status = 'writing' WHERE sighting_id = 2")
    maintenance.run_maintenance(store)
    assert list_clip_ids(store) == [1, 3]


def test_low_disk_space_refuses_and_then_deletes_clips(store, sightings, monkeypatch):
    save_clips(store, sightings[:2])
    set_free_bytes(monkeypatch, clips.RESERVED_BYTES)
    with pytest.raises(OSError, match="256 MB free"):
        save_clips(store, sightings[2:])
    set_free_bytes(monkeypatch, clips.CRITICAL_FREE_BYTES - 500)
    maintenance.run_maintenance(store)
    assert list_clip_ids(store) == [2]


def test_erasure_and_expiry_delete_queued_alert_images(store, sightings):
    with store.write_transaction() as db:
        db.execute(
            """INSERT INTO outbox
                (receiver, kind, held, sighting_id, queued_at, fields, face, frame)
            SELECT 'key', 'arrived', 0, id, logged_at, '{}', x'01', x'02' FROM sightings"""
        )
    query = "SELECT sighting_id || ':' || hex(face) || hex(frame) FROM outbox ORDER BY 1"
    erasure.forget_person(store, "Ada")
    assert query_column(store, query) == ["2:01", "3:0102"]
    retention.set_stranger_days(store, 0)
    retention.expire_faces(store)
    assert query_column(store, query) == ["2:", "3:0102"]


@pytest.mark.parametrize("value", [-1, float("nan"), float("inf"), "7", True, None])
def test_invalid_option_is_named(value):
    with pytest.raises(UsageError, match="retention_days"):
        ClipOptions(retention_days=value)
