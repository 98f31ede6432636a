"""The list of what an erasure would delete, and the check that a confirmed list is current."""

import hashlib
import json
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from math import inf
from sqlite3 import Connection, Row
from typing import Any, Self

from streamrec.core.clip_options import OVERLAP_MARGIN_S
from streamrec.core.names import normalize_name
from streamrec.errors import NotFoundError, StalePlanError, UsageError
from streamrec.records import record
from streamrec.store import log, people
from streamrec.store.columns import SELECT_IDS, bind_ids
from streamrec.store.database import Store
from streamrec.values import Sighting


@dataclass(frozen=True)
class ErasurePlan:
    """What an erasure would delete. Making a plan deletes nothing."""

    name: str | None
    """The enrolled person who is erased, if any."""
    photos: int
    """The number of enrolled photos: the person's, or those taken from `sightings`."""
    sightings: tuple[Sighting, ...]
    """Those of the person or stranger, or those selected by id."""
    matches: tuple[Sighting, ...]
    """Unnamed sightings that match the face. They can show someone else."""
    kept: tuple[Sighting, ...]
    """Matches that are not erased: weak, attributed to someone else, or excluded."""
    clips: int
    """The number of live clips that overlap `sightings` and `matches`, before any exclusion."""
    digest: str
    """Identifies the person, `photos` and `sightings` as they were when the plan was made."""
    unsearched: int = 0
    """The number of unnamed sightings that were not compared, because their faces have expired."""

    @property
    def is_empty(self) -> bool:
        return not (self.name or self.sightings or self.matches)

    def to_record(self) -> dict[str, Any]:
        """Return the fields as a JSON-serializable dictionary."""
        return {
            field: list(map(record, value)) if isinstance(value, tuple) else value
            for field, value in vars(self).items()
        }

    def exclude_matches(self, sighting_ids: Iterable[int]) -> Self:
        """Return a plan in which these of `matches` are kept."""
        excluded_ids = set(sighting_ids)
        if unknown_ids := excluded_ids - {sighting.id for sighting in self.matches + self.kept}:
            raise UsageError(f"Sighting {min(unknown_ids)} is not among the unnamed matches.")
        return replace(
            self,
            matches=tuple(match for match in self.matches if match.id not in excluded_ids),
            kept=self.kept + tuple(match for match in self.matches if match.id in excluded_ids),
        )


def plan_person(
    store: Store, name: str | None, found_ids: Collection[int] = (), weak_ids: Collection[int] = ()
) -> ErasurePlan:
    """Plan to erase `name`, if given, and the unnamed of `found_ids`. `weak_ids` are kept."""
    with store.read_transaction() as db:
        return _build_plan(db, name, [], found_ids, weak_ids)


def plan_stranger(store: Store, stranger_id: int) -> ErasurePlan:
    with store.read_transaction() as db:
        log.require_stranger(db, stranger_id)
        rows = db.execute("SELECT id FROM log WHERE stranger_id = ?", [stranger_id])
        return _build_plan(db, None, [row["id"] for row in rows])


def plan_sightings(store: Store, sighting_ids: Sequence[int]) -> ErasurePlan:
    with store.read_transaction() as db:
        for sighting_id in sighting_ids:
            log.get_sighting_row(db, sighting_id)
        return _build_plan(db, None, sighting_ids)


def verify_plan(
    db: Connection,
    name: str | None,
    sighting_ids: Sequence[int],
    match_ids: Sequence[int],
    digest: str,
) -> None:
    """Raise `StalePlanError` if a listed item was added, deleted or attributed to someone else."""
    error = StalePlanError("The data has changed since it was listed, so nothing was erased.")
    try:
        plan = _build_plan(db, name, sighting_ids, match_ids)
    except NotFoundError:
        raise error from None
    listed_ids = {sighting.id for sighting in plan.sightings}
    if (
        plan.digest != digest
        or not listed_ids.issuperset(sighting_ids)
        or {match.id for match in plan.matches} != set(match_ids)
    ):
        raise error


def add_cluster_members(store: Store, sighting_ids: Collection[int]) -> set[int]:
    """Add all sightings of each stranger who has at least half of theirs in `sighting_ids`."""
    result_ids = set(sighting_ids)
    with store.read_transaction() as db:
        counts = Counter(row["stranger_id"] for row in _select_rows(db, sighting_ids))
        for stranger_id, count in counts.items():
            rows = db.execute("SELECT id FROM log WHERE stranger_id = ?", [stranger_id]).fetchall()
            if 2 * count >= len(rows):
                result_ids.update(row["id"] for row in rows)
    return result_ids


def _build_plan(
    db: Connection,
    name: str | None,
    sighting_ids: Sequence[int],
    found_ids: Collection[int] = (),
    weak_ids: Collection[int] = (),
) -> ErasurePlan:
    person_id = None if name is None else people.require_person_id(db, name)

    def select_ids(query: str) -> list[int]:
        parameters = {"person": person_id} | bind_ids(sighting_ids)
        return sorted(row[0] for row in db.execute(query, parameters))

    if person_id is not None:
        sighting_ids = select_ids("SELECT id FROM sightings WHERE person_id = :person")
    photo_ids = select_ids(
        f"SELECT id FROM photos WHERE person_id = :person OR sighting_id IN ({SELECT_IDS})"
    )
    rejected_ids = select_ids("SELECT sighting_id FROM rejections WHERE person_id = :person")
    kept_ids = {*rejected_ids, *weak_ids}
    rows = _select_rows(db, sighting_ids)
    matches: list[Sighting] = []
    kept: list[Sighting] = []
    intervals = _IntervalIndex(rows)
    for row in _select_rows(db, {*found_ids, *weak_ids} - set(sighting_ids)):
        is_kept = row["person_id"] or row["id"] in kept_ids or intervals.overlaps_row(row)
        (kept if is_kept else matches).append(log.decode_sighting(row))
    state: list[Any] = [person_id, photo_ids, [(row["id"], row["person_id"]) for row in rows]]
    return ErasurePlan(
        name=name and normalize_name(name),
        photos=len(photo_ids),
        sightings=tuple(map(log.decode_sighting, rows)),
        matches=tuple(matches),
        kept=tuple(kept),
        clips=_count_clips(db, [*sighting_ids, *(match.id for match in matches)]),
        digest=hashlib.sha256(json.dumps(state).encode()).hexdigest(),
    )


class _IntervalIndex:
    """The intervals of sightings by run. A camera's run can have years of them."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self._starts_s = defaultdict[int, list[float]](list)
        # Element i is the latest end among the first i intervals.
        self._max_ends_s = defaultdict[int, list[float]](lambda: [-inf])
        for row in sorted(rows, key=lambda row: row["start_s"]):
            self._starts_s[row["run_id"]].append(row["start_s"])
            max_ends_s = self._max_ends_s[row["run_id"]]
            max_ends_s.append(max(max_ends_s[-1], row["end_s"]))

    def overlaps_row(self, row: Row) -> bool:
        """Return whether `row` shares a frame with an interval. In a photo, all have length 0."""
        starts_s, max_ends_s = self._starts_s[row["run_id"]], self._max_ends_s[row["run_id"]]
        index = bisect_left(starts_s, row["start_s"])
        next_start_s = starts_s[index] if index < len(starts_s) else inf
        return bool(
            max_ends_s[index] > row["start_s"]
            or next_start_s < row["end_s"]
            or next_start_s == row["start_s"]
        )


def _select_rows(db: Connection, sighting_ids: Iterable[int]) -> list[Row]:
    query = f"SELECT * FROM log WHERE id IN ({SELECT_IDS}) ORDER BY at, id"
    return db.execute(query, bind_ids(sighting_ids)).fetchall()


def _count_clips(db: Connection, sighting_ids: Sequence[int]) -> int:
    """Count the clips that the trigger `sightings_deleted_images` would delete."""
    query = f"""SELECT count(DISTINCT c.sighting_id) FROM sightings s
        CROSS JOIN clips c ON c.run_id = s.run_id AND c.end_s >= s.start_s - {OVERLAP_MARGIN_S}
            AND (s.in_view OR c.start_s <= s.end_s + {OVERLAP_MARGIN_S})
        WHERE s.id IN ({SELECT_IDS}) AND status != 'deleted'"""
    return int(db.execute(query, bind_ids(sighting_ids)).fetchone()[0])
