import re
import shutil
import subprocess
import threading
from pathlib import Path

import pytest

import streamrec
from streamrec.core.clip_options import ClipOptions
from streamrec.errors import OutputError
from streamrec.store import backup, clips, outbox
from streamrec.store.runs import RunWriter
from tests.support.rows import enroll_person, insert_sighting, make_snapshot, query_column

MANUAL_PATH = Path(__file__).parents[2] / "docs/privacy.md"


def test_backup_is_consistent_during_writes(store, tmp_path):
    stop_event = threading.Event()

    def write_sightings():
        while not stop_event.is_set():
            insert_sighting(store)

    insert_sighting(store)
    (thread := threading.Thread(target=write_sightings)).start()
    try:
        for index in range(3):
            backup.create_backup(store, tmp_path / f"{index}.backup")
    finally:
        stop_event.set()
        thread.join()
    for path in tmp_path.glob("*.backup"):
        with streamrec.open(path, create=False) as copy:
            assert copy.store.check_integrity() == []
            thumbnails = [copy.thumbnail(sighting.id) for sighting in copy.sightings()]
            assert thumbnails
            assert all(thumbnails)


def test_restore_procedure_of_the_manual(store, database_path, tmp_path):
    enroll_person(store, "Ada")
    writer = RunWriter(store, "door", live=True)
    sighting = writer.save_snapshot(make_snapshot(), {}, in_view=True)
    clips.save_clip(store, clips.ClipContent(1, 0, 1, {1}, b"mp4"), ClipOptions())
    outbox.enqueue_arrival(store, {"channel": "frame"}, sighting, None, b"frame-marker")
    backup.create_backup(store, backup_path := tmp_path / "backup.db")
    assert b"frame-marker" not in backup_path.read_bytes()
    enroll_person(store, "Bob", 1)
    # A copy of the open database has the WAL that a crash would leave.
    crashed_directory = tmp_path / "crashed"
    crashed_directory.mkdir()
    paths = database_path.parent.glob(f"{database_path.name}*")
    subprocess.run(["cp", "-r", *paths, crashed_directory], check=True)
    writer.end_run(complete=False)

    backup_path.chmod(0o644)
    restored_path = crashed_directory / database_path.name
    script = re.search(r"```sh\nDB=.*\n((?s:.*?))```", MANUAL_PATH.read_text())[1]
    subprocess.run(
        ["sh", "-ec", f"DB=$1 BACKUP=$2\n{script}", "sh", restored_path, backup_path], check=True
    )
    shutil.rmtree(next(crashed_directory.glob("replaced*")))
    assert [path for path in crashed_directory.iterdir() if path.stat().st_size] == [restored_path]
    assert restored_path.stat().st_mode & 0o777 == 0o600
    with streamrec.open(restored_path, create=False) as restored:
        assert [person.name for person in restored.people()] == ["Ada"]
        assert [item.in_view for item in restored.sightings()] == [False]
        assert [outage.reason for outage in restored.outages()] == ["not being watched"]
        assert query_column(restored.store, "SELECT 1 FROM clips UNION SELECT 1 FROM outbox") == []
        assert query_column(restored.store, "PRAGMA journal_mode") == ["wal"]
        assert query_column(restored.store, "PRAGMA auto_vacuum") == [2]


def test_interrupted_backup_leaves_no_file(store, tmp_path, monkeypatch):
    def interrupt_backup(_fraction):
        raise KeyboardInterrupt

    monkeypatch.setattr(backup, "_PROGRESS_INTERVAL_INSTRUCTIONS", 100)
    (directory := tmp_path / "output").mkdir()
    with pytest.raises(KeyboardInterrupt):
        backup.create_backup(store, directory / "backup.db", interrupt_backup)
    assert list(directory.iterdir()) == []


def test_backup_refuses_the_name_of_a_file_that_sqlite_deletes(store, database_path):
    with pytest.raises(OutputError, match="SQLite would delete"):
        backup.create_backup(store, database_path.with_name(f"{database_path.name}-journal"))
