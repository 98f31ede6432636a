import re
import subprocess
import sys

import pytest
from typer.main import get_command

from streamrec.cli.application import COMMANDS, create_app
from tests.support.receivers import WebhookServer
from tests.support.rows import enroll_person, insert_sighting
from tests.support.rtsp import PASSWORD, find_free_port
from tests.support.samples import HOPPER
from tests.support.scenes import crop_head, save_image, write_clip

LOG_RECORD = re.compile(r"^\d{4}-\S+ \S+ [A-Z]+ streamrec\b.*", re.MULTILINE)

MODEL_FLAGS = "descriptor weights embedder detector models-dir offline device"
SETTINGS_FLAGS = f"false-name-rate {MODEL_FLAGS}"
LOG_FLAGS = "db name unknown stranger source since until id limit csv clips margin subtitles"
FORGET_SELECTION_FLAGS = "stranger sighting face box faces"
CAMERA_FLAGS = "config cameras timezone rotate aspect-ratio poll-interval-s certificate-sha256"
ALERT_FLAGS = "webhook mqtt notify alert alert-except alert-picture cooldown stranger-delay"
CLIP_FLAGS = "keep-clips clip-budget-mb clip-days"
SOURCE_FLAGS = f"{CAMERA_FLAGS} start resolution {ALERT_FLAGS} {CLIP_FLAGS}"
EXPECTED_FLAGS = {
    "demo": f"show {SETTINGS_FLAGS}",
    "enroll": f"db folder csv face box at force existing resolution preview "
    f"certificate-sha256 {SETTINGS_FLAGS}",
    "identify": f"db top {SETTINGS_FLAGS}",
    "compare": f"false-match-rate face box-a box-b {MODEL_FLAGS}",
    "detect": MODEL_FLAGS,
    "watch": f"db show events output {SOURCE_FLAGS} {SETTINGS_FLAGS}",
    "serve": f"db host port token allow-host tls-cert tls-key no-tls {SOURCE_FLAGS} "
    + SETTINGS_FLAGS,
    "batch": "db workers scheduler again part start keep-faces timezone rotate aspect-ratio "
    + SETTINGS_FLAGS,
    "redact": f"db output keep contact-sheet rotate {SETTINGS_FLAGS}",
    "log": f"outages {LOG_FLAGS}",
    "search": f"face box {LOG_FLAGS} {SETTINGS_FLAGS}",
    "attendance": "db since until name source timezone csv",
    "people": "db",
    "photos": f"db faces remove {SETTINGS_FLAGS}",
    "rename": "db",
    "merge-people": f"db force {SETTINGS_FLAGS}",
    "export": f"db output {SETTINGS_FLAGS}",
    "forget": f"db yes dry-run named-only photo exclude {FORGET_SELECTION_FLAGS} {SETTINGS_FLAGS}",
    "strangers": f"db limit dismissed faces {SETTINGS_FLAGS}",
    "name": f"db sighting preview existing force {SETTINGS_FLAGS}",
    "unname": f"db {SETTINGS_FLAGS}",
    "reject": f"db force {SETTINGS_FLAGS}",
    "merge": "db",
    "split": "db",
    "dismiss": "db undo",
    "evaluate": f"db method training-set report {SETTINGS_FLAGS}",
    "train": "output from-scratch seed",
    "calibrate": "embedder detector models-dir offline device",
    "test-alert": f"config {ALERT_FLAGS}",
    "models": "download models-dir offline",
    "backup": "db",
    "prune": "db before stranger-days named-days keep-faces",
    "doctor": f"db {CAMERA_FLAGS} {SETTINGS_FLAGS}",
}
"""The public flags of each command, in addition to --json and --verbose."""
SCOPED_FLAGS = {
    "attendance": "timezone",
    "enroll": "csv",
    "forget": FORGET_SELECTION_FLAGS,
    "name": "preview",
    "train": "output",
}
"""The flags whose variable includes the command's name."""


def format_variable_name(command_name, flag):
    scope = f"{command_name}_" if flag in SCOPED_FLAGS.get(command_name, "").split() else ""
    return f"STREAMREC_{scope}{flag}".upper().replace("-", "_")


def test_flags_and_environment_variables_are_stable():
    # Typer derives a flag from its parameter's name by default, so a rename could change it.
    commands = get_command(create_app()).commands
    assert list(commands) == list(EXPECTED_FLAGS)
    for name, command in commands.items():
        variables = {option.opts[0]: option.envvar for option in command.params if option.envvar}
        assert variables == {
            f"--{flag}": format_variable_name(name, flag)
            for flag in [*EXPECTED_FLAGS[name].split(), "json", "verbose"]
        }


@pytest.mark.parametrize("name", COMMANDS)
def test_command_has_an_example_and_documented_options(cli, name, pytestconfig):
    help_text = cli(name, "--help").stdout
    assert re.search(rf"Example:\n +streamrec {name}", help_text)
    manual = "".join(page.read_text() for page in (pytestconfig.rootpath / "docs").glob("*.md"))
    options = set(re.findall(r"^  (--[\w-]+)", help_text, re.MULTILINE))
    assert [term for term in {f"streamrec {name}", *options} if term not in manual] == []


def test_flags_override_environment_variables(store, cli, monkeypatch):
    enroll_person(store, "Ada")
    insert_sighting(store, "Ada")
    insert_sighting(store)
    monkeypatch.setenv("STREAMREC_JSON", "1")
    monkeypatch.setenv("STREAMREC_LIMIT", "1")
    assert len(cli("log").records) == 1
    assert len(cli("log", "--limit", "2").records) == 2
    monkeypatch.setenv("STREAMREC_FALSE_NAME_RATE", "0.9")
    assert "not 0.9" in cli("identify", HOPPER).stderr


@pytest.mark.parametrize(
    ("args", "variable_value"),
    [
        (["--verbose", "people"], "0"),
        (["people", "--verbose"], "0"),
        (["people"], "1"),
        (["--verbose", "people", "--verbose"], "1"),
    ],
)
def test_verbose_prints_each_record_once_for_that_command_only(
    store, cli, monkeypatch, args, variable_value
):
    enroll_person(store, "Ada")
    monkeypatch.setenv("STREAMREC_VERBOSE", variable_value)
    verbose_result = cli(*args)
    assert verbose_result.stderr.count("INFO streamrec.cli: Running command people\n") == 1
    monkeypatch.delenv("STREAMREC_VERBOSE")
    quiet_result = cli("people")
    assert (quiet_result.stdout, quiet_result.stderr) == (verbose_result.stdout, "")


@pytest.fixture
def unauthorized_webhook():
    server = WebhookServer().start_server()
    server.status_code = 401
    yield server
    server.stop_server()


def test_log_records_contain_no_name_or_credential(cli, tmp_path, unauthorized_webhook):
    directory = tmp_path / "Grace Hopper"
    save_image(directory / "Grace.png", crop_head("Grace"))
    (directory / "Grace-empty.jpg").touch()
    video_path = write_clip(directory / "Grace.mp4", (2, "Grace"))
    webhook_url = unauthorized_webhook.url
    results = {
        "enrolment": cli("--verbose", "enroll", "Grace Hopper", directory),
        "outputs.alerts": cli("watch", video_path, "--webhook", webhook_url, "--verbose"),
        "store": cli("forget", "Grace Hopper", "--yes", "--verbose"),
    }
    for package, result in results.items():
        assert "Grace Hopper" in result.stdout
        records = "\n".join(LOG_RECORD.findall(result.stderr))
        assert f" streamrec.{package}" in records
        assert not re.search(f"Grace|Hopper|{PASSWORD}", records)
        assert PASSWORD not in result.stderr


@pytest.mark.parametrize("verbose", [True, False])
def test_stream_failure_is_logged_without_credentials_and_only_if_verbose(
    store, database_path, verbose
):
    # A subprocess, because pytest's log handlers would mask `logging.lastResort`.
    origin = f"127.0.0.1:{find_free_port()}"
    url = f"rtsp://viewer:{PASSWORD}@{origin}/door?token={PASSWORD}"
    command = [sys.executable, "-m", "streamrec", "watch", url, "--db", database_path]
    with subprocess.Popen(
        command + ["--verbose"] * verbose, stderr=subprocess.PIPE, text=True
    ) as process:
        stderr = ""
        for line in process.stderr:
            stderr += line
            if "Trying again" in line:
                process.terminate()
    assert process.returncode == 0 and not re.search(f"viewer|{PASSWORD}", stderr)
    records = LOG_RECORD.findall(stderr)
    assert any(origin in record for record in records) == verbose
    assert len(stderr.splitlines()) == 1 + verbose * len(records)


@pytest.mark.parametrize(
    "args",
    [["people"], ["log"], ["identify", HOPPER], ["rename", "a", "b"], ["forget", "a"], ["prune"]],
)
def test_missing_database_is_reported_and_not_created(cli, database_path, args):
    result = cli(*args)
    assert (result.exit_code, database_path.exists()) == (1, False)
    assert f"no database at {database_path}" in result.stderr


@pytest.mark.parametrize(
    "args",
    [
        ["wach"],
        ["enroll", "Ada"],
        ["enroll", "Ada", "a.jpg", "--folder", "."],
        ["enroll", "", "a.jpg"],
        ["enroll", "Ada", "a.jpg", "--box", "1,2"],
        ["enroll", "Ada", "a.mp4", "--at", "soon"],
        ["watch", "--descriptor", "sift"],
        ["watch", "--false-name-rate", "nan"],
        ["watch", "a.mp4", "b.mp4", "--output", "c.mp4"],
        ["watch", "a.mp4", "b.mp4", "--start", "2h"],
    ],
)
def test_usage_error_prints_one_line_and_creates_no_database(cli, database_path, args):
    result = cli(*args)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert not database_path.exists()


@pytest.mark.parametrize(
    "leading_args",
    [
        [],
        ["people"],
        ["identify"],
        ["log", "--source"],
        ["watch", "--cameras"],
        ["enroll", "--csv"],
    ],
)
def test_url_passed_to_the_wrong_parameter_is_redacted(store, cli, leading_args):
    result = cli(*leading_args, f"rtsp://admin:secret@127.0.0.1:{find_free_port()}/door")
    assert result.exit_code and result.stderr and "secret" not in result.stdout + result.stderr


def test_log_people_and_help_import_no_numeric_library(store, database_path):
    enroll_person(store, "Ada")
    insert_sighting(store, "Ada")
    script = (
        "import sys; from streamrec.cli import run_command\n"
        "assert not any(run_command([name, '--db', sys.argv[1]]) for name in ('log', 'people'))\n"
        "run_command(['--help'])\n"
        "assert not {'numpy', 'cv2', 'numba', 'av', 'scipy', 'matplotlib'} & set(sys.modules)"
    )
    assert b"Ada" in subprocess.check_output([sys.executable, "-c", script, database_path])


def test_garbage_collector_is_enabled_after_the_delay():
    script = (
        "import gc, time, streamrec.cli as cli\n"
        "def wait_for_collector(args):\n"
        "    while not gc.isenabled(): time.sleep(0.01)\n"
        "cli.run_command, cli._GC_DELAY_S = wait_for_collector, 0.05\n"
        "cli.main()"
    )
    assert subprocess.run([sys.executable, "-c", script], timeout=30).returncode == 0
