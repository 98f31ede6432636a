import csv
import io
from datetime import UTC, datetime, timedelta

import pytest
from rich.cells import cell_len

from streamrec.store.runs import RunWriter
from tests.support.rows import enroll_person, insert_sighting, make_snapshot

NOON = datetime(2026, 7, 14, 10, tzinfo=UTC)  # in Berlin


@pytest.fixture
def sighting_log(store, berlin_timezone):
    enroll_person(store, "李雷")
    insert_sighting(store, "李雷", started_at=NOON)
    insert_sighting(
        store, started_at=NOON + timedelta(hours=11, minutes=59), source="yard", candidate="李雷"
    )
    insert_sighting(store, "李雷", started_at=NOON + timedelta(hours=12, minutes=1))


def test_json_has_the_documented_fields(sighting_log, cli):
    first_record = cli("log", "--json").records[0]
    assert datetime.fromisoformat(first_record.pop("logged_at")).tzinfo
    assert first_record == {
        "id": 1,
        "source": "door",
        "box": [1, 2, 30, 40],
        "name": "李雷",
        "candidate": "李雷",
        "score": 0.5,
        "descriptor": "scbp",
        "frame": 0,
        "start_s": 0,
        "end_s": 1,
        "started_at": "2026-07-14T12:00:00.000+02:00",
        "ended_at": "2026-07-14T12:00:01.000+02:00",
        "stranger": None,
    }


@pytest.mark.parametrize(
    ("options", "expected_ids"),
    [
        (["--name", "李雷"], [1, 3]),
        (["--unknown"], [2]),
        (["--source", "yard"], [2]),
        (["--since", "2026-07-15"], [3]),
        (["--until", "2026-07-14"], [1, 2]),
        (["--since", "2026-07-14 12:30", "--until", "2026-07-14T22:00Z"], [2]),
        (["--limit", "2"], [2, 3]),
    ],
)
def test_filters_select_the_expected_sightings(sighting_log, cli, options, expected_ids):
    assert [record["id"] for record in cli("log", "--json", *options).records] == expected_ids


def test_double_width_characters_keep_columns_aligned(sighting_log, cli):
    header, *rows = cli("log").stdout.splitlines()
    assert {cell_len(row[: row.index("scbp")]) for row in rows} == {header.index("DESCRIPTOR")}
    assert "2026-07-14 12:00:00" in rows[0]


@pytest.mark.parametrize(
    ("name", "expected_cell"),
    [
        *((name, f"'{name}") for name in ("=1+1", "+1", "-1", "@SUM(A1)")),
        *((name, name) for name in ("<b>", "../x", "a/#", "[/red]", 'Zoë "Z", Jr')),
    ],
)
def test_names_are_not_interpreted_as_formulas_or_markup(store, cli, name, expected_cell):
    enroll_person(store, name)
    insert_sighting(store, name, source=name)
    (row,) = csv.DictReader(io.StringIO(cli("log", "--csv").stdout.removeprefix("\ufeff")))
    assert (row["name"], row["candidate"], row["source"], row["w"]) == (
        expected_cell,
        expected_cell,
        expected_cell,
        "30",
    )
    assert name in cli("log").stdout
    assert name in cli("people").stdout


def test_outages_and_open_sightings_appear_in_the_table_but_not_in_json(sighting_log, store, cli):
    run_writer = RunWriter(store, "door", live=True)
    run_writer.begin_outage(NOON + timedelta(hours=1), "connection timed out")
    run_writer.end_outage(NOON + timedelta(hours=4))
    run_writer.save_snapshot(make_snapshot(), {}, in_view=True)
    rows = cli("log").stdout.splitlines()
    assert "3.0 h" in rows[2] and "door: connection timed out" in rows[2]
    assert "in view" in rows[-1]
    result = cli("log", "--json")
    assert len(result.records) == 3 and "1 outage" in result.stderr
    run_writer.end_run(complete=False)
    assert "door: not being watched" in cli("log", "--name", "李雷", "--since", "1h").stdout
    reasons = [record["reason"] for record in cli("log", "--outages", "--json").records]
    assert reasons == ["connection timed out", "not being watched"]


@pytest.mark.parametrize(
    ("options", "expected_exit_code"),
    [(["--name", "Nobody"], 1), (["--since", "soon"], 2), (["--csv", "--json"], 2)],
)
def test_invalid_query_is_an_error(sighting_log, cli, options, expected_exit_code):
    result = cli("log", *options)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (
        expected_exit_code,
        "",
        1,
    )
