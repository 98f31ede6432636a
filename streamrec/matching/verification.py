"""The threshold for comparing two faces, without a gallery or cohort to normalize their score.

Two people at one camera can be as similar as one person's unrelated photos. The threshold is
therefore that for a shared camera, unless the colors of the two images show different scenes.
`training/verification.py` fits the model.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from streamrec.core.settings import get_weights_directory
from streamrec.core.weights import read_arrays, select_by_prefix
from streamrec.matching.calibration import Calibration
from streamrec.matching.threshold import compute_normal_quantile
from streamrec.values import FloatArray, Image

_SCENE_GRID_SIDE = 8
_MIN_SUBSAMPLED_PX = 64


@dataclass(frozen=True, eq=False)
class VerificationModel:
    """Quantiles of non-mated scores, in units of `Calibration.non_mated_rms`.

    The field names are `.npz` keys.
    """

    coefficients: FloatArray
    """(bands, 2, 3): weights of `compute_rate_terms`, for a shared camera and unrelated photos."""
    scene_distances: FloatArray
    """(2,): the scene distances up to which the first applies, and from which the second does."""

    def compute_thresholds(
        self, band_index: int, scene_distances: FloatArray, false_match_rate: float
    ) -> FloatArray:
        limits = self.coefficients[band_index] @ compute_rate_terms(false_match_rate)
        return np.asarray(np.interp(scene_distances, self.scene_distances, limits), np.float32)


@cache
def load_verification_model(name: str) -> VerificationModel:
    """Return the bundled model `descriptors` or `fused`."""
    arrays = read_arrays(get_weights_directory() / "verification.npz")
    return VerificationModel(**select_by_prefix(arrays, name))


def compute_rate_terms(false_match_rate: float) -> FloatArray:
    """Return the powers 0, 1 and 2 of the normal quantile of `false_match_rate`."""
    return np.array(compute_normal_quantile(false_match_rate) ** np.arange(3), np.float32)


def compute_pair_thresholds(
    calibration: Calibration, band_index: int, scene_distances: FloatArray, false_match_rate: float
) -> FloatArray:
    """Return the cosine similarity that a fraction `false_match_rate` of non-mated pairs exceed."""
    band_index -= len(calibration.labels)  # counted from the end: GRAB alone has no large band
    descriptors, fused = (
        load_verification_model(name).compute_thresholds(
            band_index, scene_distances, false_match_rate
        )
        for name in ("descriptors", "fused")
    )
    thresholds = descriptors + calibration.fused_weight * (fused - descriptors)
    return np.asarray(thresholds * calibration.non_mated_rms[band_index])


def compute_scene_colors(image: Image, crop: Image) -> FloatArray:
    """Return the (2, cells, 2) CIELAB chroma of a coarse grid over `image` and a face's `crop`.

    Lightness is omitted, because it changes with one camera's exposure.
    """
    stride = max(min(image.shape[:2]) // _MIN_SUBSAMPLED_PX, 1)
    grids = [
        cv2.resize(view, (_SCENE_GRID_SIDE,) * 2, interpolation=cv2.INTER_AREA)
        for view in (image[::stride, ::stride], crop)
    ]
    colors = cv2.cvtColor(np.vstack(grids), cv2.COLOR_BGR2Lab)
    return np.asarray(colors[..., 1:], np.float32).reshape(2, -1, 2)


def compute_scene_distances(colors: FloatArray, other_colors: FloatArray) -> FloatArray:
    """Return the median difference of the cells, in the images or the crops, whichever is lower.

    The arguments are results of `compute_scene_colors`, or stacks of them that broadcast.
    """
    differences = np.linalg.norm(colors - other_colors, axis=-1)
    return np.asarray(np.median(differences, axis=-1).min(axis=-1))
