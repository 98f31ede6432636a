"""The migration from format 2 to format 3. It deletes no row."""

from sqlite_utils import Database

from streamrec.core.clip_options import OVERLAP_MARGIN_S

_SCHEMA_SQL = """
CREATE TABLE alert_positions ( -- how far each run of a recording was announced to each channel
    fingerprint TEXT NOT NULL REFERENCES recordings ON UPDATE CASCADE ON DELETE CASCADE,
    receiver TEXT NOT NULL,
    run_id INTEGER NOT NULL, -- no foreign key: reprocessing a recording deletes its earlier run
    start_s REAL NOT NULL,   -- of the latest announced sighting
    UNIQUE (fingerprint, receiver, run_id)
);

CREATE TABLE alert_names ( -- whom a name in an alert rule last denoted, to follow a rename
    name_digest TEXT PRIMARY KEY, -- SHA-256, because a rename erases the old name
    person_id INTEGER NOT NULL REFERENCES people ON DELETE CASCADE
);

CREATE TABLE clips ( -- one row per file `<database>-clips/<sighting_id>.mp4`
    sighting_id INTEGER PRIMARY KEY, -- no foreign key: the row is deleted after its file
    run_id INTEGER NOT NULL,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    size_bytes INTEGER NOT NULL,
    expires_at TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'writing' CHECK (status IN ('writing', 'complete', 'deleted'))
);
CREATE INDEX clips_by_run ON clips (run_id, end_s);
CREATE INDEX clips_by_status ON clips (status);
CREATE INDEX clips_by_expiry ON clips (expires_at);

ALTER TABLE outbox ADD COLUMN face BLOB /* JPEG */;
ALTER TABLE outbox ADD COLUMN frame BLOB /* JPEG; it can show other people */;
CREATE INDEX outbox_with_images ON outbox (sighting_id) WHERE face IS NOT NULL OR frame IS NOT NULL;

ALTER TABLE recordings ADD COLUMN keep_faces INTEGER NOT NULL DEFAULT 0 /* exempt from expiry */;
ALTER TABLE sightings ADD COLUMN keep_faces INTEGER NOT NULL DEFAULT 0 /* as in its recording */;
DROP INDEX sightings_to_expire;
DROP INDEX sightings_named_to_expire;
CREATE INDEX sightings_to_expire ON sightings (logged_at)
    WHERE person_id IS NULL AND has_shots AND NOT keep_faces;
CREATE INDEX sightings_named_to_expire ON sightings (logged_at)
    WHERE person_id IS NOT NULL AND has_shots AND NOT keep_faces;

CREATE INDEX sightings_for_attendance ON sightings (started_at, person_id, ended_at, run_id)
    WHERE person_id IS NOT NULL AND started_at IS NOT NULL;
"""

_HAS_IMAGE = "(outbox.face IS NOT NULL OR outbox.frame IS NOT NULL)"
_ERASE_OWN_IMAGES_SQL = f"""
    UPDATE clips SET status = 'deleted' WHERE sighting_id = old.id;
    UPDATE outbox SET face = NULL, frame = NULL WHERE sighting_id = old.id AND {_HAS_IMAGE};"""
# The clips and frames of concurrent sightings also show the person of a deleted sighting.
_IMAGE_TRIGGERS = {
    "deleted": f"""AFTER DELETE ON sightings BEGIN {_ERASE_OWN_IMAGES_SQL}
    UPDATE clips SET status = 'deleted' WHERE run_id = old.run_id
        AND end_s >= old.start_s - {OVERLAP_MARGIN_S}
        AND (old.in_view OR start_s <= old.end_s + {OVERLAP_MARGIN_S});
    UPDATE outbox SET frame = NULL WHERE {_HAS_IMAGE} AND EXISTS (SELECT 1 FROM sightings s
        WHERE s.id = outbox.sighting_id AND s.run_id = old.run_id
        AND s.end_s >= old.start_s - {OVERLAP_MARGIN_S}
        AND (old.in_view OR s.start_s <= old.end_s + {OVERLAP_MARGIN_S})); END""",
    "expired": f"""AFTER UPDATE OF has_shots ON sightings WHEN NOT new.has_shots
    BEGIN {_ERASE_OWN_IMAGES_SQL} END""",
}


def migrate_to_format_3(db: Database) -> None:
    db.executescript(_SCHEMA_SQL)
    for name, definition in _IMAGE_TRIGGERS.items():
        db.execute(f"CREATE TRIGGER sightings_{name}_images {definition}")
