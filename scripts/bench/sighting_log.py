"""The operations on large logs of synthetic sightings."""

import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import httpx
import numpy as np

import streamrec
from scripts.bench.context import BenchmarkContext
from scripts.bench.jobs import Operation, Scenario, measure_scenario
from scripts.bench.measurements import Measurement
from streamrec.capture.images import read_image
from streamrec.faces.finder import FaceFinder
from streamrec.features.extractor import FeatureExtractor
from streamrec.matching.projection import l2_normalize
from streamrec.matching.quantization import quantize_rows
from streamrec.recognizer import Recognizer
from streamrec.store.columns import encode_time, insert_row
from streamrec.store.runs import RunWriter
from streamrec.store.vectors import insert_features
from streamrec.values import AggregatedFeatures
from tests.support.samples import HOPPER

_PERSON_COUNT, _CAMERA_COUNT = 1000, 4
_INTERVAL = timedelta(days=365) / 1_000_000
"""The time between two sightings. A million of them fill a year."""


def measure_stranger_jobs(context: BenchmarkContext) -> Iterator[Measurement]:
    def create_scenario(sighting_count: int) -> Scenario:
        with streamrec.open(database_path := context.create_database()) as recognizer:
            _insert_strangers(recognizer, sighting_count)
        files = {"photo": HOPPER.read_bytes()}
        return database_path, [
            Operation(
                "search",
                ["search", HOPPER, "--json"],
                lambda recognizer: recognizer.search(HOPPER),
                lambda client: client.post("/api/search", files=files),
            ),
            Operation(
                "strangers",
                ["strangers", "--limit", 50, "--json"],
                lambda recognizer: recognizer.strangers(limit=50),
                lambda client: client.get("/api/strangers", params={"limit": 50}),
            ),
            Operation(
                "forget --photo",
                ["forget", "--photo", HOPPER, "--yes"],
                lambda recognizer: recognizer.erase_plan(recognizer.plan_erasure(photo=HOPPER)),
                lambda client: _request_erasure(client, files=files),
            ),
        ]

    return measure_scenario(context, create_scenario, 1000, "sightings")


def measure_log_jobs(context: BenchmarkContext) -> Iterator[Measurement]:
    def create_scenario(sighting_count: int) -> Scenario:
        with streamrec.open(database_path := context.create_directory() / "log.db") as recognizer:
            _insert_named_sightings(recognizer, sighting_count)
        name, since = "person 7", f"{max((sighting_count * _INTERVAL).days, 1)}d"
        return database_path, [
            Operation(
                "log --name",
                ["log", "--name", name, "--csv"],
                lambda recognizer: list(recognizer.sightings(name=name)),
                lambda client: client.get("/api/sightings.csv", params={"name": name}),
            ),
            Operation(
                "attendance",
                ["attendance", "--since", since, "--csv"],
                lambda recognizer: list(recognizer.list_attendance(since=since)),
                lambda client: client.get("/api/attendance.csv", params={"since": since}),
                max_wall_s=5,
            ),
            Operation(
                "export",
                ["export", name, "--output", context.create_directory() / "person.zip"],
                lambda recognizer: recognizer.export_person(
                    name, context.create_directory() / "person.zip"
                ),
                lambda client: client.get("/api/people/export", params={"name": name}),
            ),
            Operation(
                "backup",
                ["backup", context.create_directory() / "backup.db"],
                lambda recognizer: recognizer.create_backup(context.create_directory() / "copy.db"),
                lambda client: client.get("/api/backup"),
            ),
            Operation(
                "forget",
                ["forget", name, "--yes"],
                lambda recognizer: recognizer.erase_plan(recognizer.plan_erasure(name)),
                lambda client: _request_erasure(client, data={"name": name}),
                max_wall_s=3,
            ),
        ]

    return measure_scenario(context, create_scenario, 100_000, "sightings")


def _request_erasure(client: httpx.Client, **subject: object) -> None:
    plan = client.post("/api/erasures/plan", **subject).json()
    ids = {key: [sighting["id"] for sighting in plan[key]] for key in ("sightings", "matches")}
    client.post("/api/erasures", json={"digest": plan["digest"], "name": plan["name"]} | ids)


def _iter_rows(sighting_count: int, run_id: int, has_samples: bool) -> Iterator[dict[str, object]]:
    """Yield sighting rows at `_INTERVAL` up to now, assigned round-robin to the cameras."""
    first_at = datetime.now(UTC) - sighting_count * _INTERVAL
    defaults = {"run_id": run_id, "descriptor": "scbp", "in_view": 0, "has_shots": has_samples}
    defaults |= {"logged_at": encode_time(), "quality": 0.5, "frame": 0}
    defaults |= {"x": 0, "y": 0, "w": 60, "h": 72}
    for index in range(sighting_count):
        start_s = index * _INTERVAL.total_seconds()
        yield (
            defaults
            | {
                "source": f"camera {index % _CAMERA_COUNT}",
                "start_s": start_s,
                "end_s": start_s + 2,
            }
            | dict.fromkeys(("started_at", "ended_at"), encode_time(first_at + index * _INTERVAL))
        )


def _insert_named_sightings(recognizer: Recognizer, sighting_count: int) -> None:
    """Insert sightings without samples, each of a random person."""
    writer, rng = RunWriter(recognizer.store, "camera 0", live=False), random.Random(0)
    with recognizer.store.write_transaction() as db:
        person_ids = [
            insert_row(db, "people", {"name": f"person {n}"}) for n in range(_PERSON_COUNT)
        ]
        for row in _iter_rows(sighting_count, writer.run_id, False):
            insert_row(db, "sightings", row | {"person_id": rng.choice(person_ids)})
    writer.end_run(complete=True)


def _insert_strangers(recognizer: Recognizer, sighting_count: int) -> None:
    """Insert random identities with four sightings each on average; identity 0 is `HOPPER`."""
    settings = recognizer.prepare()
    extractor, rng = FeatureExtractor(settings), np.random.default_rng(0)
    query_sample = FaceFinder(settings.detector_path).find_faces(read_image(HOPPER))[0]
    query = extractor.extract_templates(query_sample).astype(np.float32)
    weights = np.eye(1, extractor.feature_shape[0], dtype=np.float32)[0]
    writer = RunWriter(recognizer.store, "camera 0", live=False)
    with recognizer.store.write_transaction() as db:
        for index, row in enumerate(_iter_rows(sighting_count, writer.run_id, True)):
            identity = int(rng.integers(sighting_count // 4)) if index % 1000 else 0
            mean = np.random.default_rng([1, identity]).standard_normal(query.shape, np.float32)
            noise = l2_normalize(rng.standard_normal(query.shape, np.float32))
            vectors = l2_normalize(l2_normalize(mean if identity else query) + 0.8 * noise)
            sighting_id = insert_row(db, "sightings", row)
            features = AggregatedFeatures(vectors * weights[:, None], weights)
            insert_features(db, extractor.model_id, sighting_id, features)
            columns = {"model": extractor.model_id, "vectors": quantize_rows(vectors)[0].tobytes()}
            insert_row(db, "sighting_templates", {"sighting_id": sighting_id} | columns)
    writer.end_run(complete=True)
