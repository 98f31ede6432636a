"""Time streamrec against its floors and targets: python -m scripts.benchmark [ROW or GROUP...]

The exit status is 1 if a floor is missed or a row fails.
"""

import argparse
import compileall
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import httpx

import streamrec
from scripts.bench import (
    batch,
    comparisons,
    costs,
    gallery,
    kernels,
    live,
    media_jobs,
    rest_calls,
    sighting_log,
    startup,
)
from scripts.bench.context import BenchmarkContext
from scripts.bench.measurements import Measurement, MissingRequirementError, format_row
from streamrec.core.parallel import CPU_COUNT
from streamrec.core.settings import Settings, get_models_directory
from streamrec.embedding.choice import resolve_models

type Benchmark = Callable[[BenchmarkContext], Iterator[Measurement]]

GROUPS: dict[str, dict[str, Benchmark]] = {
    "speed": {
        "crowd": comparisons.measure_crowd,
        "crowd_1080p": comparisons.measure_crowd_1080p,
        "room": comparisons.measure_room,
        "panning": comparisons.measure_panning,
        "identify": comparisons.measure_identify,
        "enroll": comparisons.measure_enroll,
        "group_photo": costs.measure_group_photo,
        "cameras": live.measure_camera_capacity,
        "kernels": kernels.measure_kernels,
        "gallery": gallery.measure_large_gallery,
        "startup": startup.measure_startup,
    },
    "jobs": {
        "photos": media_jobs.measure_photo_jobs,
        "comparison": media_jobs.measure_comparison_jobs,
        "calls": rest_calls.measure_call_overhead,
        "snapshots": rest_calls.measure_snapshot_throughput,
        "recording": media_jobs.measure_recording_jobs,
        "strangers": sighting_log.measure_stranger_jobs,
        "log": sighting_log.measure_log_jobs,
    },
    "resources": {
        "first": startup.measure_first_result,
        "empty": live.measure_idle_cpu,
        "4k": costs.measure_resolution_scaling,
        "faces": costs.measure_face_count_scaling,
        "workers": batch.measure_worker_scaling,
    },
}
BENCHMARKS = {name: benchmark for group in GROUPS.values() for name, benchmark in group.items()}


def _parse_existing_path(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text).resolve()


def _parse_arguments() -> tuple[list[str], dict[str, Any]]:
    """Return the benchmark names, and the other options by name."""
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n".join(f"{name}: {' '.join(group)}" for name, group in GROUPS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("rows", nargs="*", default=list(GROUPS), help="by default, all")
    for option, field, description in (
        ("--models-dir", "models_directory", "the directory of YuNet and SFace, for both sides"),
        ("--crowd", "crowd_path", "a clip of many people, smaller than 1080p"),
        ("--room", "room_path", "a clip of a mostly empty room"),
        ("--photos", "photo_directory", "a directory of <name>/<photo>"),
    ):
        parser.add_argument(
            option, dest=field, type=_parse_existing_path, metavar="PATH", help=description
        )
    parser.add_argument(
        "--rounds", type=int, default=1, help="repetitions of each comparison; reports the median"
    )
    parser.add_argument(
        "--size", type=float, default=1, help="scales the workload; the floors apply to 1"
    )
    options = vars(parser.parse_args())
    if not (options["size"] > 0 and options["rounds"] > 0):
        parser.error("--size and --rounds must be above 0")
    names = [name for argument in options.pop("rows") for name in GROUPS.get(argument, [argument])]
    if unknown := set(names) - BENCHMARKS.keys():
        parser.error(f"unknown row or group: {unknown.pop()}")
    return names, options


def main() -> int:
    names, options = _parse_arguments()
    # An installed package includes bytecode, which a checkout may lack.
    compileall.compile_dir(Path(streamrec.__file__).parent, quiet=1)
    models_directory = options.pop("models_directory") or get_models_directory()
    os.environ.update(STREAMREC_MODELS_DIR=str(models_directory), STREAMREC_OFFLINE="1")
    settings = resolve_models(Settings())
    print(f"Detector: {settings.detector}. Embedder: {settings.embedder}.")
    print(format_row(f"On {CPU_COUNT} cores", "value", "floor", "target", "reached", ""))
    passed, durations = True, []
    with tempfile.TemporaryDirectory() as temporary_directory:
        context = BenchmarkContext(Path(temporary_directory), **options)
        for name in names:
            start_s = time.monotonic()
            try:
                for measurement in BENCHMARKS[name](context):
                    print(measurement, flush=True)
                    passed &= not measurement.misses_floor
            except MissingRequirementError as error:
                print(format_row(name, "", "", "", "skipped", str(error)), flush=True)
            except (RuntimeError, httpx.HTTPError, streamrec.StreamrecError) as error:
                print(format_row(name, "", "", "", "FAILED", str(error)), flush=True)
                passed = False
            durations.append(f"{name} {time.monotonic() - start_s:.0f} s")
    print("Durations:", ", ".join(durations))
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
