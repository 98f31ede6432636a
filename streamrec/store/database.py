"""Opening the database file, and transactions that are safe across threads and processes.

Writes use sqlite-utils. Reads use `sqlite3` directly, because importing sqlite-utils imports NumPy
and, if installed, pandas, which would dominate the run time of `streamrec log`.

SQLite up to 3.51.2 can lose commits if one connection resets the WAL while another starts a
checkpoint (https://sqlite.org/wal.html#walresetbug). Only a writer resets the WAL, so automatic
checkpoints are disabled and `lock_and_checkpoint` runs each one under the write lock. The
checkpoint at the close of the last connection has an exclusive lock on the file.
"""

import itertools
import logging
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from streamrec.errors import StoreError, UsageError

if TYPE_CHECKING:
    from sqlite_utils import Database

logger = logging.getLogger(__name__)

APPLICATION_ID = int.from_bytes(b"SREC")
FORMAT_VERSION = 3
"""The number of migrations in `schema`."""

LOCK_TIMEOUT_S = 600
"""Maximum wait for another writer."""

CHECKPOINT_THRESHOLD_BYTES = 4 * 2**20
"""A write transaction is preceded by a checkpoint if the WAL is larger."""

_BUSY_TIMEOUT_S = 2  # short, because Ctrl-C cannot interrupt SQLite's busy handler
_RETRY_INTERVAL_S = 0.01
_WAL_HEADER_BYTES, _FRAME_HEADER_BYTES = 32, 24
_CONNECTION_PRAGMAS = (
    "foreign_keys = ON",
    "secure_delete = ON",
    "synchronous = NORMAL",
    "temp_store = MEMORY",  # statement journals and sort files contain face data
    "wal_autocheckpoint = 0",
    "journal_size_limit = 0",  # a reset of the WAL also truncates it
)
_ERROR_MESSAGES = {
    sqlite3.SQLITE_FULL: "cannot be written because the disk is full; free some space",
    sqlite3.SQLITE_IOERR: "cannot be read or written; the disk may be full or failing",
    sqlite3.SQLITE_NOTADB: "is not a streamrec database; specify another file",
    sqlite3.SQLITE_CORRUPT: "is damaged; restore it from a backup",
    sqlite3.SQLITE_READONLY: "cannot be written; check the file and directory permissions",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened; check that it is a file with write permission",
    sqlite3.SQLITE_BUSY: "is locked by another program; close that program",
}


class Store:
    """A database file. Any number of threads and processes can use it concurrently."""

    def __init__(self, path: Path, *, create: bool = True) -> None:
        if str(path) == ":memory:":
            raise UsageError("An in-memory database is not supported; specify a file.")
        self.path = path.expanduser().resolve()
        self._idle_connections: list[sqlite3.Connection] = []
        self._write_lock = threading.RLock()
        self._is_closed = False
        if create:
            self._create_private_file()
        elif not self.path.exists():
            raise self._make_missing_error()
        try:
            self.created = self._initialize_database(create)
            """Whether this instance created the schema."""
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._is_closed = True
        while self._idle_connections:
            self._idle_connections.pop().close()

    @contextmanager
    def read_transaction(self) -> Iterator[sqlite3.Connection]:
        """Provide a consistent snapshot. Keep it short: it blocks truncation of the WAL."""
        with self._borrow_connection() as db, db:
            db.execute("BEGIN")
            yield db

    @contextmanager
    def write_transaction(self) -> Iterator[Database]:
        """Wait for the write lock, then run the block as one atomic transaction."""
        from sqlite_utils import Database

        if self._get_wal_size() > CHECKPOINT_THRESHOLD_BYTES:
            self.checkpoint_wal()
        with self._lock_for_writing() as db:
            yield Database(db, execute_plugins=False, recursive_triggers=False)

    @contextmanager
    def lock_and_checkpoint(self) -> Iterator[tuple[sqlite3.Connection, bool]]:
        """Take the write lock and run a checkpoint, without waiting for readers.

        Provide the connection that holds the lock, and whether all frames have been copied.
        """
        with self._lock_for_writing() as db:
            # The other modes take the write lock themselves, but proceed without it if it is busy.
            with self._borrow_connection() as other_db:
                row = other_db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
            is_busy, frame_count, copied_count = row
            yield db, not is_busy and copied_count == frame_count

    def checkpoint_wal(self) -> bool:
        """Return whether the database file now has all committed transactions."""
        with self.lock_and_checkpoint() as (_, is_complete):
            return is_complete

    def truncate_wal(self) -> bool:
        """Try to remove all earlier frames from the WAL. Return False if it is still in use."""
        with self._write_lock:
            if not self.checkpoint_wal():
                return False
            with self._lock_for_writing() as db:  # the first commit after a checkpoint resets it
                self.invalidate_page_caches(db)
                page_size: int = db.execute("PRAGMA page_size").fetchone()[0]
            return self._get_wal_size() <= _WAL_HEADER_BYTES + _FRAME_HEADER_BYTES + page_size

    @staticmethod
    def invalidate_page_caches(db: sqlite3.Connection) -> None:
        """Rewrite the header page unchanged. The commit makes other connections reread the file."""
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def check_integrity(self) -> list[str]:
        """Return the problems that SQLite's integrity and foreign key checks report."""
        with self.read_transaction() as db:
            problems = [row[0] for row in db.execute("PRAGMA integrity_check") if row[0] != "ok"]
            tables = {row[0] for row in db.execute("PRAGMA foreign_key_check")}
        return problems + [f"{table} has foreign key violations" for table in sorted(tables)]

    @contextmanager
    def _lock_for_writing(self) -> Iterator[sqlite3.Connection]:
        with self._write_lock, self._borrow_connection() as db, db:
            # A deferred transaction that reads first would fail immediately under contention.
            execute_with_retry(db, "BEGIN IMMEDIATE")
            yield db

    def _get_wal_size(self) -> int:
        try:
            return Path(f"{self.path}-wal").stat().st_size
        except FileNotFoundError:
            return 0

    def _create_private_file(self) -> None:
        """Create the file before SQLite does, so that it and its WAL always have mode 0600."""
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with suppress(FileExistsError):
                self.path.touch(mode=0o600, exist_ok=False)
        except OSError as error:
            raise StoreError(f"{self.path} cannot be created: {error.strerror}.") from error

    def _make_missing_error(self) -> StoreError:
        return StoreError(f"There is no database at {self.path}; `enroll` or `watch` creates it.")

    def _make_error(self, result_code: int) -> StoreError:
        return StoreError(f"{self.path} {_ERROR_MESSAGES[result_code]}.")

    def _initialize_database(self, create: bool) -> bool:
        """Migrate the file and enable WAL mode. Return whether the file was empty."""
        with self.read_transaction() as db:
            version = self._read_format_version(db)
        if version == 0:
            if not create:
                raise self._make_missing_error()
            self.path.chmod(0o600)
            with self._borrow_connection() as db:
                execute_with_retry(db, "PRAGMA auto_vacuum = INCREMENTAL")
        if version < FORMAT_VERSION:
            version = self._apply_migrations()
        with self._borrow_connection() as db:
            execute_with_retry(db, "PRAGMA journal_mode = WAL")
        logger.debug("Opened a database of format %d", FORMAT_VERSION)
        return version == 0

    def _apply_migrations(self) -> int:
        """Migrate to `FORMAT_VERSION` in one transaction, and return the previous version."""
        from streamrec.store.schema import migrations

        with self.write_transaction() as db:
            version = self._read_format_version(db.conn)  # another process may have migrated it
            migrations.apply(db)
            db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        if version < FORMAT_VERSION:
            logger.info("Migrated the database from format %d to %d", version, FORMAT_VERSION)
        return version

    def _read_format_version(self, db: sqlite3.Connection) -> int:
        """Return the format version, 0 for an empty file. Reject foreign and newer files."""
        application_id = db.execute("PRAGMA application_id").fetchone()[0]
        version: int = db.execute("PRAGMA user_version").fetchone()[0]
        object_count = db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]
        is_one_byte = self.path.stat().st_size == 1  # SQLite treats such a file as empty
        is_empty = not (application_id or version or object_count or is_one_byte)
        if application_id != APPLICATION_ID and not is_empty:
            raise self._make_error(sqlite3.SQLITE_NOTADB)
        if version > FORMAT_VERSION:
            raise StoreError(
                f"{self.path} has format {version}, and this version supports formats up to "
                f"{FORMAT_VERSION}; upgrade streamrec."
            )
        return version

    @contextmanager
    def _borrow_connection(self) -> Iterator[sqlite3.Connection]:
        """Provide a pooled connection for exclusive use, and translate SQLite errors."""
        if self._is_closed:
            raise StoreError(f"{self.path} has been closed.")
        try:
            try:
                db = self._idle_connections.pop()
            except IndexError:
                db = self._open_connection()
            try:
                yield db
            finally:
                if self._is_closed:
                    db.close()
                else:
                    self._idle_connections.append(db)
        except sqlite3.DatabaseError as error:
            if (result_code := _get_result_code(error)) in _ERROR_MESSAGES:
                raise self._make_error(result_code) from error
            raise

    def _open_connection(self) -> sqlite3.Connection:
        db = sqlite3.connect(
            self.path, timeout=_BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False
        )
        db.row_factory = sqlite3.Row
        try:
            for pragma in _CONNECTION_PRAGMAS:
                execute_with_retry(db, f"PRAGMA {pragma}")
        except BaseException:
            db.close()
            raise
        return db


def execute_with_retry(db: sqlite3.Connection, statement: str) -> None:
    """Execute `statement`, retrying on SQLITE_BUSY for up to `LOCK_TIMEOUT_S`."""
    deadline_s = time.monotonic() + LOCK_TIMEOUT_S
    for attempt_index in itertools.count():
        try:
            db.execute(statement).fetchall()
            return
        except sqlite3.OperationalError as error:
            if _get_result_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline_s:
                raise
            if attempt_index == 0:
                logger.info("The database is locked; retrying %s", statement)
            time.sleep(_RETRY_INTERVAL_S)


def _get_result_code(error: sqlite3.Error) -> int:
    """Return the primary result code, or 0 if the `sqlite3` module itself raised `error`."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
