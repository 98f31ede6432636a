import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from streamrec.store import batches, log, people, recordings, runs
from streamrec.store.runs import NOT_WATCHED, RunWriter
from tests.support.rows import (
    enroll_person,
    get_person_ids,
    make_sample,
    make_snapshot,
    query_column,
)

NO_FILTER = log.LogFilter()


def list_sightings(store):
    return list(log.iter_sightings(store, NO_FILTER))


def test_track_updates_modify_one_sighting_row(store):
    enroll_person(store, "Ada")
    writer, person_ids = RunWriter(store, "door", live=False), get_person_ids(store)
    first = writer.save_snapshot(make_snapshot(end_s=0.2), person_ids, in_view=True)
    assert list_sightings(store) == [first]
    people.rename_person(store, "Ada", "Bea")
    last = writer.save_snapshot(make_snapshot(name="Ada", end_s=3), person_ids, in_view=False)
    writer.end_run(complete=True)
    assert list_sightings(store) == [last]
    assert (last.id, last.name, last.end_s, last.in_view) == (first.id, "Bea", 3, False)


def test_only_new_samples_are_written(store):
    writer = RunWriter(store, "door", live=False)
    a, b, c = (make_sample(index, index) for index in (1, 2, 3))
    writer.save_snapshot(make_snapshot(samples=(a, b)), {}, in_view=True)
    with store.write_transaction() as db:
        db.execute("UPDATE shots SET quality = 0.125")
    writer.save_snapshot(make_snapshot(samples=(c, b)), {}, in_view=False)
    writer.end_run(complete=True)
    assert query_column(store, "SELECT frame || ':' || quality FROM shots") == ["2:0.125", "3:0.5"]


@pytest.fixture
def recording_path(tmp_path):
    (path := tmp_path / "a.mp4").write_bytes(bytes(range(256)) * 9000)
    return path


def start_run(store, path, track_count):
    writer = RunWriter(store, path.name, live=False, path=path)
    writer.reached_s = track_count
    return writer, [
        writer.save_snapshot(make_snapshot(index), {}, in_view=False)
        for index in range(track_count)
    ]


def test_rerun_of_a_moved_recording_replaces_sightings_atomically(store, recording_path):
    writer, old_sightings = start_run(store, recording_path, 3)
    writer.end_run(complete=True)
    writer, new_sightings = start_run(
        store, shutil.move(recording_path, recording_path.with_name("b.mp4")), 2
    )
    assert list_sightings(store) == old_sightings
    writer.end_run(complete=True)
    assert list_sightings(store) == new_sightings
    assert query_column(store, "SELECT count(*) FROM shots") == [2]


def test_interrupted_rerun_keeps_old_and_new_rows(store, recording_path):
    writer, old_sightings = start_run(store, recording_path, 3)
    writer.end_run(complete=True)
    writer, new_sightings = start_run(store, recording_path, 3)
    writer.end_run(complete=False)
    assert list_sightings(store) == old_sightings
    assert query_column(store, "SELECT id FROM sightings") == [
        sighting.id for sighting in old_sightings + new_sightings
    ]


def test_log_shows_the_interrupted_run_with_most_progress(store, recording_path):
    sightings_by_count = {}
    for track_count in (2, 4, 1):
        writer, sightings_by_count[track_count] = start_run(store, recording_path, track_count)
        writer.end_run(complete=False)
    assert list_sightings(store) == sightings_by_count[4]


def test_concurrent_runs_of_one_recording_leave_one_set_of_sightings(store, recording_path):
    (first, _), (second, last) = (
        start_run(store, recording_path, 2),
        start_run(store, recording_path, 2),
    )
    first.end_run(complete=True)
    second.end_run(complete=True)
    assert list_sightings(store) == last


def test_growing_recording_replaces_the_sightings_of_its_earlier_content(store, recording_path):
    writer, (old_sighting,) = start_run(store, recording_path, 1)
    writer.end_run(complete=True)
    recording_path.write_bytes(recording_path.read_bytes() + b"more packets")
    assert recordings.find_recording(store, old_sighting.id) == recording_path
    fingerprint = recordings.register_recording(store, recording_path).fingerprint
    assert not batches.is_recording_complete(store, fingerprint, recording_path, None)
    writer, new_sightings = start_run(store, recording_path, 2)
    writer.end_run(complete=True)
    assert list_sightings(store) == new_sightings


def test_overwritten_file_and_longer_copy_are_separate_recordings(store, recording_path):
    content = recording_path.read_bytes()
    for path, new_content in [
        (recording_path, content),
        (recording_path.with_name("longer.mp4"), content + b"more packets"),
        (recording_path, content[:5000] + content[::-1]),
    ]:
        path.write_bytes(new_content)
        start_run(store, path, 1)[0].end_run(complete=True)
    assert len(list_sightings(store)) == 3


def test_update_keeps_a_name_that_a_user_assigned(store):
    enroll_person(store, "Ada")
    writer = RunWriter(store, "door", live=True)
    writer.save_snapshot(make_snapshot(), {}, in_view=True)
    with store.write_transaction() as db:
        db.execute("UPDATE sightings SET person_id = 1, by_hand = 1")
    assert writer.save_snapshot(make_snapshot(end_s=2), {}, in_view=False).name == "Ada"
    writer.end_run(complete=False)


def test_fingerprint_depends_on_the_last_byte(recording_path):
    original_fingerprint = recordings.compute_fingerprint(recording_path)
    recording_path.write_bytes(recording_path.read_bytes()[:-1] + b"!")
    assert recordings.compute_fingerprint(recording_path) != original_fingerprint


OPEN_RUN_SCRIPT = """
import sys, pathlib
from streamrec.store.database import Store
from streamrec.store.runs import RunWriter
from tests.support.rows import make_snapshot
writer = RunWriter(Store(pathlib.Path(sys.argv[1])), "yard", live=True)
writer.save_snapshot(make_snapshot(end_s=7.5), {}, in_view=True)
print(flush=True)
sys.stdin.read()
"""


def test_recovery_closes_only_the_sightings_of_a_killed_process(store, database_path, pytestconfig):
    active_writer = RunWriter(store, "door", live=True)
    active_writer.save_snapshot(make_snapshot(), {}, in_view=True)
    popen_options = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "cwd": pytestconfig.rootpath,
    }
    with subprocess.Popen(
        [sys.executable, "-c", OPEN_RUN_SCRIPT, database_path], **popen_options
    ) as process:
        process.stdout.readline()
        runs.recover_crashed_runs(store)
        assert [sighting.in_view for sighting in list_sightings(store)] == [True, True]
        killed_at = datetime.now(UTC)
        process.kill()
    runs.recover_crashed_runs(store)
    assert [(sighting.in_view, sighting.end_s) for sighting in list_sightings(store)] == [
        (True, 1),
        (False, 7.5),
    ]
    (outage,) = log.list_outages(store, NO_FILTER)
    assert (outage.source, outage.reason, outage.ended_at) == ("yard", NOT_WATCHED, None)
    assert outage.started_at <= killed_at
    active_writer.end_run(complete=False)
    assert not list(database_path.parent.glob("*-run*"))


def test_outages_cover_a_failure_and_the_interval_between_runs(store):
    now = datetime.now(UTC).replace(microsecond=0)
    writer = RunWriter(store, "door", live=True)
    assert writer.end_outage(now - timedelta(minutes=9)) is None
    writer.begin_outage(now - timedelta(minutes=5), "no answer")
    assert writer.end_outage(now - timedelta(minutes=2)).started_at == now - timedelta(minutes=5)
    writer.end_run(complete=False)
    writer = RunWriter(store, "door", live=True)
    writer.end_outage(now + timedelta(hours=1))
    assert [
        (outage.reason, outage.ended_at - now) for outage in log.list_outages(store, NO_FILTER)
    ] == [
        ("no answer", timedelta(minutes=-2)),
        (NOT_WATCHED, timedelta(hours=1)),
    ]
    RunWriter(store, "door", live=True).end_run(complete=False)  # the first writer is still open
    assert len(log.list_outages(store, NO_FILTER)) == 2
    writer.end_run(complete=False)
