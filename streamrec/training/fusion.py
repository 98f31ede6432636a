"""Calibrates an embedding model: its pixel format, and each band's whitening and weight."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product
from pathlib import Path
from statistics import NormalDist

import numpy as np
from scipy.special import expit

from streamrec.core.parallel import map_in_order
from streamrec.core.settings import Settings
from streamrec.descriptors.bands import BANDS
from streamrec.embedding.fusion import BandFusion, Fusion
from streamrec.embedding.onnx_model import OnnxModel, PixelFormat
from streamrec.errors import SetupError, SourceError
from streamrec.features.extractor import FeatureExtractor
from streamrec.matching.projection import l2_normalize
from streamrec.training.corpus import TrainingExample
from streamrec.training.projection import Labels, compute_within_class_scatter
from streamrec.values import FloatArray

MIN_PEOPLE = 30
MAX_PHOTOS = 1500
"""More photos barely change the result, and the cost is quadratic: every pair is scored."""

_MAX_PHOTOS_PER_PERSON = 4
_PIXEL_FORMATS = [
    PixelFormat(*value_range, rgb)
    for value_range in ((0, 255), (-1, 1), (0, 1))
    for rgb in (True, False)
]
_PIXEL_FORMAT_PHOTO_COUNT = 80
_MIN_SEPARATION = 1.0
"""Between the mean mated and non-mated scores, in standard deviations. Good models reach 6."""
_RIDGE_CANDIDATES = (30, 3, 1, 0.3)
_WEIGHT_CANDIDATES = np.arange(1, 19) / 20


@dataclass(frozen=True, eq=False)
class CalibrationFeatures:
    """One photo's vectors in each band, as a template (row 0) and as a probe (row 1)."""

    person: str
    descriptors: FloatArray
    embeddings: FloatArray
    """Both (2, bands, dims), of unit vectors."""


def select_calibration_photos(photos: Sequence[tuple[str, Path]]) -> list[tuple[str, Path]]:
    """Select up to four photos of each person who has several, the people with most first."""
    photos_by_person = defaultdict(list)
    for person, path in photos:
        photos_by_person[person].append((person, path))
    groups = sorted(
        (group for group in photos_by_person.values() if len(group) > 1), key=len, reverse=True
    )
    _validate_person_count([person for group in groups for person, _ in group])
    selected = (photo for group in groups for photo in group[:_MAX_PHOTOS_PER_PERSON])
    return list(islice(selected, MAX_PHOTOS))


def detect_pixel_format(model: OnnxModel, corpus: Sequence[TrainingExample]) -> PixelFormat:
    """Return the common pixel format that best separates mated from non-mated scores."""
    _validate_person_count([example.person for example in corpus])
    subset = corpus[:_PIXEL_FORMAT_PHOTO_COUNT]
    person_labels = np.unique([example.person for example in subset], return_inverse=True)[1]
    is_mated, is_non_mated = _compute_pair_masks(person_labels)

    def compute_separation(pixel_format: PixelFormat) -> float:
        embeddings = map_in_order(
            lambda example: model.compute_embedding(example.sample, pixel_format), subset
        )
        vectors = np.array(list(embeddings))
        centered = l2_normalize(vectors - vectors.mean(axis=0))
        cosines = centered @ centered.T
        difference = cosines[is_mated].mean() - cosines[is_non_mated].mean()
        return float(difference / (cosines.std() + 1e-6))

    separation, best_format = max(
        (compute_separation(candidate), candidate) for candidate in _PIXEL_FORMATS
    )
    if not separation >= _MIN_SEPARATION:
        raise SetupError(
            f"{model.path} does not distinguish these people (separation {separation:.2f}, minimum "
            f"{_MIN_SEPARATION}): either it is not an ArcFace-style embedder, or the photos are "
            "not sorted by person."
        )
    return best_format


def iter_calibration_features(
    model: OnnxModel, pixel_format: PixelFormat, corpus: Sequence[TrainingExample]
) -> Iterator[CalibrationFeatures]:
    extractor = FeatureExtractor(Settings())

    def extract_features(example: TrainingExample) -> CalibrationFeatures:
        # In a band that has no degraded sample, the probe equals the template.
        descriptors = np.array([extractor.extract_templates(example.sample)] * 2, np.float32)
        embedding = model.compute_embedding(example.sample, pixel_format, add_mirrored=True)
        embeddings = np.tile(embedding, (2, len(BANDS), 1))
        for degraded in example.degraded.values():
            if band_index := extractor.get_band_index(degraded.sample):
                probe = extractor.extract_descriptor_features([degraded.sample])
                descriptors[1, band_index] = probe.sums[band_index]
                embeddings[1, band_index] = model.compute_embedding(degraded.sample, pixel_format)
        return CalibrationFeatures(example.person, l2_normalize(descriptors), embeddings)

    return map_in_order(extract_features, corpus)


def fit_fusion(
    sha256: str, pixel_format: PixelFormat, features: Sequence[CalibrationFeatures]
) -> Fusion:
    person_labels = np.unique([photo.person for photo in features], return_inverse=True)[1]
    bands, min_weight = {}, 0.0
    for band_index, band in reversed(list(enumerate(BANDS))):
        descriptors = np.stack([photo.descriptors[:, band_index] for photo in features], axis=1)
        embeddings = np.stack([photo.embeddings[:, band_index] for photo in features], axis=1)
        band_fusion = _fit_band_fusion(descriptors, embeddings, person_labels)
        # Any weight identifies all large faces, so their scores do not determine it. An embedding
        # gains more from resolution than the descriptors, so its weight never decreases with size.
        min_weight = max(min_weight, band_fusion.weight)
        bands[band.name] = replace(band_fusion, weight=min_weight)
    return Fusion(sha256, pixel_format, bands)


def _fit_band_fusion(
    descriptors: FloatArray, embeddings: FloatArray, person_labels: Labels
) -> BandFusion:
    """Fit to (2, photos, dims) vectors, with two-fold cross-validation over people."""
    folds = [person_labels % 2 == 0, person_labels % 2 == 1]
    is_mated, is_non_mated = np.hstack(
        [np.reshape(_compute_pair_masks(person_labels[fold]), (2, -1)) for fold in folds]
    )
    descriptor_scores = np.concatenate([_score_pairs(descriptors[:, fold]) for fold in folds])

    def score_held_out_fold(fold: Labels, ridge: float) -> FloatArray:
        center, whitening = _fit_whitening(embeddings[:, ~fold], person_labels[~fold], ridge)
        return _score_pairs(l2_normalize((embeddings[:, fold] - center) @ whitening))

    embedding_scores = {
        ridge: np.concatenate([score_held_out_fold(fold, ridge) for fold in folds])
        for ridge in _RIDGE_CANDIDATES
    }

    def evaluate_candidate(candidate: tuple[float, float]) -> float:
        ridge, weight = candidate
        scores = descriptor_scores + np.float32(weight) * (
            embedding_scores[ridge] - descriptor_scores
        )
        return _estimate_true_match_rate(scores[is_mated], scores[is_non_mated])

    candidates = product(_RIDGE_CANDIDATES, _WEIGHT_CANDIDATES.tolist())
    ridge, weight = max(candidates, key=evaluate_candidate)
    non_mated = np.array([descriptor_scores[is_non_mated], embedding_scores[ridge][is_non_mated]])
    embedding_rms = np.sqrt(np.square(non_mated[1]).mean())
    correlation = np.corrcoef(non_mated)[0, 1]
    fused = np.array([1 - weight, weight]) @ non_mated
    normal_quantile = NormalDist().inv_cdf(0.999) * fused.std()
    tail_factor = np.quantile(fused - fused.mean(), 0.999) / normal_quantile
    scalars = map(float, (weight, embedding_rms, correlation, max(tail_factor, 1)))
    return BandFusion(*_fit_whitening(embeddings, person_labels, ridge), *scalars)


def _fit_whitening(
    embeddings: FloatArray, person_labels: Labels, ridge: float
) -> tuple[FloatArray, FloatArray]:
    """Return the mean, and the symmetric matrix that attenuates within-person variation."""
    vectors = embeddings.reshape(-1, embeddings.shape[-1])
    scatter = compute_within_class_scatter(vectors, np.tile(person_labels, 2))
    variances, axes = np.linalg.eigh(scatter)
    scales = (variances / variances.mean() + ridge) ** -0.5
    return vectors.mean(axis=0), np.asarray(axes * scales @ axes.T, np.float32)


def _estimate_true_match_rate(mated_scores: FloatArray, non_mated_scores: FloatArray) -> float:
    """Return the fraction of `mated_scores` above the mean of the highest `non_mated_scores`.

    The comparison is a sigmoid, so that no single pair determines the optimum.
    """
    top_count = len(non_mated_scores) // 2000 + 5
    threshold = np.partition(non_mated_scores, -top_count)[-top_count:].mean()
    return float(expit(2 * (mated_scores - threshold) / non_mated_scores.std()).mean())


def _score_pairs(vectors: FloatArray) -> FloatArray:
    """Return the flattened cosines of each template (row 0) with each probe (row 1)."""
    return np.ravel(vectors[0] @ vectors[1].T)


def _compute_pair_masks(person_labels: Labels) -> tuple[Labels, Labels]:
    """Return (photos, photos) masks of the mated pairs, without the diagonal, and the non-mated."""
    is_non_mated = person_labels[:, None] != person_labels
    return ~is_non_mated & ~np.eye(len(person_labels), dtype=bool), is_non_mated


def _validate_person_count(names: Sequence[str]) -> None:
    person_count = int((np.unique(names, return_counts=True)[1] > 1).sum())
    if person_count < MIN_PEOPLE:
        raise SourceError(
            f"Calibration needs {MIN_PEOPLE} people with a face in two or more photos, and found "
            f"{person_count}."
        )
