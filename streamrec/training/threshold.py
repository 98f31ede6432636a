"""Fits the threshold models by quantile regression on simulated strangers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, ndtri

from streamrec.core.settings import Settings
from streamrec.core.weights import NamedArrays, add_prefix
from streamrec.features.extractor import FeatureExtractor
from streamrec.matching.calibration import Calibration
from streamrec.matching.projection import l2_normalize
from streamrec.matching.threshold import ThresholdModel
from streamrec.training.fusion import CalibrationFeatures
from streamrec.training.simulation import CameraRange, Population, Trial, iter_trials
from streamrec.values import FloatArray

CAMERA_RANGES = {
    "descriptors": CameraRange(0.14, 0.13, (0.03, 0.35), (0.33, 0.9)),
    "fused": CameraRange(0.15, 0.1, (0.1, 0.7), (0.3, 0.95)),
}
TRIAL_COUNT = 150_000

_FITTED_RATES = np.array([0.1, 0.03, 0.01, 0.003, 0.001])
_SMOOTHING = 0.05
"""The width of the quantile loss's rounded corner, in score units."""
_HIDDEN_UNITS = 12
_WEIGHT_DECAY = 3e-4
_MAX_ITERATIONS = 300


def fit_threshold_models(
    features: Sequence[CalibrationFeatures], sface_path: Path, seed: int
) -> NamedArrays:
    """Return the content of `models/threshold.npz`."""
    arrays: dict[str, FloatArray] = {}
    for name, population, calibration in iter_populations(features, sface_path):
        rng = np.random.default_rng(seed)
        trials = iter_trials(population, CAMERA_RANGES[name], calibration, rng)
        model = fit_threshold_model(list(islice(trials, TRIAL_COUNT)), rng)
        arrays |= add_prefix(name, vars(model))
    return arrays


def iter_populations(
    features: Sequence[CalibrationFeatures], sface_path: Path
) -> Iterator[tuple[str, Population, Calibration]]:
    """Yield each model's name, with the vectors and the calibration of its configuration."""
    for name, embedder in {"descriptors": "none", "fused": str(sface_path)}.items():
        extractor = FeatureExtractor(Settings(embedder=embedder))
        yield name, _create_population(features, extractor), extractor.calibration


def _create_population(
    features: Sequence[CalibrationFeatures], extractor: FeatureExtractor
) -> Population:
    vectors_by_person, embedding_by_person = defaultdict(list), dict[str, FloatArray]()
    for photo in features:
        vectors = photo.descriptors
        if extractor.embedder:
            fuse_bands = extractor.embedder.fuse_bands
            vectors = np.array(
                list(map(fuse_bands, photo.descriptors, photo.embeddings, strict=True))
            )
        vectors_by_person[photo.person].append(vectors)
        embedding_by_person.setdefault(photo.person, photo.embeddings[0, 0])
    people = list(map(np.array, vectors_by_person.values()))
    embeddings = np.array(list(embedding_by_person.values()))
    return Population(
        templates=np.array([photos[0, 0] for photos in people]),
        pooled_templates=l2_normalize(np.array([photos[:, 0].sum(axis=0) for photos in people])),
        probes=np.array([photos[-1, 1] for photos in people]),
        attributes=l2_normalize(embeddings - embeddings.mean(axis=0)),
    )


def fit_threshold_model(trials: Sequence[Trial], rng: np.random.Generator) -> ThresholdModel:
    """Return the model whose thresholds the `trials` exceed at each requested rate."""
    scores, contexts, sizes = (np.array(column, float) for column in zip(*trials, strict=True))
    feature_count, rates = contexts.shape[1], _FITTED_RATES[:, None]
    quantiles = -ndtri(rates / sizes)
    loss_weights = rates**-0.5 / len(scores)  # rare exceedances would otherwise count little
    hidden_size = feature_count * _HIDDEN_UNITS

    def create_model(parameters: FloatArray) -> ThresholdModel:
        hidden, output, curvature = np.split(parameters, [hidden_size, -1])
        return ThresholdModel(
            hidden.reshape(feature_count, -1), output.reshape(-1, 2), curvature.reshape(())
        )

    def compute_loss(parameters: FloatArray) -> tuple[float, FloatArray]:
        """Return the smoothed quantile loss and its gradient."""
        model = create_model(parameters)
        activations = model.compute_activations(contexts)
        offsets, log_scales = (activations @ model.output_weights).T
        thresholds = model.predict_thresholds(activations, quantiles)
        excess = (scores - thresholds) / _SMOOTHING
        losses = _SMOOTHING * loss_weights * (np.logaddexp(0, excess) - rates * excess)
        slopes = loss_weights * (rates - expit(excess))
        output_slopes = np.column_stack([slopes.sum(0), (slopes * (thresholds - offsets)).sum(0)])
        hidden_slopes = output_slopes @ model.output_weights[feature_count:].T
        hidden_slopes *= 1 - activations[:, feature_count:] ** 2
        gradients = (
            contexts.T @ hidden_slopes,
            activations.T @ output_slopes,
            (slopes * np.exp(log_scales) * quantiles**2).sum(),
        )
        loss = losses.sum(dtype=float) + _WEIGHT_DECAY * parameters @ parameters
        return loss, np.concatenate(gradients, axis=None) + 2 * _WEIGHT_DECAY * parameters

    output_size = 2 * (feature_count + _HIDDEN_UNITS)
    start = np.append(rng.normal(0, 0.5, hidden_size), np.zeros(output_size + 1))
    bounds = [(None, None)] * (hidden_size + output_size) + [(0, 1)]
    options = {"maxiter": _MAX_ITERATIONS}
    result = minimize(
        compute_loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    return create_model(result.x)
