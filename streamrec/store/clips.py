"""The clips of live sightings: their rows, and their files in `<database>-clips`.

A file exists only while its row does, so that erasure finds every file, also after a crash.
Triggers set a row's status to 'deleted'; `delete_marked_clips` then deletes the file and the row.
"""

import errno
import logging
import os
import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from streamrec.core.clip_options import ClipOptions
from streamrec.errors import StoreError
from streamrec.store import log
from streamrec.store.columns import SELECT_IDS, bind_ids, encode_time, insert_row
from streamrec.store.database import Store

if TYPE_CHECKING:
    from sqlite_utils import Database

logger = logging.getLogger(__name__)

RESERVED_BYTES = 256 * 10**6
"""No clip is stored that would leave less free space for the log."""
CRITICAL_FREE_BYTES = 64 * 10**6
"""With less free space, maintenance deletes the oldest clips."""


@dataclass(frozen=True)
class ClipContent:
    """A clip and what it shows. Times are the run's, as in `Sighting.start_s`."""

    sighting_id: int
    start_s: float
    end_s: float
    visible_sighting_ids: Collection[int]
    """All sightings that overlap the clip, including its own."""
    mp4: bytes


def get_clip_directory(store: Store) -> Path:
    return store.path.with_name(f"{store.path.name}-clips")


def save_clip(store: Store, clip: ClipContent, options: ClipOptions) -> None:
    """Store `clip` unless a sighting in it has been erased. Raise `OSError` if it does not fit."""
    budget_bytes = round(options.budget_mb * 10**6) - len(clip.mp4)
    if budget_bytes < 0:
        raise OSError(errno.EFBIG, f"The clip exceeds budget_mb ({options.budget_mb:g})")
    if shutil.disk_usage(store.path.parent).free - len(clip.mp4) < RESERVED_BYTES:
        raise OSError(errno.ENOSPC, f"The disk has less than {RESERVED_BYTES // 10**6} MB free")
    with store.write_transaction() as db:
        if not _insert_clip(db, clip, options):
            return
        _mark_oldest_clips(db, budget_bytes)
    status = "deleted"
    try:
        delete_marked_clips(store)
        if file := _create_clip_file(store, clip.sighting_id):
            with file:
                file.write(clip.mp4)
            status = "complete"
    finally:
        with store.write_transaction() as db:
            query = "UPDATE clips SET status = ? WHERE sighting_id = ? AND status = 'writing'"
            db.execute(query, [status, clip.sighting_id])
        delete_marked_clips(store)


def find_clip(store: Store, sighting_id: int) -> Path | None:
    """Return the path of a sighting's clip, or None. Raise `NotFoundError` for an unknown id."""
    with store.read_transaction() as db:
        log.get_sighting_row(db, sighting_id)
    path = _get_clip_path(store, sighting_id)
    return path if select_sightings_with_clips(store, [sighting_id]) else None


def select_sightings_with_clips(store: Store, sighting_ids: Sequence[int]) -> set[int]:
    with store.read_transaction() as db:
        rows = db.execute(
            f"""SELECT sighting_id FROM clips
            WHERE sighting_id IN ({SELECT_IDS}) AND +status = 'complete'""",
            bind_ids(sighting_ids),
        ).fetchall()
    return {row[0] for row in rows if _get_clip_path(store, row[0]).is_file()}


def expire_clips(store: Store, now: datetime) -> None:
    """Delete the clips that have expired, that a crash left partial, or whose space is needed."""
    condition = """expires_at <= ? OR status = 'writing'
        AND run_id NOT IN (SELECT id FROM runs WHERE status = 'running')"""
    parameters = [encode_time(now)]
    _free_disk_space(store)
    with store.read_transaction() as db:
        has_expired = db.execute(f"SELECT 1 FROM clips WHERE {condition}", parameters).fetchone()
    if has_expired:
        with store.write_transaction() as db:
            db.execute(f"UPDATE clips SET status = 'deleted' WHERE {condition}", parameters)
    delete_marked_clips(store)


def delete_marked_clips(store: Store) -> None:
    """Delete the files, and then the rows, of the clips whose status is 'deleted'."""
    with store.read_transaction() as db:
        rows = db.execute("SELECT sighting_id FROM clips WHERE status = 'deleted'").fetchall()
    _delete_clips(store, [row[0] for row in rows])


def _get_clip_path(store: Store, sighting_id: int) -> Path:
    return get_clip_directory(store) / f"{sighting_id}.mp4"


def _insert_clip(db: Database, clip: ClipContent, options: ClipOptions) -> bool:
    """Return False, without inserting, if the clip shows an erased sighting or has expired."""
    query = f"SELECT count(*) FROM sightings WHERE id IN ({SELECT_IDS})"
    (stored_count,) = db.execute(query, bind_ids(clip.visible_sighting_ids)).fetchone()
    query = "SELECT run_id FROM sightings WHERE id = ? AND has_shots"
    sighting_row = db.execute(query, [clip.sighting_id]).fetchone()
    if sighting_row is None or stored_count < len(clip.visible_sighting_ids):
        return False
    row = {
        "sighting_id": clip.sighting_id,
        "run_id": sighting_row[0],
        "start_s": clip.start_s,
        "end_s": clip.end_s,
        "size_bytes": len(clip.mp4),
        "expires_at": encode_time(datetime.now(UTC) + timedelta(options.retention_days)),
    }
    insert_row(db, "clips", row)
    return True


def _mark_oldest_clips(db: Database, budget_bytes: int) -> None:
    db.execute(
        """UPDATE clips SET status = 'deleted' WHERE sighting_id IN (SELECT sighting_id FROM
            (SELECT sighting_id, sum(size_bytes) OVER (ORDER BY sighting_id DESC) AS total_bytes
            FROM clips WHERE status = 'complete')
        WHERE total_bytes > ?)""",
        [budget_bytes],
    )


def _create_clip_file(store: Store, sighting_id: int) -> BinaryIO | None:
    """Create the file under the write lock, so that an erasure either prevents or deletes it."""
    with store.write_transaction() as db:
        query = "SELECT 1 FROM clips WHERE sighting_id = ? AND status = 'writing'"
        if not db.execute(query, [sighting_id]).fetchone():
            return None
        get_clip_directory(store).mkdir(mode=0o700, exist_ok=True)
        path = _get_clip_path(store, sighting_id)
        return open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600))


def _free_disk_space(store: Store) -> None:
    if not get_clip_directory(store).is_dir():
        return
    missing_bytes = CRITICAL_FREE_BYTES - shutil.disk_usage(store.path.parent).free
    if missing_bytes <= 0:
        return
    with store.read_transaction() as db:
        rows = db.execute(
            """SELECT sighting_id FROM (SELECT sighting_id,
                sum(size_bytes) OVER (ORDER BY sighting_id) - size_bytes AS preceding_bytes
                FROM clips WHERE status = 'complete')
            WHERE preceding_bytes < ?""",
            [missing_bytes],
        ).fetchall()
    if rows:
        logger.warning("Deleting the %d oldest clips, because the disk is almost full", len(rows))
    _delete_clips(store, [row[0] for row in rows])


def _delete_clips(store: Store, sighting_ids: Sequence[int]) -> None:
    if not sighting_ids:
        return
    for path in (_get_clip_path(store, sighting_id) for sighting_id in sighting_ids):
        try:
            path.unlink()
        except FileNotFoundError, NotADirectoryError:
            continue
        except OSError as error:
            raise StoreError(f"The clip {path} cannot be deleted: {error.strerror}.") from error
    with store.write_transaction() as db:
        query = f"DELETE FROM clips WHERE sighting_id IN ({SELECT_IDS})"
        db.execute(query, bind_ids(sighting_ids))
