"""Command startup time, and the time to the first result."""

from collections.abc import Iterator

from scripts.bench.context import BenchmarkContext
from scripts.bench.measurements import Measurement
from scripts.bench.processes import build_cli_command, select_median_run, time_command
from scripts.bench.synthetic import HD
from tests.support.samples import HOPPER


def measure_startup(context: BenchmarkContext) -> Iterator[Measurement]:
    clip, database_path = context.get_camera_clip(HD, 1), context.create_database()
    time_command(build_cli_command("watch", clip.path, "--db", database_path))  # fills the log
    for args in (["--help"], ["people", "--db", database_path], ["log", "--db", database_path]):
        run = select_median_run([time_command(build_cli_command(*args)) for _ in range(5)])
        yield Measurement(args[0], run.wall_s, " s", 0.4, 0.15, f"{run.cpu_s:.2f} s CPU")


def measure_first_result(context: BenchmarkContext) -> Iterator[Measurement]:
    watch_args = ["watch", context.get_camera_clip(HD, 1).path, "--events"]
    for args in (watch_args, ["identify", HOPPER]):
        command = build_cli_command(*args, "--db", context.create_database(), "--json")
        warm_run = select_median_run([time_command(command) for _ in range(3)])
        cold_run = time_command(command, NUMBA_CACHE_DIR=str(context.create_directory()))
        if not (warm_run.records and cold_run.records):
            raise RuntimeError(f"{args[0]} printed no result")
        title = f"first result from {args[0]}"
        yield Measurement(title, warm_run.first_line_s, " s", 3, 1.5, f"total {warm_run}")
        title = "  with an empty numba cache"
        yield Measurement(title, cold_run.first_line_s, " s", 20, 5, f"total {cold_run}")
