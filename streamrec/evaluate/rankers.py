"""The papers' methods fitted to a gallery, to score each probe against each enrolled person."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from streamrec.errors import UsageError
from streamrec.evaluate import matchers
from streamrec.evaluate.crops import AlignedFace
from streamrec.evaluate.datasets import sample_pairs
from streamrec.evaluate.matchers import Features
from streamrec.evaluate.methods import Method
from streamrec.evaluate.metrics import METRICS, Examples
from streamrec.values import FloatArray

_MAX_MATED_PAIRS = 3000
_MIN_TRAINING_PAIRS = 10
_PROBE_BATCH_SIZE = 16  # a batch stays in the CPU cache during one pass over the gallery


@dataclass(frozen=True, eq=False)
class LabeledFaces:
    """Aligned crops with one name per crop. Each person's crops are contiguous."""

    names: Sequence[str]
    crops: Sequence[AlignedFace]


def fit_ranker(
    method: Method, gallery: LabeledFaces, training_set: LabeledFaces
) -> Callable[[Sequence[AlignedFace]], FloatArray]:
    """Return a function from probes to (probe_count, person_count) scores, in gallery order.

    With a pairwise matcher, a person's score is the maximum over their photos.
    """
    extract_features = method.fit_extractor(training_set.crops)
    gallery_features = extract_features(gallery.crops)
    start_indices = np.sort(np.unique(gallery.names, return_index=True)[1])
    if method.matcher in matchers.CLASSIFIERS:
        labels = np.searchsorted(start_indices, np.arange(len(gallery_features)), "right") - 1
        classify_probes = matchers.CLASSIFIERS[method.matcher](gallery_features, labels)
        return lambda probes: classify_probes(extract_features(probes))
    training_features = (
        gallery_features if training_set is gallery else extract_features(training_set.crops)
    )
    fit_scorer = _fit_cell_scorer if method.matcher in matchers.CELLWISE else _fit_metric_scorer
    score_probes = fit_scorer(method, gallery_features, training_features, training_set.names)
    return lambda probes: np.maximum.reduceat(
        score_probes(extract_features(probes)), start_indices, axis=1
    )


def _fit_cell_scorer(
    method: Method, gallery: Features, training: Features, training_names: Sequence[str]
) -> Callable[[Features], FloatArray]:
    pairs, is_mated = sample_pairs(training_names, _MAX_MATED_PAIRS)
    weights = np.ones(gallery.shape[1], np.float32)
    if np.sum(~is_mated) >= _MIN_TRAINING_PAIRS:
        scores = matchers.cell_scores(training, training, pairs, method.matcher)
        weights = matchers.fisher_weights(scores, is_mated)

    def score_batch(probes: Features) -> FloatArray:
        all_pairs = np.indices((len(gallery), len(probes))).reshape(2, -1).T
        scores = matchers.weighted_scores(gallery, probes, all_pairs, method.matcher, weights)
        return scores.reshape(len(gallery), -1).T

    return lambda probes: np.vstack(
        [
            score_batch(probes[start : start + _PROBE_BATCH_SIZE])
            for start in range(0, len(probes), _PROBE_BATCH_SIZE)
        ]
    )


def _fit_metric_scorer(
    method: Method, gallery: Features, training: Features, training_names: Sequence[str]
) -> Callable[[Features], FloatArray]:
    pairs, is_mated = sample_pairs(training_names, _MAX_MATED_PAIRS)
    if method.matcher != "cosine" and np.sum(~is_mated) < _MIN_TRAINING_PAIRS:
        raise UsageError(
            f"{method.matcher} needs at least {_MIN_TRAINING_PAIRS} pairs of photos of the same"
            " person; provide a training set that has them."
        )
    products = matchers.gram(training, training)
    apply_pca = matchers.whitened_pca(products, method.pca_dimensions)
    metric = METRICS[method.matcher](Examples.of(apply_pca(products), pairs, is_mated))
    _, gallery_vectors = metric(apply_pca(matchers.gram(gallery, training)))
    return lambda probes: metric(apply_pca(matchers.gram(probes, training)))[0] @ gallery_vectors.T
