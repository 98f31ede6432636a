"""Corrections to the names of sightings, and their transfer when a recording is reprocessed."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate
from sqlite3 import Connection, Row
from typing import TYPE_CHECKING

from streamrec.errors import UsageError
from streamrec.store import people
from streamrec.store.columns import decode_box, encode_time
from streamrec.store.database import Store
from streamrec.store.log import get_sighting_row
from streamrec.values import Match

if TYPE_CHECKING:
    from sqlite_utils import Database

_SELECT_TRANSFER_COLUMNS = """SELECT id, person_id, candidate_id, stranger_id, score, by_hand,
    naming_id, start_s, end_s, frame, x, y, w, h FROM sightings"""


def apply_matches(
    store: Store,
    matches: Mapping[int, Match],
    person_ids: Mapping[str, int],
    naming_id: int | None = None,
) -> Counter[str]:
    """Apply `matches`, keyed by sighting id, to unnamed sightings. Return the counts by name.

    Undoing the naming `naming_id` also removes these names.
    """
    counts: Counter[str] = Counter()
    with store.write_transaction() as db:
        for sighting_id, match in matches.items():
            assert match.name is not None
            counts[match.name] += db.execute(
                """UPDATE sightings SET person_id = :person, candidate_id = :person,
                    score = round(:score, 4), stranger_id = NULL, by_hand = 0,
                    naming_id = (SELECT id FROM namings WHERE id = :naming)
                WHERE id = :id AND person_id IS NULL AND has_shots
                AND EXISTS (SELECT 1 FROM people WHERE id = :person) AND NOT EXISTS
                    (SELECT 1 FROM rejections WHERE sighting_id = :id AND person_id = :person)""",
                {"id": sighting_id, "person": person_ids[match.name], "score": match.score}
                | {"naming": naming_id},
            ).rowcount
    return counts


def get_photo_removal(store: Store, sighting_id: int) -> people.PhotoRemoval:
    """Return the photos that rejecting the name of a sighting removes."""
    with store.read_transaction() as db:
        person_id = _require_named_person_id(db, sighting_id)
        return people.select_photo_removal(db, person_id, "sighting_id", sighting_id)


def reject_name(
    store: Store, sighting_id: int, unmatched_ids: Collection[int] = (), *, force: bool = False
) -> None:
    """Remove a sighting's name and the photos enrolled from it, and record the rejection.

    The sightings `unmatched_ids` lose the name too. Removing a person's last photos needs `force`.
    """
    with store.write_transaction() as db:
        person_id = _require_named_person_id(db.conn, sighting_id)
        deleted_count = people.delete_photos(db, "sighting_id", sighting_id)
        if deleted_count and not (force or people.count_photos(db, person_id)):
            name = get_sighting_row(db.conn, sighting_id)["name"]
            raise UsageError(
                f"All photos of {name} come from sighting {sighting_id}. Rejecting its name "
                f"deletes them, and {name} can then no longer be identified.",
                remedy="force",
            )
        db.execute(
            "UPDATE sightings SET person_id = NULL, by_hand = 1, naming_id = NULL WHERE id = ?",
            [sighting_id],
        )
        insert_rejection(db, sighting_id, person_id)
        people.clear_names(db, person_id, unmatched_ids)


def insert_rejection(
    db: Database, sighting_id: int, person_id: int, naming_id: int | None = None
) -> None:
    db.execute(
        """INSERT OR IGNORE INTO rejections (sighting_id, person_id, rejected_at, naming_id)
        VALUES (?, ?, ?, ?)""",
        [sighting_id, person_id, encode_time(), naming_id],
    )


def list_matched_sighting_ids(store: Store, person_id: int) -> list[int]:
    """Return the ids of the sightings with samples that were matched to a person automatically."""
    query = "SELECT id FROM sightings WHERE person_id = ? AND has_shots AND NOT by_hand"
    with store.read_transaction() as db:
        return [row["id"] for row in db.execute(query, [person_id])]


def list_rejections(store: Store) -> list[tuple[int, str]]:
    """Return all pairs of sighting id and rejected name."""
    with store.read_transaction() as db:
        query = "SELECT sighting_id, name FROM rejections JOIN people ON people.id = person_id"
        return [(sighting_id, name) for sighting_id, name in db.execute(query)]


def is_rejected(db: Database, sighting_id: int, person_id: int | None) -> bool:
    query = "SELECT 1 FROM rejections WHERE sighting_id = ? AND person_id = ?"
    return db.execute(query, [sighting_id, person_id]).fetchone() is not None


def transfer_corrections(db: Database, old_run_id: int, new_run_id: int) -> None:
    """Move stranger assignments and corrections from a run to the run that replaces it."""
    old_rows = db.execute(
        f"""{_SELECT_TRANSFER_COLUMNS} WHERE run_id = ? AND (by_hand OR stranger_id IS NOT NULL
            OR id IN (SELECT sighting_id FROM rejections)) ORDER BY by_hand""",
        [old_run_id],
    ).fetchall()
    new_rows = db.execute(
        f"{_SELECT_TRANSFER_COLUMNS} WHERE run_id = ? ORDER BY start_s", [new_run_id]
    ).fetchall()
    starts_s = [row["start_s"] for row in new_rows]
    running_max_ends_s = list(accumulate((row["end_s"] for row in new_rows), max))
    for old_row in old_rows:
        first_index = bisect_left(running_max_ends_s, old_row["start_s"])
        end_index = bisect_right(starts_s, old_row["end_s"])
        if new_row := _find_successor(old_row, new_rows[first_index:end_index]):
            _copy_corrections(db, old_row, new_row)
    db.execute("UPDATE sightings SET stranger_id = NULL WHERE run_id = ?", [old_run_id])


def _find_successor(old_row: Row, candidates: Sequence[Row]) -> Row | None:
    """Return the candidate sighting that shows the same face as `old_row`.

    Equal settings give equal tracks. Other settings can change track boundaries and best frames.
    """

    def compute_temporal_iou(row: Row) -> float:
        starts, ends = (row["start_s"], old_row["start_s"]), (row["end_s"], old_row["end_s"])
        return float((min(ends) - max(starts) + 0.1) / (max(ends) - min(starts) + 0.1))

    concurrent = [row for row in candidates if compute_temporal_iou(row) > 0]
    colocated = [row for row in concurrent if decode_box(row).is_same_face(decode_box(old_row))]
    for row in colocated:
        if row["frame"] == old_row["frame"]:
            return row
    best_row = max(
        concurrent if len(concurrent) == 1 else colocated, key=compute_temporal_iou, default=None
    )
    return best_row if best_row and compute_temporal_iou(best_row) > 0.5 else None


def _copy_corrections(db: Database, old_row: Row, new_row: Row) -> None:
    parameters = dict(old_row) | {"new_id": new_row["id"]}
    db.execute("UPDATE photos SET sighting_id = :new_id WHERE sighting_id = :id", parameters)
    db.execute(
        "UPDATE OR IGNORE rejections SET sighting_id = :new_id WHERE sighting_id = :id", parameters
    )
    # A rejection expires with the samples, but `candidate_id` still identifies the rejected name.
    repeats_candidate = new_row["person_id"] and new_row["person_id"] == old_row["candidate_id"]
    is_overridden = old_row["by_hand"] and (old_row["person_id"] or repeats_candidate)
    if is_overridden or is_rejected(db, new_row["id"], new_row["person_id"]):
        db.execute(
            """UPDATE sightings SET person_id = :person_id, candidate_id = :candidate_id,
                score = :score, stranger_id = iif(has_shots, :stranger_id, NULL),
                by_hand = :by_hand, naming_id = :naming_id
            WHERE id = :new_id""",
            parameters,
        )
    else:
        db.execute(
            """UPDATE sightings SET stranger_id = iif(has_shots, :stranger_id, NULL),
                by_hand = :by_hand AND candidate_id IS :candidate_id
            WHERE id = :new_id AND person_id IS NULL""",
            parameters,
        )


def _require_named_person_id(db: Connection, sighting_id: int) -> int:
    person_id: int | None = get_sighting_row(db, sighting_id)["person_id"]
    if person_id is None:
        raise UsageError(f"Sighting {sighting_id} has no name to reject.")
    return person_id
