from unittest.mock import Mock

import numpy as np
import pytest

from streamrec.tracking.embeddings import EmbeddingCache, EmbeddingScheduler
from streamrec.values import AggregatedFeatures
from tests.support.scripted_video import ScriptedFace, make_observation

ADA, BOB = ScriptedFace("Ada"), ScriptedFace("Bob")


@pytest.fixture
def extractor():
    """A feature extractor whose embedding is the descriptor vector."""
    return Mock(
        feature_shape=make_observation(ADA).features.sums.shape,
        get_band_index=lambda sample: 0,
        extract_embedding=Mock(side_effect=lambda sample: sample.crop),
        fuse_embedding=lambda features, sample, embedding: features,
    )


def test_comparison_prefers_cached_embeddings(extractor):
    cache = EmbeddingCache(extractor)
    first, second, third = (make_observation(face).sample for face in (ADA, ADA, BOB))
    assert cache.compute_similarity([second], [third]) == 0
    assert cache.compute_similarity([first, second], [second]) == 1
    assert extractor.extract_embedding.call_count == 2


@pytest.mark.parametrize(("first_quality", "max_count"), [(0.6, 3), (0.3, 7), (0.05, 9)])
def test_long_track_needs_few_embeddings(extractor, first_quality, max_count):
    cache = EmbeddingCache(extractor)
    scheduler, best_samples = EmbeddingScheduler(cache), []
    features = AggregatedFeatures(np.zeros(extractor.feature_shape), np.zeros(1))
    for sample_count, quality in enumerate(np.linspace(first_quality, 1, 600), 1):
        observation = make_observation(ADA, quality=quality)
        features += observation.features
        best_samples = [observation.sample, *best_samples[:2]]
        inputs = scheduler.select_inputs(
            features, best_samples, sample_count, is_final=sample_count == 600
        )
        cache.fuse_features(inputs)
    assert 2 <= extractor.extract_embedding.call_count <= max_count


def test_sample_that_verification_embedded_is_reused(extractor):
    cache = EmbeddingCache(extractor)
    best, embedded = (make_observation(ADA, quality=quality) for quality in (0.6, 0.55))
    cache.request_embedding(embedded.sample)
    (selected,) = EmbeddingScheduler(cache).select_inputs(
        best.features + embedded.features, [best.sample, embedded.sample], 2, is_final=False
    )
    assert selected.sample is embedded.sample
