"""Descriptors that only the evaluation uses: HD-SCBP, and learned filters for CBP."""

import warnings
from collections.abc import Sequence
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA, FastICA
from sklearn.exceptions import ConvergenceWarning

from streamrec.descriptors import cell_histograms, scbp_codes
from streamrec.descriptors.cells import Histograms
from streamrec.descriptors.compressive import Filters
from streamrec.values import FloatArray, Image

HD_SIDES_PX = (180, 128, 90)
HD_LANDMARKS = [70, 105, 107, 336, 334, 300, 33, 159, 133, 362, 386, 263]
HD_LANDMARKS += [168, 1, 98, 327, 2, 61, 291, 0, 13, 17]
"""Mesh indices on the brows, eyes, nose and mouth. The paper gives their count but no list."""

_PATCH_PX = 32
_TRAINING_PATCH_COUNT = 50_000


def hd_scbp(grey: Image, landmarks: FloatArray, filters: Filters = None) -> Histograms:
    """Return the (3, 152, 7, 64) HD-SCBP histograms of an aligned face with (468, 2) landmarks.

    Each of three scales has 2x2 cells in a 32 px patch at each of 22 landmarks, followed by the
    8x8 cells of the whole face. Patch positions are clamped to the image bounds.
    """
    bin_count = 64 if filters is None else 2 ** len(filters)
    scales = []
    for side_px in HD_SIDES_PX:
        interpolation = cv2.INTER_AREA if side_px < min(grey.shape) else cv2.INTER_CUBIC
        resized = cv2.resize(grey, (side_px, side_px), interpolation=interpolation)
        codes = scbp_codes(np.asarray(resized, np.uint8), filters)
        centers = landmarks[HD_LANDMARKS] * side_px / grey.shape[::-1]
        corners = np.clip(np.rint(centers - _PATCH_PX / 2), 0, side_px - _PATCH_PX).astype(int)
        patches = np.hstack([codes[:, y : y + _PATCH_PX, x : x + _PATCH_PX] for x, y in corners])
        grids = (
            cell_histograms(patches, (2 * len(corners), 2), bin_count),
            cell_histograms(codes, (8, 8), bin_count),
        )
        scales.append(np.vstack([grid.reshape(-1, len(codes), bin_count) for grid in grids]))
    return np.stack(scales)


def learned_filters(
    faces: Sequence[Image], way: Literal["pca", "ica"], size: int = 7
) -> NDArray[np.float64]:
    """Fit (6, size, size) filters to 50,000 random patches of equally sized grayscale `faces`.

    `way` selects the decomposition: principal or independent component analysis.
    """
    rng = np.random.default_rng(0)
    windows = np.lib.stride_tricks.sliding_window_view(np.stack(faces), (size, size), axis=(1, 2))
    indices = tuple(rng.integers(0, n, _TRAINING_PATCH_COUNT) for n in windows.shape[:3])
    patches = windows[indices].reshape(_TRAINING_PATCH_COUNT, -1).astype(np.float64)
    patches -= patches.mean(axis=1, keepdims=True)
    model = PCA(6) if way == "pca" else FastICA(6, random_state=0)
    with warnings.catch_warnings():  # an unconverged ICA rotation is still a usable filter bank
        warnings.simplefilter("ignore", ConvergenceWarning)
        return np.reshape(model.fit(patches).components_, (6, size, size))
