"""The cache of sightings' features and templates, which spares review a second extraction.

Each row is derived from the `shots` table, is keyed by model, and is deleted with its samples.
A damaged row is read as missing, so that it is extracted again and replaced.
"""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from sqlite3 import Connection, Row
from typing import TYPE_CHECKING

from streamrec.store.columns import decode_sample
from streamrec.store.database import Store
from streamrec.values import AggregatedFeatures, FaceSample, Templates

if TYPE_CHECKING:
    from sqlite_utils import Database

PAGE_SIZE = 1024
_FEATURES_QUERY = """SELECT s.id, s.run_id, s.source, s.start_s, s.end_s, s.quality, s.person_id,
    s.stranger_id, {feature_columns}, {template_columns}
    FROM sightings s {index_hint} CROSS JOIN runs ON runs.id = s.run_id
    LEFT JOIN sighting_evidence e ON e.sighting_id = s.id AND e.model = :model
    LEFT JOIN sighting_templates t ON t.sighting_id = s.id AND t.model = :model AND :with_templates
    WHERE s.has_shots AND {condition}"""
_FEATURE_COLUMNS = "CAST(e.weights AS BLOB), CAST(e.means AS BLOB), e.checksum"
_TEMPLATE_COLUMNS = "t.checksum, CAST(t.vectors AS BLOB)"
_MEAN_NORM_RANGE = 0.01, 1.05
"""A stored vector is a mean of unit vectors."""


@dataclass(frozen=True, eq=False)
class SightingFeatures:
    """A sighting that still has samples. `features` and `templates` are None unless cached."""

    sighting_id: int
    run_id: int
    source: str
    start_s: float
    end_s: float
    quality: float
    person_id: int | None
    stranger_id: int | None
    features: AggregatedFeatures | None
    templates: Templates | None


def load_by_id(
    store: Store, model_id: str, sighting_ids: Sequence[int], *, with_templates: bool = True
) -> list[SightingFeatures]:
    condition = "s.id IN (SELECT value FROM json_each(:ids))"
    parameters = {"model": model_id, "ids": json.dumps(list(sighting_ids))}
    return _select_features(store, condition, parameters, with_templates=with_templates)


def load_ungrouped(store: Store, model_id: str) -> list[SightingFeatures]:
    """Return the next page of ended sightings that have neither a name nor a stranger."""
    condition = f"""s.person_id IS NULL AND s.stranger_id IS NULL AND NOT s.in_view AND shown
        ORDER BY s.id LIMIT {PAGE_SIZE}"""
    return _select_features(
        store, condition, {"model": model_id}, "INDEXED BY sightings_to_group", with_templates=True
    )


def load_latest(store: Store, model_id: str, source: str, count: int) -> list[SightingFeatures]:
    """Return the last `count` ended sightings of `source`, oldest first."""
    condition = "s.source = :source AND shown AND NOT s.in_view ORDER BY s.at DESC LIMIT :count"
    parameters = {"model": model_id, "source": source, "count": count}
    return _select_features(store, condition, parameters, "INDEXED BY sightings_by_source")[::-1]


def load_samples(store: Store, sighting_id: int) -> list[FaceSample]:
    """Return a sighting's samples by descending quality."""
    with store.read_transaction() as db:
        query = "SELECT * FROM shots WHERE sighting_id = ? ORDER BY quality DESC"
        rows = db.execute(query, [sighting_id]).fetchall()
    return list(map(decode_sample, rows))


def save_features(store: Store, model_id: str, sightings: Sequence[SightingFeatures]) -> None:
    """Cache features and templates, skipping sightings that have expired or been deleted."""
    with store.write_transaction() as db:
        for sighting in sightings:
            if sighting.features is not None:
                insert_features(db, model_id, sighting.sighting_id, sighting.features)
            if sighting.templates is not None:
                blob = sighting.templates.tobytes()
                db.execute(
                    """INSERT OR REPLACE INTO sighting_templates
                        (sighting_id, model, vectors, checksum)
                    SELECT id, ?, ?, ? FROM sightings WHERE id = ? AND has_shots AND NOT in_view""",
                    [model_id, blob, compute_checksum(blob), sighting.sighting_id],
                )


def insert_features(
    db: Connection | Database, model_id: str, sighting_id: int, features: AggregatedFeatures
) -> None:
    """Store float32 band weights, and the float16 mean vector of each band with a weight."""
    band_mask = features.weights > 0
    means = features.sums[band_mask] / features.weights[band_mask, None]
    blobs = features.weights.astype("<f4").tobytes(), means.astype("<f2").tobytes()
    db.execute(
        """INSERT OR REPLACE INTO sighting_evidence (sighting_id, model, weights, means, checksum)
        SELECT id, ?, ?, ?, ? FROM sightings WHERE id = ? AND has_shots AND NOT in_view""",
        [model_id, *blobs, compute_checksum(*blobs), sighting_id],
    )


def compute_checksum(*blobs: bytes | None) -> int:
    """Return the CRC-32 of the concatenated `blobs`."""
    return zlib.crc32(b"".join(filter(None, blobs)))


def is_intact(checksum: int | None, blob: bytes | None) -> bool:
    """Return whether an int8 `blob` is undamaged. Rows of format 1 have no `checksum`."""
    return any(blob or b"") if checksum is None else checksum == compute_checksum(blob)


def list_damaged_rows(store: Store) -> list[tuple[str, int]]:
    """Return the table and rowid of each damaged vector of a sighting or stranger."""
    with store.read_transaction() as db:
        rows = db.execute(f"SELECT rowid, {_FEATURE_COLUMNS} FROM sighting_evidence e")
        damaged = [("sighting_evidence", row[0]) for row in rows if not _decode_features(*row[1:])]
        for table in ("sighting_templates", "stranger_templates"):
            rows = db.execute(f"SELECT rowid, {_TEMPLATE_COLUMNS} FROM {table} t")
            damaged += [(table, row[0]) for row in rows if not is_intact(*row[1:])]
    return damaged


def _select_features(
    store: Store,
    condition: str,
    parameters: Mapping[str, object],
    index_hint: str = "",
    *,
    with_templates: bool = False,
) -> list[SightingFeatures]:
    query = _FEATURES_QUERY.format(
        feature_columns=_FEATURE_COLUMNS,
        template_columns=_TEMPLATE_COLUMNS,
        index_hint=index_hint,
        condition=condition,
    )
    with store.read_transaction() as db:
        rows = db.execute(query, {**parameters, "with_templates": with_templates}).fetchall()
    return list(map(_decode_sighting, rows))


def _decode_features(
    weight_blob: bytes | None, mean_blob: bytes | None, checksum: int | None
) -> AggregatedFeatures | None:
    """Return None if the row is missing or damaged."""
    import numpy as np

    if not (weight_blob and mean_blob):
        return None
    if checksum not in (None, compute_checksum(weight_blob, mean_blob)):
        return None
    try:
        weights = np.frombuffer(weight_blob, "<f4")
        (band_indices,) = weights.nonzero()
        means = np.frombuffer(mean_blob, "<f2").reshape(len(band_indices), -1)
    except ValueError:
        return None
    sums = np.zeros((len(weights), means.shape[1]), np.float32)
    sums[band_indices] = means
    if checksum is None:  # a row of format 1 can be tested only for impossible values
        if not (np.isfinite(sums).all() and ((weights >= 0) & (weights < 1e9)).all()):
            return None
        norms = np.linalg.norm(sums[band_indices], axis=1)
        if not np.array_equal(norms, norms.clip(*_MEAN_NORM_RANGE)):
            return None
    sums *= weights[:, None]
    return AggregatedFeatures(sums, weights)


def _decode_sighting(row: Row) -> SightingFeatures:
    import numpy as np

    features, templates = _decode_features(*row[8:11]), None
    checksum, blob = row[11:]
    if features and blob and len(blob) == features.sums.size and is_intact(checksum, blob):
        templates = np.frombuffer(blob, np.int8).reshape(features.sums.shape)
    sighting_id, run_id, source, start_s, end_s, quality, person_id, stranger_id = row[:8]
    return SightingFeatures(
        sighting_id,
        run_id,
        source,
        start_s,
        end_s,
        quality,
        person_id,
        stranger_id,
        features,
        templates,
    )
