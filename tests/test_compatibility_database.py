"""Compatibility with earlier database formats: each file opens with all of its rows."""

import hashlib
import json
import re
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from sqlite_utils import Migrations

import streamrec
from streamrec.store import (
    batches,
    corrections,
    database,
    integrity,
    outbox,
    recordings,
    schema,
    strangers,
    templates,
    vectors,
)
from streamrec.store.database import Store
from tests.support.rows import insert_sighting, read_database_bytes
from tests.support.samples import (
    RESEARCH_DIRECTORY,
    needs_research_data,
)

DATA_DIRECTORY = Path(__file__).with_name("data")
SYNTHETIC_MODEL_ID = "synthetic-model"
FORMAT_2_SCHEMA_SHA256 = "176227c1b6682b8d72fbe63700d7fc55d248a58b6e5ca34d98f175ae7ba93485"
"""Of the schema in existing format-2 files. A schema change belongs in a new migration."""


@pytest.fixture
def format_1_path(database_path):
    """A format-1 database, generated from fixed SQL without any code of the package."""
    with closing(sqlite3.connect(database_path)) as connection:
        connection.executescript((DATA_DIRECTORY / "format-1.sql").read_text("utf-8"))
    return database_path


def read_tables(path):
    """Return the rows of every table as dictionaries, keyed by table name."""
    with closing(sqlite3.connect(path)) as connection:
        connection.row_factory = sqlite3.Row
        table_rows = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        return {
            table: list(map(dict, connection.execute(f"SELECT * FROM {table} ORDER BY rowid")))
            for (table,) in table_rows.fetchall()
        }


def read_schema(path):
    """Return the SQL of every schema object, without comments and whitespace, keyed by name."""
    with closing(sqlite3.connect(path)) as connection:
        rows = connection.execute("SELECT name, sql FROM sqlite_master WHERE sql IS NOT NULL")
        return {name: re.sub(r"--.*|\s+", "", sql) for name, sql in rows}


def assert_rows_preserved(original_tables, path):
    """Assert that every original value is present. A migration may add columns and tables."""
    current_tables = read_tables(path)
    for table, original_rows in original_tables.items():
        assert len(current_tables[table]) >= len(original_rows), table
        for original_row, current_row in zip(original_rows, current_tables[table], strict=False):
            assert original_row.items() <= current_row.items(), table


def make_utc_time(hour, minute, second=0):
    return datetime(2026, 3, 14, hour, minute, second, tzinfo=UTC)


@pytest.fixture
def format_2_path(format_1_path):
    """The format-1 database after only the migration to format 2."""
    migrations = Migrations("streamrec")
    migrations()(schema.m002_recordings_and_namings)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(schema, "migrations", migrations)
        patch.setattr(database, "FORMAT_VERSION", 2)
        Store(format_1_path).close()
    return format_1_path


def test_format_2_schema_is_unchanged(format_2_path):
    schema_json = json.dumps(read_schema(format_2_path), sort_keys=True)
    assert hashlib.sha256(schema_json.encode()).hexdigest() == FORMAT_2_SCHEMA_SHA256


@pytest.mark.parametrize("fixture_name", ["format_1_path", "format_2_path"])
def test_earlier_format_opens_with_all_rows_and_the_current_schema(fixture_name, request, tmp_path):
    path = request.getfixturevalue(fixture_name)
    original_tables = read_tables(path)
    assert len(original_tables["sightings"]) == 6
    with streamrec.open(path, create=False) as recognizer:
        assert not recognizer.store.created
        assert recognizer.store.check_integrity() == []
    assert_rows_preserved(original_tables, path)
    streamrec.open(tmp_path / "new.db").close()
    assert read_schema(path) == read_schema(tmp_path / "new.db")


def test_format_1_is_readable_through_the_public_api(format_1_path):
    with streamrec.open(format_1_path, create=False) as recognizer:
        assert recognizer.people() == [streamrec.Person("Ada", 2), streamrec.Person("José 李", 1)]
        assert [(photo.id, photo.source) for photo in recognizer.photos("Ada")] == [
            (1, "ada-1.jpg"),
            (2, "ada-2.jpg"),
        ]
        assert [
            (sighting.id, sighting.name, sighting.candidate, sighting.score, sighting.stranger)
            for sighting in recognizer.sightings()
        ] == [
            (1, "Ada", "Ada", 0.75, None),
            (2, "José 李", "José 李", None, None),
            (3, None, "Ada", 0.5, 1),
            (4, None, "José 李", 0.25, 2),
            (5, None, None, None, None),
        ]
        assert recognizer.sighting(4) == streamrec.Sighting(
            name=None,
            candidate="José 李",
            score=0.25,
            descriptor="grab-5-7-9+scbp",
            id=4,
            source="door",
            box=streamrec.Box(13, 23, 20, 24),
            frame=720,
            start_s=120,
            end_s=123,
            logged_at=make_utc_time(10, 2, 1),
            started_at=make_utc_time(10, 2),
            ended_at=make_utc_time(10, 2, 3),
            in_view=False,
            stranger=2,
        )
        assert recognizer.strangers() == [
            streamrec.Stranger(1, 1, make_utc_time(10, 1), make_utc_time(10, 1, 2), ("door",), 3)
        ]
        assert [stranger.id for stranger in recognizer.strangers(dismissed=True)] == [2]
        assert recognizer.outages() == [
            streamrec.Outage(
                "door", make_utc_time(10, 10), make_utc_time(10, 15), "connection refused"
            ),
            streamrec.Outage("door", make_utc_time(11, 0), None, "not being watched"),
        ]
        assert recognizer.sources() == ["door", "lobby.mp4"]
        assert recognizer.thumbnail(1) == recognizer.photo(1)
        assert recognizer.thumbnail(5) is None
        assert recognizer.stranger_days == 36_500


def test_format_1_blobs_caches_and_alerts_are_decoded(format_1_path):
    with closing(Store(format_1_path, create=False)) as store:
        with templates.open_gallery(store, SYNTHETIC_MODEL_ID) as reader:
            assert (reader.version, reader.missing_photo_ids) == (7, [])
            assert reader.read_templates(3) == bytes(range(1, 13))
        (sample,) = vectors.load_samples(store, 3)
        assert (sample.crop.shape, sample.landmarks.shape) == ((8, 8, 3), (468, 3))
        assert (sample.box, sample.quality, sample.frame_index) == ((12, 22, 30, 36), 0.7, 360)
        (sighting,) = vectors.load_by_id(store, SYNTHETIC_MODEL_ID, [3])
        assert sighting.features.weights.tolist() == [0, 2]
        assert sighting.features.sums.tolist() == [[0, 0], [1, -1]]
        assert sighting.templates.tolist() == [[127, 0], [1, -1]]
        assert strangers.load_pooled_templates(store, SYNTHETIC_MODEL_ID, 10) == [
            strangers.PooledTemplates(2, 1, 0, None),
            strangers.PooledTemplates(1, 3, 1, b"\x7f\x00\x01\xff"),
        ]
        assert corrections.list_rejections(store) == [(3, "Ada")]
        assert outbox.count_pending_alerts(store, "channel-1") == 1
        assert outbox.get_next_alert(store, "channel-1") == {
            "alert": 1,
            "event": "arrived",
            "name": "Ada",
            "candidate": "Ada",
            "score": 0.75,
            "id": 1,
            "source": "lobby.mp4",
        }


def test_format_1_labels_lose_their_secrets(format_1_path):
    token = "Qx7fK2mZp9LwT4vB"
    url = f"rtsps://192.0.2.1:7441/{token}"
    with closing(sqlite3.connect(format_1_path)) as connection, connection:
        for table in ("runs", "sightings", "outages"):
            connection.execute(f"UPDATE {table} SET source = ? WHERE source = 'door'", [url])
        connection.execute("UPDATE photos SET source = ? WHERE id = 1", [url])
        connection.execute("UPDATE outbox SET fields = json_set(fields, '$.source', ?)", [url])
    with streamrec.open(format_1_path, create=False) as recognizer:
        assert [sighting.id for sighting in recognizer.sightings(source=url)] == [3, 4, 5]
        assert len(recognizer.outages(source=url)) == 2
        assert token.encode() not in read_database_bytes(format_1_path)


def test_format_1_recording_keeps_its_label_start_and_completion(format_1_path):
    with closing(sqlite3.connect(format_1_path)) as connection, connection:
        connection.execute("UPDATE runs SET source = 'Lobby' WHERE id = 1")
        connection.execute(
            "UPDATE sightings SET start_s = 5, started_at = '2026-03-14T08:00:05Z' WHERE id = 1"
        )
    with closing(Store(format_1_path)) as store:
        assert recordings.load_options(store, "fingerprint-1") == {
            "label": "Lobby",
            "start": "2026-03-14T08:00:00.000+00:00",
        }
        assert batches.is_recording_complete(store, "fingerprint-1", format_1_path, None)


def test_format_1_is_writable(format_1_path):
    with streamrec.open(format_1_path, create=False) as recognizer:
        assert insert_sighting(recognizer.store, "José 李").id == 7
        assert recognizer.merge(2, into=1).sightings == 2
        recognizer.forget("Ada")
        assert [sighting.id for sighting in recognizer.sightings()] == [2, 3, 4, 5, 7]
        assert outbox.get_next_alert(recognizer.store, "channel-1") is None
        assert recognizer.store.check_integrity() == []


@needs_research_data
def test_database_written_by_the_release_has_its_listed_rows(database_path, cli):
    directory = RESEARCH_DIRECTORY / "data/databases"
    shutil.copyfile(directory / "format-1.db", database_path)
    original_tables = read_tables(database_path)
    for command in ("people", "log"):
        lines = (directory / f"format-1.{command}.jsonl").read_text("utf-8").splitlines()
        expected = [json.loads(line, object_hook=parse_time_fields) for line in lines]
        assert list(map(parse_time_fields, cli(command, "--json").records)) == expected
    assert_rows_preserved(original_tables, database_path)
    with streamrec.open(database_path, create=False) as recognizer:
        assert integrity.check_integrity(recognizer.store) == []
        (face,) = recognizer.identify(recognizer.thumbnail(1))
        assert face.name == "p001"


def parse_time_fields(fields):
    """Return `fields` with parsed times, which compare equal in every time zone."""
    return {
        key: datetime.fromisoformat(value) if key.endswith("_at") and value else value
        for key, value in fields.items()
    }
