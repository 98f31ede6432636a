"""Matching, startup and memory with a gallery of 100,000 random templates."""

import statistics
import time
import timeit
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np
import psutil

import streamrec
from scripts.bench.context import BenchmarkContext
from scripts.bench.measurements import Measurement
from scripts.bench.processes import build_cli_command, start_process, time_command
from streamrec.capture.images import read_image
from streamrec.core.parallel import limit_library_threads
from streamrec.features.extractor import FeatureExtractor
from streamrec.recognition.engine import Engine
from streamrec.store.columns import encode_time, insert_row
from streamrec.store.database import Store
from streamrec.values import AggregatedFeatures
from tests.support.samples import HOPPER

# Matching reads no crop or landmarks, which would take more than a gigabyte.
_PLACEHOLDER_COLUMNS = ("frame", "x", "y", "w", "h", "quality", "landmarks", "crop", "digest")


def measure_large_gallery(context: BenchmarkContext) -> Iterator[Measurement]:
    database_path = context.create_directory() / "large.db"
    person_count = context.scale_count(100_000)
    with streamrec.open(database_path) as recognizer:
        recognizer.enroll("Grace", HOPPER)
        engine = Engine(recognizer.store, recognizer.settings)
        _insert_random_people(recognizer.store, engine.extractor, person_count - 1)
        matcher = engine.get_snapshot().matcher
        samples = engine.extract_samples(read_image(HOPPER))
        photo_probe = engine.extractor.extract_probe_features(samples)
    band_count = len(photo_probe.weights)
    track_probe = AggregatedFeatures(
        np.tile(photo_probe.sums.sum(axis=0), (band_count, 1)), np.ones(band_count, np.float32)
    )
    with limit_library_threads():  # as in `identify` and `watch`
        photo_s, track_s = (
            statistics.median(
                timeit.repeat(partial(matcher.match_probe, probe), number=1, repeat=25)
            )
            for probe in (photo_probe, track_probe)
        )
    title = f"one match against {person_count:,} people"
    note = f"{1000 * track_s:.1f} ms for a track with samples in all {band_count} size bands"
    yield Measurement(title, 1000 * photo_s, " ms", 10, 1, note)

    command = build_cli_command("identify", HOPPER, "--db", database_path, "--json")
    run = time_command(command)
    if (name := run.records[0]["name"]) != "Grace":
        raise RuntimeError(f"identify returned {name!r} from the large gallery; expected 'Grace'")
    yield Measurement("  time to identify's first result", run.first_line_s, " s", 3, 1, str(run))
    yield Measurement("  peak memory", _measure_peak_rss_bytes(command) / 1e6, " MB", 1500, 600)


def _insert_random_people(store: Store, extractor: FeatureExtractor, person_count: int) -> None:
    rng = np.random.default_rng(0)
    photo = dict.fromkeys(_PLACEHOLDER_COLUMNS, 0)
    photo = photo | {"source": "generated", "enrolled_at": encode_time()}
    with store.write_transaction() as db:
        for index in range(person_count):
            person_id = insert_row(db, "people", {"name": f"person {index}"})
            photo_id = insert_row(db, "photos", photo | {"person_id": person_id})
            vectors = rng.bytes(int(np.prod(extractor.feature_shape)))
            row = {"photo_id": photo_id, "model": extractor.model_id, "vectors": vectors}
            insert_row(db, "templates", row)


def _measure_peak_rss_bytes(command: list[str]) -> int:
    """Poll the process's RSS, because a child's `ru_maxrss` starts at its parent's value."""
    peak_bytes = 0
    with start_process(command) as process, suppress(psutil.NoSuchProcess):
        while process.poll() is None:
            peak_bytes = max(peak_bytes, process.memory_info().rss)
            time.sleep(0.002)
    return peak_bytes
