import numpy as np
import pytest

from streamrec.review.clustering import load_cluster_index
from streamrec.store.vectors import list_damaged_rows
from tests.support.review import enroll_ambiguous_template, get_stranger_id, watch_people
from tests.support.rows import query_column, read_database_bytes
from tests.support.samples import HOPPER

CACHE_TABLES = ("sighting_evidence", "sighting_templates", "stranger_templates")


def read_cache_fragments(store):
    """Return 32-byte fragments of every vector in the cache tables."""
    queries = ["SELECT means FROM sighting_evidence"]
    queries += [f"SELECT vectors FROM {table}" for table in CACHE_TABLES[1:]]
    blobs_by_table = [query_column(store, query) for query in queries]
    assert all(blobs_by_table)
    return [
        blob[offset : offset + 32]
        for blobs in blobs_by_table
        for blob in blobs
        for offset in (0, 1000, -64)
    ]


@pytest.mark.parametrize("deletion", ["expiry", "prune", "forget"])
def test_deleting_a_face_erases_every_byte_of_its_templates(recognizer, database_path, deletion):
    enroll_ambiguous_template(recognizer)
    (misidentified,) = watch_people(recognizer, "Eileen")
    recognizer.reject(misidentified.id)
    stranger_id = get_stranger_id(recognizer, *watch_people(recognizer, "Eileen"))
    watch_people(recognizer, "Eileen")
    load_cluster_index(recognizer._get_engine().feature_cache)  # stores the pooled templates
    fragments, content = read_cache_fragments(recognizer.store), read_database_bytes(database_path)
    assert sum(fragment in content for fragment in fragments) > len(fragments) / 2
    if deletion == "expiry":
        recognizer.prune(stranger_days=0)
        thumbnails = [recognizer.thumbnail(sighting.id) for sighting in recognizer.sightings()]
        assert thumbnails == [None] * 3
    elif deletion == "prune":
        recognizer.prune(before="now")
    else:
        recognizer.group_strangers()
        recognizer.name(stranger_id, "Eileen")
        recognizer.forget("Eileen")
    content = read_database_bytes(database_path)
    assert not any(fragment in content for fragment in fragments)
    for table in (*CACHE_TABLES, "strangers", "rejections", "shots"):
        assert query_column(recognizer.store, f"SELECT 1 FROM {table}") == []


def test_damaged_features_are_rebuilt_by_search(recognizer):
    grace, _ = watch_people(recognizer, "Grace", "Eileen")
    with recognizer.store.write_transaction() as db:
        db.execute("DELETE FROM sighting_evidence")
    (expected,) = recognizer.search(HOPPER)
    query = "SELECT means FROM sighting_evidence WHERE sighting_id = ?"
    (means,) = query_column(recognizer.store, query, grace.id)
    noise = np.random.default_rng(0).bytes(len(means))
    blobs = [noise, bytes(len(means)), b"\xff" * len(means), means[:-1], means[:-512], "text"]
    cases = [(blob, checksum) for blob in blobs for checksum in (1, None)] + [(means[::-1], 1)]
    for blob, checksum in cases:
        with recognizer.store.write_transaction() as db:
            db.execute("UPDATE sighting_evidence SET means = ?, checksum = ?", [blob, checksum])
        (result,) = recognizer.search(HOPPER)
        assert result.sighting.id == grace.id
        assert result.score == pytest.approx(expected.score, abs=0.01)
        assert list_damaged_rows(recognizer.store) == []


def test_damaged_templates_are_rebuilt_by_clustering(recognizer):
    stranger_id = get_stranger_id(recognizer, *watch_people(recognizer, "Grace"))
    load_cluster_index(recognizer._get_engine().feature_cache)
    with recognizer.store.write_transaction() as db:
        for table in CACHE_TABLES[1:]:
            db.execute(f"UPDATE {table} SET vectors = randomblob(length(vectors))")
    assert [table for table, _ in list_damaged_rows(recognizer.store)] == list(CACHE_TABLES[1:])
    assert get_stranger_id(recognizer, *watch_people(recognizer, "Grace")) == stranger_id
    assert list_damaged_rows(recognizer.store) == []
