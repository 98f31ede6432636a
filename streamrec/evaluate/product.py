"""streamrec as an evaluated method, with the features that enrolment and video processing use."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from streamrec.core.settings import Settings
from streamrec.descriptors.bands import BANDS
from streamrec.evaluate.matchers import Indices
from streamrec.evaluate.methods import PRODUCT_METHOD
from streamrec.evaluate.photos import Photos
from streamrec.features.extractor import (
    FeatureExtractor,
    compute_band_features,
    select_descriptor_configs,
)
from streamrec.matching.gallery import Gallery
from streamrec.matching.projection import l2_normalize
from streamrec.training.projection import fit_projection
from streamrec.values import FaceSample, FloatArray

type PairScorer = Callable[[Indices], FloatArray]
"""Maps (pair_count, 2) sample indices to (pair_count,) scores."""

_VARIANCE_EXPONENT = 0.3
"""On View 2, each axis is weighted by its training variance raised to this power. That helps when
false matches and false non-matches cost the same. Identification omits it: it raises the FPIR."""


def format_method_name(settings: Settings) -> str:
    name = PRODUCT_METHOD
    if settings.descriptor != "auto":
        name += f" ({settings.descriptor})"
    return f"{name} with embedder" if settings.embedder_path else name


def create_ranker(
    settings: Settings, names: Sequence[str], samples: Sequence[FaceSample], photos: Photos
) -> Callable[[Sequence[FaceSample]], FloatArray]:
    """Enroll `samples`, and return a function from probes to (probe_count, person_count) scores.

    People are ordered by their first occurrence in `names`.
    """
    extractor = FeatureExtractor(settings)
    templates = photos.map_parallel(extractor.extract_templates, samples, "Enrolling")
    gallery = Gallery.from_templates(names, np.stack(templates))

    def score_probe(probe: FaceSample) -> FloatArray:
        band_index = extractor.get_band_index(probe)
        vector = l2_normalize(extractor.extract_probe_features([probe]).sums[band_index])
        return gallery.compute_similarities(band_index, vector)

    return lambda probes: np.stack(photos.map_parallel(score_probe, probes, "Matching"))


def create_pair_scorer(
    settings: Settings, samples: Sequence[FaceSample], photos: Photos
) -> PairScorer:
    """Score pairs by cosine under the configured weights, in the size band of the smaller face."""
    extractor = FeatureExtractor(settings)
    templates = photos.map_parallel(extractor.extract_templates, samples, "Extracting features")
    vectors = l2_normalize(np.array(templates, np.float32))
    band_indices = np.array([extractor.get_band_index(sample) for sample in samples])

    def score_pair(first: int, second: int) -> np.float32:
        band_index = max(band_indices[first], band_indices[second])
        return np.float32(vectors[first, band_index] @ vectors[second, band_index])

    return lambda pairs: np.array([score_pair(*pair) for pair in pairs], np.float32)


def create_fold_trainer(
    settings: Settings, samples: Sequence[FaceSample], photos: Photos
) -> Callable[[Indices, Indices], PairScorer]:
    """Return a function that fits a new projection to training indices and mated pairs.

    It fits the size band of the largest faces and reads no shipped projection. Each connected
    component of the graph of mated pairs, including an isolated sample, counts as one person.
    """
    band = next(band for band in BANDS if select_descriptor_configs(band, settings.descriptor))
    configs = tuple(select_descriptor_configs(band, settings.descriptor))
    band = replace(band, descriptor_configs=configs)

    def extract_features(sample: FaceSample) -> list[FloatArray]:
        vectors = compute_band_features(sample, configs, band.max_px)
        return [vector.astype(np.float16) for vector in vectors]

    matrices = [  # one (sample_count, dimension_count) matrix per descriptor config
        np.stack(vectors)
        for vectors in zip(
            *photos.map_parallel(extract_features, samples, "Extracting features"), strict=True
        )
    ]

    def fit_scorer(training_indices: Indices, mated_pairs: Indices) -> PairScorer:
        graph = coo_array((np.ones(len(mated_pairs)), mated_pairs.T), shape=(len(samples),) * 2)
        labels = connected_components(graph, directed=False)[1]
        projection = fit_projection(
            band, [matrix[training_indices] for matrix in matrices], labels[training_indices]
        )

        def project_samples(indices: Indices) -> FloatArray:
            return np.array([projection([matrix[i] for matrix in matrices]) for i in indices])

        training_vectors = project_samples(training_indices)
        variances, axes = np.linalg.eigh(training_vectors.T @ training_vectors)
        metric = np.asarray(axes * np.maximum(variances, 0) ** _VARIANCE_EXPONENT, np.float32)

        def score_pairs(pairs: Indices) -> FloatArray:
            first, second = (l2_normalize(project_samples(side) @ metric) for side in pairs.T)
            return np.asarray(np.sum(first * second, axis=1))

        return score_pairs

    return fit_scorer
