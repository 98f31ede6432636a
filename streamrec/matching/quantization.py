"""Matrices quantized to int8, which need a quarter of the memory and bandwidth of float32."""

import numpy as np
from numpy.typing import NDArray

from streamrec.core.jit import compile_kernel
from streamrec.values import FloatArray


def quantize_rows(rows: FloatArray) -> tuple[NDArray[np.int8], FloatArray]:
    """Return (..., columns) int8 values, and the (...) scales that convert them back to `rows`."""
    scales = np.maximum(np.abs(rows).max(axis=-1, initial=0) / 127, 1e-20).astype(np.float32)
    return np.rint(rows / scales[..., None]).astype(np.int8, order="C"), scales


def multiply_quantized(matrices: NDArray[np.int8], vectors: FloatArray) -> FloatArray:
    """Multiply (count, rows, columns) matrices by (count, columns) vectors: (count, rows)."""
    products = np.empty(matrices.shape[:2], np.float32)
    _compute_products(matrices, np.ascontiguousarray(vectors, np.float32), products)
    return products


@compile_kernel(fastmath=True)
def _compute_products(
    matrices: NDArray[np.int8], vectors: FloatArray, products: FloatArray
) -> None:
    for matrix_index in range(matrices.shape[0]):
        vector = vectors[matrix_index]
        for row_index in range(matrices.shape[1]):
            row, total = matrices[matrix_index, row_index], np.float32(0)
            for k in range(len(row)):
                total += np.float32(row[k]) * vector[k]
            products[matrix_index, row_index] = total
