"""Queries on the log of sightings and outages."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from sqlite3 import Connection, Row
from typing import Any

from streamrec.core.names import format_path
from streamrec.errors import NotFoundError, UsageError
from streamrec.store import people
from streamrec.store.columns import (
    SELECT_IDS,
    bind_ids,
    decode_box,
    decode_time,
    encode_time,
    sanitize_row_id,
)
from streamrec.store.database import Store
from streamrec.values import Outage, Sighting, Unsearched

_PAGE_SIZE = 500
_SHOWN_SIGHTINGS = """(SELECT s.*, fingerprint IS NOT NULL AS is_recording FROM sightings s
    CROSS JOIN runs ON runs.id = s.run_id AND shown)"""
"""The rows of the view `log`, with the columns that it omits."""
_MAX_INDEXED_RUN_COUNT = 50
"""With more runs, a scan in time order is faster than sorting their rows again for each page."""


@dataclass(frozen=True)
class LogFilter:
    """Conditions on log rows. A sighting matches if it overlaps the interval [since, until)."""

    names: tuple[str, ...] = ()
    """Any of these people."""
    sources: tuple[str, ...] = ()
    """Any of these labels, camera numbers, or paths of recordings or of their directories."""
    since: datetime | None = None
    until: datetime | None = None
    unknown: bool = False
    stranger: int | None = None
    ids: tuple[int, ...] = ()
    """Any of these sightings."""

    def __post_init__(self) -> None:
        if (self.unknown or self.stranger is not None) and self.names:
            raise UsageError("The filter `name` cannot be combined with `unknown` or `stranger`.")
        if self.since and self.until and encode_time(self.since) > encode_time(self.until):
            raise UsageError(
                f"`since` ({encode_time(self.since)}) is later than "
                f"`until` ({encode_time(self.until)})."
            )


NO_FILTER = LogFilter()


def iter_sightings(
    store: Store, log_filter: LogFilter, *, newest_first: bool = False, after: int | None = None
) -> Iterator[Sighting]:
    """Yield the matching sightings that follow the sighting with id `after`.

    Each page is a separate transaction, so a slow consumer uses bounded memory and does not block
    truncation of the WAL.
    """
    with store.read_transaction() as db:
        conditions, parameters = build_conditions(db, log_filter)
        last_row = None if after is None else get_sighting_row(db, after)
    direction, operator = ("DESC", "<") if newest_first else ("ASC", ">")
    bound_key = "until" if newest_first else "earliest"
    if (
        last_row
        and bound_key in parameters
        and (last_row["at"] < parameters[bound_key]) != newest_first
    ):
        last_row = None  # the filter's bound is tighter than `after`
    while True:
        if last_row:
            # Replace the filter's bound: given both, SQLite may seek by the looser one.
            conditions[bound_key] = f"(at, id) {operator} (:at, :id)"
            parameters |= {"at": last_row["at"], "id": last_row["id"]}
        with store.read_transaction() as db:
            rows = db.execute(
                f"SELECT * FROM log WHERE {' AND '.join(conditions.values()) or 1} "
                f"ORDER BY at {direction}, id {direction} LIMIT {_PAGE_SIZE}",
                parameters,
            ).fetchall()
        yield from map(decode_sighting, rows)
        if len(rows) < _PAGE_SIZE:
            return
        last_row = rows[-1]


def has_unnamed_faces(store: Store) -> bool:
    """Return whether any ended, unnamed sighting still has samples, as every stranger does."""
    with store.read_transaction() as db:
        query = """SELECT 1 FROM strangers UNION ALL
            SELECT 1 FROM sightings INDEXED BY sightings_to_group
            WHERE person_id IS NULL AND stranger_id IS NULL AND has_shots AND NOT in_view"""
        return db.execute(query).fetchone() is not None


def list_searchable_ids(store: Store, log_filter: LogFilter, *, ended_only: bool) -> list[int]:
    """Return the ascending ids of the matching sightings that still have their face samples."""
    with store.read_transaction() as db:
        conditions, parameters = build_conditions(db, log_filter)
        clauses = [*conditions.values(), "has_shots", "NOT in_view" if ended_only else "1"]
        query = f"SELECT id FROM {_SHOWN_SIGHTINGS} WHERE {' AND '.join(clauses)}"
        return sorted(row[0] for row in db.execute(query, parameters))


def list_unsearched(store: Store, log_filter: LogFilter) -> list[Unsearched]:
    """Summarize the matching sightings whose samples have expired by source, oldest first."""
    with store.read_transaction() as db:
        conditions, parameters = build_conditions(db, log_filter)
        rows = db.execute(
            f"""SELECT source, count(*), min(started_at), max(ended_at), max(is_recording)
            FROM {_SHOWN_SIGHTINGS} WHERE {" AND ".join([*conditions.values(), "NOT has_shots"])}
            GROUP BY +source ORDER BY min(at), source""",
            parameters,
        ).fetchall()
    return [
        Unsearched(
            source, count, first and decode_time(first), last and decode_time(last), bool(file)
        )
        for source, count, first, last, file in rows
    ]


def get_sighting(store: Store, sighting_id: int) -> Sighting:
    with store.read_transaction() as db:
        return decode_sighting(get_sighting_row(db, sighting_id))


def get_sighting_row(db: Connection, sighting_id: int) -> Row:
    """Return a row of the `log` view, or raise `NotFoundError`."""
    query = "SELECT * FROM log WHERE id = ?"
    row: Row | None = db.execute(query, [sanitize_row_id(sighting_id)]).fetchone()
    if row is None:
        raise NotFoundError(f"The log has no sighting {sighting_id}.")
    return row


def require_stranger(db: Connection, stranger_id: int) -> None:
    query = "SELECT 1 FROM strangers WHERE id = ?"
    if not db.execute(query, [sanitize_row_id(stranger_id)]).fetchone():
        raise NotFoundError(f"There is no stranger {stranger_id}.")


def list_sightings_by_id(
    store: Store, sighting_ids: Iterable[int], limit: int | None
) -> list[Sighting]:
    """Return those of the given sightings that are still in the log, newest first."""
    with store.read_transaction() as db:
        rows = db.execute(
            f"SELECT * FROM log WHERE id IN ({SELECT_IDS}) ORDER BY at DESC, id DESC",
            bind_ids(sighting_ids),
        ).fetchall()
    return list(map(decode_sighting, rows[:limit]))


def get_thumbnail(store: Store, sighting_id: int) -> bytes | None:
    """Return the JPEG crop of a sighting's best sample, or None if its samples have expired."""
    with store.read_transaction() as db:
        get_sighting_row(db, sighting_id)
        return select_best_crop(db, sighting_id)


def select_best_crop(db: Connection, sighting_id: int) -> bytes | None:
    query = "SELECT crop FROM shots WHERE sighting_id = ? ORDER BY quality DESC LIMIT 1"
    row = db.execute(query, [sighting_id]).fetchone()
    return row["crop"] if row else None


def list_outages(store: Store, log_filter: LogFilter) -> list[Outage]:
    """Return the outages of the filter's sources that overlap its interval, oldest first."""
    with store.read_transaction() as db:
        labels, _ = _resolve_sources(db, log_filter.sources)
        rows = db.execute(
            """SELECT * FROM outages
            WHERE (:all_sources OR source IN (SELECT value FROM json_each(:labels)))
            AND (:since IS NULL OR ended_at IS NULL OR ended_at >= :since)
            AND (:until IS NULL OR started_at < :until) ORDER BY started_at, id""",
            {
                "all_sources": not log_filter.sources,
                "labels": json.dumps(labels),
                "since": log_filter.since and encode_time(log_filter.since),
                "until": log_filter.until and encode_time(log_filter.until),
            },
        )
        return list(map(decode_outage, rows))


def list_sources(store: Store) -> list[str]:
    """Return all source labels in the log, most recently watched first."""
    with store.read_transaction() as db:
        rows = db.execute("SELECT source FROM runs WHERE shown GROUP BY 1 ORDER BY max(id) DESC")
        return [row["source"] for row in rows]


def decode_sighting(row: Row) -> Sighting:
    return Sighting(
        name=row["name"],
        candidate=row["candidate"],
        score=row["score"],
        descriptor=row["descriptor"],
        id=row["id"],
        source=row["source"],
        box=decode_box(row),
        frame=row["frame"],
        start_s=row["start_s"],
        end_s=row["end_s"],
        logged_at=decode_time(row["logged_at"]),
        started_at=row["started_at"] and decode_time(row["started_at"]),
        ended_at=row["ended_at"] and decode_time(row["ended_at"]),
        in_view=bool(row["in_view"]),
        stranger=row["stranger_id"],
    )


def decode_outage(row: Row) -> Outage:
    ended_at = row["ended_at"] and decode_time(row["ended_at"])
    return Outage(row["source"], decode_time(row["started_at"]), ended_at, row["reason"])


def build_conditions(
    db: Connection, log_filter: LogFilter
) -> tuple[dict[str, str], dict[str, Any]]:
    """Return the SQL conditions for `log_filter` and their bind parameters."""
    conditions: dict[str, str] = {}
    parameters: dict[str, Any] = {}
    if log_filter.stranger is not None:
        require_stranger(db, log_filter.stranger)
        conditions["stranger"] = "stranger_id = :stranger"
        parameters["stranger"] = log_filter.stranger
    elif log_filter.unknown:
        conditions["person"] = "person_id IS NULL"
    elif log_filter.names:
        person_ids = {people.require_person_id(db, name) for name in log_filter.names}
        conditions["person"] = f"person_id IN ({', '.join(map(str, person_ids))})"
    if log_filter.sources:
        labels, run_ids = _resolve_sources(db, log_filter.sources)
        parameters |= {f"source{index}": label for index, label in enumerate(labels)}
        placeholders = ", ".join(f":source{index}" for index in range(len(labels)))
        # The unary plus makes SQLite use the index on `stranger_id`, which is more selective.
        column = "source" if log_filter.stranger is None else "+source"
        conditions["source"] = f"{column} IN ({placeholders})"
        if run_ids:
            column = "run_id" if len(run_ids) <= _MAX_INDEXED_RUN_COUNT else "+run_id"
            run_condition = f"{column} IN ({', '.join(map(str, run_ids))})"
            conditions["source"] = f"({conditions['source']} OR {run_condition})"
    if log_filter.ids:
        conditions["ids"] = f"id IN ({SELECT_IDS})"
        parameters |= bind_ids(map(sanitize_row_id, log_filter.ids))
    if log_filter.since:
        # The index needs a bound on `at`. No sighting that starts before it lasts until `since`.
        max_duration_s = db.execute("SELECT max(end_s - start_s) FROM sightings").fetchone()[0] or 0
        earliest_start = log_filter.since - timedelta(seconds=max_duration_s, minutes=1)
        conditions["earliest"] = "at >= :earliest"
        parameters["earliest"] = encode_time(earliest_start)
        conditions["since"] = "coalesce(ended_at, logged_at) >= :since"
        parameters["since"] = encode_time(log_filter.since)
    if log_filter.until:
        conditions["until"] = "at < :until"
        parameters["until"] = encode_time(log_filter.until)
    return conditions, parameters


def _resolve_sources(db: Connection, sources: Iterable[str]) -> tuple[list[str], list[int]]:
    """Return the labels, and the run ids of the recordings, that `sources` select.

    A path selects one file, even if other files have the same label. A directory selects the files
    at any depth, unless a source has that label.
    """
    labels, run_ids = [], []
    for source in sources:
        path = _resolve_path(source)
        if file_runs := db.execute("SELECT id FROM runs WHERE path = ?", [path]).fetchall():
            run_ids += [row["id"] for row in file_runs]
        elif label := _find_label(db, source):
            labels.append(label)
        elif path and (directory_run_ids := _find_runs_in_directory(db, path)):
            run_ids += directory_run_ids
        else:
            raise _create_source_error(db)
    return labels, run_ids


def _resolve_path(source: str) -> str | None:
    try:
        return format_path(Path(source).resolve()) if source else None
    except ValueError:  # a label that has a NUL, or that the file system's encoding lacks
        return None


def _find_runs_in_directory(db: Connection, directory: str) -> list[int]:
    query = "SELECT id FROM runs WHERE instr(path, ?) = 1"
    return [row["id"] for row in db.execute(query, [directory.rstrip(os.sep) + os.sep])]


def _find_label(db: Connection, source: str) -> str | None:
    for label in (format_path(source), *([f"camera {source}"] if source.isdecimal() else [])):
        if db.execute("SELECT 1 FROM runs WHERE source = ?", [label]).fetchone():
            return label
    return None


def _create_source_error(db: Connection) -> NotFoundError:
    rows = db.execute("SELECT source FROM runs GROUP BY source ORDER BY max(id) DESC LIMIT 5")
    recent_labels = ", ".join(repr(row["source"]) for row in rows)
    # The message omits the requested source, which can be a URL with a password.
    hint = f"; the latest are {recent_labels}." if recent_labels else "."
    return NotFoundError(f"The log has no such source{hint}")
