"""Enrolled people and their photos."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from sqlite3 import Connection, Row
from typing import TYPE_CHECKING, Literal

from streamrec.core.names import compute_name_key, normalize_name, validate_new_name
from streamrec.errors import ConflictError, NotFoundError, UsageError
from streamrec.store import templates
from streamrec.store.columns import (
    decode_time,
    encode_sample,
    encode_time,
    insert_row,
    sanitize_row_id,
)
from streamrec.store.database import Store
from streamrec.store.purge import schedule_purge
from streamrec.values import EnrolledPhoto, EnrolmentSample, FaceSample, Person

if TYPE_CHECKING:
    from sqlite_utils import Database


type PhotoColumn = Literal["id", "person_id", "sighting_id", "naming_id"]


@dataclass(frozen=True)
class PhotoRemoval:
    """The photos of one person that a change deletes."""

    person_id: int
    name: str
    photo_ids: frozenset[int]


def list_people(store: Store) -> list[Person]:
    with store.read_transaction() as db:
        rows = db.execute(
            "SELECT name, (SELECT count(*) FROM photos WHERE person_id = people.id) "
            "FROM people ORDER BY name COLLATE NOCASE"
        )
        return [Person(*row) for row in rows]


def get_person(store: Store, name: str) -> Person:
    with store.read_transaction() as db:
        return Person(normalize_name(name), count_photos(db, require_person_id(db, name)))


def get_person_id(store: Store, name: str) -> int:
    with store.read_transaction() as db:
        return require_person_id(db, name)


def list_all_photos(store: Store) -> list[tuple[int, str, str]]:
    """Return the id, person name and source of every enrolled photo, oldest first."""
    query = """SELECT photos.id, name, source FROM photos JOIN people ON people.id = person_id
        ORDER BY 1"""
    with store.read_transaction() as db:
        return list(map(tuple, db.execute(query)))


def list_photo_templates(store: Store, name: str, model_id: str) -> list[Row]:
    """Return `id`, `quality` and `vectors` (None unless cached) of each photo of `name`."""
    with store.read_transaction() as db:
        return db.execute(
            """SELECT photos.id, quality, vectors
            FROM people JOIN photos ON person_id = people.id
            LEFT JOIN templates ON photo_id = photos.id AND model = ? WHERE name = ?""",
            [model_id, name],
        ).fetchall()


def require_person_id(db: Connection | Database, name: str) -> int:
    """Return the id for `name`, or raise `NotFoundError` that suggests a similar name."""
    name = normalize_name(name)
    if (person_id := _find_person_id(db, name)) is not None:
        return person_id
    query = "SELECT name FROM people WHERE instr(lower(name), lower(?))"
    similar_row = db.execute(query, [name]).fetchone()
    hint = f"; did you mean {similar_row['name']!r}?" if similar_row else "."
    raise NotFoundError(f"Nobody named {name!r} is enrolled{hint}")


def resolve_name(store: Store, name: str, existing: bool | None, *, force: bool = False) -> str:
    """Return the spelling under which `name` would be enrolled, or raise why it cannot be.

    With `existing` True, a person must have the name, apart from case and spacing. With False,
    none may. With None, only the exact name denotes an enrolled person. `force` allows a new name
    that differs from an enrolled one only in case or spacing.
    """
    with store.read_transaction() as db:
        return _resolve_name(db, name, existing, force)


def add_photos(
    store: Store,
    name: str,
    samples: Sequence[EnrolmentSample],
    model_id: str,
    *,
    existing: bool | None = None,
    force: bool = False,
) -> int:
    """Enroll `samples` in one transaction, and return the number that were not duplicates."""
    if not samples:
        return 0
    with store.write_transaction() as db:
        person_id, _ = get_or_create_person(db, name, existing, force=force)
        return sum(insert_photo(db, person_id, sample, model_id) for sample in samples)


def create_person(store: Store, name: str) -> Person:
    """Add a person who has no photo yet, or raise `ConflictError` if `name` is taken."""
    with store.write_transaction() as db:
        get_or_create_person(db, name, existing=False, force=False)
    return Person(normalize_name(name), 0)


def get_or_create_person(
    db: Database, name: str, existing: bool | None, *, force: bool
) -> tuple[int, bool]:
    """Return the person's id, and whether it is new. See `resolve_name` for the options."""
    name = _resolve_name(db, name, existing, force)
    if person_id := _find_person_id(db, name):
        return person_id, False
    return insert_row(db, "people", {"name": name, "name_key": compute_name_key(name)}), True


def insert_photo(
    db: Database,
    person_id: int,
    enrolment_sample: EnrolmentSample,
    model_id: str,
    naming_id: int | None = None,
) -> bool:
    """Insert a photo with its templates. Return False if the person has an identical crop."""
    key_columns = {"person_id": person_id, "digest": _compute_digest(enrolment_sample.sample)}
    query = "SELECT 1 FROM photos WHERE person_id = :person_id AND digest = :digest"
    if db.execute(query, key_columns).fetchone():
        return False
    origin_columns = {
        "source": enrolment_sample.source,
        "sighting_id": enrolment_sample.sighting_id,
        "naming_id": naming_id,
        "enrolled_at": encode_time(),
    }
    sample_columns = encode_sample(enrolment_sample.sample)
    photo_id = insert_row(db, "photos", key_columns | origin_columns | sample_columns)
    templates.insert_templates(db, model_id, photo_id, enrolment_sample.templates)
    return True


def list_photos(store: Store, name: str) -> list[EnrolledPhoto]:
    with store.read_transaction() as db:
        rows = db.execute(
            "SELECT id, source, enrolled_at, naming_id FROM photos WHERE person_id = ? ORDER BY id",
            [require_person_id(db, name)],
        )
        return [
            EnrolledPhoto(photo_id, source, decode_time(enrolled_at), naming_id)
            for photo_id, source, enrolled_at, naming_id in rows
        ]


def get_photo_crop(store: Store, photo_id: int) -> bytes:
    """Return the face crop of an enrolled photo as JPEG."""
    with store.read_transaction() as db:
        return bytes(_get_photo_row(db, photo_id)["crop"])


def get_photo_owner(store: Store, photo_id: int) -> str:
    with store.read_transaction() as db:
        person_id = _get_photo_row(db, photo_id)["person_id"]
        return str(db.execute("SELECT name FROM people WHERE id = ?", [person_id]).fetchone()[0])


def get_photo_removal(store: Store, photo_id: int) -> PhotoRemoval:
    with store.read_transaction() as db:
        return select_photo_removal(db, _get_removable_photo_owner(db, photo_id), "id", photo_id)


def select_photo_removal(
    db: Connection, person_id: int, column: PhotoColumn, value: int
) -> PhotoRemoval:
    """Return the person's photos whose `column` equals `value`."""
    (name,) = db.execute("SELECT name FROM people WHERE id = ?", [person_id]).fetchone()
    query = f"SELECT id FROM photos WHERE person_id = ? AND {column} = ?"
    photo_ids = frozenset(row["id"] for row in db.execute(query, [person_id, value]))
    return PhotoRemoval(person_id, name, photo_ids)


def remove_photo(store: Store, photo_id: int, unmatched_ids: Collection[int] = ()) -> int:
    """Delete a photo and unname the sightings `unmatched_ids`. Return how many were unnamed."""
    with store.write_transaction() as db:
        person_id = _get_removable_photo_owner(db, photo_id)
        delete_photos(db, "id", photo_id)
        return clear_names(db, person_id, unmatched_ids)


def remove_all_photos(store: Store, name: str) -> int:
    """Delete the photos of `name`, and return their count. The person and sightings remain."""
    with store.write_transaction() as db:
        return delete_photos(db, "person_id", require_person_id(db, name))


def delete_photos(db: Database, column: PhotoColumn, value: int) -> int:
    """Delete the photos whose `column` equals `value`, and return their count."""
    if deleted_count := db.execute(f"DELETE FROM photos WHERE {column} = ?", [value]).rowcount:
        schedule_purge(db)
    return int(deleted_count)


def clear_names(db: Database, person_id: int, sighting_ids: Collection[int]) -> int:
    """Unname those of `sighting_ids` that were matched to the person, and return their count."""
    cursor = db.conn.executemany(
        """UPDATE sightings SET person_id = NULL, candidate_id = NULL, score = NULL,
            naming_id = NULL
        WHERE id = ? AND person_id = ? AND NOT by_hand""",
        [(sighting_id, person_id) for sighting_id in sighting_ids],
    )
    return int(cursor.rowcount)


def find_photo_ids(store: Store, name: str, samples: Sequence[EnrolmentSample]) -> tuple[int, ...]:
    """Return the ids of the photos of `name` whose crops are identical to those of `samples`."""
    query = """SELECT photos.id FROM photos JOIN people ON people.id = person_id
        WHERE name = ? AND digest = ?"""
    with store.read_transaction() as db:
        return tuple(
            row["id"]
            for entry in samples
            for row in db.execute(query, [name, _compute_digest(entry.sample)])
        )


def find_sample_owners(store: Store, sample: FaceSample) -> list[str]:
    """Return the names of the people who are enrolled with a crop identical to `sample.crop`."""
    with store.read_transaction() as db:
        rows = db.execute(
            "SELECT name FROM photos JOIN people ON people.id = person_id WHERE digest = ?",
            [_compute_digest(sample)],
        )
        return [row["name"] for row in rows]


def rename_person(store: Store, old_name: str, new_name: str) -> None:
    new_name = validate_new_name(new_name)
    with store.write_transaction() as db:
        person_id = require_person_id(db, old_name)
        if other_names := set(_list_equivalent_names(db, new_name)) - {normalize_name(old_name)}:
            other_name = new_name if new_name in other_names else min(other_names)
            raise ConflictError(
                f"A person named {other_name!r} is already enrolled; choose another name, or "
                "merge the two people.",
                name=other_name,
            )
        db.table("people").update(
            person_id, {"name": new_name, "name_key": compute_name_key(new_name)}
        )
        schedule_purge(db)


def merge_people(store: Store, name: str, target_name: str) -> None:
    """Move the photos, sightings and alerts of `name` to `target_name`, and delete `name`."""
    with store.write_transaction() as db:
        ids = {"old": require_person_id(db, name), "new": require_person_id(db, target_name)}
        if ids["old"] == ids["new"]:
            raise UsageError(f"{name!r} cannot be merged into the same person.")
        db.execute("UPDATE namings SET created_person = 0 WHERE person_id IN (:old, :new)", ids)
        # Duplicate photos and rejections stay with the old person, and are deleted with them.
        for table in ("photos", "rejections", "namings", "sightings", "outbox", "alert_names"):
            db.execute(f"UPDATE OR IGNORE {table} SET person_id = :new WHERE person_id = :old", ids)
        for table in ("sightings", "outbox"):
            db.execute(f"UPDATE {table} SET candidate_id = :new WHERE candidate_id = :old", ids)
        db.execute(
            """DELETE FROM rejections WHERE person_id = :new
            AND (SELECT person_id FROM sightings WHERE id = sighting_id) = :new""",
            ids,
        )
        db.execute("DELETE FROM people WHERE id = :old", ids)
        schedule_purge(db)


def _resolve_name(db: Connection | Database, name: str, existing: bool | None, force: bool) -> str:
    name = normalize_name(name)
    if _find_person_id(db, name):
        if existing is False:
            message = f"A person named {name!r} is already enrolled."
            raise ConflictError(message, name=name, remedy="existing")
        return name
    equivalent_names = _list_equivalent_names(db, name)
    if existing and len(equivalent_names) == 1:
        return equivalent_names[0]
    if existing:
        require_person_id(db, name)
    if equivalent_names and not force:
        raise ConflictError(
            f"The name {name!r} differs only in case, spacing or typography from "
            f"{equivalent_names[0]!r}, who is already enrolled.",
            name=equivalent_names[0],
            remedy="existing",
        )
    return validate_new_name(name)


def _list_equivalent_names(db: Connection | Database, name: str) -> list[str]:
    query = "SELECT name FROM people WHERE name_key = ? OR name = ? ORDER BY id"
    return [row["name"] for row in db.execute(query, [compute_name_key(name), name])]


def _get_removable_photo_owner(db: Connection | Database, photo_id: int) -> int:
    person_id: int = _get_photo_row(db, photo_id)["person_id"]
    if count_photos(db, person_id) == 1:
        raise UsageError(
            f"Photo {photo_id} is the person's only photo; add another first, or forget the person."
        )
    return person_id


def count_photos(db: Connection | Database, person_id: int) -> int:
    query = "SELECT count(*) FROM photos WHERE person_id = ?"
    return int(db.execute(query, [person_id]).fetchone()[0])


def _get_photo_row(db: Connection | Database, photo_id: int) -> Row:
    query = "SELECT * FROM photos WHERE id = ?"
    row: Row | None = db.execute(query, [sanitize_row_id(photo_id)]).fetchone()
    if row is None:
        raise NotFoundError(f"There is no enrolled photo {photo_id}.")
    return row


def _find_person_id(db: Connection | Database, name: str) -> int | None:
    row = db.execute("SELECT id FROM people WHERE name = ?", [name]).fetchone()
    return row["id"] if row else None


def _compute_digest(sample: FaceSample) -> str:
    return hashlib.sha256(sample.crop.tobytes()).hexdigest()[:32]
