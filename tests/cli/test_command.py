import os
import subprocess
import sys

import pytest
from typer.core import TyperOption
from typer.main import get_command

from streamrec.cli.application import create_app
from tests.support.rows import enroll_person, insert_sighting
from tests.support.samples import HOPPER
from tests.support.scenes import write_clip

COMMANDS = get_command(create_app()).commands
INVALID_UTF8 = os.fsdecode(b"Jos\xe9")


@pytest.mark.parametrize("name", COMMANDS)
def test_repeated_option_with_one_value_is_refused(cli, name):
    for option in COMMANDS[name].params:
        if isinstance(option, TyperOption) and not option.multiple:
            flag = option.opts[0]
            if option.secondary_opts or not option.is_flag:
                args = [flag, *option.secondary_opts] if option.is_flag else [flag, 1, f"{flag}=2"]
                result = cli(name, *args)
                assert result.exit_code == 2
                assert flag in result.stderr and "only once" in result.stderr


def test_each_variable_has_one_type():
    signatures = {}
    for command in COMMANDS.values():
        for option in command.params:
            if option.envvar:
                signatures.setdefault(option.envvar, set()).add((option.is_flag, option.multiple))
    del signatures["STREAMREC_BOX"]  # repeatable only in `search`, where one line is one box
    assert [variable for variable, types in signatures.items() if len(types) > 1] == []


def test_variables_of_log_and_watch_do_not_affect_enroll_and_train(cli, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "video.mp4").touch()
    monkeypatch.setenv("STREAMREC_CSV", "1")
    monkeypatch.setenv("STREAMREC_OUTPUT", "video.mp4")
    assert cli("enroll", "Grace", HOPPER).exit_code == 0
    assert cli("log").stdout.startswith("\ufeffid,")
    assert "video.mp4" not in cli("train", "missing").stderr
    monkeypatch.setenv("STREAMREC_TRAIN_OUTPUT", "video.mp4")
    assert "video.mp4 exists" in cli("train", "missing").stderr


def test_repeated_name_selects_each_person_and_its_variable_keeps_spaces(store, cli, monkeypatch):
    for name in ("Ada Lovelace", "Grace", "Eileen"):
        enroll_person(store, name)
        insert_sighting(store, name)
    records = cli("log", "--name", "Grace", "--name", "Eileen", "--json").records
    assert [record["name"] for record in records] == ["Grace", "Eileen"]
    monkeypatch.setenv("STREAMREC_NAME", "Ada Lovelace")
    assert [record["name"] for record in cli("log", "--json").records] == ["Ada Lovelace"]


@pytest.mark.parametrize(
    "args",
    [
        ["forget", INVALID_UTF8],
        ["log", "--name", INVALID_UTF8],
        ["log", "--source", INVALID_UTF8],
        ["log", "--since", INVALID_UTF8],
        ["serve", "--token", INVALID_UTF8],
        ["watch", "--alert", INVALID_UTF8],
        ["watch", f"rtsp://127.0.0.1/{INVALID_UTF8}"],
    ],
)
def test_invalid_utf8_gives_a_one_line_error(store, cli, args):
    result = cli(*args)
    assert result.exit_code in (1, 2)
    assert result.stderr.count("\n") == 1


def test_control_characters_of_a_file_name_reach_no_output(cli, tmp_path):
    path = write_clip(tmp_path / "door.mp4", (1, "Grace"))
    path = path.rename(path.with_name(f"\x1b[2J\x9b\r{INVALID_UTF8}.mp4"))
    outputs = [cli("watch", path).stdout]
    outputs += [cli("log", "--source", path, *flags).stdout for flags in (["--csv"], ["--json"])]
    for output in outputs:
        assert "[2J" in output and not {"\x1b", "\x9b", "\r"} & set(output)


def test_accented_label_and_name_work_in_an_ascii_locale(recognizer, database_path, tmp_path):
    recognizer.enroll("Zoë", HOPPER)
    write_clip(tmp_path / "door.mp4", (1, "Grace"))
    cameras_path = tmp_path / "cameras.toml"
    cameras_path.write_text('[[camera]]\nsource = "door.mp4"\nlabel = "Entrée"', "utf-8")
    for args in (
        ["watch", "--cameras", cameras_path],
        ["log", "--source", "Entrée", "--name", "Zoë"],
    ):
        output = subprocess.check_output(
            [sys.executable, "-m", "streamrec", *args, "--db", database_path],
            env=os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0"},
            encoding="utf-8",
        )
        assert "Zoë" in output and "Entrée" in output


def test_variable_of_alert_except_has_one_name_per_line(monkeypatch):
    monkeypatch.setenv("STREAMREC_ALERT_EXCEPT", "Ada Lovelace\nGrace")
    context = COMMANDS["watch"].make_context("watch", [])
    assert list(context.params["excluded_names"]) == ["Ada Lovelace", "Grace"]
