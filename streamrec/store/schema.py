"""The database schema and its migrations.

SQL comments are stored with their statements and are visible in any SQLite browser. The names of
tables, columns and migrations are stored in existing databases and must not change.
"""

from sqlite_utils import Database, Migrations

from streamrec.core.settings import DEFAULT_STRANGER_DAYS
from streamrec.store.format_2 import migrate_to_format_2
from streamrec.store.format_3 import migrate_to_format_3

migrations = Migrations("streamrec")
"""Each new migration increments `database.FORMAT_VERSION`."""

# The blobs are last, so that reading the other columns does not load their overflow pages.
_SAMPLE_COLUMNS = """
    frame INTEGER NOT NULL,
    x INTEGER NOT NULL, y INTEGER NOT NULL, w INTEGER NOT NULL, h INTEGER NOT NULL,
    quality REAL NOT NULL,   -- 0 to 1
    landmarks BLOB NOT NULL, -- x, y, depth in the crop's pixels, as little-endian float32
    crop BLOB NOT NULL       -- JPEG"""

_FORMAT_1_SQL = f"""
CREATE TABLE state ( -- one row
    gallery_version INTEGER NOT NULL, -- incremented when people, photos or rejections change
    stranger_days INTEGER NOT NULL,   -- retention period of strangers' face samples
    embedder TEXT                     -- an ONNX file's absolute path; NULL or 'sface' is auto
);
INSERT INTO state VALUES (0, {DEFAULT_STRANGER_DAYS}, NULL);

CREATE TABLE people (
    id INTEGER PRIMARY KEY AUTOINCREMENT, -- never reused, since a watcher can hold a deleted id
    name TEXT NOT NULL UNIQUE
);

CREATE TABLE photos ( -- enrolled face samples
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    source TEXT NOT NULL,
    enrolled_at TEXT NOT NULL,
    sighting_id INTEGER REFERENCES sightings ON DELETE SET NULL, -- the source sighting, if any
    digest TEXT NOT NULL, -- hash of the crop's pixels{_SAMPLE_COLUMNS}
);
CREATE UNIQUE INDEX photos_by_person ON photos (person_id, digest);
CREATE INDEX photos_by_digest ON photos (digest);
CREATE INDEX photos_by_sighting ON photos (sighting_id) WHERE sighting_id IS NOT NULL;

CREATE TABLE templates ( -- a cache, rebuilt from photos when missing
    photo_id INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
    model TEXT NOT NULL,
    vectors BLOB NOT NULL, -- int8, one vector per size band
    UNIQUE (photo_id, model)
);

CREATE TABLE runs ( -- one row per pass over a source
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    source TEXT NOT NULL,
    live INTEGER NOT NULL,
    path TEXT,        -- absolute path of a recording
    fingerprint TEXT, -- hash of a recording's content
    started_at TEXT NOT NULL,
    alive_at TEXT NOT NULL, -- time of the last heartbeat
    reached_s REAL NOT NULL DEFAULT 0,
    status TEXT NOT NULL DEFAULT 'running' CHECK (status IN ('running', 'stopped', 'complete')),
    plan TEXT, -- the gallery and settings that `batch` used
    shown INTEGER NOT NULL -- 0 while the log shows another run of the same recording
);
CREATE INDEX runs_by_fingerprint ON runs (fingerprint);
CREATE INDEX runs_running ON runs (id) WHERE status = 'running';

CREATE TABLE strangers ( -- clusters of unnamed sightings, deleted when empty
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    dismissed INTEGER NOT NULL DEFAULT 0,
    split_from INTEGER REFERENCES strangers ON DELETE SET NULL,
    version INTEGER NOT NULL DEFAULT 0 -- incremented when a sighting is added or removed
);
CREATE INDEX strangers_by_origin ON strangers (split_from) WHERE split_from IS NOT NULL;

CREATE TABLE sightings ( -- all times are UTC
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    source TEXT NOT NULL,
    person_id INTEGER REFERENCES people ON DELETE CASCADE,     -- NULL for a stranger
    candidate_id INTEGER REFERENCES people ON DELETE SET NULL, -- best match, even if rejected
    score REAL,
    descriptor TEXT NOT NULL,
    frame INTEGER NOT NULL,
    x INTEGER NOT NULL, y INTEGER NOT NULL, w INTEGER NOT NULL, h INTEGER NOT NULL,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    logged_at TEXT NOT NULL,
    started_at TEXT,
    ended_at TEXT,
    in_view INTEGER NOT NULL,
    has_shots INTEGER NOT NULL DEFAULT 1, -- 0 after its samples have expired
    quality REAL NOT NULL DEFAULT 0,      -- quality of its best sample
    stranger_id INTEGER REFERENCES strangers,
    by_hand INTEGER NOT NULL DEFAULT 0,   -- 1 if a user assigned or rejected its name
    at TEXT AS (coalesce(started_at, logged_at)) -- sort key of the log
);
CREATE INDEX sightings_by_time ON sightings (at);
CREATE INDEX sightings_by_person ON sightings (person_id, at);
CREATE INDEX sightings_by_source ON sightings (source, at);
CREATE INDEX sightings_by_person_and_source ON sightings (person_id, source, at);
CREATE INDEX sightings_by_candidate ON sightings (candidate_id);
CREATE INDEX sightings_by_run ON sightings (run_id, in_view);
CREATE INDEX sightings_by_length ON sightings (end_s - start_s);
CREATE INDEX sightings_to_expire ON sightings (logged_at) WHERE person_id IS NULL AND has_shots;
CREATE INDEX sightings_to_group ON sightings (id)
    WHERE person_id IS NULL AND stranger_id IS NULL AND has_shots AND NOT in_view;
CREATE INDEX sightings_by_stranger ON sightings (stranger_id, at) WHERE stranger_id IS NOT NULL;
CREATE INDEX sightings_together ON sightings (stranger_id, run_id, end_s, start_s)
    WHERE stranger_id IS NOT NULL;

CREATE TABLE shots ( -- the best face samples of each sighting
    id INTEGER PRIMARY KEY,
    sighting_id INTEGER NOT NULL REFERENCES sightings ON DELETE CASCADE,{_SAMPLE_COLUMNS}
);
CREATE INDEX shots_by_sighting ON shots (sighting_id);

CREATE TABLE sighting_evidence ( -- a cache of aggregated features, rebuilt from shots when missing
    sighting_id INTEGER NOT NULL REFERENCES sightings ON DELETE CASCADE,
    model TEXT NOT NULL,
    weights BLOB NOT NULL, -- float32, one per size band
    means BLOB NOT NULL,   -- float16, one vector per band with nonzero weight
    UNIQUE (sighting_id, model)
);

CREATE TABLE sighting_templates ( -- a cache, for sightings that were grouped or rejected
    sighting_id INTEGER NOT NULL REFERENCES sightings ON DELETE CASCADE,
    model TEXT NOT NULL,
    vectors BLOB NOT NULL, -- int8, one vector per size band
    UNIQUE (sighting_id, model)
);

CREATE TABLE stranger_templates ( -- a cache, pooled from the stranger's best sightings
    stranger_id INTEGER NOT NULL REFERENCES strangers ON DELETE CASCADE,
    model TEXT NOT NULL,
    band INTEGER NOT NULL, -- index of the largest size band with a sample
    vectors BLOB NOT NULL,
    UNIQUE (stranger_id, model)
);

CREATE TABLE rejections ( -- the sighting does not show the person
    sighting_id INTEGER NOT NULL REFERENCES sightings ON DELETE CASCADE,
    person_id INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    rejected_at TEXT NOT NULL,
    UNIQUE (sighting_id, person_id)
);
CREATE INDEX rejections_by_person ON rejections (person_id);

CREATE TABLE outages ( -- intervals in which a live source was down or not being watched
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL,
    started_at TEXT NOT NULL,
    ended_at TEXT, -- NULL while ongoing
    reason TEXT NOT NULL
);
CREATE UNIQUE INDEX outages_lasting ON outages (source) WHERE ended_at IS NULL;

CREATE TABLE outbox ( -- undelivered alerts, oldest first
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    receiver TEXT NOT NULL, -- hash of the channel's URL, without credentials
    kind TEXT NOT NULL CHECK (kind IN ('arrived', 'left')),
    held INTEGER NOT NULL,  -- 1 for a departure that has not occurred yet
    sighting_id INTEGER NOT NULL, -- no foreign key: reprocessing a recording deletes its rows
    person_id INTEGER REFERENCES people ON DELETE CASCADE,
    candidate_id INTEGER REFERENCES people ON DELETE SET NULL,
    score REAL,
    queued_at TEXT NOT NULL,
    fields TEXT NOT NULL    -- the sighting's other fields, as JSON
);
CREATE INDEX outbox_by_receiver ON outbox (receiver, held);
CREATE INDEX outbox_by_time ON outbox (queued_at);
CREATE INDEX outbox_held ON outbox (sighting_id) WHERE held;

CREATE VIEW log AS
SELECT s.id, person.name, candidate.name AS candidate, s.score, s.descriptor, s.source,
       s.frame, s.x, s.y, s.w, s.h, s.start_s, s.end_s, s.logged_at, s.started_at, s.ended_at,
       s.in_view, s.at, s.person_id, s.stranger_id
FROM sightings s
CROSS JOIN runs ON runs.id = s.run_id AND runs.shown
LEFT JOIN people person ON person.id = s.person_id
LEFT JOIN people candidate ON candidate.id = s.candidate_id;
"""

# When a sighting is removed from a stranger, the pooled templates must not retain its features.
_INVALIDATE_STRANGERS_SQL = """
    DELETE FROM stranger_templates WHERE stranger_id IN ({ids});
    UPDATE strangers SET version = version + 1 WHERE id IN ({ids});
    DELETE FROM strangers WHERE id = old.stranger_id
        AND NOT EXISTS (SELECT 1 FROM sightings WHERE stranger_id = old.stranger_id);"""
_SIGHTING_TRIGGERS = {
    "regrouped": f"""AFTER UPDATE OF stranger_id ON sightings
    WHEN old.stranger_id IS NOT new.stranger_id
    BEGIN {_INVALIDATE_STRANGERS_SQL.format(ids="old.stranger_id, new.stranger_id")} END""",
    "deleted": f"""AFTER DELETE ON sightings WHEN old.stranger_id IS NOT NULL
    BEGIN {_INVALIDATE_STRANGERS_SQL.format(ids="old.stranger_id")} END""",
    "expired": """AFTER UPDATE OF has_shots ON sightings WHEN NOT new.has_shots BEGIN
    DELETE FROM shots WHERE sighting_id = new.id;
    DELETE FROM sighting_evidence WHERE sighting_id = new.id;
    DELETE FROM sighting_templates WHERE sighting_id = new.id;
    DELETE FROM rejections WHERE sighting_id = new.id;
    UPDATE sightings SET stranger_id = NULL WHERE id = new.id; END""",
}


@migrations()
def m001_gallery_and_log(db: Database) -> None:
    db.executescript(_FORMAT_1_SQL)
    for name, definition in _SIGHTING_TRIGGERS.items():
        db.execute(f"CREATE TRIGGER sightings_{name} {definition}")
    for table in ("people", "photos", "rejections"):
        for operation in ("insert", "update", "delete"):
            db.execute(
                f"CREATE TRIGGER {table}_{operation} AFTER {operation} ON {table} "
                "BEGIN UPDATE state SET gallery_version = gallery_version + 1; END"
            )


@migrations()
def m002_recordings_and_namings(db: Database) -> None:
    migrate_to_format_2(db)


@migrations()
def m003_clips_and_alert_images(db: Database) -> None:
    migrate_to_format_3(db)
