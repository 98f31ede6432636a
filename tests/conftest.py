import json
import os
import signal
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest

import streamrec
from streamrec.cli import run_command
from streamrec.core.models import MODELS
from streamrec.store.database import Store

# Set at import, so that fixtures of every scope and subprocesses are isolated from the model hub,
# and from the developer's `STREAMREC_*` variables, default database and downloaded models.
_data_directory = tempfile.TemporaryDirectory(prefix="streamrec-tests-")
for _name in [name for name in os.environ if name.startswith("STREAMREC_")]:
    del os.environ[_name]
os.environ.update(
    HF_ENDPOINT="disabled",  # not a URL, so a test that enables downloads opens no connection
    STREAMREC_OFFLINE="1",
    STREAMREC_MODELS_DIR=_data_directory.name,
    XDG_DATA_HOME=_data_directory.name,
)

# A shell starts background jobs with SIGINT ignored, and the programs under test would inherit it.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # likewise under `nohup`


@pytest.fixture(scope="session")
def models_directory():
    """A directory with YuNet and SFace, to be passed as `models_dir` or `--models-dir`."""
    directory = Path(__file__).parents[2] / "shared" / "models"
    if not all((directory / model.file_name).exists() for model in MODELS):
        pytest.skip(f"YuNet and SFace are not in {directory}")
    return directory


@pytest.fixture(autouse=True)
def _built_in_configuration(request, monkeypatch):
    """Explicit built-in models for the CLI, which would otherwise print the fallback notice."""
    if "models_directory" not in request.fixturenames:
        monkeypatch.setenv("STREAMREC_DETECTOR", "blazeface")
        monkeypatch.setenv("STREAMREC_EMBEDDER", "none")


@pytest.fixture
def database_path(tmp_path):
    """The path of the database that the fixtures `store`, `recognizer` and `cli` share."""
    return tmp_path / "faces.db"


@pytest.fixture
def store(database_path):
    with closing(Store(database_path)) as store:
        yield store


@pytest.fixture
def recognizer(database_path):
    with streamrec.open(database_path) as recognizer:
        yield recognizer


@dataclass
class CommandResult:
    exit_code: int
    stdout: str
    stderr: str

    @property
    def records(self):
        return [json.loads(line) for line in self.stdout.splitlines()]


@pytest.fixture
def cli(database_path, capsys, monkeypatch):
    """A function that runs a command in this process, to avoid importing the libraries again."""
    monkeypatch.setenv("STREAMREC_DB", str(database_path))

    def invoke_command(*args):
        capsys.readouterr()
        exit_code = run_command([str(arg) for arg in args])
        return CommandResult(exit_code, *capsys.readouterr())

    return invoke_command


@pytest.fixture
def berlin_timezone():
    """A local time zone with daylight saving time transitions on 28 March and 31 October 2027."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()
