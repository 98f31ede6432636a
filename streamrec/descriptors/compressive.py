"""Compressive binary patterns, CBP, and their two-layer form, SCBP (Deng, Hu and Guo, 2019).

Bit k of a code is set where the response of filter k is positive. A response of exactly zero clears
the bit, with one exception: if mirroring negates the response, zero sets the bit in the right half
of the image. A mirrored image therefore has exactly the mirrored codes, ties included, except for
ties in the middle column of an odd width.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from streamrec.descriptors.cells import Codes, Histograms, Mirror, cell_histograms
from streamrec.descriptors.filters import compute_mirror_signs, quantize_filters
from streamrec.descriptors.padding import pad_image
from streamrec.descriptors.scbp_kernel import DEFAULT_FILTER_BANK, compute_default_codes
from streamrec.errors import UsageError
from streamrec.values import Image

type Filters = NDArray[np.floating] | None
"""(count, size, size), with count at most 8 and odd size. None selects the paper's
`eigenfilters()`, the only filters that have a fast kernel."""


def cbp(grey: Image, cells: tuple[int, int] = (16, 16), filters: Filters = None) -> Histograms:
    """Return the CBP histograms of a grayscale image: (rows, columns, 1, 64) for six filters."""
    return cell_histograms(cbp_codes(grey, filters), cells, 2 ** len(_resolve_filter_bank(filters)))


def scbp(grey: Image, cells: tuple[int, int] = (8, 8), filters: Filters = None) -> Histograms:
    """Return the SCBP histograms of a grayscale image: (rows, columns, 7, 64) for six filters."""
    return cell_histograms(
        scbp_codes(grey, filters), cells, 2 ** len(_resolve_filter_bank(filters))
    )


def cbp_codes(grey: Image, filters: Filters = None) -> Codes:
    """Return the (1, height, width) CBP codes of a grayscale image."""
    if filters is None:
        return compute_default_codes(grey)[:1]
    bank = quantize_filters(filters)
    responses = _apply_filters(pad_image(grey, bank.shape[1] // 2).astype(np.float64), bank)
    return _encode_responses(responses, compute_mirror_signs(bank))[None]


def scbp_codes(grey: Image, filters: Filters = None) -> Codes:
    """Return the CBP codes of the image and of each response: (7, height, width) for 6 filters."""
    if filters is None:
        return compute_default_codes(grey)
    bank = quantize_filters(filters)
    radius = bank.shape[1] // 2
    first_layer = _apply_filters(pad_image(grey, 2 * radius).astype(np.float64), bank)
    map_responses = [
        first_layer[:, radius:-radius, radius:-radius],
        *(_apply_filters(response, bank) for response in first_layer),
    ]
    pairs = zip(map_responses, _compute_map_signs(bank), strict=True)
    return np.stack([_encode_responses(responses, signs) for responses, signs in pairs])


def cbp_mirror(filters: Filters = None) -> Mirror:
    """Return the permutation that mirrors CBP histograms."""
    return Mirror(scbp_mirror(filters).bins[:1])


def scbp_mirror(filters: Filters = None) -> Mirror:
    """Return the permutation that mirrors SCBP histograms: it inverts the bits of odd responses."""
    signs = _compute_map_signs(_resolve_filter_bank(filters))
    if not signs.all():
        raise UsageError("Histograms can be mirrored only if all filters are even or odd in x.")
    filter_count = signs.shape[1]
    inverted_bits = (signs < 0) @ 2 ** np.arange(filter_count)
    return Mirror(np.arange(2**filter_count) ^ inverted_bits[:, None])


def _resolve_filter_bank(filters: Filters) -> NDArray[np.int32]:
    return DEFAULT_FILTER_BANK if filters is None else quantize_filters(filters)


def _compute_map_signs(bank: NDArray[np.int32]) -> NDArray[np.int64]:
    """Return (maps, filters): 1 if mirroring preserves a response, -1 if it negates it, else 0."""
    signs = compute_mirror_signs(bank)
    return np.outer([1, *signs], signs)


def _apply_filters(image: NDArray[np.float64], bank: NDArray[np.int32]) -> NDArray[np.float64]:
    """Return each filter's response at the positions where it lies entirely inside `image`."""
    valid = slice(bank.shape[1] // 2, -(bank.shape[1] // 2))
    responses = [
        cv2.filter2D(image, -1, kernel.astype(np.float64))[valid, valid] for kernel in bank
    ]
    return np.rint(responses)  # OpenCV applies large filters by FFT, which has rounding errors


def _encode_responses(responses: NDArray[np.float64], signs: NDArray[np.int64]) -> Codes:
    width = responses.shape[2]
    tie_sets_bit = (signs < 0)[:, None, None] & (2 * np.arange(width) >= width)
    bit_indices = np.arange(len(responses), dtype=np.uint8)[:, None, None]
    return np.asarray(((responses + tie_sets_bit > 0) << bit_indices).sum(axis=0, dtype=np.uint8))
