"""A full disk: a small tmpfs in an unprivileged mount namespace."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import streamrec
from scripts.endurance import fixtures
from scripts.endurance.checks import Report, check_log, check_people, query_database
from streamrec.core.clip_options import ClipOptions
from tests.support.rtsp import RtspCamera
from tests.support.waiting import wait_until

_FREE_SPACE_KB = (1500, 300, 40, 0)


def run_full_disk_test(directory: Path) -> Report:
    command = ["unshare", "--map-root-user", "--mount", sys.executable, "-m", __name__, directory]
    return Report(**json.loads(subprocess.check_output(command)))


def _run_in_namespace(directory: Path) -> Report:
    (mount_point := directory / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", mount_point], check=True)
    report, messages = Report(), set()
    video_path = fixtures.write_recording(directory / "a.mp4", 20)
    enroll_args = fixtures.prepare_enrolment(directory, 40)
    database_path = fixtures.create_database(mount_point / "faces.db")
    filler_path = mount_point / "filler"

    def run_cli(*args: Any) -> tuple[int, bytes, str]:
        process = fixtures.start_cli(database_path, *args)
        stdout, stderr = process.communicate()
        return process.returncode, stdout, stderr.decode().replace(f"{mount_point}/", "")

    for index, free_kb in enumerate(_FREE_SPACE_KB):
        watch_args = ["watch", fixtures.copy_recording(video_path, index), "--events", "--json"]
        for args in (watch_args, enroll_args):
            filler_path.write_bytes(bytes(shutil.disk_usage(mount_point).free - 1024 * free_kb))
            exit_code, stdout, stderr = run_cli(*args)
            report.check_condition(
                exit_code == 1 and stderr.count("\n") == 1 and "full" in stderr,
                f"{args[0]} with {free_kb} KB free: exit code {exit_code}, {stderr!r}",
            )
            messages.add(stderr.strip())
            filler_path.unlink()
            records = fixtures.parse_records(stdout)
            check_log(report, database_path, records if args is watch_args else [])
            check_people(report, database_path, records if args is enroll_args else [])
    exit_code, _, stderr = run_cli("watch", video_path)
    report.check_condition(exit_code == 0, f"watch failed after space was freed: {stderr!r}")
    report.measurements.append(f"errors of watch and enroll with {_FREE_SPACE_KB} KB free:")
    report.measurements += sorted(messages)
    _check_clips(report, directory, database_path)
    return report


def _check_clips(report: Report, directory: Path, database_path: Path) -> None:
    """Check that the log continues on a disk that has no space for clips."""
    with (
        RtspCamera(directory, fixtures.write_recording(directory / "loop.mp4", 1)) as camera,
        streamrec.open(database_path) as recognizer,
        recognizer.monitor([camera.url], clips=ClipOptions(max_duration_s=1)) as monitor,
    ):
        wait_until(lambda: monitor.watchers[0].clip_error, timeout_s=60)
        sighting_count = len(list(recognizer.sightings()))
        wait_until(lambda: len(list(recognizer.sightings())) > sighting_count, timeout_s=60)
        report.measurements.append(f"error of clips: {monitor.watchers[0].clip_error}")
    report.check_condition(
        not query_database(database_path, "SELECT 1 FROM clips"), "a clip was stored"
    )


if __name__ == "__main__":
    print(json.dumps(vars(_run_in_namespace(Path(sys.argv[1])))))
