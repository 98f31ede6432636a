import pytest

from streamrec.store import erasure, recordings
from streamrec.store.runs import RunWriter
from tests.support.archive import log_recording
from tests.support.rows import make_snapshot

CONTENT = bytes(range(256)) * 40


@pytest.fixture
def paths(tmp_path):
    """A recording, and its concatenation with another."""
    (first_path := tmp_path / "first.ts").write_bytes(CONTENT)
    (joined_path := tmp_path / "joined.ts").write_bytes(CONTENT + CONTENT[::-1])
    return first_path, joined_path


def test_file_keeps_its_identity_if_a_longer_one_is_registered_before_its_run(recognizer, paths):
    store = recognizer.store
    first_file, _ = (recordings.register_recording(store, path) for path in paths)
    writer = RunWriter(store, "first.ts", live=False, path=first_file)
    sighting = writer.save_snapshot(make_snapshot(), {}, in_view=False)
    writer.end_run(complete=True)
    assert recognizer.recording(sighting.id) == paths[0]
    recognizer.erase_plan(recognizer.plan_erasure(sighting=sighting.id))
    assert list(recognizer.sightings()) == []


def test_erasure_applies_to_a_file_and_to_a_longer_one(recognizer, paths):
    store = recognizer.store
    (sighting,) = log_recording(store, paths[0], (None, 1, 2))
    recognizer.erase_plan(recognizer.plan_erasure(sighting=sighting.id))
    for path in reversed(paths):
        fingerprint = recordings.register_recording(store, path).fingerprint
        assert [item.start_s for item in erasure.list_tombstones(store, fingerprint)] == [1]
