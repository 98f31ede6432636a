"""Size bands: the descriptors, windows and cell grids used for each range of face widths."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from streamrec.core.jit import compile_kernel
from streamrec.descriptors import grab, grab_mirror, scbp, scbp_mirror
from streamrec.values import AlignmentParameters, FloatArray, Image

_TIGHT_CROP = AlignmentParameters(eye_distance=0.44, eye_y=0.33, regularization=0.006)
_WIDE_CROP = AlignmentParameters(eye_distance=0.345, eye_y=0.42, regularization=0.18)
"""Includes the hairline and the jaw, which remain discriminative at low resolution."""


@dataclass(frozen=True)
class DescriptorConfig:
    """The parameters of one descriptor and of the aligned image that it is computed on."""

    windows: tuple[int, ...]
    """GRAB window sizes in pixels; empty for SCBP."""
    alignment: AlignmentParameters
    side_px: int
    grid_size: int
    """The number of cells along each side."""
    component_count: int
    """The number of principal components that the projection keeps per cell."""

    @property
    def descriptor(self) -> str:
        return "grab" if self.windows else "scbp"

    @property
    def label(self) -> str:
        return "-".join([self.descriptor, *map(str, self.windows)])

    def compute_features(self, aligned_image: Image, yaw: float) -> FloatArray:
        """Return (grid_size ** 2 / 2, bins) square roots of the histogram counts.

        Each cell of the left half is averaged with the mirrored cell of the right half. The half
        that `yaw` turns towards the camera has the larger weight.
        """
        grid = self.grid_size, self.grid_size
        if self.windows:
            histograms = grab(aligned_image, self.windows, grid)
        else:
            histograms = scbp(aligned_image, grid)
        bin_count = histograms[0, 0].size
        features = np.empty((self.grid_size, self.grid_size // 2, bin_count), np.float32)
        left_weight = np.float32(1 / (1 + math.exp(-1.5 * yaw)))
        _average_halves(histograms.reshape(*grid, -1), self._mirrored_bins, left_weight, features)
        return features.reshape(-1, bin_count)

    @cached_property
    def _mirrored_bins(self) -> NDArray[np.uint16]:
        bins = (grab_mirror(len(self.windows)) if self.windows else scbp_mirror()).bins
        return np.asarray(bins + np.arange(len(bins))[:, None] * bins.shape[1], np.uint16).ravel()


@dataclass(frozen=True)
class SizeBand:
    """A range of face widths, in source pixels, that has its own projection."""

    name: str
    min_px: int
    """The width from which it is more accurate than the next band (`scripts/ablate_bands.py`)."""
    max_px: int
    """The largest training width. Wider faces are downscaled to it before feature extraction."""
    typical_px: int
    """The width to which enrolled faces are downscaled, to match the resolution of the probe."""
    descriptor_configs: tuple[DescriptorConfig, ...]


BANDS = (
    SizeBand("large", 50, 200, 200, (DescriptorConfig((), _TIGHT_CROP, 128, 16, 20),)),
    SizeBand(
        "medium",
        18,
        50,
        38,
        (
            DescriptorConfig((1, 3, 5), _WIDE_CROP, 96, 12, 12),
            DescriptorConfig((), _TIGHT_CROP, 96, 16, 16),
        ),
    ),
    SizeBand(
        "small",
        12,
        26,
        20,
        (
            DescriptorConfig((3, 5, 7), _WIDE_CROP, 96, 12, 14),
            DescriptorConfig((), _TIGHT_CROP, 72, 12, 20),
        ),
    ),
    SizeBand(
        "tiny",
        0,
        15,
        11,
        (
            DescriptorConfig((5, 7, 9), _WIDE_CROP, 96, 12, 14),
            DescriptorConfig((), _WIDE_CROP, 72, 12, 16),
        ),
    ),
)


@compile_kernel(fastmath=True)
def _average_halves(
    histograms: NDArray[np.uint16],
    mirrored_bins: NDArray[np.uint16],
    left_weight: np.float32,
    out: FloatArray,
) -> None:
    right_weight = np.float32(1) - left_weight
    mirrored_right = np.empty(len(mirrored_bins), np.uint16)
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            left, right = histograms[row, column], histograms[row, -1 - column]
            cell = out[row, column]
            for k in range(len(cell)):
                mirrored_right[k] = right[mirrored_bins[k]]
            for k in range(len(cell)):
                cell[k] = left_weight * np.sqrt(np.float32(left[k]))
                cell[k] += right_weight * np.sqrt(np.float32(mirrored_right[k]))
