"""Clustering of synthetic faces with known identities, and of real faces through the API."""

import threading
from collections import defaultdict

import numpy as np
import pytest

import streamrec
from streamrec.errors import NotFoundError, UsageError
from streamrec.matching.projection import l2_normalize
from streamrec.matching.quantization import quantize_rows
from streamrec.records import record
from streamrec.review import clustering
from streamrec.store import vectors
from streamrec.store.runs import RunWriter
from streamrec.values import AggregatedFeatures, Match, TrackSnapshot
from tests.support.review import get_stranger_id, watch_people
from tests.support.rows import make_sample
from tests.support.scenes import crop_head


def insert_sightings(recognizer, tracks, seed=0):
    """Log two-second (identity, start_s, band) tracks, and return each sighting id's identity."""
    extractor, rng = recognizer._get_engine().extractor, np.random.default_rng([seed, 1])
    shape, model_id = extractor.feature_shape, extractor.model_id
    run, identities = RunWriter(recognizer.store, "door", live=False), {}
    for track_id, (identity, start_s, band) in enumerate(tracks):
        mean_face = np.random.default_rng([identity, 2]).standard_normal(shape, np.float32)
        face = l2_normalize(mean_face + 0.6 * rng.standard_normal(shape, np.float32))
        weights = np.eye(len(face), dtype=np.float32)[band]
        features = AggregatedFeatures(face * weights[:, None], weights)
        match, samples = Match(None, None, None, ""), (make_sample(track_id),)
        snapshot = TrackSnapshot(track_id, start_s, start_s + 2, match, samples, features)
        sighting = run.save_snapshot(snapshot, {}, in_view=False, model_id=model_id)
        with recognizer.store.write_transaction() as db:
            row = [sighting.id, model_id, quantize_rows(face)[0].tobytes()]
            db.execute("INSERT INTO sighting_templates VALUES (?, ?, ?, NULL)", row)
        identities[sighting.id] = identity
    run.end_run(complete=True)
    return identities


def compute_clusters(recognizer):
    recognizer.group_strangers()
    clusters = defaultdict(list)
    for sighting in recognizer.sightings():
        clusters[sighting.stranger].append(sighting)
    return clusters


@pytest.mark.parametrize("seed", range(3))
def test_clusters_are_pure_complete_and_stable_across_pages_and_runs(recognizer, monkeypatch, seed):
    monkeypatch.setattr(vectors, "PAGE_SIZE", 16)
    rng, identities, previous_clusters = np.random.default_rng(seed), {}, {}
    for run_index in range(3):
        tracks = [(rng.integers(25), 10 * index, rng.integers(3)) for index in range(40)]
        identities |= insert_sightings(recognizer, tracks, 10 * seed + run_index)
        clusters = compute_clusters(recognizer)
        for members in clusters.values():
            assert len({identities[member.id] for member in members}) == 1
        assert len(clusters) == len(set(identities.values()))
        for stranger_id, members in previous_clusters.items():
            assert clusters[stranger_id][: len(members)] == members
        previous_clusters = clusters


@pytest.mark.parametrize("seed", range(3))
def test_members_of_a_cluster_never_overlap_in_time(recognizer, monkeypatch, seed):
    monkeypatch.setattr(vectors, "PAGE_SIZE", 8)
    rng = np.random.default_rng(seed)
    insert_sightings(recognizer, [(rng.integers(3), rng.uniform(0, 40), 0) for _ in range(40)])
    clusters = compute_clusters(recognizer)
    assert len(clusters) < 20
    for members in clusters.values():
        assert (np.diff(sorted(member.start_s for member in members)) > 2).all()


def test_full_index_evicts_the_least_recently_seen_cluster(recognizer, monkeypatch):
    monkeypatch.setattr(clustering, "MAX_CLUSTERS", 4)
    monkeypatch.setattr(vectors, "PAGE_SIZE", 2)
    tracks = [(identity, 10 * index, 0) for index, identity in enumerate([0, 1, 2, 3, 0, 4, 0, 1])]
    identities = insert_sightings(recognizer, tracks)
    clusters = compute_clusters(recognizer).values()
    actual = sorted([identities[member.id] for member in members] for members in clusters)
    assert actual == [[0, 0, 0], [1], [1], [2], [3], [4]]


def test_one_person_is_one_stranger_across_cameras_sizes_and_processes(recognizer, database_path):
    (first,) = watch_people(recognizer, "Grace")
    (eileen,) = watch_people(recognizer, "Eileen")
    grace_id = get_stranger_id(recognizer, first)
    with streamrec.open(database_path) as other_recognizer:
        (second,) = watch_people(other_recognizer, None, crop_head("Grace", 80), source="yard")
        assert second.descriptor != first.descriptor
        strangers = other_recognizer.strangers()
    assert [(stranger.id, stranger.sightings) for stranger in strangers] == [
        (grace_id, 2),
        (get_stranger_id(recognizer, eileen), 1),
    ]
    assert (strangers[0].sources, strangers[0].best_sighting) == (("yard", "door"), first.id)
    assert record(strangers[0])["sources"] == ["yard", "door"]
    assert recognizer.strangers(limit=1, offset=1) == strangers[1:]
    members = recognizer.sightings(stranger=grace_id)
    assert [member.id for member in members] == [first.id, second.id]
    assert (recognizer.people(), recognizer.group_strangers()) == ([], 0)


def test_large_face_joins_a_cluster_created_from_a_small_face(recognizer):
    small_face_id = get_stranger_id(recognizer, *watch_people(recognizer, crop_head("Grace", 80)))
    assert small_face_id == get_stranger_id(recognizer, *watch_people(recognizer, "Grace"))


@pytest.mark.parametrize("cluster_exists", [False, True])
def test_identical_faces_in_one_frame_are_two_strangers(recognizer, cluster_exists):
    if cluster_exists:
        get_stranger_id(recognizer, *watch_people(recognizer, "Grace"))
    left, right = watch_people(recognizer, "Grace", "Grace")
    assert get_stranger_id(recognizer, left) != get_stranger_id(recognizer, right)


def test_clustering_preserves_splits_and_dismissals(recognizer):
    sightings = [watch_people(recognizer, "Grace")[0] for _ in range(3)]
    old_id = get_stranger_id(recognizer, sightings[0])
    new_id = recognizer.split([sightings[1].id]).id
    recognizer.dismiss(old_id)
    recognizer.dismiss(new_id)
    watch_people(recognizer, "Grace")
    assert recognizer.strangers() == []
    stranger_ids = [get_stranger_id(recognizer, sighting) for sighting in sightings]
    assert stranger_ids == [old_id, new_id, old_id]
    recognizer.dismiss(old_id, undo=True)
    assert [stranger.id for stranger in recognizer.strangers(dismissed=True)] == [new_id]
    assert recognizer.merge(new_id, old_id).sightings == 4
    assert [stranger.id for stranger in recognizer.strangers()] == [old_id]


def test_invalid_requests_change_nothing(recognizer):
    grace, eileen = watch_people(recognizer, "Grace", "Eileen")
    expected = recognizer.strangers()
    stranger_id = get_stranger_id(recognizer, grace)
    for sighting_ids in ([], [grace.id], [grace.id, eileen.id]):
        with pytest.raises(UsageError):
            recognizer.split(sighting_ids)
    with pytest.raises(UsageError):
        recognizer.merge(stranger_id, stranger_id)
    with pytest.raises(UsageError):
        recognizer.name(stranger_id, " ")
    for missing_id in (99, -1, 10**30):
        for method_name in ("dismiss", "reject", "thumbnail", "recording", "photo"):
            with pytest.raises(NotFoundError):
                getattr(recognizer, method_name)(missing_id)
        with pytest.raises(NotFoundError):
            recognizer.merge(stranger_id, missing_id)
    assert recognizer.strangers() == expected


def test_concurrent_clustering_creates_each_stranger_once(recognizer, database_path):
    for _ in range(2):
        watch_people(recognizer, "Grace", "Eileen")
    with streamrec.open(database_path) as other_recognizer:
        thread = threading.Thread(target=other_recognizer.group_strangers)
        thread.start()
        recognizer.group_strangers()
        thread.join()
    assert [stranger.sightings for stranger in recognizer.strangers()] == [2, 2]
