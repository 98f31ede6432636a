"""Timing of operations through each interface, at their usual size and at ten times that."""

import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import httpx

import streamrec
from scripts.bench.context import BenchmarkContext
from scripts.bench.measurements import Measurement, compute_scaling
from scripts.bench.processes import (
    TimedRun,
    build_cli_command,
    get_cpu_seconds,
    start_server,
    time_command,
)
from tests.support.samples import HOPPER

_SIZE_FACTOR = 10
_MIN_CPU_S = 0.05
"""A lower cost at the usual size counts as this, because the server's CPU clock ticks at 10 ms."""


@dataclass(frozen=True)
class Operation:
    """The same work in each interface that offers it."""

    title: str
    cli_args: Sequence[object]
    call_python: Callable[[streamrec.Recognizer], object] | None = None
    call_rest: Callable[[httpx.Client], object] | None = None
    max_wall_s: float | None = None
    """The floor of the command's wall time at the larger size."""


type Scenario = tuple[Path, list[Operation]]
"""A database, and the operations that each interface runs in order on its own copy of it."""


def measure_scenario(
    context: BenchmarkContext, create_scenario: Callable[[int], Scenario], size: int, unit: str
) -> Iterator[Measurement]:
    """Yield each operation's growth in CPU time, in the interface where it grows most."""
    size = context.scale_count(size)
    base_results, scaled_results = (
        _run_scenario(context, create_scenario(size * factor)) for factor in (1, _SIZE_FACTOR)
    )
    for (_, _, base), (operation, run, scaled) in zip(base_results, scaled_results, strict=True):
        pairs_s = [(max(base[name], _MIN_CPU_S), scaled[name]) for name in base]
        base_s, scaled_s = max(pairs_s, key=lambda pair: pair[1] / pair[0])
        title = f"{operation.title}: {size * _SIZE_FACTOR:,} {unit} against {size:,}"
        note = "; ".join(f"{name} {base[name]:.2f}, {scaled[name]:.2f} s" for name in base)
        yield replace(compute_scaling(title, base_s, scaled_s, _SIZE_FACTOR, " s"), note=note)
        if operation.max_wall_s:
            yield Measurement("  wall time of the command", run.wall_s, " s", operation.max_wall_s)


def _run_scenario(
    context: BenchmarkContext, scenario: Scenario
) -> list[tuple[Operation, TimedRun, dict[str, float]]]:
    """Return each operation with its command's run, and its CPU seconds by interface."""
    database_path, operations = scenario
    cli_path, python_path, rest_path = (
        Path(shutil.copy(database_path, context.create_directory())) for _ in range(3)
    )
    results = []
    with streamrec.open(python_path) as recognizer, start_server(rest_path) as (server, client):
        client.event_hooks["response"] = [httpx.Response.raise_for_status]
        # The first call loads the models.
        recognizer.identify(HOPPER)
        client.post("/api/identify", files={"photo": HOPPER.read_bytes()})
        for operation in operations:
            run = time_command(
                build_cli_command(*operation.cli_args),
                allow_refusals=operation.cli_args[0] == "enroll",
                STREAMREC_DB=str(cli_path),
            )
            costs_s = {"command": run.cpu_s}
            for name, call, argument, read_clock in (
                ("Python", operation.call_python, recognizer, time.process_time),
                ("REST", operation.call_rest, client, lambda: get_cpu_seconds(server)),
            ):
                if call:
                    start_s = read_clock()
                    call(argument)
                    costs_s[name] = read_clock() - start_s
            results.append((operation, run, costs_s))
    for path in (cli_path, python_path, rest_path):
        shutil.rmtree(path.parent)
    return results
