import numpy as np
import pytest

from streamrec.matching.threshold import PairProperties, compute_context, load_threshold_model


def compute_threshold(model_name, scores, gallery_size, fpir=0.01):
    peer_scores = np.full(scores.shape[1] - 1, scores.mean())
    pair = PairProperties(np.eye(4)[0], 1, 1, 1, peer_scores)
    context = compute_context(scores, np.ones(scores.shape[1], bool), gallery_size, pair)
    return load_threshold_model(model_name).compute_threshold(context, fpir / gallery_size)


@pytest.mark.parametrize("model_name", ["descriptors", "fused"])
@pytest.mark.parametrize("seed", range(3))
def test_threshold_rises_with_strictness_gallery_size_and_camera_similarity(model_name, seed):
    scores = np.random.default_rng(seed).standard_normal((11, 25))
    by_rate = [compute_threshold(model_name, scores, 25, fpir) for fpir in (0.3, 0.01, 1e-6)]
    assert by_rate[0] < by_rate[1] < by_rate[2]
    # Few people leave most of a camera's contribution in the partial correlations.
    few = scores[:1, :5]
    assert compute_threshold(model_name, few + 1.5, 5) > compute_threshold(model_name, few, 5)
    # In a larger gallery, the nearest strangers are nearer.
    scores[0, :8] = np.linspace(4.4, 3.8, 8)
    assert compute_threshold(model_name, scores, 100_000) > 5.2
