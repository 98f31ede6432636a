"""The fitted model that predicts the score threshold for a given false match rate.

Faces at one camera are similar through its lighting, angle and optics, so no fixed threshold suits
every camera. The model is a quantile regression of non-mated scores on a context vector, which
describes the scores of other pairs, the face size, and how many samples were pooled.
`training/threshold.py` fits it. Scores are in units of `Calibration.non_mated_rms`.
"""

import math
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamrec.core.settings import get_weights_directory
from streamrec.core.weights import read_arrays, select_by_prefix
from streamrec.values import FloatArray

_RUNNER_UP_COUNT = 5


_MAX_FITTED_GALLERY_SIZE = 1000


class PairProperties(NamedTuple):
    """What is known of a probe and its candidate, apart from scores between faces and people."""

    band_weights: FloatArray
    template_gain: float
    """The reciprocal of the norm of the mean of the person's unit templates; 1 for one photo.
    Pooling amplifies what the samples share, including their camera's contribution."""
    probe_gain: float
    """The same for the probe's samples."""
    photo_similarity: float
    """The mean cosine between the person's photos; 1 for one. It is high for a shared camera."""
    peer_scores: FloatArray
    """The person's scores against a uniform sample of the other people. If they are high, the
    gallery comes from one camera, and the probe's other scores are representative of this one."""


@dataclass(frozen=True, eq=False)
class ThresholdModel:
    """The threshold is `offset + scale * (q + curvature * q**2)` at the normal quantile `q`.

    The offset and the logarithm of the scale are the outputs of a network with one hidden layer.
    The field names are `.npz` keys.
    """

    hidden_weights: FloatArray
    """(features, units)"""
    output_weights: FloatArray
    """(features + units, 2): from the context and the hidden layer to the two outputs."""
    curvature: FloatArray
    """A scalar that makes the tail heavier than a normal distribution's."""

    def compute_activations(self, contexts: FloatArray) -> FloatArray:
        return np.concatenate([contexts, np.tanh(contexts @ self.hidden_weights)], axis=-1)

    def predict_thresholds(self, activations: FloatArray, quantiles: FloatArray) -> FloatArray:
        offsets, log_scales = (activations @ self.output_weights).T
        return np.asarray(
            offsets + np.exp(log_scales) * quantiles * (1 + self.curvature * quantiles)
        )

    def compute_threshold(self, context: FloatArray, false_match_rate: float) -> float:
        """Return the score that a fraction `false_match_rate` of non-mated pairs would exceed."""
        quantile = np.array(compute_normal_quantile(false_match_rate))
        return float(self.predict_thresholds(self.compute_activations(context), quantile))


@cache
def load_threshold_model(name: str) -> ThresholdModel:
    """Return the bundled model `descriptors` or `fused`."""
    arrays = read_arrays(get_weights_directory() / "threshold.npz")
    return ThresholdModel(**select_by_prefix(arrays, name))


def compute_normal_quantile(tail_probability: float) -> float:
    return -NormalDist().inv_cdf(tail_probability)


def compute_context(
    scores: FloatArray,
    is_sampled: NDArray[np.bool],
    gallery_size: int,
    pair: PairProperties,
) -> FloatArray:
    """Return the input of a `ThresholdModel` for the best person in row 0 of `scores`.

    `scores` is (1 + cohort, people), with the probe in row 0. `is_sampled` marks the people who
    are a uniform sample of the gallery; the others were selected for their similarity to the probe.
    """
    best = int(scores[0].argmax())
    is_peer = is_sampled & (np.arange(len(is_sampled)) != best)
    row, column = scores[0, is_peer], scores[1:, best]
    pairs = np.concatenate([row, scores[1:].ravel()])
    if len(pairs):  # some cohort faces are enrolled too, and their mated scores are outliers
        median = np.median(pairs)
        limit = median + 3 * max(1.48 * np.median(np.abs(pairs - median)), 1)
        pairs, row, column = pairs[pairs < limit], row[row < limit], column[column < limit]
    count = len(pairs)
    mean, sd = (float(pairs.mean()), float(pairs.std())) if count else (0.0, 1.0)
    # A statistic of n scores is weighted n / (n + k); the remainder weights the prior.
    short_prior, long_prior = 2 / (count + 2), 10 / (count + 10)
    runners_up = np.sort(scores[0])[-2 : -2 - _RUNNER_UP_COUNT : -1]
    expected_runners_up = [
        mean + compute_normal_quantile((rank + 1.625) / (gallery_size + 0.25))
        for rank in range(len(runners_up))
    ]
    return np.array(
        [
            1,
            *pair.band_weights[-3:],  # the largest band is the baseline, and GRAB alone has none
            pair.template_gain - 1,
            pair.probe_gain - 1,
            2 * max(0.5 - pair.photo_similarity, 0),
            pair.peer_scores.clip(max=5).sum() / (len(pair.peer_scores) + 2) / 2,
            math.log(min(gallery_size, _MAX_FITTED_GALLERY_SIZE), _MAX_FITTED_GALLERY_SIZE),
            short_prior,
            long_prior,
            (1 - short_prior) * mean,
            (1 - long_prior) * (sd - 1),
            (row - mean).sum() / (len(row) + 4),
            (column - mean).sum() / (len(column) + 4),
            4 / (len(column) + 4),
            (runners_up - expected_runners_up).sum() / _RUNNER_UP_COUNT,
        ],
        np.float32,
    )
