"""The inputs of the endurance tests, and the CLI as a subprocess."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import streamrec
from streamrec.outputs.alerts import AlertPlan
from tests.support.samples import HOPPER, get_orl_path
from tests.support.scenes import write_clip

PHOTOS_PER_PERSON = 3
LOOP_SEGMENTS = [(2, "Grace"), (2, "Grace", "Eileen"), (1, None, "Eileen"), (4,)]
"""Nine seconds with two sightings, in the format of `tests.support.scenes.make_frames`."""


def create_database(path: Path) -> Path:
    """Create a database in which Grace is enrolled."""
    with streamrec.open(path) as recognizer:
        recognizer.enroll("Grace", HOPPER)
    return path


def create_alert_plan(webhook_url: str) -> AlertPlan:
    """Return a plan that posts every arrival, with its frame."""
    return AlertPlan([webhook_url], cooldown_s=0, picture="frame")


def write_recording(path: Path, loop_count: int) -> Path:
    return write_clip(path, *LOOP_SEGMENTS * loop_count)


def copy_recording(path: Path, copy_index: int) -> Path:
    """Copy the file with padding, so that it has the same frames and a different fingerprint."""
    copy_path = path.with_stem(f"{path.stem}-{copy_index}")
    copy_path.write_bytes(path.read_bytes() + bytes(8 * (copy_index + 1)))
    return copy_path


def prepare_enrolment(directory: Path, person_count: int) -> list[Any]:
    """Write `PHOTOS_PER_PERSON` photos per person. Return the CLI arguments that enroll them."""
    for person in range(1, person_count + 1):
        (person_directory := directory / "roster" / f"s{person}").mkdir(parents=True)
        for view in range(1, PHOTOS_PER_PERSON + 1):
            shutil.copy(get_orl_path(person, view), person_directory)
    return ["enroll", "--folder", directory / "roster", "--force", "--json"]


def start_cli(database_path: Path, *args: Any) -> subprocess.Popen[bytes]:
    """Start the CLI with unbuffered pipes, so `communicate` loses nothing after a `readline`."""
    command = [sys.executable, "-m", "streamrec", *args, "--db", database_path]
    return subprocess.Popen(command, bufsize=0, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def parse_records(stdout: bytes) -> list[dict[str, Any]]:
    """Parse the complete JSON lines, ignoring a truncated last line."""
    return [json.loads(line) for line in stdout.split(b"\n")[:-1]]
