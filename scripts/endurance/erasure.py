"""`forget` on a large database, and with an open read transaction, while a camera is watched."""

import random
import sqlite3
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import streamrec
from scripts.endurance import fixtures
from scripts.endurance.checks import Report, query_database
from streamrec.store.columns import encode_time, insert_row
from streamrec.store.database import Store
from streamrec.store.runs import RunWriter
from tests.support.rows import enroll_person
from tests.support.scenes import make_scene
from tests.support.waiting import wait_until
from tests.support.web import MjpegCamera

_MARKER = "Zq7Erased"
"""Part of the names to forget, and repeated throughout the blobs of their sightings."""
_NAMES = (f"{_MARKER} A", f"{_MARKER} B")
_SIGHTINGS_PER_NAME = 200
_SIGHTING_BYTES = 33_500
_VISIT_COUNT, _VISIT_S, _ABSENCE_S = 6, 1.5, 4.5
_READ_TRANSACTION_S = 25
_MAX_FORGET_S = 3


def run_erasure_test(directory: Path, size_gb: float) -> Report:
    report, database_path = Report(), fixtures.create_database(directory / "faces.db")
    _fill_database(database_path, round(size_gb * 1e9 / _SIGHTING_BYTES))
    report.measurements.append(f"database of {database_path.stat().st_size / 1e9:.2f} GB")
    for name, forget in zip(_NAMES, (_forget_without_reader, _forget_with_reader), strict=True):
        visit_count = _count_visits(database_path, partial(forget, report, database_path, name))
        report.measurements.append(f"{visit_count} of {_VISIT_COUNT} visits logged")
        report.check_condition(visit_count == _VISIT_COUNT, "visits are lost")
    with streamrec.open(database_path) as recognizer:
        report.failures += recognizer.store.check_integrity()
    return report


def _fill_database(database_path: Path, sighting_count: int) -> None:
    """Add sightings of three samples each, then delete some so that SQLite moves the others."""
    rng = random.Random(0)
    with closing(Store(database_path)) as store:
        for index, name in enumerate((*_NAMES, "Other")):
            enroll_person(store, name, index)
        with store.write_transaction() as db:
            db.execute("DELETE FROM templates WHERE photo_id > 1")
            person_ids = dict(map(tuple, db.execute("SELECT name, id FROM people")))
        names = [*_NAMES * _SIGHTINGS_PER_NAME, *["Other"] * sighting_count]
        rng.shuffle(names)
        writer = RunWriter(store, "archive", live=False)
        location = dict.fromkeys(("frame", "x", "y", "w", "h", "quality"), 1)
        for name in names:
            filler = name.encode() * 1000 if name in _NAMES else rng.randbytes(8000)
            row = location | dict.fromkeys(("start_s", "end_s", "in_view"), 0)
            row_text = {"source": "archive", "descriptor": "scbp", "logged_at": encode_time()}
            with store.write_transaction() as db:
                ids = {"run_id": writer.run_id, "person_id": person_ids[name]}
                sighting_id = insert_row(db, "sightings", row | row_text | ids)
                for _ in range(3):
                    blobs = {"landmarks": filler[:5616], "crop": filler[: rng.randint(3500, 7500)]}
                    insert_row(db, "shots", location | blobs | {"sighting_id": sighting_id})
        with store.write_transaction() as db:
            db.execute("DELETE FROM sightings WHERE id % 20 = 0")
        writer.end_run(complete=True)


def _count_visits(database_path: Path, action: Callable[[], None]) -> int:
    """Run `action` while a face enters and leaves a live camera; count the logged sightings."""
    ((last_id,),) = query_database(database_path, "SELECT max(id) FROM sightings")
    with MjpegCamera() as camera, ThreadPoolExecutor(1) as pool:
        watcher = fixtures.start_cli(database_path, "watch", camera.url, "--json")
        try:
            query = "SELECT 1 FROM runs WHERE status = 'running' AND reached_s > 0"
            wait_until(lambda: query_database(database_path, query), 120)
            future = pool.submit(action)
            for _ in range(_VISIT_COUNT):
                for image, duration_s in (
                    (make_scene("Grace"), _VISIT_S),
                    (make_scene(), _ABSENCE_S),
                ):
                    camera.image = image
                    time.sleep(duration_s)
            future.result()
        finally:
            watcher.terminate()
            watcher.communicate()
    return len(query_database(database_path, f"SELECT id FROM log WHERE id > {last_id}"))


def _forget_without_reader(report: Report, database_path: Path, name: str) -> None:
    duration_s, exit_code = _run_forget(database_path, name)
    report.measurements.append(f"forget took {duration_s:.2f} s")
    report.check_condition(exit_code == 0 and duration_s < _MAX_FORGET_S, "forget is slow or fails")
    report.check_condition(not _contains_text(database_path, name), "bytes remain after forget")


def _forget_with_reader(report: Report, database_path: Path, name: str) -> None:
    with closing(sqlite3.connect(database_path, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM people").fetchall()
        duration_s, exit_code = _run_forget(database_path, name)
        time.sleep(max(_READ_TRANSACTION_S - duration_s, 0))
    report.measurements.append(f"with a reader, exit status {exit_code} after {duration_s:.1f} s")
    wait_until(lambda: not query_database(database_path, "SELECT 1 FROM pending_purges"), 60)
    report.check_condition(not _contains_text(database_path, _MARKER), "bytes outlive the reader")


def _run_forget(database_path: Path, name: str) -> tuple[float, int]:
    """Return the duration of the whole command, and its exit status."""
    start_s = time.monotonic()
    process = fixtures.start_cli(database_path, "forget", name, "--yes", "--named-only")
    process.communicate()
    return time.monotonic() - start_s, process.returncode


def _contains_text(database_path: Path, text: str) -> bool:
    paths = database_path.parent.glob(f"{database_path.name}*")
    return subprocess.run(["grep", "-qaF", text, *paths], check=False).returncode != 1
