"""Detection of damage: in SQLite's structures, and in the blobs that SQLite cannot check."""

import zlib
from collections import Counter
from collections.abc import Iterator
from sqlite3 import Row

from streamrec.store import vectors
from streamrec.store.database import Store

_PAGE_SIZE = 1000
_LANDMARK_BYTES = 468 * 3 * 4


def check_integrity(store: Store) -> list[str]:
    """Return a phrase, with its remedy, for each kind of damage in the database."""
    if problems := store.check_integrity():
        return [f"{problem} (restore the file from a backup)" for problem in problems]
    damaged_counts = Counter(table for table, _ in _list_damaged_vectors(store))
    problems = [
        f"{table} has damaged vectors in {count} of its rows (`prune` has them rebuilt)"
        for table, count in sorted(damaged_counts.items())
    ]
    with store.read_transaction() as db:
        for table in ("photos", "shots"):
            (count,) = db.execute(
                f"""SELECT count(*) FROM {table} WHERE length(landmarks) != {_LANDMARK_BYTES}
                OR substr(crop, 1, 2) IS NOT x'ffd8' OR substr(crop, -2) IS NOT x'ffd9'"""
            ).fetchone()
            if count:
                problems.append(
                    f"{table} has damaged face samples in {count} of its rows "
                    "(restore the file from a backup)"
                )
    return problems


def delete_damaged_vectors(store: Store) -> None:
    """Delete damaged templates and features, which are then rebuilt from the face samples."""
    if damaged_rows := _list_damaged_vectors(store):
        with store.write_transaction() as db:
            for table, row_id in damaged_rows:
                db.execute(f"DELETE FROM {table} WHERE rowid = ?", [row_id])
            db.execute("UPDATE state SET gallery_version = gallery_version + 1")


def _list_damaged_vectors(store: Store) -> list[tuple[str, int]]:
    template_rows = [("templates", row_id) for row_id in _list_damaged_templates(store)]
    return template_rows + vectors.list_damaged_rows(store)


def _list_damaged_templates(store: Store) -> list[int]:
    """Return row ids. A row of format 1 has no checksum, so its size and content are checked."""
    with store.read_transaction() as db:
        query = "SELECT model, length(vectors) FROM templates GROUP BY 1, 2 ORDER BY count(*), 2"
        usual_sizes = dict(map(tuple, db.execute(query)))

    def is_intact(row: Row) -> bool:
        blob = row["vectors"]
        if not isinstance(blob, bytes):
            return False
        if row["checksum"] is not None:
            return bool(zlib.crc32(blob) == row["checksum"])
        return len(blob) == usual_sizes.get(row["model"]) and len(set(blob)) > 1

    return [row["rowid"] for row in _iter_template_rows(store) if not is_intact(row)]


def _iter_template_rows(store: Store) -> Iterator[Row]:
    last_id = 0
    while True:
        with store.read_transaction() as db:
            query = f"SELECT rowid, * FROM templates WHERE rowid > ? LIMIT {_PAGE_SIZE}"
            rows = db.execute(query, [last_id]).fetchall()
        if not rows:
            return
        yield from rows
        last_id = rows[-1]["rowid"]
