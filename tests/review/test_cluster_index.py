import numpy as np
import pytest

from streamrec.review.cluster_index import ClusterIndex, pool_cluster_templates


@pytest.mark.parametrize("dims", [100, 1024, 1152])
def test_nearest_candidate_is_the_mated_cluster_for_any_dimension(dims):
    rng = np.random.default_rng(dims)
    templates = rng.integers(-60, 60, (50, 1, dims), np.int8)
    probes = templates + rng.integers(-60, 60, templates.shape, np.int8)
    clusters = ClusterIndex(60, (1, dims))
    clusters.load_clusters(range(50), templates, [0] * 50)
    assert [clusters.find_candidates(probe, 0)[0] for probe in probes] == list(range(50))


def test_face_contributes_only_to_bands_that_its_size_reaches():
    large_face, small_face = np.full((3, 2), [9, 0]), np.full((3, 2), [0, 9])
    pooled = pool_cluster_templates(np.array([large_face, small_face], np.int8), [1, 2], [1, 1])
    assert pooled.tolist() == [[127, 0], [127, 0], [127, 127]]
