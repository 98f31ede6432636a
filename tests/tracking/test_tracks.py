from dataclasses import replace
from unittest.mock import Mock

import pytest

from streamrec.tracking.state import TrackStatus
from tests.support.scripted_video import (
    ScriptedFace,
    create_manager,
    make_observation,
    make_tracklet,
)

ADA, BOB = ScriptedFace("Ada"), ScriptedFace("Bob")


@pytest.fixture
def manager():
    return create_manager()


def add_face(manager, time_s, face=ADA, tracklet_id=0, similarity=1.0, quality=0.8, **overrides):
    """Update `manager` with one sampled tracklet, and return that tracklet's track."""
    tracklet = make_tracklet(tracklet_id, face, time_s, **overrides)
    observations = {tracklet_id: make_observation(face, similarity, quality)}
    manager.update_tracks([tracklet], observations, time_s)
    return manager.get_assigned_track(tracklet_id)


def test_status_transitions(manager):
    def list_statuses(time_s):
        return [track.status for track in manager.expire_tracks(time_s)]

    track = add_face(manager, 0)
    assert list_statuses(0) == [TrackStatus.TENTATIVE]
    manager.confirm_track(track.track_id)
    assert list_statuses(0) == [TrackStatus.CONFIRMED]
    assert list_statuses(0.5) == [TrackStatus.LOST]
    add_face(manager, 1)
    assert list_statuses(1) == [TrackStatus.CONFIRMED]
    assert list_statuses(4) == [TrackStatus.LOST]
    assert list_statuses(4.01) == [TrackStatus.TERMINATED]
    assert list_statuses(4.02) == []
    assert manager.get_assigned_track(0) is None


@pytest.mark.parametrize(("time_s", "expected_id"), [(0.54, 0), (0.55, 1)])
def test_threshold_is_higher_after_the_continuous_gap(manager, time_s, expected_id):
    add_face(manager, 0)
    assert add_face(manager, time_s, similarity=0.2).track_id == expected_id


@pytest.mark.parametrize(
    ("gap_s", "changes", "similarity", "expected_merge"),
    [
        (0.2, {}, 0.39, False),
        (0.2, {}, 0.41, True),
        (0.2, {"side": 40}, 0.45, False),
        (1.09, {}, 0.45, True),
        (1.1, {}, 0.45, False),
        (0.5, {"x": 259}, 0.45, True),
        (0.5, {"x": 260}, 0.45, False),
        (2, {"x": 500}, 0.51, True),
        (2, {"x": 500}, 0.49, False),
    ],
)
def test_reidentification_threshold_depends_on_gap_size_and_distance(
    manager, gap_s, changes, similarity, expected_merge
):
    add_face(manager, 0)
    track = add_face(manager, gap_s, replace(ADA, **changes), 1, similarity)
    assert (track.track_id, track.sample_count) == ((0, 2) if expected_merge else (1, 1))
    assert (manager.get_assigned_track(0) is None) == expected_merge


def test_assigned_tracklet_is_processed_before_a_new_one(manager):
    add_face(manager, 0)
    tracklets = [make_tracklet(1, replace(ADA, x=500), 0.25), make_tracklet(0, ADA, 0.25)]
    manager.update_tracks(tracklets, {1: make_observation(ADA)}, 0.25)
    assert [manager.get_assigned_track(index).track_id for index in (0, 1)] == [0, 1]


@pytest.mark.parametrize("options", [{"quality": 0.19}, {"last_detected_s": 0}])
def test_unreliable_sample_does_not_split_a_track(manager, options):
    add_face(manager, 0)
    track = add_face(manager, 0.25, BOB, **options)
    assert (track.track_id, track.sample_count, track.end_s) == (0, 1, 0.25)


def test_single_outlier_sample_is_replaced_and_keeps_its_start_time(manager):
    add_face(manager, 0)
    add_face(manager, 0.25, BOB)
    assert [(track.track_id, track.start_s) for track in manager.terminate_tracks()] == [(1, 0)]


@pytest.mark.parametrize("obstacle", [None, make_observation(ADA, similarity=0.2)])
def test_backfill_stops_at_a_missing_or_dissimilar_sample(manager, obstacle):
    path = make_observation(ADA), obstacle, make_observation(ADA)
    assert add_face(manager, 1, replace(ADA, side=40), backward_path=path).sample_count == 2


def test_best_samples_exclude_redundant_ones(manager):
    add_face(manager, 0, quality=0.5)
    add_face(manager, 0.25, quality=0.7)
    track = add_face(manager, 0.5, similarity=0.7, quality=0.6)
    assert [sample.quality for sample in track.best_samples] == [0.7, 0.6]


def list_intervals(manager):
    return [(track.start_s, track.end_s) for track in manager.terminate_tracks()]


@pytest.mark.parametrize(
    ("change_ratio", "side", "expected_id"),
    [(1.5, 80, 0), (1.6, 80, 1), (1.6, 100, 0), (2.3, 100, 1)],
)
def test_abrupt_change_raises_the_threshold(manager, change_ratio, side, expected_id):
    add_face(manager, 0)
    face = replace(ADA, side=side)
    track = add_face(manager, 0.25, face, similarity=0.3, change_ratio=change_ratio)
    assert track.track_id == expected_id


def test_track_is_split_at_the_largest_change_since_its_last_sample(manager):
    add_face(manager, 0)
    add_face(manager, 0.25)
    for time_s, change_ratio in [(0.5, 1), (0.75, 1.5), (1, 0.5)]:
        tracklet = make_tracklet(0, ADA, time_s, change_ratio=change_ratio)
        manager.update_tracks([tracklet], {}, time_s)
    add_face(manager, 1.25, BOB)
    assert list_intervals(manager) == [(0, 0.5), (0.75, 1.25)]


def test_time_after_an_unverified_discontinuity_is_excluded(manager):
    add_face(manager, 0)
    add_face(manager, 0.25)
    add_face(manager, 0.5, BOB, quality=0.05, change_ratio=5)
    add_face(manager, 0.75, BOB, quality=0.05)
    assert list_intervals(manager) == [(0, 0.25)]


def test_profile_samples_continue_a_track_beyond_the_timeout_without_changing_it(manager):
    add_face(manager, 0)
    for time_s in range(1, 10):
        track = add_face(manager, time_s, similarity=0, quality=0.05)
    assert (track.track_id, track.sample_count, track.end_s) == (0, 1, 9)


def test_track_of_profile_samples_continues_when_the_face_turns_to_the_camera(manager):
    add_face(manager, 0, BOB, quality=0.05)
    add_face(manager, 0.25, ScriptedFace("Cy"), quality=0.05)
    assert add_face(manager, 0.5).sample_count == 3


@pytest.mark.parametrize(
    ("similarity", "embedding_similarity", "expected_id", "expected_call_count"),
    [(0.9, 0, 0, 0), (0.1, 0.6, 0, 1), (0.35, 0.1, 1, 2)],
)
def test_embedding_decides_only_an_ambiguous_sample(
    similarity, embedding_similarity, expected_id, expected_call_count
):
    embeddings = Mock(**{"compute_similarity.return_value": embedding_similarity})
    manager = create_manager(embeddings)
    add_face(manager, 0)
    assert add_face(manager, 0.25, similarity=similarity, change_ratio=3).track_id == expected_id
    assert embeddings.compute_similarity.call_count == expected_call_count
