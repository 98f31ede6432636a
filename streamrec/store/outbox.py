"""The persistent alert queue.

Rows refer to people by id, and names are resolved at delivery, so `rename` and `forget` also apply
to queued alerts. A departure is stored with its arrival and marked `held`, to survive a crash.
"""

import json
import logging
from base64 import b64encode
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from streamrec.records import record
from streamrec.store import log
from streamrec.store.columns import decode_time, encode_time, insert_row
from streamrec.store.database import Store
from streamrec.values import Sighting

if TYPE_CHECKING:
    from sqlite_utils import Database

logger = logging.getLogger(__name__)

MAX_QUEUE_LENGTH = 10_000
"""Limit per channel. When it is exceeded, the oldest alerts are dropped."""
MAX_ALERT_AGE = timedelta(days=30)
MAX_PICTURE_COUNT = 200
"""Limit per channel. Older alerts are sent without their image."""


def enqueue_arrival(
    store: Store,
    picture_kinds: Mapping[str, str],
    sighting: Sighting,
    person_id: int | None,
    frame_jpeg: bytes | None = None,
) -> int:
    """Queue an arrival and a held departure per channel. Return the number of dropped alerts.

    `picture_kinds` maps each channel key to `face`, `frame` or `none`. A channel is skipped if an
    earlier run of the same recording has announced this sighting's position to it.
    """
    with store.write_transaction() as db:
        is_deleted_query = "SELECT 1 WHERE ? NOT IN (SELECT id FROM people)"
        if person_id and db.execute(is_deleted_query, [person_id]).fetchone():
            return 0
        columns = _encode_alert(db, sighting) | {"person_id": person_id, "queued_at": encode_time()}
        # Read in this transaction, so that no image of an erased sighting is queued.
        face_jpeg = log.select_best_crop(db.conn, sighting.id)
        images = {"face": face_jpeg, "frame": frame_jpeg} if face_jpeg else {}
        dropped_count = 0
        for channel_key, picture_kind in picture_kinds.items():
            if not _advance_position(db, channel_key, sighting):
                continue
            image_column = {picture_kind: images[picture_kind]} if picture_kind in images else {}
            row = columns | {"receiver": channel_key}
            insert_row(db, "outbox", row | image_column | {"kind": "arrived", "held": False})
            insert_row(db, "outbox", row | {"kind": "left", "held": True})
            dropped_count += db.execute(
                """DELETE FROM outbox WHERE id IN (SELECT id FROM outbox WHERE receiver = ?
                ORDER BY held DESC, id DESC LIMIT -1 OFFSET ?)""",
                [channel_key, MAX_QUEUE_LENGTH],
            ).rowcount
            db.execute(
                """UPDATE outbox SET face = NULL, frame = NULL WHERE id IN (SELECT id FROM outbox
                WHERE receiver = ? AND (face IS NOT NULL OR frame IS NOT NULL)
                ORDER BY id DESC LIMIT -1 OFFSET ?)""",
                [channel_key, MAX_PICTURE_COUNT],
            )
    return dropped_count


def enqueue_departure(store: Store, sighting: Sighting) -> None:
    """Queue the held departure of `sighting`, with the same person as its arrival."""
    with store.write_transaction() as db:
        _release_held_departures(db, sighting.id, _encode_alert(db, sighting))


def enqueue_abandoned_departures(store: Store) -> None:
    """Queue the held departures of sightings that have ended, as after a process was killed."""
    query = """SELECT DISTINCT sighting_id, fields, end_s, ended_at FROM outbox
        LEFT JOIN sightings ON sightings.id = sighting_id WHERE held AND in_view IS NOT 1"""
    with store.write_transaction() as db:
        for sighting_id, fields_json, end_s, ended_at in db.execute(query).fetchall():
            fields = json.loads(fields_json)
            if end_s is not None:
                ended_at = ended_at and decode_time(ended_at).isoformat(timespec="milliseconds")
                fields |= {"end_s": end_s, "ended_at": ended_at}
            _release_held_departures(db, sighting_id, {"fields": json.dumps(fields)})


def get_next_alert(store: Store, channel_key: str) -> dict[str, Any] | None:
    """Return the oldest deliverable alert: the JSON of `watch --events`, plus its id as `alert`."""
    with store.read_transaction() as db:
        row = db.execute(
            """SELECT *, (SELECT name FROM people WHERE id = person_id) AS name,
                (SELECT name FROM people WHERE id = candidate_id) AS candidate
            FROM outbox WHERE receiver = ? AND held = 0 ORDER BY id LIMIT 1""",
            [channel_key],
        ).fetchone()
    if row is None:
        return None
    match_fields = {column: row[column] for column in ("name", "candidate", "score")}
    alert = {"alert": row["id"], "event": row["kind"], **match_fields, **json.loads(row["fields"])}
    if jpeg := row["frame"] or row["face"]:
        alert["picture"] = b64encode(jpeg).decode()
    return alert


def remove_alert(store: Store, alert_id: int) -> None:
    with store.write_transaction() as db:
        db.execute("DELETE FROM outbox WHERE id = ?", [alert_id])


def count_pending_alerts(store: Store, channel_key: str) -> int:
    with store.read_transaction() as db:
        query = "SELECT count(*) FROM outbox WHERE receiver = ? AND held = 0"
        return int(db.execute(query, [channel_key]).fetchone()[0])


def expire_alerts(store: Store, now: datetime) -> None:
    """Delete alerts older than `MAX_ALERT_AGE`, such as those for a channel no longer in use."""
    from_expired = "FROM outbox WHERE queued_at < ?"
    parameters = [encode_time(now - MAX_ALERT_AGE)]
    with store.read_transaction() as db:
        has_expired = db.execute(f"SELECT 1 {from_expired}", parameters).fetchone()
    if has_expired:
        with store.write_transaction() as db:
            deleted_count = db.execute(f"DELETE {from_expired}", parameters).rowcount
        logger.warning("Deleted %d undelivered alerts that had expired", deleted_count)


def _advance_position(db: Database, channel_key: str, sighting: Sighting) -> bool:
    """Store a recording's announced position. Return False if another run has already passed it."""
    run = db.execute(
        """SELECT run_id, fingerprint FROM sightings JOIN runs ON runs.id = run_id
        JOIN recordings USING (fingerprint) WHERE sightings.id = ?""",
        [sighting.id],
    ).fetchone()
    if run is None:
        return True
    parameters = [run["fingerprint"], channel_key, run["run_id"], sighting.start_s]
    query = """SELECT 1 FROM alert_positions
        WHERE fingerprint = ? AND receiver = ? AND run_id != ? AND start_s >= ?"""
    if db.execute(query, parameters).fetchone():
        return False
    db.execute(
        """INSERT INTO alert_positions VALUES (?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET start_s = max(start_s, excluded.start_s)""",
        parameters,
    )
    return True


def _encode_alert(db: Database, sighting: Sighting) -> dict[str, Any]:
    fields = record(sighting)
    del fields["name"]
    query = "SELECT id FROM people WHERE name = ?"
    candidate_row = db.execute(query, [fields.pop("candidate")]).fetchone()
    score = fields.pop("score")
    return {
        "sighting_id": sighting.id,
        "candidate_id": candidate_row and candidate_row[0],
        "score": candidate_row and score,
        "fields": json.dumps(fields),
    }


def _release_held_departures(db: Database, sighting_id: int, changes: dict[str, Any]) -> None:
    held_rows = db.execute(
        "DELETE FROM outbox WHERE sighting_id = ? AND held RETURNING *", [sighting_id]
    ).fetchall()
    for row in held_rows:
        # A new id moves the alert to the end of the queue.
        queue_columns = {"id": None, "held": 0, "queued_at": encode_time()}
        insert_row(db, "outbox", dict(row) | changes | queue_columns)
