import json

import cv2
import pytest

from streamrec.cli import run_command
from tests.support.evaluation import PEOPLE, get_lfw_path
from tests.support.samples import get_orl_path


@pytest.fixture(scope="session")
def lfw_directory(tmp_path_factory):
    """Ten ORL people in LFW's layout, with one fold of pairs per person."""
    directory = tmp_path_factory.mktemp("lfw")
    lines = ["10\t4"]
    for person in PEOPLE:
        (directory / f"s{person}").mkdir()
        for view in range(1, 6):
            image = cv2.imread(str(get_orl_path(person, view)))
            cv2.imwrite(str(directory / get_lfw_path(person, view)), image)
        lines += [f"s{person}\t{view}\t{view + 1}" for view in range(1, 5)]
        lines += [f"s{person}\t{view}\ts{(person + view - 1) % 10 + 1}\t5" for view in range(1, 5)]
    (directory / "pairs.txt").write_text("\n".join(lines))
    return directory


@pytest.fixture
def evaluate_command(tmp_path, monkeypatch, capsys):
    """`streamrec evaluate --json`, with `tmp_path` as the working directory."""
    monkeypatch.chdir(tmp_path)

    def run_evaluate(*args, expected_exit_code=0):
        """Return the JSON records, or stderr if a failure is expected."""
        exit_code = run_command(["evaluate", *map(str, args), "--json"])
        stdout, stderr = capsys.readouterr()
        assert exit_code == expected_exit_code, stderr
        return stderr if exit_code else [json.loads(line) for line in stdout.splitlines()]

    return run_evaluate
