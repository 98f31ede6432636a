"""The migration from format 1 to format 2. It deletes no row."""

import json
from datetime import timedelta

from sqlite_utils import Database

from streamrec.core.names import compute_name_key
from streamrec.core.secret_masking import mask_label_secrets
from streamrec.store import labels
from streamrec.store.columns import decode_time, encode_time

_SCHEMA_SQL = """
ALTER TABLE state ADD COLUMN named_days INTEGER /* retention of named sightings' samples */;
ALTER TABLE state ADD COLUMN clock_trusted_at TEXT /* a recent, trusted reading of the clock */;
ALTER TABLE state ADD COLUMN clock_stepped_at TEXT /* the first reading after a large step */;
CREATE INDEX sightings_named_to_expire ON sightings (logged_at)
    WHERE person_id IS NOT NULL AND has_shots;

ALTER TABLE people ADD COLUMN name_key TEXT /* equal for variants in case or spacing */;
CREATE INDEX people_by_name_key ON people (name_key);

CREATE TABLE namings ( -- one row per naming of a stranger or sighting, so that it can be undone
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    created_person INTEGER NOT NULL,
    stranger_id INTEGER, -- no foreign key: naming deletes the stranger
    dismissed INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX namings_by_person ON namings (person_id);

CREATE TABLE recordings ( -- one row per file content; it outlives the runs and has no path
    fingerprint TEXT PRIMARY KEY,
    size_bytes INTEGER, -- NULL if the file was last read in format 1
    head_digest TEXT,   -- hash of the first bytes, which a growing file keeps
    is_complete INTEGER NOT NULL DEFAULT 0,
    label TEXT,
    options TEXT NOT NULL DEFAULT '{}' -- start, ignore, rotate, aspect_ratio, timezone, as JSON
);
CREATE INDEX recordings_by_head ON recordings (head_digest);
CREATE INDEX runs_by_source ON runs (source, path);
CREATE INDEX runs_by_path ON runs (path);

CREATE TABLE tombstones ( -- positions of erased sightings, which `batch` does not log again
    fingerprint TEXT NOT NULL REFERENCES recordings ON UPDATE CASCADE ON DELETE CASCADE,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    x INTEGER NOT NULL, y INTEGER NOT NULL, w INTEGER NOT NULL, h INTEGER NOT NULL,
    was_alone INTEGER NOT NULL,
    max_person_id INTEGER NOT NULL -- people with a higher id were enrolled after the erasure
);
CREATE INDEX tombstones_by_recording ON tombstones (fingerprint);

CREATE TABLE pending_purges ( -- deletions whose bytes may still be in the file or the WAL
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    due_at TEXT NOT NULL
);

DROP VIEW log;
CREATE VIEW log AS
SELECT s.id, person.name, candidate.name AS candidate, s.score, s.descriptor, s.source,
       s.frame, s.x, s.y, s.w, s.h, s.start_s, s.end_s, s.logged_at, s.started_at, s.ended_at,
       s.in_view, s.at, s.person_id, s.stranger_id, s.run_id
FROM sightings s
CROSS JOIN runs ON runs.id = s.run_id AND runs.shown
LEFT JOIN people person ON person.id = s.person_id
LEFT JOIN people candidate ON candidate.id = s.candidate_id;
"""


def migrate_to_format_2(db: Database) -> None:
    db.executescript(_SCHEMA_SQL)
    for table in ("sightings", "photos", "rejections"):
        db.execute(
            f"ALTER TABLE {table} ADD COLUMN naming_id INTEGER "
            "REFERENCES namings ON DELETE SET NULL"
        )
        db.execute(
            f"CREATE INDEX {table}_by_naming ON {table} (naming_id) WHERE naming_id IS NOT NULL"
        )
    for table in ("templates", "sighting_evidence", "sighting_templates", "stranger_templates"):
        db.execute(f"ALTER TABLE {table} ADD COLUMN checksum INTEGER /* CRC-32 of the blobs */")
    (gallery_version,) = db.execute("SELECT gallery_version FROM state").fetchone()
    db.conn.create_function("compute_name_key", 1, compute_name_key)
    db.execute("UPDATE people SET name_key = compute_name_key(name)")
    _mask_stored_labels(db)
    _insert_recordings(db)
    # Triggers have incremented the version, which would prevent resuming an interrupted batch.
    db.execute(
        "UPDATE state SET gallery_version = ?, clock_trusted_at = ?",
        [gallery_version, encode_time()],
    )


def _mask_stored_labels(db: Database) -> None:
    """Mask the secrets that format 1 kept in the paths of stream URLs."""
    db.conn.create_function("mask", 1, mask_label_secrets)
    source = "json_extract(fields, '$.source')"
    masked_count = db.execute(
        f"""UPDATE outbox SET fields = json_set(fields, '$.source', mask({source}))
        WHERE {source} LIKE '%://%' AND mask({source}) != {source}"""
    ).rowcount
    for table in ("runs", "sightings", "outages", "photos"):
        rows = db.execute(f"SELECT DISTINCT source FROM {table} WHERE source LIKE '%://%'")
        for (label,) in rows.fetchall():
            if (masked_label := mask_label_secrets(label)) != label:
                query = f"UPDATE {table} SET source = ? WHERE source = ?"
                masked_count += db.execute(query, [masked_label, label]).rowcount
    if masked_count:
        db.execute("INSERT INTO pending_purges (due_at) VALUES (?)", [encode_time()])


def _insert_recordings(db: Database) -> None:
    """Recover each recording's label and start time from its run. Ignore zones were not stored."""
    runs = db.execute(
        """SELECT fingerprint, runs.source, path, status, s.started_at, s.start_s FROM runs
        LEFT JOIN sightings s ON s.id = (SELECT min(id) FROM sightings WHERE run_id = runs.id)
        WHERE fingerprint IS NOT NULL ORDER BY shown DESC"""
    ).fetchall()
    for fingerprint, source, path, status, started_at, start_s in runs:
        options = {}
        if started_at:
            options["start"] = encode_time(decode_time(started_at) - timedelta(seconds=start_s))
        is_path_label = labels.is_path_label(source, path)
        db.execute(
            """INSERT OR IGNORE INTO recordings (fingerprint, is_complete, label, options)
            VALUES (?, ?, ?, ?)""",
            [
                fingerprint,
                status == "complete",
                None if is_path_label else source,
                json.dumps(options),
            ],
        )
        labels.disambiguate_label(db, source, path, fingerprint)
