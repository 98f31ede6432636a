"""Queries that let `batch` skip completed recordings and resume interrupted ones."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from streamrec.core.names import format_path
from streamrec.errors import SourceError
from streamrec.store.database import Store

if TYPE_CHECKING:
    from sqlite_utils import Database

_RUN_CONDITION = """run_id IN
    (SELECT id FROM runs WHERE shown AND fingerprint IN (SELECT value FROM json_each(?)))"""


@dataclass(frozen=True)
class Checkpoint:
    """The state of an interrupted run. A run stores its sightings in order of `end_s`."""

    run_id: int
    alive_at: str
    reached_s: float
    """Lower bound on `start_s` of the sightings that are not yet stored."""
    last_end_s: float
    tie_count: int
    """Number of stored sightings whose `end_s` equals `last_end_s`."""


@dataclass(frozen=True)
class PersonTotal:
    """Totals of one person over a set of recordings; of all strangers if `name` is None."""

    name: str | None
    sightings: int
    seconds: float
    recordings: int


def is_recording_complete(store: Store, fingerprint: str, path: Path, plan: str | None) -> bool:
    """Return whether a complete run has `plan`; without a plan, whether any run ever completed.

    `forget` and `prune` can have deleted that run. If it exists and its stored path does not, the
    path is updated to `path`.
    """
    with store.read_transaction() as db:
        run = db.execute(
            """SELECT id, path FROM recordings LEFT JOIN runs
                ON runs.fingerprint = recordings.fingerprint AND status = 'complete'
            WHERE recordings.fingerprint = :fingerprint AND is_complete
            AND (:plan IS NULL OR plan = :plan)""",
            {"fingerprint": fingerprint, "plan": plan},
        ).fetchone()
    if run and run["path"] and not Path(run["path"]).exists():
        with store.write_transaction() as db:
            db.table("runs").update(run["id"], {"path": format_path(path.resolve())})
    return run is not None


def invalidate_expired_runs(store: Store, fingerprint: str) -> bool:
    """Make the recording's runs with expired faces match no plan. Return whether it has any."""
    with store.write_transaction() as db:
        cursor = db.execute(
            """UPDATE runs SET plan = NULL WHERE fingerprint = ?
            AND EXISTS (SELECT 1 FROM sightings WHERE run_id = runs.id AND NOT has_shots)""",
            [fingerprint],
        )
    return cursor.rowcount > 0


def find_checkpoint(store: Store, fingerprint: str, plan: str) -> Checkpoint | None:
    """Return the checkpoint of the matching stopped run with the highest `reached_s`."""
    with store.read_transaction() as db:
        run = db.execute(
            """SELECT id, alive_at, reached_s FROM runs WHERE fingerprint = ? AND plan = ?
            AND status = 'stopped' ORDER BY reached_s DESC""",
            [fingerprint, plan],
        ).fetchone()
        if run is None:
            return None
        last_end_s, tie_count = db.execute(
            "SELECT end_s, count(*) FROM sightings WHERE run_id = ? GROUP BY 1 ORDER BY 1 DESC",
            [run["id"]],
        ).fetchone() or (0, 0)
    return Checkpoint(run["id"], run["alive_at"], run["reached_s"], last_end_s, tie_count)


def resume_run(db: Database, checkpoint: Checkpoint, source: str, path: str | None) -> int:
    """Mark the run as running at `path` and return its id. It must still be at `checkpoint`."""
    cursor = db.execute(
        """UPDATE runs SET status = 'running', path = ?
        WHERE id = ? AND status = 'stopped' AND alive_at = ?""",
        [path, checkpoint.run_id, checkpoint.alive_at],
    )
    if not cursor.rowcount:
        raise SourceError(f"{source} has already been resumed by another process.")
    return checkpoint.run_id


def count_expiring_sightings(store: Store, fingerprints: Iterable[str]) -> int:
    """Return the number of the recordings' sightings whose faces have expired or will expire."""
    with store.read_transaction() as db:
        sighting_count: int = db.execute(
            f"""SELECT count(*) FROM sightings, state WHERE {_RUN_CONDITION} AND (NOT has_shots
            OR (NOT keep_faces AND (person_id IS NULL OR named_days IS NOT NULL)))""",
            [json.dumps(list(fingerprints))],
        ).fetchone()[0]
    return sighting_count


def compute_totals(store: Store, fingerprints: Iterable[str]) -> list[PersonTotal]:
    """Return totals per person by descending duration, with the strangers' total last."""
    with store.read_transaction() as db:
        rows = db.execute(
            f"""SELECT name, count(*), sum(end_s - start_s), count(DISTINCT run_id)
            FROM sightings LEFT JOIN people ON people.id = person_id WHERE {_RUN_CONDITION}
            GROUP BY person_id ORDER BY name IS NULL, 3 DESC, name""",
            [json.dumps(list(fingerprints))],
        )
        return [PersonTotal(*row) for row in rows]
