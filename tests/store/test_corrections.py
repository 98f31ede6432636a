"""Transfer of corrections between runs of one recording whose tracks differ."""

from dataclasses import replace

import pytest

from streamrec.store import corrections, log, namings, retention, strangers
from streamrec.store.runs import RunWriter
from streamrec.values import Box
from tests.support.rows import (
    MODEL_ID,
    enroll_person,
    get_person_ids,
    make_sample,
    make_snapshot,
    query_column,
)


@pytest.fixture
def recording_logger(store, tmp_path):
    (path := tmp_path / "a.mp4").write_bytes(b"video")

    def log_tracks(*tracks):
        """Log a run of tracks. `x` and `frame_index` locate the best sample of a track."""
        writer = RunWriter(store, "a.mp4", live=False, path=path)
        for track_id, (name, start_s, end_s, x, frame_index) in enumerate(tracks):
            sample = replace(make_sample(track_id, frame_index), box=Box(x, 0, 30, 40))
            snapshot = make_snapshot(track_id, name, None, start_s, end_s, (sample,))
            writer.save_snapshot(snapshot, get_person_ids(store), in_view=False)
        writer.end_run(complete=True)
        return list(log.iter_sightings(store, log.LogFilter()))

    return log_tracks


def test_stranger_ids_transfer_only_to_matching_sightings(store, recording_logger):
    old_sightings = recording_logger(
        (None, 0, 4, 0, 10), (None, 0, 4, 100, 10), (None, 9, 12, 0, 60)
    )
    strangers.assign_strangers(store, {sighting.id: -sighting.id for sighting in old_sightings})
    new_sightings = recording_logger(
        (None, 0.5, 4, 102, 12), (None, 0, 4.5, 200, 10), (None, 9, 11, 300, 55)
    )
    assert [sighting.stranger for sighting in new_sightings] == [2, None, 3]
    assert query_column(store, "SELECT id FROM strangers") == [2, 3]


def test_manual_name_overrides_the_next_run(store, recording_logger):
    enroll_person(store, "Ada")
    (sighting,) = recording_logger((None, 0, 4, 0, 10))
    strangers.assign_strangers(store, {sighting.id: -1})
    naming_id, _ = namings.record_naming(store, 1, "Bea", [], MODEL_ID)
    for matched_name in (None, "Ada"):
        assert recording_logger((matched_name, 0, 4, 0, 10))[0].name == "Bea"
    namings.undo_naming(store, naming_id)
    (sighting,) = log.iter_sightings(store, log.LogFilter())
    assert (sighting.name, sighting.stranger) == (None, 1)


def test_rejection_persists_after_samples_expire(store, recording_logger):
    enroll_person(store, "Ada")
    corrections.reject_name(store, recording_logger(("Ada", 0, 4, 0, 10))[0].id)
    retention.set_stranger_days(store, 0)
    assert retention.expire_faces(store) == 1
    for _ in range(2):
        assert recording_logger(("Ada", 0, 4, 0, 10))[0].name is None


def test_rejection_persists_across_runs_that_assign_another_name(store, recording_logger):
    enroll_person(store, "Ada", 1)
    enroll_person(store, "Bea", 2)
    corrections.reject_name(store, recording_logger(("Ada", 0, 4, 0, 10))[0].id)
    names = [
        recording_logger((matched_name, 0, 4, 0, 10))[0].name
        for matched_name in ("Bea", "Bea", "Ada")
    ]
    assert names == ["Bea", "Bea", "Bea"]
