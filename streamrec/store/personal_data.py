"""Queries for everything that is stored of one person. They return no other person's name."""

import json
from dataclasses import dataclass, replace
from datetime import datetime
from sqlite3 import Connection
from typing import Any

import numpy as np

from streamrec.store import log, people
from streamrec.store.columns import decode_sample, decode_time
from streamrec.store.database import Store
from streamrec.values import FaceSample, Sighting

_BLOB_DTYPES = {"vectors": "i1", "weights": "<f4", "means": "<f2"}


@dataclass(frozen=True)
class PersonIndex:
    person_id: int
    sighting_ids: list[int]
    """Oldest first, including those of unfinished runs that the log hides."""
    alerts: list[dict[str, Any]]
    rejection_times: list[datetime]
    candidate_count: int
    """The number of other people's sightings in which this person was the best match."""


@dataclass(frozen=True)
class StoredFaces:
    """The face data of one enrolled photo or one sighting."""

    samples: list[FaceSample]
    vectors: list[dict[str, Any]]
    """The cached rows of each model, with their blobs as lists of numbers."""


@dataclass(frozen=True)
class StoredSighting:
    sighting: Sighting
    recording_path: str | None
    is_named_manually: bool
    faces: StoredFaces


def load_person_index(store: Store, name: str) -> PersonIndex:
    with store.read_transaction() as db:
        person_id = people.require_person_id(db, name)
        sightings, alerts, rejections, candidates = (
            db.execute(query, {"id": person_id}).fetchall()
            for query in (
                "SELECT id FROM sightings WHERE person_id = :id ORDER BY at, id",
                "SELECT kind, queued_at, fields FROM outbox WHERE person_id = :id ORDER BY id",
                "SELECT rejected_at FROM rejections WHERE person_id = :id ORDER BY 1",
                "SELECT count(*) FROM sightings WHERE candidate_id = :id AND person_id IS NOT :id",
            )
        )
    return PersonIndex(
        person_id,
        [row["id"] for row in sightings],
        [{"event": kind, "queued_at": at} | json.loads(fields) for kind, at, fields in alerts],
        [decode_time(row["rejected_at"]) for row in rejections],
        candidates[0][0],
    )


def load_photo(store: Store, photo_id: int) -> StoredFaces:
    with store.read_transaction() as db:
        rows = db.execute("SELECT * FROM photos WHERE id = ?", [photo_id]).fetchall()
        query = "SELECT model, vectors FROM templates WHERE photo_id = ?"
        return StoredFaces(list(map(decode_sample, rows)), _select_vectors(db, query, photo_id))


def load_sighting(store: Store, person_id: int, sighting_id: int) -> StoredSighting | None:
    """Return None if the sighting has been deleted, or is no longer the person's."""
    with store.read_transaction() as db:
        row = db.execute(
            """SELECT s.*, name, name AS candidate, path FROM sightings s
            JOIN people ON people.id = person_id JOIN runs ON runs.id = run_id
            WHERE s.id = ? AND person_id = ?""",
            [sighting_id, person_id],
        ).fetchone()
        if row is None:
            return None
        query = "SELECT * FROM shots WHERE sighting_id = ? ORDER BY quality DESC"
        shots = db.execute(query, [sighting_id]).fetchall()
        vectors = [
            vector
            for query in (
                "SELECT model, weights, means FROM sighting_evidence WHERE sighting_id = ?",
                "SELECT model, vectors FROM sighting_templates WHERE sighting_id = ?",
            )
            for vector in _select_vectors(db, query, sighting_id)
        ]
    sighting = log.decode_sighting(row)
    if row["candidate_id"] != person_id:
        sighting = replace(sighting, candidate=None, score=None)
    faces = StoredFaces(list(map(decode_sample, shots)), vectors)
    return StoredSighting(sighting, row["path"], bool(row["by_hand"]), faces)


def _select_vectors(db: Connection, query: str, row_id: int) -> list[dict[str, Any]]:
    return [
        {
            column: np.frombuffer(value, dtype).tolist()
            if (dtype := _BLOB_DTYPES.get(column))
            else value
            for column, value in dict(row).items()
        }
        for row in db.execute(query, [row_id])
    ]
