"""The random-field eigenfilters of Deng, Hu and Guo (2019), and filter quantization."""

import numpy as np
from numpy.typing import NDArray

from streamrec.errors import UsageError

MAX_SIZE_PX = 31

QUANTIZED_NORM = 512
"""The L2 norm of a quantized filter. The response of two cascaded 7x7 filters just fits int32."""


def eigenfilters(size: int = 7, rho: float = 0.95) -> NDArray[np.float64]:
    """Return components 2, 3, 4, 6, 7 and 8 of a field with pixel correlation rho ** distance.

    The result is (6, size, size) orthonormal filters: two edges, two wedges and two bars. Edges and
    bars form pairs of equal variance, which a solver may return in any rotation. Solving within
    each symmetry class makes every filter even or odd along both axes, and machine-independent.
    """
    _validate_size(size)
    if not 0 < rho < 1:
        raise UsageError(f"The correlation rho must be between 0 and 1, not {rho}.")
    y, x = np.divmod(np.arange(size * size), size)
    covariance = rho ** np.hypot(y[:, None] - y, x[:, None] - x)
    identity = np.eye(size * size)
    flip_x, flip_y = identity[y * size + size - 1 - x], identity[(size - 1 - y) * size + x]
    transpose = identity[x * size + y]

    def compute_top_components(symmetry: NDArray[np.float64]) -> NDArray[np.float64]:
        vectors = np.linalg.eigh(symmetry @ covariance @ symmetry)[1][:, :-3:-1].T
        # Sign convention: the last weight that the symmetry does not force to zero is positive.
        last_index = np.flatnonzero(symmetry.diagonal())[-1]
        return np.reshape(vectors * np.sign(vectors[:, [last_index]]), (2, size, size))

    edge, bar = compute_top_components((identity - flip_x) @ (identity + flip_y))
    diagonal_wedge = compute_top_components((identity - flip_x) @ (identity - flip_y))[0]
    upright_wedge = compute_top_components(
        (identity + flip_x) @ (identity + flip_y) @ (identity - transpose)
    )[0]
    return np.stack([edge, edge.T, diagonal_wedge, upright_wedge, bar, bar.T])


def quantize_filters(filters: NDArray[np.floating]) -> NDArray[np.int32]:
    """Scale up to eight square filters to `QUANTIZED_NORM`, and round each to a zero sum.

    A zero-mean filter gives the response that the paper obtains by subtracting each patch's mean.
    """
    bank = np.asarray(filters, np.float64)
    if bank.ndim != 3 or bank.shape[1] != bank.shape[2] or not 1 <= len(bank) <= 8:
        raise UsageError(
            f"filters must have shape (count, size, size) with count at most 8, not {bank.shape}."
        )
    _validate_size(bank.shape[1])
    if not (np.isfinite(bank).all() and np.ptp(bank, axis=(1, 2)).all()):
        raise UsageError("Each of the filters must be finite and not constant.")
    bank = bank - bank.mean(axis=(1, 2), keepdims=True)
    norms = np.linalg.norm(bank, axis=(1, 2), keepdims=True)
    quantized = np.rint(QUANTIZED_NORM * bank / norms).astype(np.int32)
    center = bank.shape[1] // 2
    quantized[:, center, center] -= quantized.sum(axis=(1, 2))
    return np.asarray(quantized)


def compute_mirror_signs(bank: NDArray[np.int32]) -> NDArray[np.int64]:
    """Return, for each filter, 1 if it is even in x, -1 if it is odd, else 0."""
    is_even, is_odd = ((bank == sign * bank[:, :, ::-1]).all(axis=(1, 2)) for sign in (1, -1))
    return np.asarray(is_even.astype(np.int64) - is_odd)


def _validate_size(size: int) -> None:
    if size not in range(3, MAX_SIZE_PX + 1, 2):
        raise UsageError(f"The filter size must be odd and from 3 to {MAX_SIZE_PX}, not {size}.")
