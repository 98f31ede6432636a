"""Names that a user gives to unnamed sightings, recorded so that they can be undone."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from sqlite3 import Connection, Row

from streamrec.errors import NotFoundError, UsageError
from streamrec.store import corrections, people, strangers
from streamrec.store.columns import insert_row, sanitize_row_id
from streamrec.store.database import Store
from streamrec.store.log import get_sighting_row, require_stranger
from streamrec.values import EnrolmentSample

_REJECTIONS_PER_SPLIT = 3


@dataclass(frozen=True)
class SightingTarget:
    """One unnamed sighting, which may still be in view."""

    sighting_id: int


type NamingTarget = int | SightingTarget
"""The id of a stranger, or one sighting."""


def list_best_sighting_ids(store: Store, target: NamingTarget, count: int) -> list[int]:
    """Return the ids of the target's `count` highest-quality sightings."""
    with store.read_transaction() as db:
        return _select_sighting_ids(db, target, count)


def record_naming(
    store: Store,
    target: NamingTarget,
    name: str,
    samples: Sequence[EnrolmentSample],
    model_id: str,
    *,
    existing: bool | None = None,
    force: bool = False,
) -> tuple[int, int]:
    """Enroll `samples` and assign `name` to the target's sightings, in one transaction.

    Return the id of the naming and the number of its sightings.
    """
    with store.write_transaction() as db:
        sighting_ids = _select_sighting_ids(db.conn, target)
        if not {sample.sighting_id for sample in samples} <= set(sighting_ids):
            raise UsageError("The stranger's sightings have just changed; review them again.")
        person_id, is_created = people.get_or_create_person(db, name, existing, force=force)
        stranger_id, is_dismissed = db.execute(
            """SELECT stranger_id, coalesce(dismissed, 0) FROM sightings
            LEFT JOIN strangers ON strangers.id = stranger_id WHERE sightings.id = ?""",
            sighting_ids[:1],
        ).fetchone()
        row = {"person_id": person_id, "created_person": is_created}
        row |= {"stranger_id": stranger_id, "dismissed": is_dismissed}
        naming_id = insert_row(db, "namings", row)
        for sample in samples:
            people.insert_photo(db, person_id, sample, model_id, naming_id)
        if isinstance(target, int):
            for sighting_id in _select_split_sighting_ids(db.conn, target):
                corrections.insert_rejection(db, sighting_id, person_id, naming_id)
        rows = [{"id": id_, "person": person_id, "naming": naming_id} for id_ in sighting_ids]
        db.conn.executemany(
            "DELETE FROM rejections WHERE person_id = :person AND sighting_id = :id", rows
        )
        db.conn.executemany(
            """UPDATE sightings SET person_id = :person, stranger_id = NULL, by_hand = 1,
                score = iif(candidate_id = :person, score, NULL), candidate_id = :person,
                naming_id = :naming
            WHERE id = :id""",
            rows,
        )
    return naming_id, len(sighting_ids)


def get_photo_removal(store: Store, naming_id: int) -> people.PhotoRemoval:
    """Return the photos that undoing a naming removes."""
    with store.read_transaction() as db:
        person_id = _get_naming_row(db, naming_id)["person_id"]
        return people.select_photo_removal(db, person_id, "naming_id", naming_id)


def undo_naming(store: Store, naming_id: int, unmatched_ids: Collection[int] = ()) -> None:
    """Restore the stranger, and delete the photos, rejections and person that a naming created.

    The sightings `unmatched_ids` lose the person's name as well.
    """
    with store.write_transaction() as db:
        naming = dict(_get_naming_row(db.conn, naming_id))
        people.delete_photos(db, "naming_id", naming_id)
        db.execute("DELETE FROM rejections WHERE naming_id = :id", naming)
        db.execute(
            """INSERT OR IGNORE INTO strangers (id, dismissed) SELECT :stranger_id, :dismissed
            WHERE :stranger_id IS NOT NULL AND EXISTS (SELECT 1 FROM sightings
                WHERE naming_id = :id AND person_id = :person_id AND by_hand AND has_shots)""",
            naming,
        )
        db.execute(
            """UPDATE sightings SET person_id = NULL, by_hand = 0,
                stranger_id = iif(by_hand AND has_shots, :stranger_id, NULL),
                candidate_id = iif(score IS NULL, NULL, candidate_id)
            WHERE naming_id = :id AND person_id = :person_id""",
            naming,
        )
        people.clear_names(db, naming["person_id"], unmatched_ids)
        db.execute("DELETE FROM namings WHERE id = :id", naming)
        is_in_use = db.execute(
            """SELECT 1 FROM photos WHERE person_id = :person_id
            UNION ALL SELECT 1 FROM namings WHERE person_id = :person_id""",
            naming,
        ).fetchone()
        if naming["created_person"] and is_in_use:
            # Undoing the person's remaining namings must delete the person as well.
            db.execute("UPDATE namings SET created_person = 1 WHERE person_id = :person_id", naming)
        elif naming["created_person"]:
            db.execute("UPDATE sightings SET person_id = NULL WHERE person_id = :person_id", naming)
            db.execute("UPDATE sightings SET score = NULL WHERE candidate_id = :person_id", naming)
            db.execute("DELETE FROM people WHERE id = :person_id", naming)


def _select_sighting_ids(db: Connection, target: NamingTarget, count: int = -1) -> list[int]:
    """Return `count` ids by descending quality, or all for -1. Raise if the target is stale."""
    if isinstance(target, int):
        require_stranger(db, target)
        return strangers.select_best_sighting_ids(db, target, count)
    if name := get_sighting_row(db, target.sighting_id)["name"]:
        raise UsageError(f"Sighting {target.sighting_id} is already named {name}.")
    return [target.sighting_id]


def _select_split_sighting_ids(db: Connection, stranger_id: int) -> list[int]:
    """Return the best sightings of the strangers that a split declared to be other people."""
    rows = db.execute(
        """SELECT id FROM strangers WHERE split_from = :stranger
        OR id = (SELECT split_from FROM strangers WHERE id = :stranger)""",
        {"stranger": stranger_id},
    )
    return [
        sighting_id
        for (other_id,) in rows.fetchall()
        for sighting_id in strangers.select_best_sighting_ids(db, other_id, _REJECTIONS_PER_SPLIT)
    ]


def _get_naming_row(db: Connection, naming_id: int) -> Row:
    query = "SELECT * FROM namings WHERE id = ?"
    row: Row | None = db.execute(query, [sanitize_row_id(naming_id)]).fetchone()
    if row is None:
        raise NotFoundError(f"There is no naming {naming_id} to undo.")
    return row
