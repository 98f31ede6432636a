"""Compatibility with release 0.1: its names remain, and programs written from its manual run.

The expected values are those of the release. A failure here means that a change breaks users.
"""

import inspect
import pkgutil
import re
import shutil
import subprocess
import sys
import tomllib
from annotationlib import Format
from contextlib import closing
from importlib.metadata import entry_points
from pathlib import Path

import cv2
import pytest
import typer

import streamrec
from streamrec import errors
from streamrec.cli.application import create_app
from streamrec.core.settings import Settings, get_weights_directory
from streamrec.core.weights import read_arrays
from streamrec.descriptors.bands import BANDS
from streamrec.embedding.fusion import Fusion
from streamrec.evaluate.photos import Photos
from streamrec.evaluate.protocols import run_protocol
from streamrec.faces.mesh import load_mesh_weights
from streamrec.outputs.alerts import AlertPlan
from streamrec.outputs.alerts.topics import MqttTopics
from streamrec.records import FIELDS
from streamrec.store.database import Store
from streamrec.store.runs import NOT_WATCHED
from tests.support.receivers import WebhookServer, summarize_alerts
from tests.support.rows import query_column
from tests.support.samples import (
    COLLINS,
    HOPPER,
    get_orl_path,
)
from tests.support.scenes import make_frames, make_scene, save_image, write_clip
from tests.support.web import run_server

DATA_DIRECTORY = Path(__file__).with_name("data")
RELEASED_INTERFACE = {
    section: {key: value.split() for key, value in entries.items()}
    for section, entries in tomllib.loads(
        (DATA_DIRECTORY / "interface-0.1.toml").read_text("utf-8")
    ).items()
}

# Names and parameters


def format_parameters(function):
    """Return the parameters of `function` in the notation of interface-0.1.toml."""
    signature = inspect.signature(function, annotation_format=Format.STRING)
    tokens = []
    for parameter in signature.parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in tokens:
            tokens.append("*")
        token = str(parameter.replace(annotation=parameter.empty, default=parameter.empty))
        if parameter.default is not parameter.empty:
            token += "=..." if callable(parameter.default) else f"={parameter.default!r}"
        tokens.append(token.replace(" ", ""))
    return tokens


@pytest.mark.parametrize("import_path", RELEASED_INTERFACE["signatures"])
def test_callable_keeps_its_import_path_and_parameters(import_path):
    expected = RELEASED_INTERFACE["signatures"][import_path]
    actual = format_parameters(pkgutil.resolve_name(import_path))
    positional_count = expected.index("*") if "*" in expected else len(expected)
    assert actual[:positional_count] == expected[:positional_count]
    assert set(expected) <= set(actual)
    assert all("=" in token or token.startswith("*") for token in {*actual} - {*expected})


@pytest.mark.parametrize(
    ("module_name", "other_name"),
    [("streamrec", "StreamrecError"), ("streamrec.descriptors", "GRAB_BINS")],
)
def test_package_exports_its_released_names(module_name, other_name):
    import_paths = [*RELEASED_INTERFACE["signatures"], f"{module_name}:{other_name}"]
    expected = {path.partition(":")[2] for path in import_paths if f"{module_name}:" in path}
    module = pkgutil.resolve_name(module_name)
    assert expected <= set(module.__all__) & set(vars(module))


@pytest.mark.parametrize(
    ("class_name", "base_class"),
    [
        ("UsageError", ValueError),
        ("SourceError", Exception),
        ("EnrolmentError", Exception),
        ("NotFoundError", LookupError),
        ("StoreError", Exception),
        ("OutputError", Exception),
        ("SetupError", Exception),
    ],
)
def test_error_class_keeps_its_bases_and_constructor(class_name, base_class):
    error = getattr(errors, class_name)("message")
    assert isinstance(error, streamrec.StreamrecError)
    assert isinstance(error, base_class)
    assert str(error) == "message"


def test_records_keep_their_json_keys():
    actual = {value_type.__name__: fields for value_type, fields in FIELDS.items()}
    for type_name, expected in RELEASED_INTERFACE["records"].items():
        assert set(expected) <= set(actual[type_name]), type_name


@pytest.mark.parametrize("command_name", RELEASED_INTERFACE["commands"])
def test_command_keeps_its_options_and_environment_variables(command_name):
    command = typer.main.get_command(create_app([command_name])).commands[command_name]
    options = {
        flag: option for option in command.params for flag in (*option.opts, *option.secondary_opts)
    }
    for flag in RELEASED_INTERFACE["commands"][command_name]:
        assert flag in options
        if flag.startswith("--") and flag not in options[flag].secondary_opts:
            # These two variables had a second meaning in other commands.
            is_prefixed = (command_name, flag) in {("enroll", "--csv"), ("train", "--output")}
            name = f"{command_name}-{flag[2:]}" if is_prefixed else flag[2:]
            assert options[flag].envvar == "STREAMREC_" + name.replace("-", "_").upper()


def test_entry_point_and_scripts_exist(pytestconfig):
    (entry_point,) = entry_points(group="console_scripts", name="streamrec")
    assert entry_point.value == "streamrec.cli:main"
    for script in (
        "ablate_bands.py",
        "benchmark.py",
        "calibrate_sface.py",
        "endurance/__main__.py",
        "measure_strangers.py",
        "train_models.py",
    ):
        assert (pytestconfig.rootpath / "scripts" / script).is_file()


def test_rest_api_keeps_its_operations_schemas_and_metrics(recognizer):
    with run_server(recognizer) as client:
        specification = client.get("/openapi.json").json()
        metrics_text = client.get("/metrics").text
    for route, (operation_id, *parameter_names) in RELEASED_INTERFACE["operations"].items():
        method, path = route.split()
        operation = specification["paths"][path][method.lower()]
        assert operation["operationId"] == operation_id
        actual_names = {parameter["name"] for parameter in operation.get("parameters", ())}
        assert set(parameter_names) <= actual_names, route
    for schema_name, property_names in RELEASED_INTERFACE["schemas"].items():
        schema = specification["components"]["schemas"][schema_name]
        assert set(property_names) <= set(schema.get("properties", ())), schema_name
    assert set(re.findall(r"# TYPE streamrec_camera_(\w+)", metrics_text)) >= {
        "up",
        "faces",
        "last_frame_timestamp_seconds",
        "frames_total",
        "outages_total",
        "sightings_total",
    }


def test_weights_files_keep_their_keys():
    landmark_arrays = read_arrays(get_weights_directory() / "landmarks.npz")
    assert {*load_mesh_weights().to_arrays(), "digest"} == set(landmark_arrays)
    fusion_arrays = read_arrays(get_weights_directory() / "sface.npz")
    assert {*Fusion.from_arrays(fusion_arrays).to_arrays(), "digest"} == set(fusion_arrays)
    assert [band.name for band in BANDS] == ["large", "medium", "small", "tiny"]


def test_stored_and_external_identifiers_are_unchanged():
    assert NOT_WATCHED == "not being watched"
    plan = AlertPlan(webhooks=["http://user:password@127.0.0.1:9/hook?key=1"])
    assert [address.channel_key for address in plan.parse_addresses()] == ["80b0dff0879ddd29"]
    topics = MqttTopics("streamrec")
    assert topics.events_topic == "streamrec/events"
    assert set(topics.build_retained_payloads({1: "Ada", None: "Stranger"}, {1})) == {
        "homeassistant/event/streamrec_ce3e1521/sighting/config",
        "homeassistant/binary_sensor/streamrec_ce3e1521/person1/config",
        "homeassistant/binary_sensor/streamrec_ce3e1521/stranger/config",
        "streamrec/people/Ada",
        "streamrec/strangers",
        "streamrec/status",
    }


# Programs in the style of the 0.1 manual. They keep its variable names.

ENROLMENT_PROGRAM = """
from pathlib import Path

import cv2
import streamrec
from streamrec.errors import EnrolmentError, SourceError

with streamrec.open("faces.db", descriptor="auto", false_name_rate=0.01) as faces:
    faces.prepare()
    result = faces.enroll("Grace", ["grace.jpg", "grace.jpg", "missing.jpg"])
    print(result.name, result.added, result.duplicates, result.found, len(result.refused))
    for face in sorted(faces.identify("group.jpg"), key=lambda face: face.box.x):
        print(face.name, face.candidate, face.source)
    try:
        faces.enroll("Eileen", "group.jpg")
    except EnrolmentError:
        print("refused")
    roster = {"Eileen": [Path("group.jpg").read_bytes()]}
    for result in faces.enroll_all(roster, box=streamrec.Box(240, 0, 240, 240), force=True):
        print(result.name, result.added)
    for result in faces.identify_all(["grace.jpg", "missing.jpg"]):
        print(result.source, len(result.faces), isinstance(result.error, SourceError))

    shown = []
    frames = (streamrec.Frame(cv2.imread("guided.png"), index, 2.0 * index) for index in range(30))
    result = faces.enroll_guided("Alan", frames, "camera 0", on_guidance=shown.append)
    print(result.added, shown[0].image.ndim, len(shown[0].box), bool(shown[0].prompt))

    faces.enroll("Grace", cv2.imread("grace.jpg")[:, ::-1])
    first, second = faces.photos("Grace")
    print(first.source, first.enrolled_at <= second.enrolled_at, faces.photo(first.id)[:2])
    faces.remove_photo(second.id)
    faces.rename("Grace", "Hopper")
    faces.forget("Alan")
    print([(person.name, person.photos) for person in faces.people()], faces.person("Hopper").name)
"""

VIDEO_PROGRAM = """
import sys

import streamrec
from streamrec.capture.video import open_video
from streamrec.outputs.alerts import AlertPlan, Alerts
from streamrec.values import Frame, Lost

with open_video("archive/lobby.mp4", fps=2, start_s=1, end_s=2) as video:
    frames = [frame for frame in video if not isinstance(frame, Lost)]
print([(frame.index, round(frame.time_s, 1), frame.image.shape) for frame in frames[:2]])

with streamrec.open("faces.db") as faces:
    faces.enroll("Grace", ["grace.jpg"])
    for sighting in faces.watch("archive/lobby.mp4", start="2026-03-14T09:00Z"):
        print(sighting.start_s, sighting.name, sighting.started_at.year, sighting.in_view)

    images = [frames[0].image] * 10
    frames = (Frame(image, index, time_s=index / 5) for index, image in enumerate(images))
    plan = AlertPlan(webhooks=[sys.argv[1]], who=["Grace"], cooldown_s=0, stranger_delay_s=10)
    with Alerts(faces.store, plan, report=print) as alerts:
        for event in faces.events(frames):
            alerts.take(event)
            print(event.kind, event.sighting.source)

    views, lines = [], set()
    with faces.monitor(streamrec.read_cameras("cameras.toml"), on_view=views.append) as monitor:
        for news in monitor:
            match news:
                case streamrec.Event(kind="named", sighting=sighting):
                    lines.add(f"{sighting.name} is at {sighting.source}")
                case streamrec.Outage(ended_at=None):
                    lines.add(f"{news.source} is down: {news.reason}")
                case streamrec.Failure():
                    lines.add(f"failed: {type(news.error).__name__}")
        print(sorted(lines), monitor.poll(0), monitor.running)
        view = monitor.watchers[0].view
        ((box, match),) = view.faces
        print(view.frame.image.shape, len(box), match.name, bool(views))
        monitor.stop()
"""

REVIEW_PROGRAM = """
import streamrec
from streamrec.records import record

with streamrec.open("faces.db") as faces:
    for source in ("archive/lobby.mp4", "hall.mp4"):
        list(faces.watch(streamrec.Camera(source)))
    print(faces.sources(), faces.outages(source="hall.mp4", since="1h", until="now"))
    print(faces.group_strangers())
    first, second = faces.sightings(unknown=True, since="1h", until="today")
    if first.stranger != second.stranger:
        faces.merge(second.stranger, into=first.stranger)
    other = faces.split([second.id])
    faces.dismiss(other.id)
    print([stranger.id for stranger in faces.strangers(dismissed=True)] == [other.id])
    faces.dismiss(other.id, undo=True)
    stranger = faces.merge(other.id, into=first.stranger)
    print(faces.stranger(stranger.id).sightings, len(faces.strangers(limit=5, offset=0)))
    print([found.sighting.id for found in faces.search("grace.jpg", face="largest", limit=5)])
    print(faces.name(stranger.id, "Grace").name, faces.reject(second.id, force=True).name)
    print([record(sighting)["id"] for sighting in faces.sightings(name="Grace")])
    print([sighting.id for sighting in faces.sightings(newest_first=True, after=second.id)])
    print(faces.sighting(1).name, faces.thumbnail(1)[:2], faces.recording(1).name)
    pruned = faces.prune(before="2020-01-01", stranger_days=0)
    print(pruned.sightings, pruned.faces, faces.thumbnail(2))
"""

BATCH_PROGRAM = """
import streamrec

if __name__ == "__main__":  # local workers import the main script
    with streamrec.open("faces.db") as faces:
        faces.enroll("Grace", "grace.jpg")
    with streamrec.open("faces.db") as faces, faces.batch("archive/", workers=1) as job:
        for news in job:
            print(news.error if isinstance(news, streamrec.Failure) else news.name)
        for total in job.totals():
            print(total.name, total.sightings, round(total.seconds), total.recordings)
        print(job.finished, job.skipped, job.failed)
"""

DESCRIPTOR_PROGRAM = """
import numpy as np
from streamrec.descriptors import cbp, eigenfilters, grab, lbp, scbp
from streamrec.descriptors import cell_histograms, grab_mirror, scbp_codes, scbp_mirror

grey = np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)
print(scbp(grey).shape, cbp(grey).shape)
print(grab(grey, windows=(3, 5, 7, 9)).shape, lbp(grey, cells=(16, 16), radius=2).shape)
print(scbp(grey, filters=eigenfilters(9, 0.9)).shape)
print(grab(grey, noise=2.0, overlap="centre", numbering="grab", anchor=11).shape)
assert (cell_histograms(scbp_codes(grey), cells=(8, 8), bins=64) == scbp(grey)).all()
assert (scbp_mirror()(scbp(grey)) == scbp(grey[:, ::-1])).all()
assert (grab_mirror(maps=4)(grab(grey)) == grab(grey[:, ::-1])).all()
"""

CAMERAS_TOML = """
[[camera]]
label = "Front door"
source = "archive/lobby.mp4"
ignore = [[300, 0, 100, 100]]
start = "2026-03-14T09:00Z"

[[camera]]
source = "missing.mp4"

[[camera]]
source = "disabled.mp4"
resolution = "1280x720"
enabled = false
"""


@pytest.fixture
def program_directory(tmp_path):
    """A working directory with the input files of the programs."""
    shutil.copy(HOPPER, tmp_path / "grace.jpg")
    save_image(tmp_path / "group.jpg", make_scene("Grace", "Eileen"))
    save_image(tmp_path / "guided.png", cv2.imread(str(get_orl_path(1, 1))))
    (tmp_path / "archive").mkdir()
    write_clip(tmp_path / "archive/lobby.mp4", (2, "Grace"))
    write_clip(tmp_path / "hall.mp4", (2, None, "Grace"))
    (tmp_path / "cameras.toml").write_text(CAMERAS_TOML)
    return tmp_path


def run_program(directory, source_code, *args):
    """Run `source_code` as a script in `directory`, and return its lines of output."""
    (directory / "program.py").write_text(source_code)
    result = subprocess.run(
        [sys.executable, "program.py", *args], cwd=directory, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


def test_enrolment_program_runs(program_directory):
    assert run_program(program_directory, ENROLMENT_PROGRAM) == [
        "Grace 1 1 0 1",
        "Grace Grace group.jpg",
        "None Grace group.jpg",
        "refused",
        "Eileen 1",
        "grace.jpg 1 False",
        "missing.jpg 0 True",
        "1 3 4 True",
        r"grace.jpg True b'\xff\xd8'",
        "[('Eileen', 1), ('Hopper', 1)] Hopper",
    ]


def test_video_program_runs(program_directory):
    webhook_server = WebhookServer().start_server()
    try:
        output_lines = run_program(program_directory, VIDEO_PROGRAM, webhook_server.url)
    finally:
        webhook_server.stop_server()
    assert output_lines == [
        "[(6, 1.0, (240, 480, 3)), (9, 1.5, (240, 480, 3))]",
        "0.0 Grace 2026 False",
        "arrived frames",
        "named frames",
        "left frames",
        "['Grace is at Front door', 'failed: SourceError'] None 0",
        "(240, 480, 3) 4 Grace True",
    ]
    assert summarize_alerts(webhook_server.alerts) == [("arrived", "Grace"), ("left", "Grace")]


def test_review_program_runs(program_directory):
    assert run_program(program_directory, REVIEW_PROGRAM) == [
        "['hall.mp4', 'archive/lobby.mp4'] []",
        "2",
        "True",
        "2 1",
        "[2, 1]",
        "Grace None",
        "[1]",
        "[1]",
        r"Grace b'\xff\xd8' lobby.mp4",
        "0 1 None",
    ]


def test_batch_program_runs_and_stores_released_identifiers(program_directory):
    assert run_program(program_directory, BATCH_PROGRAM) == ["Grace", "Grace 1 2 1", "1 0 0"]
    landmarks_digest, projections_digest = (
        read_arrays(get_weights_directory() / name)["digest"]
        for name in ("landmarks.npz", "projections.npz")
    )
    model_id = f"{landmarks_digest}-{projections_digest}-auto"
    with closing(Store(program_directory / "faces.db")) as store:
        assert query_column(store, "SELECT model FROM templates") == [model_id]
        assert query_column(store, "SELECT plan FROM runs") == [
            f"gallery 2, {model_id}, rate 0.01, parts of 120 s"
        ]


def test_descriptor_program_runs(tmp_path):
    assert run_program(tmp_path, DESCRIPTOR_PROGRAM) == [
        "(8, 8, 7, 64) (16, 16, 1, 64)",
        "(8, 8, 4, 59) (16, 16, 1, 59)",
        "(8, 8, 7, 64)",
        "(8, 8, 4, 59)",
    ]


def test_run_protocol_yields_measurements(tmp_path):
    list_path = tmp_path / "people.csv"
    list_path.write_text(f"name,path\nGrace,{HOPPER}\nEileen,{COLLINS}\n")
    (result,) = run_protocol(
        protocol="lists",
        paths=[list_path, list_path],
        methods=["lbp+intersection"],
        settings=Settings(),
        photos=Photos(),
    )
    assert [row.value for row in result.measurements if row.measure == "rank-1"] == [100]


def test_watch_keeps_its_lock_file_name(recognizer, database_path):
    events = recognizer.events(make_frames((1, "Grace")))
    next(events)
    assert database_path.with_name("faces.db-run1").exists()
