"""Strangers: clusters of unnamed sightings. A stranger is deleted with its last face sample."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from sqlite3 import Connection
from typing import TYPE_CHECKING

from streamrec.errors import UsageError
from streamrec.store.columns import decode_time, insert_row, sanitize_row_id
from streamrec.store.database import Store
from streamrec.store.log import get_sighting_row, require_stranger
from streamrec.store.vectors import SightingFeatures, compute_checksum, is_intact
from streamrec.values import Stranger

if TYPE_CHECKING:
    from sqlite_utils import Database

_LATEST_FIRST = "ORDER BY (SELECT max(at) FROM sightings WHERE stranger_id = s.id) DESC, s.id DESC"


@dataclass(frozen=True)
class PooledTemplates:
    """The templates of a stranger, pooled from its sightings."""

    stranger_id: int
    version: int
    band: int
    """Index of the largest size band in which the stranger has a sample."""
    vectors: bytes | None
    """None if the stranger's sightings have changed since pooling, or the row is damaged."""


def list_strangers(store: Store, limit: int | None, offset: int, dismissed: bool) -> list[Stranger]:
    """Return a page of strangers, most recently seen first."""
    for parameter, value in (("limit", limit or 0), ("offset", offset)):
        if value < 0:
            raise UsageError(f"The {parameter} must not be negative, but is {value}.")
    with store.read_transaction() as db:
        rows = db.execute(
            f"SELECT id FROM strangers s WHERE dismissed = ? {_LATEST_FIRST} LIMIT ? OFFSET ?",
            [dismissed, -1 if limit is None else min(limit, 2**62), min(offset, 2**62)],
        )
        return [_summarize_stranger(db, row["id"]) for row in rows.fetchall()]


def get_stranger(store: Store, stranger_id: int) -> Stranger:
    with store.read_transaction() as db:
        require_stranger(db, stranger_id)
        return _summarize_stranger(db, stranger_id)


def select_best_sighting_ids(db: Connection | Database, stranger_id: int, count: int) -> list[int]:
    """Return the ids of a stranger's `count` highest-quality sightings."""
    query = "SELECT id FROM sightings WHERE stranger_id = ? ORDER BY quality DESC, id LIMIT ?"
    return [row["id"] for row in db.execute(query, [stranger_id, count])]


def list_best_sighting_ids(store: Store, stranger_ids: Sequence[int], count: int) -> list[int]:
    """Return the ids of the `count` highest-quality sightings of each stranger, concatenated."""
    with store.read_transaction() as db:
        return [
            sighting_id
            for stranger_id in stranger_ids
            for sighting_id in select_best_sighting_ids(db, sanitize_row_id(stranger_id), count)
        ]


def merge_strangers(store: Store, stranger_ids: int | Sequence[int], target_id: int) -> Stranger:
    """Move all sightings of `stranger_ids` to `target_id` atomically, and return the target."""
    with store.write_transaction() as db:
        unique_ids = _require_strangers(db.conn, stranger_ids)
        if target_id in unique_ids:
            raise UsageError(f"Stranger {target_id} cannot be merged into itself.")
        require_stranger(db.conn, target_id)
        db.conn.executemany(
            "UPDATE sightings SET stranger_id = ? WHERE stranger_id = ?",
            [(target_id, stranger_id) for stranger_id in unique_ids],
        )
        return _summarize_stranger(db.conn, target_id)


def split_stranger(store: Store, sighting_ids: Sequence[int]) -> Stranger:
    """Move a proper subset of one stranger's sightings to a new stranger, and return it."""
    unique_ids = set(sighting_ids)
    with store.write_transaction() as db:
        stranger_ids = {
            get_sighting_row(db.conn, sighting_id)["stranger_id"] for sighting_id in unique_ids
        }
        if len(stranger_ids) != 1 or None in stranger_ids:
            raise UsageError("The sightings to split off must all belong to one stranger.")
        (original_id,) = stranger_ids
        if _summarize_stranger(db.conn, original_id).sightings == len(unique_ids):
            raise UsageError(
                f"Those are all of stranger {original_id}'s sightings; leave at least one."
            )
        new_id = insert_row(db, "strangers", {"split_from": original_id})
        db.conn.executemany(
            "UPDATE sightings SET stranger_id = ? WHERE id = ?",
            [(new_id, sighting_id) for sighting_id in unique_ids],
        )
        return _summarize_stranger(db.conn, new_id)


def set_dismissed(store: Store, stranger_ids: int | Sequence[int], dismissed: bool) -> None:
    """Change all of `stranger_ids`, or none if one of them does not exist."""
    with store.write_transaction() as db:
        db.conn.executemany(
            "UPDATE strangers SET dismissed = ? WHERE id = ?",
            [(dismissed, stranger_id) for stranger_id in _require_strangers(db.conn, stranger_ids)],
        )


def has_ungrouped_sightings(store: Store) -> bool:
    with store.read_transaction() as db:
        cursor = db.execute(
            """SELECT 1 FROM sightings INDEXED BY sightings_to_group
            CROSS JOIN runs ON runs.id = run_id AND shown
            WHERE person_id IS NULL AND stranger_id IS NULL AND has_shots AND NOT in_view"""
        )
        return cursor.fetchone() is not None


def load_pooled_templates(store: Store, model_id: str, count: int) -> list[PooledTemplates]:
    """Return the templates of the `count` most recently seen strangers, most recent first."""
    with store.read_transaction() as db:
        rows = db.execute(
            f"""SELECT id, version, coalesce(band, 0), CAST(vectors AS BLOB), checksum
            FROM (SELECT id, version FROM strangers s {_LATEST_FIRST} LIMIT ?)
            LEFT JOIN stranger_templates ON stranger_id = id AND model = ?""",
            [count, model_id],
        )
        return [
            PooledTemplates(id_, version, band, vectors if is_intact(checksum, vectors) else None)
            for id_, version, band, vectors, checksum in rows
        ]


def save_pooled_templates(
    store: Store, model_id: str, pooled_templates: Sequence[PooledTemplates]
) -> None:
    """Cache pooled templates, skipping strangers whose version has changed."""
    with store.write_transaction() as db:
        db.conn.executemany(
            """INSERT OR REPLACE INTO stranger_templates
                (stranger_id, model, band, vectors, checksum)
            SELECT id, :model, :band, :vectors, :checksum FROM strangers
            WHERE id = :stranger_id AND version = :version""",
            [
                vars(pooled) | {"model": model_id, "checksum": compute_checksum(pooled.vectors)}
                for pooled in pooled_templates
            ],
        )


def overlaps_in_time(store: Store, stranger_id: int, sighting: SightingFeatures) -> bool:
    """Return whether the stranger has a sighting in the same run that overlaps `sighting`."""
    with store.read_transaction() as db:
        cursor = db.execute(
            """SELECT 1 FROM sightings INDEXED BY sightings_together
            WHERE stranger_id = ? AND run_id = ? AND end_s >= ? AND start_s <= ?""",
            [stranger_id, sighting.run_id, sighting.start_s, sighting.end_s],
        )
        return cursor.fetchone() is not None


def assign_strangers(store: Store, assignments: dict[int, int]) -> dict[int, int] | None:
    """Store `assignments` of sighting id to stranger id. A negative id denotes a new stranger.

    Return the created ids, keyed by negative id. If a concurrent writer has changed any of the
    sightings or deleted any of the strangers, store nothing and return None.
    """
    existing_ids = {stranger_id for stranger_id in assignments.values() if stranger_id > 0}
    with store.write_transaction() as db:
        ungrouped_count, existing_count = db.execute(
            """SELECT (SELECT count(*) FROM json_each(?) CROSS JOIN sightings s ON s.id = value
                    WHERE person_id IS NULL AND stranger_id IS NULL AND has_shots),
                (SELECT count(*) FROM json_each(?) CROSS JOIN strangers s ON s.id = value)""",
            [json.dumps(list(assignments)), json.dumps(list(existing_ids))],
        ).fetchone()
        if (ungrouped_count, existing_count) != (len(assignments), len(existing_ids)):
            return None
        created_ids: dict[int, int] = {}
        # Sorting numbers the new strangers in the order of their first sighting.
        for sighting_id, stranger_id in sorted(assignments.items()):
            if stranger_id < 0 and stranger_id not in created_ids:
                created_ids[stranger_id] = insert_row(db, "strangers", {"dismissed": False})
            query = "UPDATE sightings SET stranger_id = ? WHERE id = ?"
            db.execute(query, [created_ids.get(stranger_id, stranger_id), sighting_id])
        return created_ids


def _require_strangers(db: Connection, stranger_ids: int | Sequence[int]) -> list[int]:
    """Return the distinct ids, or raise `NotFoundError` for the first that does not exist."""
    unique_ids = [stranger_ids] if isinstance(stranger_ids, int) else sorted(set(stranger_ids))
    if not unique_ids:
        raise UsageError("At least one stranger must be given.")
    for stranger_id in unique_ids:
        require_stranger(db, stranger_id)
    return unique_ids


def _summarize_stranger(db: Connection, stranger_id: int) -> Stranger:
    source_rows = db.execute(
        """SELECT source, count(*) AS count, min(at) AS first, max(coalesce(ended_at, at)) AS last
        FROM sightings WHERE stranger_id = ? GROUP BY source ORDER BY last DESC""",
        [stranger_id],
    ).fetchall()
    is_dismissed, start_s = db.execute(
        """SELECT dismissed, iif(started_at IS NULL, start_s, NULL) FROM strangers
        JOIN sightings s ON stranger_id = strangers.id
        WHERE strangers.id = ? ORDER BY at DESC, s.id DESC LIMIT 1""",
        [stranger_id],
    ).fetchone()
    return Stranger(
        id=stranger_id,
        sightings=sum(row["count"] for row in source_rows),
        first_at=decode_time(min(row["first"] for row in source_rows)),
        last_at=decode_time(source_rows[0]["last"]),
        sources=tuple(row["source"] for row in source_rows),
        best_sighting=select_best_sighting_ids(db, stranger_id, 1)[0],
        dismissed=bool(is_dismissed),
        start_s=start_s,
    )
