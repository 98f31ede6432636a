"""Ten-fold verification on LFW View 2 or any list of pairs.

No model is trained on the pairs of its test fold. PCA and learned filters use the photos of the
other nine folds. Supervised training uses eight of those, and the ninth is the validation fold that
sets the threshold, because scores on training pairs are optimistically biased.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from streamrec.core.settings import Settings
from streamrec.errors import SourceError, UsageError
from streamrec.evaluate import curves, matchers, product
from streamrec.evaluate.crops import VIEW2_LAYOUT, AlignedFace, align_by_eyes
from streamrec.evaluate.datasets import FOLD_COUNT, PairList
from streamrec.evaluate.matchers import Features, Indices
from streamrec.evaluate.methods import Method
from streamrec.evaluate.metrics import METRICS, Examples
from streamrec.evaluate.photos import Photos
from streamrec.evaluate.product import PairScorer
from streamrec.evaluate.published import PUBLISHED_ACCURACIES
from streamrec.evaluate.results import Curve, Measurement, Result
from streamrec.values import FaceSample, FloatArray

MAX_TRAINING_PAIRS = 6000
_MIN_USABLE_FOLDS = 4

type _LabeledScores = tuple[FloatArray, NDArray[np.bool_]]
"""One score per pair, and the mask of mated pairs."""


@dataclass(frozen=True, eq=False)
class TrainingSplit:
    """The data that a model may use while one fold is held out."""

    sample_indices: Indices
    pairs: Indices
    is_mated: NDArray[np.bool_]


def evaluate_pairs(
    pairs: PairList, methods: Sequence[Method | Settings], photos: Photos, is_view2: bool = False
) -> Result:
    """Measure each method's accuracy. With `is_view2`, streamrec is retrained for each fold."""
    for method in methods:
        if isinstance(method, Method) and method.matcher in matchers.CLASSIFIERS:
            raise UsageError(f"{method.matcher} is a gallery classifier and cannot score pairs.")
    optional_samples = photos.load_samples(pairs.paths)
    has_face = np.array([sample is not None for sample in optional_samples])
    samples = [sample for sample in optional_samples if sample]
    validator = _CrossValidator(pairs, has_face)
    result = Result(*(("view2", "LFW View 2") if is_view2 else ("pairs", "Pairs")))
    result.notes.append(
        f"{len(pairs.is_mated):,} pairs of {len(has_face):,} photos in ten folds. Pairs with an"
        f" undetected face ({np.sum(~validator.is_usable)}) are classified as different people."
    )
    splits = list(validator.iter_splits())
    for name, scorers in _fit_scorers(methods, samples, splits, photos, is_view2):
        fold_margins = [validator.compute_margins(k, scorer) for k, scorer in enumerate(scorers)]
        _record_margins(result, name, fold_margins)
    return result


class _CrossValidator:
    """The folds of a pair list, reindexed to the photos in which a face was detected."""

    def __init__(self, pairs: PairList, has_face: NDArray[np.bool_]) -> None:
        self.is_usable = has_face[pairs.indices[:, 0]] & has_face[pairs.indices[:, 1]]
        self._pairs = (np.cumsum(has_face) - 1)[pairs.indices]
        self._is_mated, self._fold_indices = pairs.is_mated, pairs.fold_indices
        usable_fold_count = min(
            len(set(self._fold_indices[self.is_usable & mask]))
            for mask in (self._is_mated, ~self._is_mated)
        )
        if usable_fold_count < _MIN_USABLE_FOLDS:
            raise SourceError(
                f"Faces were detected in too few pairs: they cover {usable_fold_count} folds, and"
                f" training needs {_MIN_USABLE_FOLDS}."
            )

    def iter_splits(self) -> Iterator[TrainingSplit]:
        for k in range(FOLD_COUNT):
            is_available = self.is_usable & (self._fold_indices != k)
            rows = np.flatnonzero(is_available & (self._fold_indices != (k + 1) % FOLD_COUNT))
            rows = np.random.default_rng(k).permutation(rows)[:MAX_TRAINING_PAIRS]
            sample_indices = np.unique(self._pairs[is_available])
            yield TrainingSplit(sample_indices, self._pairs[rows], self._is_mated[rows])

    def compute_margins(self, fold_index: int, scorer: PairScorer) -> _LabeledScores:
        """Return the test fold's scores minus the validation fold's best threshold."""
        validation_scores = self._score_fold((fold_index + 1) % FOLD_COUNT, scorer)
        threshold = curves.find_best_threshold(*validation_scores)
        scores, is_mated = self._score_fold(fold_index, scorer)
        return scores - threshold, is_mated

    def _score_fold(self, fold_index: int, scorer: PairScorer) -> _LabeledScores:
        in_fold = self._fold_indices == fold_index
        scores = np.full(in_fold.sum(), -np.inf, np.float32)
        scores[self.is_usable[in_fold]] = scorer(self._pairs[in_fold & self.is_usable])
        return scores, self._is_mated[in_fold]


def _fit_scorers(
    methods: Sequence[Method | Settings],
    samples: Sequence[FaceSample],
    splits: list[TrainingSplit],
    photos: Photos,
    retrain_product: bool,
) -> Iterator[tuple[str, list[PairScorer]]]:
    """Yield each method's name and one scorer per fold. Equal descriptors share their PCA."""
    for settings in (method for method in methods if isinstance(method, Settings)):
        name = product.format_method_name(settings)
        if retrain_product:
            fit_scorer = product.create_fold_trainer(settings, samples, photos)
            fold_scorers = [
                fit_scorer(split.sample_indices, split.pairs[split.is_mated])
                for split in photos.report_progress(splits, FOLD_COUNT, name)
            ]
        else:
            fold_scorers = [product.create_pair_scorer(settings, samples, photos)] * FOLD_COUNT
        yield name, fold_scorers
    paper_methods = [method for method in methods if isinstance(method, Method)]
    paper_methods.sort(key=lambda method: method.descriptor)
    faces = [align_by_eyes(sample, VIEW2_LAYOUT) for sample in samples] if paper_methods else []
    for descriptor, group in groupby(paper_methods, lambda method: method.descriptor):
        scorers: dict[Method, list[PairScorer]] = {method: [] for method in group}
        first_method, feature_set = next(iter(scorers)), None
        for split in photos.report_progress(splits, FOLD_COUNT, descriptor):
            if feature_set is None or first_method.learns_filters:
                feature_set = _FeatureSet(first_method, faces, split)
            for method, fold_scorers in scorers.items():
                fold_scorers.append(feature_set.fit_scorer(method, split))
        yield from ((str(method), fold_scorers) for method, fold_scorers in scorers.items())


class _FeatureSet:
    """One descriptor's features for all faces. Every fold's PCA reuses their Gram matrix."""

    def __init__(self, method: Method, faces: Sequence[AlignedFace], split: TrainingSplit) -> None:
        extract_features = method.fit_extractor([faces[i] for i in split.sample_indices])
        self._features: Features = extract_features(faces)
        self._pca_vectors: dict[TrainingSplit, FloatArray] = {}  # the latest split only

    @cached_property
    def _gram_matrix(self) -> FloatArray:
        return matchers.gram(self._features, self._features)

    def fit_scorer(self, method: Method, split: TrainingSplit) -> PairScorer:
        features, matcher = self._features, method.matcher
        if matcher in matchers.CELLWISE:
            scores = matchers.cell_scores(features, features, split.pairs, matcher)
            weights = matchers.fisher_weights(scores, split.is_mated)
            return lambda pairs: matchers.weighted_scores(
                features, features, pairs, matcher, weights
            )
        if split not in self._pca_vectors:
            products = self._gram_matrix[:, split.sample_indices]
            apply_pca = matchers.whitened_pca(products[split.sample_indices], method.pca_dimensions)
            self._pca_vectors = {split: apply_pca(products)}
        vectors = self._pca_vectors[split]
        metric = METRICS[matcher](Examples.of(vectors, split.pairs, split.is_mated))
        left, right = metric(vectors)
        return lambda pairs: np.einsum("ij,ij->i", left[pairs[:, 0]], right[pairs[:, 1]])


def _record_margins(result: Result, method: str, fold_margins: list[_LabeledScores]) -> None:
    """Append the accuracy, the verification rate and the ROC curve to `result`."""
    accuracies = [100 * np.mean((margins > 0) == is_mated) for margins, is_mated in fold_margins]
    standard_error = float(np.std(accuracies, ddof=1) / np.sqrt(FOLD_COUNT))
    published = PUBLISHED_ACCURACIES.get((result.protocol, method, "pairs"))
    accuracy = float(np.mean(accuracies))
    result.measurements.append(
        Measurement("accuracy", method, "pairs", accuracy, standard_error, published)
    )
    margins, is_mated = map(np.concatenate, zip(*fold_margins, strict=True))
    mated, non_mated = margins[is_mated], margins[~is_mated]
    rate = curves.compute_verification_rate(mated, non_mated)
    result.measurements.append(Measurement(curves.VERIFICATION_RATE, method, "pairs", rate))
    result.curves.append(Curve("roc", "", method, *curves.compute_roc(mated, non_mated)))
