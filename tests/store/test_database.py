import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from streamrec.errors import StoreError, UsageError
from streamrec.store import database, erasure, log, people, schema
from streamrec.store.database import Store
from tests.support.rows import enroll_person, insert_sighting, query_column


def test_database_and_wal_files_have_mode_0600(store, database_path):
    enroll_person(store, "Ada")
    modes = {path.name: path.stat().st_mode & 0o777 for path in database_path.parent.iterdir()}
    assert modes == {"faces.db": 0o600, "faces.db-wal": 0o600, "faces.db-shm": 0o600}


def test_format_version_equals_migration_count(store):
    assert query_column(store, "PRAGMA user_version") == [database.FORMAT_VERSION]
    assert query_column(store, "SELECT count(*) FROM _sqlite_migrations") == [
        database.FORMAT_VERSION
    ]


def test_later_migration_preserves_rows(store, database_path, monkeypatch):
    enroll_person(store, "Ada")
    migrations = schema.Migrations("streamrec")
    migrations(name="next")(lambda db: db.table("people").add_column("note", str))
    next_version = database.FORMAT_VERSION + 1
    monkeypatch.setattr(schema, "migrations", migrations)
    monkeypatch.setattr(database, "FORMAT_VERSION", next_version)
    with closing(Store(database_path)) as upgraded_store:
        assert query_column(upgraded_store, "SELECT name FROM people WHERE note IS NULL") == ["Ada"]
        assert query_column(upgraded_store, "PRAGMA user_version") == [next_version]


def write_foreign_database(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE recipes (name)")


def write_newer_database(path):
    Store(path).close()
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 99")


@pytest.mark.parametrize(
    ("write_file", "expected_message"),
    [
        (write_foreign_database, "not a streamrec database"),
        (lambda path: path.write_text("My thesis. " * 200), "not a streamrec database"),
        (lambda path: path.write_text("x"), "not a streamrec database"),
        (write_newer_database, "upgrade streamrec"),
    ],
)
def test_foreign_or_newer_file_is_rejected_unmodified(database_path, write_file, expected_message):
    write_file(database_path)
    original_state = database_path.read_bytes(), database_path.stat().st_mode
    with pytest.raises(StoreError, match=expected_message):
        Store(database_path)
    assert (database_path.read_bytes(), database_path.stat().st_mode) == original_state
    assert list(database_path.parent.iterdir()) == [database_path]


def test_missing_file_is_not_created_without_create(database_path):
    with pytest.raises(StoreError, match="no database"):
        Store(database_path, create=False)
    assert not database_path.exists()


def test_in_memory_database_is_rejected_without_creating_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match="in-memory"):
        Store(Path(":memory:"))
    assert not list(tmp_path.iterdir())


def test_every_checkpoint_excludes_writers_and_bounds_the_wal(database_path, monkeypatch):
    """The WAL-reset race needs a writer that commits while a checkpoint starts."""
    monkeypatch.setattr(database, "CHECKPOINT_THRESHOLD_BYTES", 200_000)
    open_connection, write_lock_states = Store._open_connection, []

    def probe_write_lock(statement):
        if "wal_checkpoint" in statement:
            with closing(sqlite3.connect(database_path, timeout=0)) as connection:
                try:
                    connection.execute("BEGIN IMMEDIATE")
                    write_lock_states.append("free")
                except sqlite3.OperationalError:
                    write_lock_states.append("held")

    def open_traced_connection(self):
        connection = open_connection(self)
        connection.set_trace_callback(probe_write_lock)
        return connection

    monkeypatch.setattr(Store, "_open_connection", open_traced_connection)
    with closing(Store(database_path)) as store:
        assert query_column(store, "PRAGMA wal_autocheckpoint") == [0]
        for index in range(30):
            enroll_person(store, f"p{index}", index)
        assert database_path.with_name("faces.db-wal").stat().st_size < 400_000
        erasure.forget_person(store, "p0")
    assert len(write_lock_states) > 3 and set(write_lock_states) == {"held"}


def test_directory_path_is_rejected(tmp_path):
    with pytest.raises(StoreError, match="check that it is a file"):
        Store(tmp_path)


def test_full_disk_is_reported_and_enrolment_is_rolled_back(store):
    enroll_person(store, "Ada")
    with store.read_transaction() as db:  # the only pooled connection, which the next write reuses
        db.execute(f"PRAGMA max_page_count = {db.execute('PRAGMA page_count').fetchone()[0] + 4}")
    with pytest.raises(StoreError, match="disk is full"):
        enroll_person(store, "Bea", *range(20))
    assert [person.name for person in people.list_people(store)] == ["Ada"]
    assert store.check_integrity() == []


def test_concurrent_creation_initializes_the_file_once(database_path):
    barrier = threading.Barrier(6)

    def open_and_enroll(index):
        barrier.wait()
        with closing(Store(database_path)) as store:
            enroll_person(store, f"p{index}")
            return store.created

    with ThreadPoolExecutor(6) as executor:
        assert sum(executor.map(open_and_enroll, range(6))) == 1
    with closing(Store(database_path)) as store:
        assert len(people.list_people(store)) == 6


def test_writer_retries_after_the_busy_timeout(database_path, monkeypatch):
    monkeypatch.setattr(database, "_BUSY_TIMEOUT_S", 0.01)
    with (
        closing(Store(database_path)) as first,
        closing(Store(database_path)) as second,
        ThreadPoolExecutor() as executor,
    ):
        with first.write_transaction():
            future = executor.submit(enroll_person, second, "Ada")
            with pytest.raises(TimeoutError):
                future.result(0.2)
        assert future.result() == 1


WRITER_SCRIPT = """
import sys, pathlib
from streamrec.store.database import Store
from tests.support.rows import insert_sighting
store = Store(pathlib.Path(sys.argv[1]))
for _ in range(40):
    insert_sighting(store, source=sys.argv[2])
"""


def test_concurrent_writers_enrolment_and_forget_lose_no_rows(store, database_path, pytestconfig):
    writers = [
        subprocess.Popen(
            [sys.executable, "-c", WRITER_SCRIPT, database_path, source], cwd=pytestconfig.rootpath
        )
        for source in "abcd"
    ]
    while any(writer.poll() is None for writer in writers):
        enroll_person(store, "Ada", 1, 2)
        insert_sighting(store, "Ada")
        erasure.forget_person(store, "Ada")
    assert [writer.returncode for writer in writers] == [0] * 4
    assert len(list(log.iter_sightings(store, log.LogFilter()))) == 160
    assert store.check_integrity() == []
