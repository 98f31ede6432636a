"""Several watchers, an enrolment and a `forget`, running concurrently on one database."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import Popen

import streamrec
from scripts.endurance import fixtures
from scripts.endurance.checks import Report, check_log, check_people, query_database
from scripts.endurance.fixtures import parse_records, start_cli
from tests.support.samples import get_orl_path

_LOOP_COUNT, _PERSON_COUNT = 40, 10


def run_concurrency_test(directory: Path, watcher_count: int) -> Report:
    report, database_path = Report(), fixtures.create_database(directory / "faces.db")
    with streamrec.open(database_path) as recognizer:
        recognizer.enroll("Forgotten", get_orl_path(40, 1), force=True)
    video_path = fixtures.write_recording(directory / "a.mp4", _LOOP_COUNT)
    enroll_args = fixtures.prepare_enrolment(directory, _PERSON_COUNT)
    watchers = [
        start_cli(database_path, "watch", fixtures.copy_recording(video_path, index), "--json")
        for index in range(watcher_count)
    ]
    first_lines = [watcher.stdout.readline() for watcher in watchers]
    with ThreadPoolExecutor(watcher_count) as pool:
        watcher_outputs = pool.map(Popen.communicate, watchers)
        enroll_process = start_cli(database_path, *enroll_args)
        enroll_first_line = enroll_process.stdout.readline()
        forget_process = start_cli(database_path, "forget", "Forgotten", "--yes")
        _, forget_stderr = forget_process.communicate()
        enroll_stdout, enroll_stderr = enroll_process.communicate()
        all_running = all(watcher.poll() is None for watcher in watchers)
        report.check_condition(all_running, "a watcher exited before enroll and forget did")
        stdouts, stderrs = zip(*watcher_outputs, strict=True)
    exit_codes = [process.returncode for process in (*watchers, enroll_process, forget_process)]
    stderr = b"".join([*stderrs, enroll_stderr, forget_stderr])
    report.check_condition(not any(exit_codes), f"exit codes {exit_codes}: {stderr!r}")
    sightings = parse_records(b"".join(map(bytes.__add__, first_lines, stdouts, strict=True)))
    people = parse_records(enroll_first_line + enroll_stdout)
    check_log(report, database_path, sightings)
    check_people(report, database_path, people)
    ((logged_count,),) = query_database(database_path, "SELECT count(*) FROM log")
    expected_count = 2 * _LOOP_COUNT * watcher_count
    report.check_condition(
        logged_count == len(sightings) == expected_count, "sightings are missing or duplicated"
    )
    report.check_condition(len(people) == _PERSON_COUNT, "people are missing")
    report.check_condition(
        b"Forgotten" not in database_path.read_bytes(), "the deleted name is still in the file"
    )
    failure_count = sum(map(bool, exit_codes))
    report.measurements += [
        f"{watcher_count} watchers: {expected_count} sightings expected, {len(sightings)} printed,"
        f" {logged_count} logged",
        f"{len(people)} of {_PERSON_COUNT} people enrolled; {failure_count} processes failed",
    ]
    return report
