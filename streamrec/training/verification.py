"""Fits the thresholds for comparing two faces to the scores of different people."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.optimize import nnls

from streamrec.core.weights import NamedArrays, add_prefix
from streamrec.matching.verification import (
    VerificationModel,
    compute_rate_terms,
    compute_scene_distances,
)
from streamrec.training.fusion import CalibrationFeatures
from streamrec.training.simulation import CameraRange, Population, simulate_pair_scores
from streamrec.training.threshold import CAMERA_RANGES, iter_populations
from streamrec.values import FloatArray

FITTED_RATES = np.array([0.3, 0.1, 0.03, 0.01, 0.003, 0.001, 0.0003, 0.0001])

_SESSION_COUNT = 1000
_SCENE_QUANTILES = (0.1, 0.5)
"""Of the scene distances between unrelated photos. The tenth of those pairs that look most alike
is treated as from one camera, and only the half that looks least alike as unrelated."""


def fit_verification_models(
    features: Sequence[CalibrationFeatures], scene_colors: FloatArray, sface_path: Path, seed: int
) -> NamedArrays:
    """Return the content of `models/verification.npz`.

    `scene_colors` stacks the results of `compute_scene_colors` for unrelated photos.
    """
    rows, columns = np.triu_indices(len(scene_colors), 1)
    distances = compute_scene_distances(scene_colors[rows], scene_colors[columns])
    scene_distances = np.quantile(distances, _SCENE_QUANTILES).astype(np.float32)
    arrays: dict[str, FloatArray] = {}
    for name, population, calibration in iter_populations(features, sface_path):
        rng = np.random.default_rng(seed)
        quantiles = [
            _simulate_quantiles(population, CAMERA_RANGES[name], band_index, rng)
            for band_index in range(len(calibration.non_mated_rms))
        ]
        # A real camera has more effect on smaller faces, which the simulated one does not.
        curves = np.apply_along_axis(fit_quantile_curve, -1, np.maximum.accumulate(quantiles))
        coefficients = curves / calibration.non_mated_rms[:, None, None]
        arrays |= add_prefix(name, vars(VerificationModel(coefficients, scene_distances)))
    return arrays


def fit_quantile_curve(quantiles: FloatArray) -> FloatArray:
    """Return the weights of `compute_rate_terms` for the scores exceeded at `FITTED_RATES`.

    They are not negative, so a lower rate always gives a higher threshold.
    """
    weights, _ = nnls([compute_rate_terms(rate) for rate in FITTED_RATES], quantiles)
    return np.asarray(weights, np.float32)


def _simulate_quantiles(
    population: Population, cameras: CameraRange, band_index: int, rng: np.random.Generator
) -> FloatArray:
    """Return the (2, rates) upper quantiles of non-mated scores, at one camera and without it."""
    sessions = [
        simulate_pair_scores(population, cameras, band_index, rng) for _ in range(_SESSION_COUNT)
    ]
    return np.asarray(np.quantile(np.hstack(sessions), 1 - FITTED_RATES, axis=1).T, np.float32)
