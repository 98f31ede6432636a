import shutil
import subprocess
import sys

import pytest

from tests.support.samples import HOPPER

pytestmark = pytest.mark.skipif(not shutil.which("strace"), reason="strace is not on PATH")

COMMANDS_SCRIPT = """
import sys
from streamrec.cli import run_command
photo, database_path = sys.argv[1:]
assert run_command(["demo"]) == 0
for args in (["enroll", "G", photo], ["identify", photo], ["log"], ["forget", "G", "-y"]):
    assert run_command([*args, "--db", database_path]) == 0
"""


def trace_sockets(tmp_path, script, *args):
    """Return the internet `socket` calls of `script` and its native libraries, and its stderr."""
    trace_path = tmp_path / "trace"
    strace_command = ["strace", "--seccomp-bpf", "-f", "-e", "trace=socket", "-o", trace_path]
    result = subprocess.run(
        [*strace_command, sys.executable, "-c", script, *args],
        capture_output=True,
        text=True,
        check=True,
    )
    return [
        line for line in trace_path.read_text().splitlines() if "AF_INET" in line
    ], result.stderr


def test_strace_detects_an_internet_socket(tmp_path):
    assert trace_sockets(tmp_path, "import socket; socket.socket().close()")[0]


def test_commands_open_no_socket_and_libraries_print_nothing(tmp_path, database_path):
    sockets, stderr = trace_sockets(tmp_path, COMMANDS_SCRIPT, HOPPER, database_path)
    assert sockets == []
    expected_prefixes = (
        "The clips are generated",
        "1. ",
        "2. ",
        "3. ",
        "Now with",
        "Created",
        "No sightings",
        "To erase: G, ",
    )
    assert [line for line in stderr.splitlines() if not line.startswith(expected_prefixes)] == []


def test_default_configuration_opens_no_socket_and_writes_no_telemetry_file(
    tmp_path, database_path, models_directory, monkeypatch
):
    script = """import sys, streamrec
with streamrec.open(sys.argv[1], models_dir=sys.argv[2]) as recognizer:
    recognizer.enroll("Grace", sys.argv[3])
    assert recognizer.identify(sys.argv[3])[0].descriptor == "scbp+sface"
    assert recognizer.prepare().detector == "yunet"
"""
    (home_directory := tmp_path / "home").mkdir()
    for name in ("HOME", "TMPDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(home_directory))
    # ONNX Runtime's telemetry can be disabled by inherited variables.
    for name in ("ORT_DISABLE_TELEMETRY", "CI"):
        monkeypatch.delenv(name, raising=False)
    assert trace_sockets(tmp_path, script, database_path, models_directory, HOPPER) == ([], "")
    assert list(home_directory.iterdir()) == []
