"""GRAB, General Region Assigned to Binary (Sapkota, Parks, Scheirer and Boult, 2010), and LBP.

Each pixel's window is compared with eight windows around it, and a bit is set for each that is
brighter by more than a threshold. The 58 patterns with at most two transitions around the ring
are labelled in the order of their values; all others share label 58.
"""

from collections.abc import Sequence
from functools import cache
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from streamrec.core.jit import compile_kernel
from streamrec.descriptors.cells import Codes, Histograms, Mirror, cell_histograms
from streamrec.descriptors.padding import pad_image
from streamrec.errors import UsageError
from streamrec.values import Image

GRAB_BINS = 59
MAX_WINDOW_PX = 63

type Overlap = Literal["edge", "centre"]
"""How far a neighboring N x N window overlaps the central one: by one pixel (an offset of N - 1),
or up to the central pixel (an offset of (N - 1) / 2). The paper permits both interpretations."""

type Numbering = Literal["ring", "grab"]
"""Which bit each neighbor sets: LBP's order or the paper's figure 3. It only reorders the bins."""

type Sums = NDArray[np.int32]

_RING_OFFSETS = np.array([(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)])
_BIT_ORDERS = {"ring": (0, 1, 2, 3, 4, 5, 6, 7), "grab": (0, 1, 3, 5, 7, 6, 4, 2)}
_PATTERN_BITS = np.arange(256)[:, None] >> np.arange(8) & 1


def grab(
    grey: Image,
    windows: Sequence[int] = (3, 5, 7, 9),
    cells: tuple[int, int] = (8, 8),
    *,
    noise: float = 1.0,
    overlap: Overlap = "edge",
    numbering: Numbering = "ring",
    anchor: int | None = None,
) -> Histograms:
    """Return (rows, columns, windows, 59) GRAB histograms. `grab_codes` explains the options."""
    codes = grab_codes(
        grey, windows, noise=noise, overlap=overlap, numbering=numbering, anchor=anchor
    )
    return cell_histograms(codes, cells, GRAB_BINS)


def lbp(grey: Image, cells: tuple[int, int] = (8, 8), radius: int = 1) -> Histograms:
    """Return the uniform LBP histograms of a grayscale image: (rows, columns, 1, 59)."""
    return cell_histograms(lbp_codes(grey, radius), cells, GRAB_BINS)


def grab_codes(
    grey: Image,
    windows: Sequence[int] = (3, 5, 7, 9),
    *,
    noise: float = 1.0,
    overlap: Overlap = "edge",
    numbering: Numbering = "ring",
    anchor: int | None = None,
) -> Codes:
    """Return the (windows, height, width) labels of a grayscale image, one map per window size.

    `noise` is the threshold in gray levels between single pixels. Averaging N x N pixels divides
    noise by N, so that window's threshold is `noise` / N. With `anchor`, a window larger than all
    the others, each ring starts at the direction in which the anchor's neighbor is brightest
    (the first, among equals), which makes the pattern rotation-invariant.
    """
    _validate_options(windows, noise, overlap, anchor)
    rings = [(size, _compute_neighbor_offset(size, overlap), int(noise * size)) for size in windows]
    patterns = _compute_patterns(grey, rings)
    if anchor is not None:
        rotations = _find_brightest_neighbors(
            grey, anchor, _compute_neighbor_offset(anchor, overlap)
        )
        patterns = (patterns.astype(np.uint16) * 257 >> rotations).astype(np.uint8)
    return _label_patterns(patterns, numbering)


def lbp_codes(grey: Image, radius: int = 1) -> Codes:
    """Return (1, height, width) labels from single pixels on a square ring of the given radius."""
    if radius not in range(1, MAX_WINDOW_PX + 1):
        raise UsageError(f"LBP's radius must be from 1 to {MAX_WINDOW_PX}, not {radius}.")
    return _label_patterns(_compute_patterns(grey, [(1, radius, 0)]), "ring")


def grab_mirror(maps: int, numbering: Numbering = "ring") -> Mirror:
    """Return the permutation that mirrors LBP or unanchored GRAB histograms, ties included."""
    labels = _build_label_table(numbering)
    mirrored = _PATTERN_BITS[:, (2 - np.arange(8)) % 8] @ 2 ** np.arange(8)
    bins = np.empty(GRAB_BINS, np.intp)
    bins[labels] = labels[mirrored]
    return Mirror(np.tile(bins, (maps, 1)))


def _validate_options(
    windows: Sequence[int], noise: float, overlap: Overlap, anchor: int | None
) -> None:
    valid_sizes = range(1, MAX_WINDOW_PX + 1, 2)
    if not len(windows) or any(size not in valid_sizes for size in windows):
        raise UsageError(f"GRAB's windows must be odd and at most {MAX_WINDOW_PX}, not {windows}.")
    if anchor is not None and (anchor not in valid_sizes or anchor <= max(windows)):
        raise UsageError(
            f"GRAB's anchor must be odd, above every window and at most {MAX_WINDOW_PX},"
            f" not {anchor}."
        )
    if not 0 <= noise <= 255:
        raise UsageError(f"GRAB's noise must be from 0 to 255 gray levels, not {noise}.")
    if overlap not in ("edge", "centre"):
        raise UsageError(f"GRAB's overlap must be edge or centre, not {overlap!r}.")


def _compute_neighbor_offset(size: int, overlap: Overlap) -> int:
    return max(1, size - 1 if overlap == "edge" else size // 2)


def _compute_patterns(grey: Image, rings: Sequence[tuple[int, int, int]]) -> Codes:
    """Return the 8-bit patterns for each (window size, neighbor offset, threshold on sums)."""
    margin = max(offset + size // 2 for size, offset, _ in rings)
    table = np.asarray(cv2.integral(pad_image(grey, margin), sdepth=cv2.CV_32S), np.int32)
    patterns = np.empty((len(rings), *grey.shape), np.uint8)
    sums = np.empty(table.size, np.int32)
    for (size, offset, threshold), out in zip(rings, patterns, strict=True):
        start_index = (margin - offset - size // 2) * (table.shape[1] + 1)
        _compare_windows(
            table.reshape(-1)[start_index:], table.shape[1], size, offset, threshold, sums, out
        )
    return patterns


@compile_kernel()
def _compare_windows(
    table: Sums, stride: int, size: int, offset: int, threshold: int, sums: Sums, out: Image
) -> None:
    # The summed-area table may overflow in a large image; the differences remain correct.
    # Unsigned indices avoid numba's negative-index check, which prevents vectorization.
    height, width = out.shape
    right, below = np.uint64(size), np.uint64(size * stride)
    for i in range(np.uint64((height + 2 * offset - 1) * stride + width + 2 * offset)):
        sums[i] = table[i] - table[i + right] - table[i + below] + table[i + below + right]
    for y in range(height):
        for x in range(width):
            center = (y + offset) * stride + x + offset
            min_sum = np.int32(sums[np.uint64(center)] + threshold)
            pattern = np.uint8(0)
            for bit in range(8):
                neighbor = (
                    center
                    + _RING_OFFSETS[bit, 0] * offset * stride
                    + _RING_OFFSETS[bit, 1] * offset
                )
                pattern = np.uint8(pattern | (sums[np.uint64(neighbor)] > min_sum) << bit)
            out[y, x] = pattern


def _find_brightest_neighbors(grey: Image, size: int, offset: int) -> NDArray[np.intp]:
    margin = offset + size // 2
    sums = cv2.boxFilter(pad_image(grey, margin), cv2.CV_32S, (size, size), normalize=False)
    height, width = grey.shape
    ring = [sums[top:, left:][:height, :width] for top, left in margin + offset * _RING_OFFSETS]
    return np.asarray(np.argmax(ring, axis=0))


def _label_patterns(patterns: Codes, numbering: Numbering) -> Codes:
    rows = patterns.reshape(-1, patterns.shape[2])
    return np.asarray(cv2.LUT(rows, _build_label_table(numbering)), np.uint8).reshape(
        patterns.shape
    )


@cache
def _build_label_table(numbering: Numbering) -> NDArray[np.uint8]:
    """Return the label of each of the 256 patterns, whose bits run clockwise from the top left."""
    if numbering not in _BIT_ORDERS:
        raise UsageError(f"GRAB's numbering must be ring or grab, not {numbering!r}.")
    is_uniform = np.sum(np.roll(_PATTERN_BITS, 1, axis=1) != _PATTERN_BITS, axis=1) <= 2
    values = _PATTERN_BITS[is_uniform] @ 2 ** np.array(_BIT_ORDERS[numbering])
    labels = np.full(256, GRAB_BINS - 1, np.uint8)
    labels[is_uniform] = np.argsort(np.argsort(values))
    return labels
