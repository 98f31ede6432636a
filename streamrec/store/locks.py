"""File locks that give one process exclusive ownership of a run or an alert queue."""

import sqlite3
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from streamrec.store.database import Store


@dataclass(frozen=True)
class FileLock:
    """An exclusive lock on an empty file. The operating system releases it if the process dies.

    The lock is SQLite's, which works on every platform and also between threads.
    """

    path: Path
    connection: sqlite3.Connection

    @classmethod
    def try_acquire(cls, store: Store, suffix: str) -> Self | None:
        """Lock the file `<database>-<suffix>` without blocking. Return None on failure."""
        path = store.path.with_name(f"{store.path.name}-{suffix}")
        connection = None
        try:
            connection = sqlite3.connect(path, timeout=0, check_same_thread=False)
            connection.execute("PRAGMA journal_mode = OFF")
            connection.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            if connection:
                connection.close()
            return None
        return cls(path, connection)

    def release_lock(self) -> None:
        """Release the lock and keep the file, so that two processes cannot lock different files."""
        self.connection.close()

    def release_and_delete(self) -> None:
        """Release a lock that will not be needed again, and delete its file."""
        self.connection.close()
        self.path.unlink(missing_ok=True)
