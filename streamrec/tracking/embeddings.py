"""Selection of the few samples that are embedded. One inference costs as much as a frame."""

import math
import operator
from collections.abc import Sequence
from functools import partial, reduce
from weakref import WeakKeyDictionary

import numpy as np

from streamrec.features.extractor import FeatureExtractor
from streamrec.tracking.config import DEFAULT_TRACKER_CONFIG, TrackerConfig
from streamrec.tracking.once_cell import OnceCell
from streamrec.tracking.state import Observation
from streamrec.values import AggregatedFeatures, FaceSample, FloatArray, MapFunction

type FusionInputs = tuple[Observation, ...]
"""A track's embedded samples, each with the descriptor features to which it is appended."""


class EmbeddingCache:
    """Embeds each sample at most once, for both tracking and identification.

    A sample is in the cache from its request, so no decision depends on when the inference runs.
    Only `get_embedding` is thread-safe.
    """

    def __init__(
        self, feature_extractor: FeatureExtractor, map_function: MapFunction = map
    ) -> None:
        """`feature_extractor` must have an embedder."""
        self.feature_extractor = feature_extractor
        self._map_function = map_function
        self._entries = WeakKeyDictionary[FaceSample, OnceCell[FloatArray | None]]()

    def __contains__(self, sample: FaceSample) -> bool:
        return sample in self._entries

    def request_embedding(self, sample: FaceSample) -> None:
        self._entries.setdefault(sample, OnceCell())

    def get_embedding(self, sample: FaceSample) -> FloatArray:
        """Return the (dims,) unit embedding of a requested `sample`, computed on first use."""
        extract_embedding = partial(self.feature_extractor.extract_embedding, sample)
        embedding = self._entries[sample].get_or_compute(extract_embedding)
        assert embedding is not None
        return embedding

    def compute_similarity(
        self, first_samples: Sequence[FaceSample], second_samples: Sequence[FaceSample]
    ) -> float:
        """Return the highest cosine between two faces, with at most one new request for each."""
        faces = [self._select_samples(samples) for samples in (first_samples, second_samples)]
        first, second = self._map_function(
            lambda samples: np.array([self.get_embedding(sample) for sample in samples]), faces
        )
        return float((first @ second.T).max())

    def fuse_features(self, inputs: FusionInputs) -> AggregatedFeatures:
        """Return a track's probe features."""
        fused_features = (
            self.feature_extractor.fuse_embedding(features, sample, self.get_embedding(sample))
            for sample, features in inputs
        )
        return reduce(operator.add, fused_features)

    def _select_samples(self, samples: Sequence[FaceSample]) -> list[FaceSample]:
        """Return those of `samples` that are in the cache, or else request the first."""
        if not any(sample in self for sample in samples):
            self.request_embedding(samples[0])
        return [sample for sample in samples if sample in self]


class EmbeddingScheduler:
    """Requests the embeddings of a few samples of one track. It does not depend on the gallery.

    Each embedding is fused with the descriptor features that its band has aggregated since the
    band's previous embedding. The fused features are therefore cumulative, like the descriptors'.
    """

    def __init__(
        self, embeddings: EmbeddingCache, config: TrackerConfig = DEFAULT_TRACKER_CONFIG
    ) -> None:
        self._embeddings = embeddings
        self._config = config
        self._inputs: FusionInputs = ()
        self._consumed_features_by_band: dict[int, AggregatedFeatures] = {}
        self._retry_count = 0

    def select_inputs(
        self,
        descriptor_features: AggregatedFeatures,
        best_samples: Sequence[FaceSample],
        sample_count: int,
        *,
        is_final: bool,
    ) -> FusionInputs:
        """Add at most one of `best_samples`, which are ordered by decreasing quality.

        `descriptor_features` is the sum over all `sample_count` samples. `is_final` means that no
        more samples follow, and allows a track that is not settled one more retry.
        """
        config = self._config
        retry_count = sum(sample_count >= count for count in config.embedding_retry_samples)
        retry_count += is_final
        min_quality = self._compute_min_quality(is_retry=retry_count != self._retry_count)
        used_samples = [sample for sample, _ in self._inputs]
        candidates = [s for s in best_samples if s.quality >= min_quality and s not in used_samples]
        # Verification may have embedded a sample that is about as good as the best one.
        reuse_quality = config.reuse_quality_ratio * best_samples[0].quality
        candidates.sort(key=lambda s: not (s in self._embeddings and s.quality >= reuse_quality))
        for sample in candidates:
            band = self._embeddings.feature_extractor.get_band_index(sample)
            consumed_features = self._consumed_features_by_band.get(band)
            new_features = descriptor_features.subtract_features(consumed_features)
            if new_features.weights[band] > 0:
                self._embeddings.request_embedding(sample)
                self._inputs += (Observation(sample, new_features),)
                self._consumed_features_by_band[band] = descriptor_features
                self._retry_count = retry_count
                break
        return self._inputs

    def _compute_min_quality(self, *, is_retry: bool) -> float:
        config = self._config
        if not self._inputs:
            return -math.inf
        best_quality = max(sample.quality for sample, _ in self._inputs)
        is_settled = (
            len(self._inputs) >= config.settled_embedding_count
            and best_quality >= config.settled_quality
        )
        exponent = -1 if is_retry and not is_settled else 1
        ratio: float = config.embedding_quality_ratio**exponent
        return ratio * max(config.min_embedding_quality, best_quality)
