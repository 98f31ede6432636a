"""Synthetic database rows, for tests in which image content is irrelevant."""

import subprocess
from datetime import timedelta

import numpy as np

from streamrec.store import people, templates
from streamrec.store.runs import RunWriter
from streamrec.values import Box, EnrolmentSample, FaceSample, Match, TrackSnapshot

MODEL_ID = "model-a"


def make_sample(seed, frame_index=0):
    rng = np.random.default_rng(seed)
    crop = rng.integers(0, 256, (32, 32, 3), np.uint8)
    return FaceSample(crop, rng.random((468, 3), np.float32), Box(1, 2, 30, 40), 0.5, frame_index)


def make_enrolment_sample(seed, source="photo.jpg"):
    vectors = np.random.default_rng(seed).integers(-99, 99, (2, 32), np.int8)
    return EnrolmentSample(source, make_sample(seed), vectors)


def enroll_person(store, name, *seeds):
    """Enroll one synthetic photo per seed, and return the number of new photos."""
    samples = [make_enrolment_sample(seed, f"{name}/{seed}.jpg") for seed in seeds or [0]]
    return people.add_photos(store, name, samples, MODEL_ID)


def get_person_ids(store):
    with templates.open_gallery(store, MODEL_ID) as reader:
        return reader.person_ids


def make_snapshot(track_id=0, name=None, candidate=None, start_s=0.0, end_s=1.0, samples=None):
    candidate = candidate or name
    match = Match(name, candidate, 0.5 if candidate else None, "scbp")
    samples = samples or (make_sample(1000 + track_id),)
    return TrackSnapshot(track_id, start_s, end_s, match, samples, None)


def insert_sighting(
    store, name=None, *, started_at=None, duration_s=1, source="door", candidate=None
):
    """Log one ended sighting in a run of its own, and return it."""
    writer = RunWriter(store, source, live=False)
    times = started_at and (started_at, started_at + timedelta(seconds=duration_s))
    snapshot = make_snapshot(0, name, candidate, end_s=duration_s)
    sighting = writer.save_snapshot(snapshot, get_person_ids(store), in_view=False, times=times)
    writer.end_run(complete=True)
    return sighting


def query_column(store, sql, *parameters):
    """Return the first column of a query's rows."""
    with store.read_transaction() as db:
        return [row[0] for row in db.execute(sql, parameters)]


def read_database_bytes(database_path):
    """Return the contents of the database and its WAL.

    A subprocess reads them, because closing the files in this process would drop its POSIX locks.
    """
    return subprocess.check_output(["cat", *database_path.parent.glob(f"{database_path.name}*")])
