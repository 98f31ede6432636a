"""Removal of the bytes of deleted rows from the database file and its write-ahead log (WAL).

A purge is recorded in the transaction that deletes the rows, so it survives a crash. It waits for
readers of older snapshots without holding the write lock.
"""

import logging
import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from streamrec.errors import StoreError
from streamrec.store.columns import encode_time
from streamrec.store.database import Store

if TYPE_CHECKING:
    from sqlite_utils import Database

logger = logging.getLogger(__name__)

READER_TIMEOUT_S = 10.0
"""Maximum wait for another program's read transaction. Maintenance then resumes the purge."""

_RETRY_INTERVAL_S = 0.05
_SHRINK_BATCH_PAGES = 1000


def schedule_purge(db: Database, delay: timedelta = timedelta()) -> None:
    """Record that the current transaction deletes personal data, to be purged within `delay`."""
    due_at = datetime.now(UTC) + delay if delay else datetime.fromtimestamp(0, UTC)
    db.execute("INSERT INTO pending_purges (due_at) VALUES (?)", [encode_time(due_at)])


def purge_deleted_data(store: Store) -> None:
    """Complete all scheduled purges, or raise `StoreError` that says why they remain pending."""
    try:
        if _purge_file(store, READER_TIMEOUT_S):
            return
        cause = "Another program holds a read transaction on the database; close that program."
    except StoreError as error:
        cause = str(error)
    raise StoreError(
        f"The data is deleted, but its bytes are still in the database file. {cause} "
        "They are then removed the next time that the database is used."
    )


def resume_due_purges(store: Store) -> None:
    """Complete the scheduled purges if one is due, without waiting for readers."""
    with store.read_transaction() as db:
        query = "SELECT 1 FROM pending_purges WHERE due_at <= ?"
        is_due = db.execute(query, [encode_time()]).fetchone()
    if is_due and not _purge_file(store, timeout_s=0):
        logger.info("A read transaction delays the purge of deleted data")


def release_free_pages(store: Store) -> None:
    """Shrink the file in short transactions. This requires `auto_vacuum = INCREMENTAL`."""
    with store.read_transaction() as db:
        is_incremental = db.execute("PRAGMA auto_vacuum").fetchone()[0]
        free_count = db.execute("PRAGMA freelist_count").fetchone()[0] if is_incremental else 0
    for _ in range(0, free_count, _SHRINK_BATCH_PAGES):
        with store.write_transaction() as db:
            db.execute(f"PRAGMA incremental_vacuum({_SHRINK_BATCH_PAGES})").fetchall()


def _purge_file(store: Store, timeout_s: float) -> bool:
    """Return False if a reader blocks either step for longer than `timeout_s`."""
    with store.read_transaction() as db:
        last_id = db.execute("SELECT max(id) FROM pending_purges").fetchone()[0]
    if not (
        _retry_until_true(lambda: store.checkpoint_wal() and _run_scrubber(store), timeout_s)
        and _retry_until_true(store.truncate_wal, timeout_s)
    ):
        return False
    with store.write_transaction() as db:
        db.execute("DELETE FROM pending_purges WHERE id <= ?", [last_id])
    logger.info("Purged deleted data from the database and its write-ahead log")
    return True


def _retry_until_true(attempt: Callable[[], bool], timeout_s: float) -> bool:
    deadline_s = time.monotonic() + timeout_s
    while not attempt():
        if time.monotonic() >= deadline_s:
            return False
        time.sleep(_RETRY_INTERVAL_S)
    return True


def _run_scrubber(store: Store) -> bool:
    import subprocess

    from streamrec.store import scrubber

    result = subprocess.run(
        [sys.executable, "-m", scrubber.__name__, store.path],
        cwd=Path(__file__).parents[2],  # selects this copy of the package
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if result.returncode not in (0, scrubber.EXIT_READER_ACTIVE):
        message = result.stderr.strip().rpartition("\n")[2]
        raise StoreError(message or f"The purge ended with exit status {result.returncode}.")
    return result.returncode == 0
