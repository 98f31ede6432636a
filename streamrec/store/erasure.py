"""Erasure of a person, a stranger or single sightings, so that no later batch restores them.

Each function deletes in one transaction, and returns when the bytes are gone from the file.
"""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from sqlite3 import Row
from typing import TYPE_CHECKING

from streamrec.store import clips, erasure_plans, people, purge
from streamrec.store.columns import SELECT_IDS, bind_ids, decode_box
from streamrec.store.database import Store
from streamrec.values import Box, TrackSnapshot

if TYPE_CHECKING:
    from sqlite_utils import Database

logger = logging.getLogger(__name__)

_SELECT_TOMBSTONES = f"""SELECT fingerprint, start_s, end_s, x, y, w, h,
    NOT EXISTS (SELECT 1 FROM sightings other WHERE other.run_id = s.run_id AND other.id != s.id
        AND other.start_s <= s.end_s AND other.end_s >= s.start_s) AS was_alone,
    (SELECT coalesce(max(id), 0) FROM people) AS max_person_id
    FROM sightings s CROSS JOIN runs ON runs.id = s.run_id
    WHERE s.id IN ({SELECT_IDS}) AND fingerprint IS NOT NULL"""
_TIME_MARGIN_S = 0.1  # gives a single-frame sighting a duration


@dataclass(frozen=True)
class Tombstone:
    """The position of an erased sighting in a recording. It has no name and no face data."""

    start_s: float
    end_s: float
    box: Box
    was_alone: bool
    """Whether no other sighting overlapped it in time, so that its interval identifies it."""
    max_person_id: int
    """A person with a higher id was enrolled after the erasure."""

    def covers_track(self, snapshot: TrackSnapshot, person_ids: Mapping[str, int]) -> bool:
        """Return whether storing `snapshot` would restore the erased sighting."""
        if snapshot.match.name and person_ids[snapshot.match.name] > self.max_person_id:
            return False
        return self.covers_position(snapshot.start_s, snapshot.end_s, snapshot.samples[0].box)

    def covers_position(self, start_s: float, end_s: float, box: Box) -> bool:
        overlap_s = min(self.end_s, end_s) - max(self.start_s, start_s)
        return overlap_s + _TIME_MARGIN_S > (end_s - start_s + _TIME_MARGIN_S) / 2 and (
            self.was_alone or self.box.is_same_face(box)
        )


def forget_person(store: Store, name: str) -> None:
    """Erase a person, their photos, templates and sightings, and all references to them."""
    with _erasure_transaction(store) as db:
        _delete_subject(db, name, [])


def erase_plan(store: Store, plan: erasure_plans.ErasurePlan) -> None:
    sighting_ids = [sighting.id for sighting in plan.sightings]
    match_ids = [match.id for match in plan.matches]
    erase_confirmed(store, plan.name, sighting_ids, match_ids, plan.digest)


def erase_confirmed(
    store: Store,
    name: str | None,
    sighting_ids: Sequence[int],
    match_ids: Sequence[int],
    digest: str,
) -> None:
    """Erase what an `ErasurePlan` lists, or nothing if it has changed since the plan was made."""
    with _erasure_transaction(store) as db:
        erasure_plans.verify_plan(db.conn, name, sighting_ids, match_ids, digest)
        _delete_subject(db, name, [*sighting_ids, *match_ids])


def delete_sightings(db: Database, sighting_ids: Sequence[int]) -> None:
    """Delete sightings with all data derived from them, and leave tombstones in their place."""
    parameters = bind_ids(sighting_ids)
    insert_tombstones(db, sighting_ids)
    db.execute(f"DELETE FROM outbox WHERE sighting_id IN ({SELECT_IDS})", parameters)
    db.execute(f"DELETE FROM photos WHERE sighting_id IN ({SELECT_IDS})", parameters)
    query = f"DELETE FROM sightings WHERE id IN ({SELECT_IDS}) RETURNING run_id"
    run_ids = {row[0] for row in db.execute(query, parameters)}
    # The path of a recording that shows only one person often contains that person's name.
    db.execute(
        f"""DELETE FROM runs WHERE id IN ({SELECT_IDS}) AND NOT live AND status != 'running'
        AND NOT EXISTS (SELECT 1 FROM sightings WHERE run_id = runs.id)""",
        bind_ids(run_ids),
    )
    purge.schedule_purge(db)


def insert_tombstones(db: Database, sighting_ids: Sequence[int]) -> None:
    """Record the positions of those sightings that are in a recording."""
    db.execute(f"INSERT INTO tombstones {_SELECT_TOMBSTONES}", bind_ids(sighting_ids))


def list_tombstones(store: Store, fingerprint: str) -> list[Tombstone]:
    with store.read_transaction() as db:
        rows = db.execute("SELECT * FROM tombstones WHERE fingerprint = ?", [fingerprint])
        return list(map(_decode_tombstone, rows))


@contextmanager
def _erasure_transaction(store: Store) -> Iterator[Database]:
    with store.write_transaction() as db:
        yield db
    try:
        clips.delete_marked_clips(store)
    finally:
        purge.purge_deleted_data(store)


def _delete_subject(db: Database, name: str | None, sighting_ids: Sequence[int]) -> None:
    """Delete `sighting_ids`, and the person `name` with all of their sightings."""
    person_id = None if name is None else people.require_person_id(db, name)
    rows = db.execute("SELECT id FROM sightings WHERE person_id = ?", [person_id])
    sighting_ids = list({*sighting_ids, *(row["id"] for row in rows)})
    delete_sightings(db, list({*sighting_ids, *_iter_hidden_copies(db, sighting_ids)}))
    if person_id is not None:
        _delete_person(db, person_id)


def _delete_person(db: Database, person_id: int) -> None:
    for table in ("sightings", "outbox"):
        db.execute(f"UPDATE {table} SET score = NULL WHERE candidate_id = ?", [person_id])
    db.execute(
        """UPDATE recordings SET label = NULL
        WHERE instr(lower(label), (SELECT lower(name) FROM people WHERE id = ?))""",
        [person_id],
    )
    db.execute("DELETE FROM people WHERE id = ?", [person_id])
    logger.info("Erased person %d", person_id)


def _iter_hidden_copies(db: Database, sighting_ids: Sequence[int]) -> Iterator[int]:
    """Yield the ids of the same faces in unfinished runs of their recordings, which `log` hides."""
    query = f"""{_SELECT_TOMBSTONES}
        AND fingerprint IN (SELECT fingerprint FROM runs WHERE NOT shown)"""
    for row in db.execute(query, bind_ids(sighting_ids)).fetchall():
        tombstone = _decode_tombstone(row)
        for other in db.execute(
            """SELECT s.* FROM runs CROSS JOIN sightings s ON run_id = runs.id
            WHERE fingerprint = :fingerprint AND NOT shown
            AND start_s <= :end_s AND end_s >= :start_s""",
            dict(row),
        ):
            if tombstone.covers_position(other["start_s"], other["end_s"], decode_box(other)):
                yield other["id"]


def _decode_tombstone(row: Row) -> Tombstone:
    return Tombstone(
        row["start_s"], row["end_s"], decode_box(row), row["was_alone"], row["max_person_id"]
    )
