"""The score statistics of a feature extractor."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from streamrec.matching.threshold import ThresholdModel, load_threshold_model
from streamrec.values import AggregatedFeatures, FloatArray

_RELIABILITY = {"large": 1.0, "medium": 0.8, "small": 0.3, "tiny": 0.05}


@dataclass(frozen=True, eq=False)
class Calibration:
    """Score statistics. `labels` and every array have one entry per size band."""

    labels: tuple[str, ...]
    """The descriptors in use, such as `grab-3-5-7+scbp`."""
    non_mated_rms: FloatArray
    """The root mean square cosine similarity of different people in unrelated photos."""
    reliability: FloatArray
    """The weight of a sample in the band, relative to one in the large band."""
    threshold_models: tuple[tuple[float, ThresholdModel], ...]
    """Models with weights that sum to 1. The first is that of the descriptors."""
    ridge: float = 0.03
    """The regularization of partial correlations. A higher value regresses out less."""
    mated_score: float = 11.0
    """A face this similar to the probe or nearest person may be them, and leaves the cohort."""
    look_alike_factor: float = 0.0
    """The increase of a large track's threshold per unit of the cohort's mean score."""

    @classmethod
    def from_bands(
        cls, band_names: Sequence[str], labels: Sequence[str], non_mated_rms: Sequence[float]
    ) -> Self:
        """Return the calibration of the descriptors without an embedder."""
        return cls(
            labels=tuple(labels),
            non_mated_rms=np.array(non_mated_rms, np.float32),
            reliability=np.array([_RELIABILITY[name] for name in band_names], np.float32),
            threshold_models=((1, load_threshold_model("descriptors")),),
        )

    @property
    def fused_weight(self) -> float:
        """The weight of the models for fused scores: 0 without an embedder, 1 with SFace."""
        return 1 - self.threshold_models[0][0]

    def compute_band_weights(self, features: AggregatedFeatures) -> FloatArray:
        """Return (band_count,) weights that sum to 1.

        Each is proportional to `reliability * w / (w + 2)`, where `w` is `features.weights`.
        Saturation in `w` limits the contribution of many low-resolution samples.
        """
        weights = self.reliability * features.weights / (features.weights + 2)
        return np.asarray(weights / weights.sum())

    def compute_threshold(self, context: FloatArray, false_match_rate: float) -> float:
        return sum(
            weight * model.compute_threshold(context, false_match_rate)
            for weight, model in self.threshold_models
            if weight
        )
