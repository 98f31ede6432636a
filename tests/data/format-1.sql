-- A format-1 database: the schema exactly as streamrec 0.1 creates it, with synthetic rows in every
-- table. It represents existing files, so it must not be updated when the schema changes.

PRAGMA application_id = 1397900611;
PRAGMA user_version = 1;
PRAGMA journal_mode = WAL;

CREATE TABLE "_sqlite_migrations" (
   "id" INTEGER PRIMARY KEY,
   "migration_set" TEXT,
   "name" TEXT,
   "applied_at" TEXT
);
CREATE UNIQUE INDEX "idx__sqlite_migrations_migration_set_name"
    ON "_sqlite_migrations" ("migration_set", "name");
CREATE TABLE state ( -- one row
    gallery_version INTEGER NOT NULL, -- rises with every change to people, photos or rejections
    stranger_days INTEGER NOT NULL,   -- how long strangers' faces are kept
    embedder TEXT                     -- 'sface', an ONNX file's absolute path, or NULL for none
);
CREATE TABLE people (
    id INTEGER PRIMARY KEY AUTOINCREMENT, -- never reused, as watchers may still hold an old one
    name TEXT NOT NULL UNIQUE
);
CREATE TABLE photos ( -- enrolled faces
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    source TEXT NOT NULL,
    enrolled_at TEXT NOT NULL,
    sighting_id INTEGER REFERENCES sightings ON DELETE SET NULL, -- if it was taken from one
    digest TEXT NOT NULL, -- of the crop's pixels
    frame INTEGER NOT NULL,
    x INTEGER NOT NULL, y INTEGER NOT NULL, w INTEGER NOT NULL, h INTEGER NOT NULL,
    quality REAL NOT NULL,   -- 0 to 1
    landmarks BLOB NOT NULL, -- x, y, depth in the crop's pixels, as little-endian float32
    crop BLOB NOT NULL       -- JPEG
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
CREATE TABLE runs ( -- each time that a source was watched
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    source TEXT NOT NULL,
    live INTEGER NOT NULL,
    path TEXT,        -- of a recording, absolute
    fingerprint TEXT, -- of a recording's content
    started_at TEXT NOT NULL,
    alive_at TEXT NOT NULL, -- the last sign of life
    reached_s REAL NOT NULL DEFAULT 0,
    status TEXT NOT NULL DEFAULT 'running' CHECK (status IN ('running', 'stopped', 'complete')),
    plan TEXT, -- the gallery and settings that `batch` read it with
    shown INTEGER NOT NULL -- 0 while the log shows another run of the same recording
);
CREATE INDEX runs_by_fingerprint ON runs (fingerprint);
CREATE INDEX runs_running ON runs (id) WHERE status = 'running';
CREATE TABLE strangers ( -- each goes when the last of its sightings loses its face or gets a name
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    dismissed INTEGER NOT NULL DEFAULT 0,
    split_from INTEGER REFERENCES strangers ON DELETE SET NULL,
    version INTEGER NOT NULL DEFAULT 0 -- rises whenever a sighting joins or leaves
);
CREATE INDEX strangers_by_origin ON strangers (split_from) WHERE split_from IS NOT NULL;
CREATE TABLE sightings ( -- all times are UTC
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    source TEXT NOT NULL,
    person_id INTEGER REFERENCES people ON DELETE CASCADE,     -- NULL for a stranger
    candidate_id INTEGER REFERENCES people ON DELETE SET NULL, -- the nearest, even if rejected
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
    has_shots INTEGER NOT NULL DEFAULT 1, -- 0 once they have expired
    quality REAL NOT NULL DEFAULT 0,      -- of its best shot
    stranger_id INTEGER REFERENCES strangers,
    by_hand INTEGER NOT NULL DEFAULT 0,   -- a user gave its name, or took it away
    at TEXT AS (coalesce(started_at, logged_at)) -- its place in the log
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
CREATE TABLE shots ( -- each sighting's best few faces
    id INTEGER PRIMARY KEY,
    sighting_id INTEGER NOT NULL REFERENCES sightings ON DELETE CASCADE,
    frame INTEGER NOT NULL,
    x INTEGER NOT NULL, y INTEGER NOT NULL, w INTEGER NOT NULL, h INTEGER NOT NULL,
    quality REAL NOT NULL,   -- 0 to 1
    landmarks BLOB NOT NULL, -- x, y, depth in the crop's pixels, as little-endian float32
    crop BLOB NOT NULL       -- JPEG
);
CREATE INDEX shots_by_sighting ON shots (sighting_id);
CREATE TABLE sighting_evidence ( -- a cache, rebuilt from shots when missing
    sighting_id INTEGER NOT NULL REFERENCES sightings ON DELETE CASCADE,
    model TEXT NOT NULL,
    weights BLOB NOT NULL, -- float32, one per size band
    means BLOB NOT NULL,   -- float16, one vector per band that has weight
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
    band INTEGER NOT NULL, -- of the largest size at which it was seen
    vectors BLOB NOT NULL,
    UNIQUE (stranger_id, model)
);
CREATE TABLE rejections ( -- this sighting is not that person
    sighting_id INTEGER NOT NULL REFERENCES sightings ON DELETE CASCADE,
    person_id INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    rejected_at TEXT NOT NULL,
    UNIQUE (sighting_id, person_id)
);
CREATE INDEX rejections_by_person ON rejections (person_id);
CREATE TABLE outages ( -- when a live source was down or not being watched
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL,
    started_at TEXT NOT NULL,
    ended_at TEXT, -- NULL while it lasts
    reason TEXT NOT NULL
);
CREATE UNIQUE INDEX outages_lasting ON outages (source) WHERE ended_at IS NULL;
CREATE TABLE outbox ( -- alerts that a receiver has yet to take, oldest first
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    receiver TEXT NOT NULL, -- a digest of its address, without user and password
    kind TEXT NOT NULL CHECK (kind IN ('arrived', 'left')),
    held INTEGER NOT NULL,  -- a departure that has not happened yet
    sighting_id INTEGER NOT NULL, -- no reference: an alert outlives a re-watched recording's rows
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

-- An 8x8 gray JPEG and 468 zero landmarks, shared by all face samples.
CREATE TEMP TABLE sample AS SELECT zeroblob(5616) AS landmarks, X'ffd8ffe000104a46494600010100000100010000ffdb0043000201010101010201010102020202020403020202020504040304060506060605060606070908060709070606080b08090a0a0a0a0a06080b0c0b0a0c090a0a0affc0000b080008000801011100ffc40014000100000000000000000000000000000000ffc40014100100000000000000000000000000000000ffda0008010100003f003fffd9' AS crop;

INSERT INTO _sqlite_migrations VALUES (1, 'streamrec', 'm001_gallery_and_log', '2026-03-14 08:00:00.000000+00:00');

-- The retention period is the maximum, so that no sample expires when a test opens the file.
INSERT INTO state VALUES (7, 36500, NULL);

INSERT INTO people VALUES (1, 'Ada'), (3, 'José 李');

INSERT INTO runs VALUES
    (1, 'lobby.mp4', 0, '/recordings/lobby.mp4', 'fingerprint-1', '2026-03-14T09:00:00.000+00:00', '2026-03-14T09:01:00.000+00:00', 60, 'complete', 'plan-1', 1),
    (2, 'door', 1, NULL, NULL, '2026-03-14T10:00:00.000+00:00', '2026-03-14T11:00:00.000+00:00', 3600, 'stopped', NULL, 1),
    (3, 'lobby.mp4', 0, '/recordings/lobby.mp4', 'fingerprint-1', '2026-03-14T12:00:00.000+00:00', '2026-03-14T12:00:05.000+00:00', 5, 'stopped', NULL, 0);

INSERT INTO strangers VALUES (1, 0, NULL, 3), (2, 1, 1, 1);

-- 1: identified. 2: named by a user. 3: name rejected. 4: dismissed stranger. 5: samples expired.
-- 6: in a hidden run.
INSERT INTO sightings VALUES
    (1, 1, 'lobby.mp4', 1, 1, 0.75, 'scbp', 4, 10, 20, 30, 36, 0, 2, '2026-03-14T09:00:02.000+00:00', NULL, NULL, 0, 1, 0.9, NULL, 0),
    (2, 1, 'lobby.mp4', 3, 3, NULL, 'scbp', 65, 11, 21, 30, 36, 6, 8, '2026-03-14T09:00:08.000+00:00', NULL, NULL, 0, 1, 0.8, NULL, 1),
    (3, 2, 'door', NULL, 1, 0.5, 'scbp', 360, 12, 22, 30, 36, 60, 62, '2026-03-14T10:01:01.000+00:00', '2026-03-14T10:01:00.000+00:00', '2026-03-14T10:01:02.000+00:00', 0, 1, 0.7, 1, 1),
    (4, 2, 'door', NULL, 3, 0.25, 'grab-5-7-9+scbp', 720, 13, 23, 20, 24, 120, 123, '2026-03-14T10:02:01.000+00:00', '2026-03-14T10:02:00.000+00:00', '2026-03-14T10:02:03.000+00:00', 0, 1, 0.6, 2, 0),
    (5, 2, 'door', NULL, NULL, NULL, 'scbp', 1080, 14, 24, 30, 36, 180, 181, '2026-03-14T10:03:01.000+00:00', '2026-03-14T10:03:00.000+00:00', '2026-03-14T10:03:01.000+00:00', 0, 0, 0.5, NULL, 0),
    (6, 3, 'lobby.mp4', 1, 1, 0.75, 'scbp', 4, 10, 20, 30, 36, 0, 2, '2026-03-14T12:00:02.000+00:00', NULL, NULL, 0, 1, 0.9, NULL, 0);

INSERT INTO shots
SELECT id, id, frame, x, y, w, h, quality, landmarks, crop FROM sightings, sample WHERE has_shots;

INSERT INTO photos
SELECT photo.*, landmarks, crop FROM sample, (VALUES
    (1, 1, 'ada-1.jpg', '2026-03-14T08:00:00.000+00:00', NULL, 'digest-1', 0, 5, 6, 100, 120, 0.9),
    (2, 1, 'ada-2.jpg', '2026-03-14T08:00:01.000+00:00', NULL, 'digest-2', 0, 7, 8, 100, 120, 0.8),
    (3, 3, 'lobby.mp4', '2026-03-14T09:30:00.000+00:00', 2, 'digest-3', 65, 11, 21, 30, 36, 0.8)
) AS photo;

-- The synthetic model has two size bands and two dimensions.
INSERT INTO templates VALUES
    (1, 'synthetic-model', X'01020304'), (2, 'synthetic-model', X'05060708'), (3, 'synthetic-model', X'090a0b0c');
-- The weights are (0, 2), and the mean of the second band is (0.5, -1).
INSERT INTO sighting_evidence VALUES (3, 'synthetic-model', X'0000000000000040', X'003800b8');
INSERT INTO sighting_templates VALUES (3, 'synthetic-model', X'7f0001ff');
INSERT INTO stranger_templates VALUES (1, 'synthetic-model', 1, X'7f0001ff');

INSERT INTO rejections VALUES (3, 1, '2026-03-14T10:30:00.000+00:00');

INSERT INTO outages VALUES
    (1, 'door', '2026-03-14T10:10:00.000+00:00', '2026-03-14T10:15:00.000+00:00', 'connection refused'),
    (2, 'door', '2026-03-14T11:00:00.000+00:00', NULL, 'not being watched');

-- `queued_at` is in the future, so that the alerts do not expire when a test opens the file.
INSERT INTO outbox VALUES
    (1, 'channel-1', 'arrived', 0, 1, 1, 1, 0.75, '2999-01-01T00:00:00.000+00:00', '{"id": 1, "source": "lobby.mp4"}'),
    (2, 'channel-1', 'left', 1, 1, 1, 1, 0.75, '2999-01-01T00:00:00.000+00:00', '{"id": 1, "source": "lobby.mp4"}');

-- The triggers are last, so that the inserts do not fire them.
CREATE TRIGGER sightings_regrouped AFTER UPDATE OF stranger_id ON sightings
    WHEN old.stranger_id IS NOT new.stranger_id
    BEGIN 
    DELETE FROM stranger_templates WHERE stranger_id IN (old.stranger_id, new.stranger_id);
    UPDATE strangers SET version = version + 1 WHERE id IN (old.stranger_id, new.stranger_id);
    DELETE FROM strangers WHERE id = old.stranger_id
        AND NOT EXISTS (SELECT 1 FROM sightings WHERE stranger_id = old.stranger_id); END;
CREATE TRIGGER sightings_deleted AFTER DELETE ON sightings WHEN old.stranger_id IS NOT NULL
    BEGIN 
    DELETE FROM stranger_templates WHERE stranger_id IN (old.stranger_id);
    UPDATE strangers SET version = version + 1 WHERE id IN (old.stranger_id);
    DELETE FROM strangers WHERE id = old.stranger_id
        AND NOT EXISTS (SELECT 1 FROM sightings WHERE stranger_id = old.stranger_id); END;
CREATE TRIGGER sightings_expired AFTER UPDATE OF has_shots ON sightings WHEN NOT new.has_shots BEGIN
    DELETE FROM shots WHERE sighting_id = new.id;
    DELETE FROM sighting_evidence WHERE sighting_id = new.id;
    DELETE FROM sighting_templates WHERE sighting_id = new.id;
    DELETE FROM rejections WHERE sighting_id = new.id;
    UPDATE sightings SET stranger_id = NULL WHERE id = new.id; END;
CREATE TRIGGER people_insert AFTER insert ON people BEGIN UPDATE state SET gallery_version = gallery_version + 1; END;
CREATE TRIGGER people_update AFTER update ON people BEGIN UPDATE state SET gallery_version = gallery_version + 1; END;
CREATE TRIGGER people_delete AFTER delete ON people BEGIN UPDATE state SET gallery_version = gallery_version + 1; END;
CREATE TRIGGER photos_insert AFTER insert ON photos BEGIN UPDATE state SET gallery_version = gallery_version + 1; END;
CREATE TRIGGER photos_update AFTER update ON photos BEGIN UPDATE state SET gallery_version = gallery_version + 1; END;
CREATE TRIGGER photos_delete AFTER delete ON photos BEGIN UPDATE state SET gallery_version = gallery_version + 1; END;
CREATE TRIGGER rejections_insert AFTER insert ON rejections BEGIN UPDATE state SET gallery_version = gallery_version + 1; END;
CREATE TRIGGER rejections_update AFTER update ON rejections BEGIN UPDATE state SET gallery_version = gallery_version + 1; END;
CREATE TRIGGER rejections_delete AFTER delete ON rejections BEGIN UPDATE state SET gallery_version = gallery_version + 1; END;
