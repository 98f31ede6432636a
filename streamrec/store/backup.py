"""A consistent copy of the database, made while other processes write to it."""

import sqlite3
from contextlib import closing
from pathlib import Path

from streamrec.core.output_files import create_output_file
from streamrec.core.progress import ProgressCallback, ignore_progress
from streamrec.errors import OutputError
from streamrec.store.database import Store

_PROGRESS_INTERVAL_INSTRUCTIONS = 20_000
_SQLITE_SUFFIXES = ("-journal", "-wal", "-shm")
# The copy has no clip files, and a restored queue would send its alerts a second time.
_REMOVE_TRANSIENT_ROWS_SQL = """
PRAGMA secure_delete = ON;
PRAGMA journal_mode = OFF;
DELETE FROM clips;
DELETE FROM outbox;
"""


def create_backup(store: Store, path: Path, on_progress: ProgressCallback = ignore_progress) -> int:
    """Write a database file that needs no WAL to `path`, with mode 0600. Return its size in bytes.

    VACUUM INTO copies only live rows. The backup API copies pages, with remnants of deleted rows.
    """
    if str(path.resolve()) in (f"{store.path.resolve()}{suffix}" for suffix in _SQLITE_SUFFIXES):
        raise OutputError(f"SQLite would delete {path}, as a temporary file; choose another name.")
    with create_output_file(path, private=True) as temporary_path:
        temporary_path.touch(mode=0o600)
        try:
            _copy_rows(store, temporary_path, on_progress)
            with closing(sqlite3.connect(temporary_path)) as db:
                db.executescript(_REMOVE_TRANSIENT_ROWS_SQL)
        except sqlite3.DatabaseError as error:
            raise OutputError(f"{store.path} cannot be copied to {path}: {error}.") from error
        on_progress(1)
        return temporary_path.stat().st_size


def _copy_rows(store: Store, path: Path, on_progress: ProgressCallback) -> None:
    errors: list[BaseException] = []

    def report_progress() -> bool:
        """Return True to abort. `sqlite3` would discard an exception, such as that of Ctrl-C."""
        try:
            on_progress(min(path.stat().st_size / store.path.stat().st_size, 1))
        except BaseException as error:
            errors.append(error)
        return bool(errors)

    with closing(sqlite3.connect(store.path)) as db:
        db.set_progress_handler(report_progress, _PROGRESS_INTERVAL_INSTRUCTIONS)
        try:
            db.execute("VACUUM INTO CAST(? AS TEXT)", [bytes(path.absolute())])
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_INTERRUPT:
                raise errors[0] if errors else KeyboardInterrupt from None
            raise
