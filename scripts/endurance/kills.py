"""SIGKILL at random times during `watch` and `enroll`, in two parallel sequences."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import streamrec
from scripts.endurance import fixtures
from scripts.endurance.checks import Report, check_log, check_people, query_database
from tests.support.rtsp import RtspCamera
from tests.support.scenes import write_clip

_KINDS = ("recording", "enroll", "stream", "enroll", "recording", "rerun", "enroll", "recording")
_STARTUP_KILL_PROBABILITY = 0.2
"""The other kills follow the first output. With uniform timing, most would occur in startup."""


class _KillSequence:
    """Consecutive kills. All its watchers use one database, so crash states accumulate."""

    def __init__(self, directory: Path, seed: int, stream_url: str) -> None:
        directory.mkdir()
        self.report, self.counts = Report(), Counter[str]()
        self._directory, self._rng, self._stream_url = directory, random.Random(seed), stream_url
        self._database_path = fixtures.create_database(directory / "watch.db")
        self._video_path = fixtures.write_recording(directory / "a.mp4", loop_count=20)
        self._enroll_args = fixtures.prepare_enrolment(directory, person_count=40)
        self._startup_s = 1.0
        with streamrec.open(self._database_path) as recognizer:
            start_s = time.thread_time()
            self._completed_ids = [sighting.id for sighting in recognizer.watch(self._video_path)]
        # Delays scale with this time, so that each kill precedes the exit on any machine.
        self._watch_duration_s = time.thread_time() - start_s

    def run_trial(self, trial_index: int) -> None:
        kind = _KINDS[trial_index % len(_KINDS)]
        if kind == "enroll":
            self._kill_enroll(self._directory / f"enroll-{trial_index}.db")
        else:
            source = {"stream": self._stream_url, "rerun": self._video_path}.get(kind)
            self._kill_watch(kind, source or fixtures.copy_recording(self._video_path, trial_index))

    def _kill_enroll(self, database_path: Path) -> None:
        max_delay_s = 0.15 * self._watch_duration_s
        records = self._run_until_killed("enroll", database_path, self._enroll_args, max_delay_s)
        check_log(self.report, database_path, [])
        check_people(self.report, database_path, records)
        self.counts["people printed"] += len(records)

    def _kill_watch(self, kind: str, source: Path | str) -> None:
        report, path = self.report, self._database_path
        max_delay_s = 2 if kind == "stream" else 0.5 * self._watch_duration_s
        args = ["watch", source, "--events", "--json"]
        records = self._run_until_killed(kind, path, args, max_delay_s)
        printed_ids = {record["id"] for record in records}
        open_rows = query_database(path, "SELECT id, end_s FROM sightings WHERE in_view")
        check_log(report, path, [] if kind == "rerun" else records)
        closed = dict(query_database(path, "SELECT id, end_s FROM sightings WHERE NOT in_view"))
        report.check_condition(set(open_rows) <= closed.items(), "not closed at its stored end_s")
        report.check_condition(printed_ids <= closed.keys(), "a printed row is missing")
        logged_ids = {row[0] for row in query_database(path, "SELECT id FROM log")}
        report.check_condition(
            logged_ids.issuperset(self._completed_ids), "the completed recording lost rows"
        )
        self.counts["sightings printed"] += len(printed_ids)
        self.counts["sightings left open"] += len(open_rows)

    def _run_until_killed(
        self, kind: str, database_path: Path, args: list[Any], max_delay_s: float
    ) -> list[Any]:
        """Return the records printed before the kill. An earlier exit is reported as a failure."""
        first_line, start_s = b"", time.monotonic()
        with fixtures.start_cli(database_path, *args) as process:
            if self._rng.random() < _STARTUP_KILL_PROBABILITY:
                max_delay_s = self._startup_s
            else:
                first_line = process.stdout.readline()
                self._startup_s = min(time.monotonic() - start_s, 2 * self._startup_s)
            time.sleep(self._rng.uniform(0, max_delay_s))
            process.kill()
            stdout, stderr = process.communicate()
        self.report.check_condition(
            process.returncode == -9, f"{kind} exited before it was killed: {stderr!r}"
        )
        self.counts[f"kills of {kind}"] += 1
        return fixtures.parse_records(first_line + stdout)


def run_kill_test(directory: Path, kill_count: int, seed: int) -> Report:
    def run_sequence(index: int) -> _KillSequence:
        sequence = _KillSequence(directory / str(index), 2 * seed + index, camera.url)
        for trial_index in range(index * kill_count // 2, (index + 1) * kill_count // 2):
            sequence.run_trial(trial_index)
        return sequence

    clip_path = write_clip(directory / "loop.mp4", (1, "Grace"))
    with RtspCamera(directory, clip_path) as camera, ThreadPoolExecutor(2) as pool:
        first, second = pool.map(run_sequence, range(2))
    counts = sorted((first.counts + second.counts).items())
    measurements = [f"{label}: {count}" for label, count in counts]
    return Report(measurements, first.report.failures + second.report.failures)
