"""The queries on the log and the gallery from which alerts are produced."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from streamrec.store import strangers
from streamrec.store.database import Store

_MAX_DISMISSED_COUNT, _SIGHTINGS_PER_DISMISSED = 200, 3


@dataclass(frozen=True)
class SightingStatus:
    """The current state of a sighting."""

    person_id: int | None
    source: str
    run_id: int
    start_s: float
    end_s: float
    in_view: bool

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s

    def overlaps_status(self, other: SightingStatus) -> bool:
        is_concurrent = self.start_s < other.end_s and other.start_s < self.end_s
        return is_concurrent and self.run_id == other.run_id


def get_open_sightings(store: Store) -> dict[int, SightingStatus]:
    """Return the open sightings of all processes, keyed by id."""
    condition = "in_view = 1 AND run_id IN (SELECT id FROM runs WHERE status = 'running')"
    return _select_statuses(store, condition, [])


def get_sighting_statuses(store: Store, sighting_ids: Sequence[int]) -> dict[int, SightingStatus]:
    """Return those of the sightings that still exist, keyed by id."""
    condition = "id IN (SELECT value FROM json_each(?))"
    return _select_statuses(store, condition, [json.dumps(sighting_ids)])


def list_dismissed_sighting_ids(store: Store) -> tuple[int, ...]:
    """Return the best sightings of the newest dismissed strangers."""
    query = "SELECT id FROM strangers WHERE dismissed ORDER BY id DESC LIMIT ?"
    with store.read_transaction() as db:
        stranger_ids = [row[0] for row in db.execute(query, [_MAX_DISMISSED_COUNT])]
    return tuple(strangers.list_best_sighting_ids(store, stranger_ids, _SIGHTINGS_PER_DISMISSED))


def get_person_names(
    store: Store, person_ids: frozenset[int | None] | None, limit: int
) -> dict[int, str]:
    """Return names by id for the first `limit` people in `person_ids` (None: all people)."""
    condition = "1" if person_ids is None else "id IN (SELECT value FROM json_each(:ids))"
    with store.read_transaction() as db:
        rows = db.execute(
            f"SELECT id, name FROM people WHERE {condition} ORDER BY id LIMIT :limit",
            {"ids": json.dumps(list(person_ids or ())), "limit": limit},
        )
        return {row["id"]: row["name"] for row in rows}


def _select_statuses(
    store: Store, condition: str, parameters: Sequence[object]
) -> dict[int, SightingStatus]:
    columns = "id, person_id, source, run_id, start_s, end_s, in_view"
    with store.read_transaction() as db:
        rows = db.execute(f"SELECT {columns} FROM sightings WHERE {condition}", parameters)
        return {row[0]: SightingStatus(*row[1:]) for row in rows}
