"""Histograms of code maps over a grid of cells, and their horizontal mirroring."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from streamrec.core.jit import compile_kernel
from streamrec.errors import UsageError

type Codes = NDArray[np.uint8]
"""(maps, height, width): one code for each pixel in each map."""

type Histograms = NDArray[np.uint16]
"""(rows, columns, maps, bins): the count of each code in each cell."""


def cell_histograms(codes: Codes, cells: tuple[int, int] = (8, 8), bins: int = 64) -> Histograms:
    """Count `codes` in a grid of (rows, columns) `cells`.

    A pixel belongs to the cell that contains its center.
    """
    if codes.dtype != np.uint8 or codes.ndim != 3 or not codes.size:
        raise UsageError(
            "codes must be a non-empty uint8 array of shape (maps, height, width), "
            f"not {codes.dtype} of shape {codes.shape}."
        )
    map_count, height, width = codes.shape
    row_count, column_count = cells
    if not (1 <= row_count <= height and 1 <= column_count <= width):
        raise UsageError(f"{width}x{height} pixels cannot be divided into cells={cells}.")
    max_cell_area = -(-height // row_count) * -(-width // column_count)
    if max_cell_area > np.iinfo(np.uint16).max:
        raise UsageError(
            f"cells={cells} gives {max_cell_area:,} pixels per cell, and the limit is 65,535: "
            "use more cells."
        )
    if codes.max() >= bins:
        raise UsageError(f"Code {codes.max()} is out of range for bins={bins}.")
    histograms = np.empty((row_count, column_count, map_count, bins), np.uint16)
    _count_codes(
        np.ascontiguousarray(codes),
        _compute_cell_indices(height, row_count),
        _compute_bin_offsets(width, column_count, map_count, bins),
        histograms.reshape(row_count, -1),
    )
    return histograms


@lru_cache(maxsize=64)
def _compute_cell_indices(length_px: int, cell_count: int) -> NDArray[np.intp]:
    """Return the cell of each pixel along one axis."""
    return (2 * np.arange(length_px) + 1) * cell_count // (2 * length_px)


@lru_cache(maxsize=64)
def _compute_bin_offsets(
    width: int, column_count: int, map_count: int, bin_count: int
) -> NDArray[np.uint32]:
    """Return the (maps, width) offset of each pixel's histogram in one flattened row of cells."""
    indices = _compute_cell_indices(width, column_count) * map_count + np.arange(map_count)[:, None]
    return (indices * bin_count).astype(np.uint32)


@compile_kernel()
def _count_codes(
    codes: Codes, cell_rows: NDArray[np.intp], bin_offsets: NDArray[np.uint32], out: Histograms
) -> None:
    # Indices are computed in a separate, vectorized loop. 32-bit increments are faster than 16-bit.
    map_count, height, width = codes.shape
    indices, counts = np.empty(map_count * width, np.uint32), np.empty(out.shape[1], np.uint32)
    for y in range(height):
        if y == 0 or cell_rows[y - 1] != cell_rows[y]:
            for i in range(len(counts)):
                counts[i] = 0
        for map_index in range(map_count):
            row, offsets = codes[map_index, y], bin_offsets[map_index]
            row_indices = indices[map_index * width :]
            for x in range(width):
                row_indices[x] = offsets[x] + row[x]
        for index in indices:
            counts[index] += np.uint32(1)
        if y == height - 1 or cell_rows[y + 1] != cell_rows[y]:
            out_row = out[cell_rows[y]]
            for i in range(len(counts)):
                out_row[i] = counts[i]


@dataclass(frozen=True, eq=False)
class Mirror:
    """The permutation from an image's histograms to those of its horizontal mirror image.

    Exact when the number of columns divides the image width.
    """

    bins: NDArray[np.intp]
    """(maps, bins): the mirrored index of each bin. The order of the maps is unchanged."""

    def __call__[T: np.generic](self, histograms: NDArray[T]) -> NDArray[T]:
        """Mirror (..., columns, maps, bins) histograms."""
        map_indices = np.arange(len(self.bins))[:, None]
        return histograms[..., ::-1, map_indices, self.bins]
