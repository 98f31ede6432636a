import csv
from datetime import datetime

import pytest

from tests.store.test_attendance import insert_outage
from tests.support.rows import enroll_person, insert_sighting

FORMULA_NAME = '=1+1, "李"'
PERIOD = "--since", "2026-05-03", "--until", "2026-05-05"


@pytest.fixture(autouse=True)
def _log(store, berlin_timezone):
    enroll_person(store, "Ada", 0)
    enroll_person(store, FORMULA_NAME, 1)
    insert_sighting(store, "Ada", started_at=datetime(2026, 5, 4, 8, 30).astimezone())
    insert_outage(store, "door", *(datetime(2026, 5, 5, hour).astimezone() for hour in (6, 12)))


def test_json_and_csv_have_the_same_rows(cli):
    records = cli("attendance", *PERIOD, "--json").records
    assert [record["name"] for record in records] == [FORMULA_NAME, "Ada"] * 3
    assert records[3] == {
        "name": "Ada",
        "date": "2026-05-04",
        "first_seen_at": "2026-05-04T08:30:00.000+02:00",
        "last_seen_at": "2026-05-04T08:30:01.000+02:00",
        "sighting_count": 1,
        "outage_s": 0,
        "status": "present",
    }
    assert list(records[5].values()) == ["Ada", "2026-05-05", None, None, 0, 21_600, "not seen"]
    lines = cli("attendance", *PERIOD, "--csv").stdout.removeprefix("\ufeff").splitlines()
    assert list(csv.DictReader(lines)) == [
        {key: "" if value is None else str(value) for key, value in record.items()}
        | {"name": record["name"].replace("=", "'=")}
        for record in records
    ]


def test_table_distinguishes_absence_from_missing_video(cli):
    result = cli("attendance", *PERIOD)
    assert result.stdout.splitlines() == [
        "DATE        NAME        FIRST     LAST      SIGHTINGS  OUTAGE",
        '2026-05-03  =1+1, "李"  no data                     0',
        "2026-05-03  Ada         no data                     0",
        '2026-05-04  =1+1, "李"  absent                      0',
        "2026-05-04  Ada         08:30:00  08:30:01          1",
        '2026-05-05  =1+1, "李"  not seen                    0  6.0 h',
        "2026-05-05  Ada         not seen                    0  6.0 h",
    ]
    assert "door had no video for 6.0 h" in result.stderr
    assert "The log starts on 2026-05-04" in result.stderr
