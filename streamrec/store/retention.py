"""Expiry of sightings' face samples, and deletion of old log entries."""

import logging
from dataclasses import dataclass
from datetime import datetime, timedelta

from streamrec.errors import UsageError
from streamrec.store import clips, clock, erasure, integrity, outbox, purge
from streamrec.store.columns import SELECT_IDS, bind_ids, encode_time
from streamrec.store.database import Store

logger = logging.getLogger(__name__)

MAX_RETENTION_DAYS = 36_500
EXPIRY_PURGE_DELAY = timedelta(hours=1)
"""Expiry is frequent, so the deletions of this period share one purge."""
_BATCH_SIZE = 500  # rows per transaction, small enough not to block a live source
_UNNAMED_CONDITION = """INDEXED BY sightings_to_expire WHERE person_id IS NULL AND NOT EXISTS
    (SELECT 1 FROM rejections WHERE sighting_id = sightings.id AND rejected_at > :cutoff)"""
_NAMED_CONDITION = "INDEXED BY sightings_named_to_expire WHERE person_id IS NOT NULL"


@dataclass(frozen=True)
class Pruned:
    """The result of `prune_log`."""

    sightings: int
    """Number of sightings deleted from the log."""
    faces: int
    """Number of sightings whose expired samples were deleted. Their rows remain."""


def get_stranger_days(store: Store) -> int:
    with store.read_transaction() as db:
        days: int = db.execute("SELECT stranger_days FROM state").fetchone()[0]
    return days


def set_stranger_days(store: Store, days: int) -> None:
    """Store the retention period in the database, so that all processes apply the same one."""
    _save_retention_days(store, "stranger_days", days, "strangers' faces")


def get_named_days(store: Store) -> int | None:
    """Return the retention period of named sightings' samples; None if they do not expire."""
    with store.read_transaction() as db:
        days: int | None = db.execute("SELECT named_days FROM state").fetchone()[0]
    return days


def set_named_days(store: Store, days: int | None) -> None:
    _save_retention_days(store, "named_days", days, "the faces of named sightings")


def set_keep_faces(store: Store, keep_faces: bool, fingerprint: str | None = None) -> None:
    """Exempt one recording from expiry, or end that. Without `fingerprint`, apply to all."""
    condition = "fingerprint IS NOT NULL" if fingerprint is None else "fingerprint = :fingerprint"
    update = "SET keep_faces = :keep_faces WHERE keep_faces != :keep_faces"
    parameters = {"keep_faces": keep_faces, "fingerprint": fingerprint}
    with store.write_transaction() as db:
        db.execute(f"UPDATE recordings {update} AND {condition}", parameters)
        db.execute(
            f"UPDATE sightings {update} AND run_id IN (SELECT id FROM runs WHERE {condition})",
            parameters,
        )


def count_kept_recordings(store: Store) -> int:
    """Return the number of recordings in the log that are exempt from expiry."""
    with store.read_transaction() as db:
        query = "SELECT count(*) FROM recordings JOIN runs USING (fingerprint) WHERE keep_faces"
        recording_count: int = db.execute(f"{query} AND shown").fetchone()[0]
    return recording_count


def expire_faces(store: Store) -> int:
    """Delete the samples of sightings past their retention period, and count those sightings."""
    now = clock.read_trusted_time(store)
    outbox.expire_alerts(store, now)  # alerts expire on the same schedule
    expired_count = _expire_samples(store, _UNNAMED_CONDITION, get_stranger_days(store), now)
    if (named_days := get_named_days(store)) is not None:
        expired_count += _expire_samples(store, _NAMED_CONDITION, named_days, now)
    clips.expire_clips(store, now)
    if expired_count:
        store.truncate_wal()
        logger.info("Deleted the expired face samples of %d sightings", expired_count)
    return expired_count


def prune_log(store: Store, before: datetime | None) -> Pruned:
    """Delete log entries that ended before `before`, expire samples, and shrink the file."""
    deleted_count = _delete_history(store, encode_time(before)) if before else 0
    result = Pruned(deleted_count, expire_faces(store))
    integrity.delete_damaged_vectors(store)
    purge.release_free_pages(store)
    purge.purge_deleted_data(store)
    return result


def _save_retention_days(store: Store, column: str, days: int | None, subject: str) -> None:
    if days is not None and not 0 <= days <= MAX_RETENTION_DAYS:
        raise UsageError(
            f"The retention period for {subject} must be 0 to {MAX_RETENTION_DAYS} days, "
            f"not {days}."
        )
    with store.write_transaction() as db:
        db.execute(f"UPDATE state SET {column} = ?", [days])


def _expire_samples(store: Store, condition: str, days: int, now: datetime) -> int:
    # A period of 0 days does not depend on the clock.
    parameters = {"cutoff": encode_time(now - timedelta(days)) if days else "9999"}
    select_expired = f"""SELECT id FROM sightings {condition}
        AND has_shots AND NOT keep_faces AND logged_at <= :cutoff AND NOT in_view
        LIMIT {_BATCH_SIZE}"""
    expired_count = 0
    while True:
        # Usually nothing has expired, so check before waiting for the write lock.
        with store.read_transaction() as db:
            if not db.execute(select_expired, parameters).fetchone():
                return expired_count
        with store.write_transaction() as db:
            # A trigger deletes the samples and all rows derived from them.
            query = f"UPDATE sightings SET has_shots = 0 WHERE id IN ({select_expired})"
            expired_count += db.execute(query, parameters).rowcount
            purge.schedule_purge(db, EXPIRY_PURGE_DELAY)


def _delete_history(store: Store, cutoff: str) -> int:
    select_old = f"""SELECT s.id, is_complete FROM sightings s
        CROSS JOIN runs ON runs.id = run_id LEFT JOIN recordings USING (fingerprint)
        WHERE at < :cutoff AND coalesce(ended_at, logged_at) < :cutoff AND NOT in_view
        LIMIT {_BATCH_SIZE}"""
    deleted_count, parameters = 0, {"cutoff": cutoff}
    while True:
        with store.write_transaction() as db:
            rows = db.execute(select_old, parameters).fetchall()
            # A batch skips a complete recording, but would log these again from an incomplete one.
            erasure.insert_tombstones(db, [row["id"] for row in rows if row["is_complete"] == 0])
            query = f"DELETE FROM sightings WHERE id IN ({SELECT_IDS})"
            db.execute(query, bind_ids(row["id"] for row in rows))
            purge.schedule_purge(db)
        deleted_count += len(rows)
        if len(rows) < _BATCH_SIZE:
            break
    with store.write_transaction() as db:
        db.execute("DELETE FROM outbox WHERE queued_at < :cutoff AND NOT held", parameters)
        db.execute("DELETE FROM outages WHERE ended_at < :cutoff", parameters)
        db.execute(
            """DELETE FROM runs WHERE status != 'running' AND alive_at < :cutoff
            AND NOT EXISTS (SELECT 1 FROM sightings WHERE run_id = runs.id)
            AND source NOT IN (SELECT source FROM outages)""",
            parameters,
        )
    logger.info("Deleted %d sightings that ended before %s", deleted_count, cutoff)
    return deleted_count
