"""Helpers that run and time subprocesses."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import psutil

from scripts.bench.measurements import MissingRequirementError

REPOSITORY_ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class TimedRun:
    wall_s: float
    cpu_s: float
    first_line_s: float
    stdout: bytes

    @property
    def records(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.stdout.splitlines()]

    def __str__(self) -> str:
        return f"{self.wall_s:.2f} s ({self.cpu_s:.2f} s CPU)"


def build_module_command(module: str, *args: object) -> list[str]:
    return [sys.executable, "-m", module, *map(str, args)]


def build_cli_command(*args: object) -> list[str]:
    return build_module_command("streamrec", *args)


def build_enroll_command(roster_directory: Path, database_path: Path) -> list[str]:
    return build_cli_command(
        "enroll", "--folder", roster_directory, "--face", "center", "--db", database_path, "--json"
    )


def require_program(name: str) -> str:
    if path := shutil.which(name):
        return path
    raise MissingRequirementError(f"{name} is not on PATH")


@contextmanager
def start_process(command: Sequence[str], **options: Any) -> Iterator[psutil.Popen]:
    """Start `command` with its stdout piped, and terminate it when the block exits."""
    with psutil.Popen(command, stdout=subprocess.PIPE, cwd=REPOSITORY_ROOT, **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                process.terminate()


def time_command(
    command: Sequence[str], *, allow_refusals: bool = False, **environment: str
) -> TimedRun:
    """Run `command` to completion. `allow_refusals` accepts exit status 1 for skipped inputs."""
    with tempfile.TemporaryFile() as stderr_file:
        start_s = time.perf_counter()
        with start_process(command, stderr=stderr_file, env=os.environ | environment) as process:
            stdout = process.stdout.readline()
            first_line_s = time.perf_counter() - start_s
            stdout += process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
            wall_s = time.perf_counter() - start_s
        stderr_file.seek(0)
        stderr = stderr_file.read().decode(errors="replace")
    if os.waitstatus_to_exitcode(status) not in (0, int(allow_refusals)) or "Traceback" in stderr:
        raise RuntimeError(f"{' '.join(command)} failed: {stderr[-1000:]}")
    return TimedRun(wall_s, usage.ru_utime + usage.ru_stime, first_line_s, stdout)


def select_median_run(runs: Sequence[TimedRun]) -> TimedRun:
    return sorted(runs, key=lambda run: run.wall_s)[len(runs) // 2]


def get_cpu_seconds(process: psutil.Process) -> float:
    times = process.cpu_times()
    return float(times.user + times.system)


@contextmanager
def start_server(
    database_path: Path, *sources: Path
) -> Iterator[tuple[psutil.Process, httpx.Client]]:
    """Run `streamrec serve` on a free port, and yield its process and an authenticated client."""
    command = build_cli_command("serve", *sources, "--db", database_path, "--port", 0, "--json")
    with start_process(command) as server:
        url, token = json.loads(server.stdout.readline())["url"].split("#token=")
        headers = {"Authorization": f"Bearer {token}"}
        with httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as client:
            yield server, client
