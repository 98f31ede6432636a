"""The report of an endurance test, and the database consistency checks that the tests share."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import streamrec
from scripts.endurance.fixtures import PHOTOS_PER_PERSON
from streamrec.store.integrity import check_integrity


@dataclass
class Report:
    measurements: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def check_condition(self, condition: object, failure_message: str) -> None:
        if not condition:
            self.failures.append(failure_message)


def query_database(database_path: Path, sql: str) -> list[Any]:
    """Query the file directly, without the crash recovery that `streamrec.open` runs."""
    with closing(sqlite3.connect(database_path, timeout=60)) as connection:
        return connection.execute(sql).fetchall()


def check_people(report: Report, database_path: Path, records: list[dict[str, Any]]) -> None:
    """Check that each enrolment is atomic, and that every printed record was committed."""
    rows = query_database(
        database_path,
        """SELECT name, count(photos.id), count(photo_id) FROM people
        LEFT JOIN photos ON person_id = people.id LEFT JOIN templates ON photo_id = photos.id
        WHERE name GLOB 's[0-9]*' GROUP BY name""",
    )
    incomplete = [row for row in rows if row[1:] != (PHOTOS_PER_PERSON, PHOTOS_PER_PERSON)]
    report.check_condition(not incomplete, f"partially enrolled: {incomplete}")
    missing = {record["name"] for record in records} - {row[0] for row in rows}
    report.check_condition(not missing, f"printed but not enrolled: {missing}")


def check_log(report: Report, database_path: Path, records: list[dict[str, Any]]) -> None:
    """Check the file's integrity, that no sighting is open, and that the log matches `records`."""
    with streamrec.open(database_path) as recognizer:
        report.failures += check_integrity(recognizer.store)
        sightings = {sighting.id: sighting for sighting in recognizer.sightings()}
    open_ids = [sighting.id for sighting in sightings.values() if sighting.in_view]
    report.check_condition(not open_ids, f"sightings are still open: {open_ids}")
    for record in records:
        if (sighting := sightings.get(record["id"])) is None:
            report.failures.append(f"printed but not in the log: {record}")
        elif record.get("event", "left") == "left":
            is_equal = all(getattr(sighting, k) == record[k] for k in ("name", "start_s", "end_s"))
            report.check_condition(is_equal, f"printed as {record} but logged as {sighting}")
        else:
            report.check_condition(
                sighting.end_s >= record["end_s"],
                f"end_s is before the printed {record['end_s']}: {sighting}",
            )
