import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import islice

import PIL.Image
import psutil
import pytest
from distributed import Client, Event
from PIL.ExifTags import IFD, Base

from streamrec import Box, Camera
from streamrec.capture.images import read_image
from streamrec.errors import SetupError, UsageError
from tests.support.rtsp import find_free_port
from tests.support.samples import COLLINS, HOPPER
from tests.support.scenes import make_scene, write_clip
from tests.support.waiting import wait_until


class Cluster:
    """A scheduler and workers, each in a separate process."""

    def __init__(self, scheduler_file):
        self.processes = {}
        self._start_process(
            "scheduler", "scheduler", "--port", "0", "--scheduler-file", scheduler_file
        )
        # The scheduler selects its own port, and writes the file once it accepts clients.
        wait_until(lambda: scheduler_file.exists() and scheduler_file.read_text().endswith("}"), 60)
        self.address = json.loads(scheduler_file.read_text())["address"]

    def add_worker(self, name):
        self._start_process(
            name, "worker", self.address, "--name", name, "--nthreads", "1", "--no-nanny"
        )

    def kill_processes(self):
        for process in self.processes.values():
            process.kill()
            process.wait()

    def _start_process(self, name, *args):
        loopback_options = [
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        command = [sys.executable, "-m", "dask", *args, *loopback_options]
        self.processes[name] = subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd="/")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    new_cluster = Cluster(tmp_path_factory.mktemp("cluster") / "scheduler.json")
    try:
        new_cluster.add_worker("survivor")
        with Client(new_cluster.address, timeout=60, set_as_default=False) as new_cluster.client:
            yield new_cluster
    finally:
        new_cluster.kill_processes()


@pytest.fixture(scope="module")
def video_path(tmp_path_factory):
    """Four 10 s segments, with a sighting across each boundary and two with equal end times."""
    cycle = [(4,), (4, "Grace", "Eileen"), (4,), (9, "Grace")]
    return write_clip(
        tmp_path_factory.mktemp("job") / "a.mp4", (3, "Eileen"), *cycle, *cycle[:3], (4, "Grace")
    )


def list_intervals(sightings):
    """Return (name, start_s, end_s) of each sighting, the named ones first."""
    ordered = sorted(sightings, key=lambda sighting: (not sighting.name, sighting.start_s))
    return [(sighting.name, sighting.start_s, sighting.end_s) for sighting in ordered]


def assert_same_sightings(actual, expected):
    assert len(actual) == 7
    assert list_intervals(actual) == [
        pytest.approx(interval, abs=1) for interval in list_intervals(expected)
    ]


def test_killing_a_worker_loses_and_duplicates_nothing(recognizer, cluster, video_path):
    recognizer.enroll("Grace", HOPPER)
    expected = list(recognizer.watch(video_path))
    cluster.add_worker("victim")
    cluster.client.wait_for_workers(2, 60)
    (victim_address,) = [
        address
        for address, worker in cluster.client.scheduler_info()["workers"].items()
        if worker["name"] == "victim"
    ]

    # Block the other worker, which might otherwise process all segments.
    release_event = Event("release_event", cluster.client)
    blocking_task = cluster.client.submit(Event.wait, release_event, workers=["survivor"])
    wait_until(lambda: any(cluster.client.processing().values()))

    def kill_worker_during_task():
        try:
            wait_until(
                lambda: any(
                    "run_segment_task-" in key
                    for key in cluster.client.processing()[victim_address]
                )
            )
            cluster.processes["victim"].kill()
        finally:
            release_event.set()

    options = {"scheduler": cluster.address, "part_s": 10, "again": True}
    with ThreadPoolExecutor() as pool, recognizer.batch(video_path, **options) as job:
        kill_task = pool.submit(kill_worker_during_task)
        sightings = list(job)
        kill_task.result()
    assert blocking_task.result()
    assert_same_sightings(sightings, expected)
    assert sorted(recognizer.sightings(), key=lambda sighting: sighting.id) == sightings


def test_interrupted_run_resumes(recognizer, cluster, video_path):
    recognizer.enroll("Grace", HOPPER)
    sightings, progress_values = [], []
    for count in (2, 3, None):
        progress_values.clear()
        options = {
            "scheduler": cluster.address,
            "part_s": 10,
            "on_progress": progress_values.append,
        }
        with recognizer.batch(video_path, **options) as job:
            sightings += islice(job, count)
    assert len(progress_values) < 4 and progress_values[-1] == 1
    assert [sighting.id for sighting in recognizer.sightings()] == [
        sighting.id for sighting in sightings
    ]
    assert_same_sightings(sightings, recognizer.watch(video_path))


def test_invalid_files_are_reported_and_complete_files_are_skipped_by_fingerprint(
    cli, recognizer, cluster, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (directory := tmp_path / "archive").mkdir()
    valid_path = write_clip(directory / "b.mp4", (2, "Grace"))
    content = write_clip(tmp_path / "long.mkv", (10, "Eileen"), (10, "Grace")).read_bytes()
    (directory / "cut.mkv").write_bytes(content[: len(content) // 2])
    (directory / "a.mp4").write_text("invalid content")
    (directory / "notes.txt").write_text("ignored")
    shutil.copy(valid_path, directory / "copy.mp4")

    def run_batch(*args):
        return cli("batch", *args, "--scheduler", cluster.address)

    first = run_batch("archive", "missing.mp4", "--json")
    assert first.exit_code == 1 and first.records == cli("log", "--json").records
    assert {record["source"] for record in first.records} == {"archive/b.mp4", "archive/cut.mkv"}
    assert all(first.stderr.count(name) == 1 for name in ("a.mp4", "cut.mkv", "missing.mp4"))
    *_, summary, expiry_notice = first.stderr.splitlines()
    assert summary == "1 recording read, 1 in the log already (see --again), 3 failed."
    assert "after 30 days" in expiry_notice and "--keep-faces" in expiry_notice

    directory.rename("moved")
    second = run_batch("moved", "--json")
    assert second.records == [] and cli("log", "--json").records == first.records
    assert recognizer.recording(first.records[0]["id"]) == tmp_path / "moved/b.mp4"

    recognizer.enroll("Grace", HOPPER)
    third = run_batch("moved/b.mp4", "--again")
    assert third.exit_code == 0 and third.stdout.splitlines()[-1].split()[:2] == ["Grace", "1"]
    assert (
        run_batch("moved/b.mp4", "--again").stderr == "0 recordings read, 1 in the log already.\n"
    )


def collect_batch(recognizer, cluster, path, **options):
    with recognizer.batch(path, scheduler=cluster.address, **options) as job:
        return list(job)


def test_batch_does_not_restore_forgotten_or_pruned_faces(recognizer, cluster, tmp_path):
    solo_path = write_clip(tmp_path / "solo.mp4", (2, "Grace"))
    write_clip(tmp_path / "pair.mp4", (2, "Grace", "Eileen"))
    recognizer.enroll("Grace", HOPPER)
    assert len(collect_batch(recognizer, cluster, tmp_path)) == 3
    recognizer.forget("Grace")
    assert collect_batch(recognizer, cluster, tmp_path) == []
    (bystander,) = collect_batch(recognizer, cluster, tmp_path, again=True)
    assert bystander.box.x > 240
    recognizer.prune(before=datetime(2999, 1, 1, tzinfo=UTC))
    assert collect_batch(recognizer, cluster, tmp_path) == []
    recognizer.enroll("Grace", HOPPER)
    assert [item.name for item in collect_batch(recognizer, cluster, solo_path, again=True)] == [
        "Grace"
    ]


def test_reprocessing_keeps_label_start_and_ignored_regions(recognizer, cluster, tmp_path):
    path = write_clip(tmp_path / "2026-07-01_09-00-00.mp4", (2, "Grace", "Eileen"))
    start = datetime(2026, 3, 14, 12, tzinfo=UTC)
    camera = Camera(path, "hall", ignore=[Box(0, 0, 240, 240)], start=start)
    for sightings in (
        list(recognizer.watch(camera)),
        list(recognizer.watch(path)),
        collect_batch(recognizer, cluster, path, again=True),
    ):
        assert [(item.source, item.started_at) for item in sightings] == [("hall", start)]
    (sighting,) = collect_batch(recognizer, cluster, path, again=True, timezone="Asia/Tokyo")
    assert sighting.started_at == datetime(2026, 7, 1, tzinfo=UTC)


def test_local_workers_bind_loopback_and_exit_without_traceback_on_sigint(
    store, database_path, video_path, tmp_path
):
    (directory := tmp_path / "many").mkdir()
    for index in range(1, 30):
        (directory / f"{index}.mp4").write_bytes(video_path.read_bytes() + bytes(8 * index))
    command = [sys.executable, "-m", "streamrec", "batch", directory, "--workers", "1", "--json"]
    with subprocess.Popen(
        [*command, "--db", database_path],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        process_group=0,
    ) as process:
        try:
            assert json.loads(process.stdout.readline())["source"].endswith("1.mp4")
            processes = [parent := psutil.Process(process.pid), *parent.children(recursive=True)]
            sockets = [socket for child in processes for socket in child.net_connections()]
            os.killpg(process.pid, signal.SIGINT)
            _, stderr = process.communicate(timeout=60)
        finally:
            process.kill()
    assert {
        address.ip for socket in sockets for address in (socket.laddr, socket.raddr) if address
    } == {"127.0.0.1"}
    assert (process.returncode, stderr) == (1, b"Stopped. The same command resumes from here.\n")


def test_lost_scheduler_raises_setup_error(recognizer, video_path, monkeypatch, tmp_path):
    monkeypatch.setattr("streamrec.batch.cluster.CONNECT_TIMEOUT_S", 1)
    temporary_cluster = Cluster(tmp_path / "scheduler.json")
    temporary_cluster.add_worker("only")
    try:
        Client(temporary_cluster.address, timeout=60, set_as_default=False).close()
        job = recognizer.batch(video_path, scheduler=temporary_cluster.address, part_s=10)
        with job, pytest.raises(SetupError, match="scheduler was lost"):
            for _ in job:
                temporary_cluster.kill_processes()
    finally:
        temporary_cluster.kill_processes()


def test_missing_scheduler_or_dask_prints_single_line_error(store, cli, video_path, monkeypatch):
    monkeypatch.setattr("streamrec.batch.cluster.CONNECT_TIMEOUT_S", 0.2)
    result = cli("batch", video_path, "--scheduler", f"127.0.0.1:{find_free_port()}")
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1) and "Dask" in result.stderr
    monkeypatch.setitem(sys.modules, "distributed", None)
    result = cli("batch", video_path)
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1) and "[batch]" in result.stderr


@pytest.mark.parametrize(
    "args",
    [["--workers", "0"], ["--part", "nan"], ["--workers", "2", "--scheduler", "127.0.0.1:1"]],
)
def test_usage_error_creates_no_database(cli, database_path, args):
    assert (cli("batch", ".", *args).exit_code, database_path.exists()) == (2, False)


def run_batch(recognizer, cluster, paths, **options):
    """Return the finished job and its results."""
    with recognizer.batch(paths, scheduler=cluster.address, **options) as job:
        return job, list(job)


def test_photos_are_indexed_with_their_capture_time(recognizer, cluster, tmp_path):
    recognizer.enroll("Grace", HOPPER)
    (directory := tmp_path / "photos").mkdir()
    exif = PIL.Image.Exif()
    exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = "2026:03:14 09:30:00"
    image = PIL.Image.fromarray(make_scene("Grace", "Eileen")[..., ::-1])
    image.save(directory / "b.jpg", exif=exif)
    (directory / "a.png").write_bytes(b"damaged")
    job, (failure, *sightings) = run_batch(recognizer, cluster, directory, timezone="+01:00")
    assert "a.png is damaged" in str(failure.error) and job.count_expiring_sightings() == 1
    assert {(sighting.name, sighting.started_at) for sighting in sightings} == {
        (name, datetime(2026, 3, 14, 8, 30, tzinfo=UTC)) for name in ("Grace", None)
    }
    (clip,) = recognizer.export_clips(recognizer.search(COLLINS), tmp_path / "clips")
    assert clip.sighting.name is None and read_image(clip.path).shape == (240, 480, 3)

    with pytest.raises(UsageError, match="exactly one file"):
        recognizer.batch(directory, start="2020-01-01")
    options = {"start": "2020-01-01 12:00", "timezone": "+01:00"}
    run_batch(recognizer, cluster, directory / "b.jpg", **options)
    started_at = datetime(2020, 1, 1, 11, tzinfo=UTC)
    assert [sighting.started_at for sighting in recognizer.sightings()] == [started_at] * 2


def test_expired_faces_are_rebuilt_and_kept_on_request(recognizer, cluster, tmp_path):
    path = write_clip(tmp_path / "a.mp4", (1, "Grace"))

    def expire_faces():
        recognizer.prune(stranger_days=0)
        recognizer.prune(stranger_days=30)

    run_batch(recognizer, cluster, path)
    for options in ({"again": True}, {"keep_faces": True}):
        expire_faces()
        assert run_batch(recognizer, cluster, path)[0].skipped == 1
        assert len(recognizer.search(HOPPER).unsearched) == 1
        assert run_batch(recognizer, cluster, path, **options)[0].finished == 1
        assert run_batch(recognizer, cluster, path, **options)[0].skipped == 1
        results = recognizer.search(HOPPER)
        assert (len(results), results.unsearched) == (1, [])
    list(recognizer.watch(path))  # the recording keeps its exemption
    expire_faces()
    assert (len(recognizer.search(HOPPER)), recognizer.kept_recording_count) == (1, 1)
    run_batch(recognizer, cluster, path, keep_faces=False)
    expire_faces()
    assert recognizer.search(HOPPER) == []
