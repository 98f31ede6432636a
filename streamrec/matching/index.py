"""Nearest-neighbor search by cosine similarity over int8 vectors.

The sign bits of a vector take an eighth of its bytes and suffice to rule out most rows. A search
can therefore prefilter by weighted Hamming distance, and rescore only the remaining rows exactly.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numba.extending import intrinsic
from numpy.typing import ArrayLike, NDArray

from streamrec.core.jit import compile_kernel
from streamrec.matching.pooling import QUANTIZATION_STEP, pool_template_groups
from streamrec.matching.projection import l2_normalize
from streamrec.matching.quantization import multiply_quantized
from streamrec.values import FloatArray, Templates

_WORD_BITS = 64


class VectorIndex:
    """Up to `capacity` rows, each with one vector per size band.

    Threads may search concurrently, or write disjoint rows concurrently.
    """

    def __init__(
        self, capacity: int, shape: tuple[int, int], prefilter_count: int | None = None
    ) -> None:
        """Allocate uninitialized rows of `shape`, which is (bands, dims).

        `prefilter_count` is the number of rows that a search rescores, and must be at least the
        `count` of any search. None rescores every row, and computes no sign bits.
        """
        band_count, dims = shape
        self._prefilter_count = prefilter_count
        self._vectors = np.empty((band_count, capacity, dims), np.int8)
        self._signs = np.empty((band_count, capacity, dims // _WORD_BITS), np.uint64)

    def write_rows(
        self, first_row: int, templates: NDArray[np.int8], group_sizes: ArrayLike
    ) -> FloatArray:
        """Set each row from `first_row` on to the mean of one group of consecutive `templates`.

        `templates` is (count, bands, dims). Returns the (bands, groups) norms of the means.
        """
        group_ends = np.cumsum(group_sizes, dtype=np.intp)
        rows = slice(first_row, first_row + len(group_ends))
        if rows.stop > self._vectors.shape[1]:  # the kernel does not check bounds
            raise IndexError(f"Row {rows.stop - 1} exceeds capacity {self._vectors.shape[1]}.")
        # Arrays from the database are read-only. Passing all as such compiles only one kernel.
        templates = templates.view()
        templates.flags.writeable = False
        norms = pool_template_groups(templates, group_ends, first_row, self._vectors)
        if self._prefilter_count:
            self._signs[:, rows] = _pack_signs(self._vectors[:, rows])
        return norms

    def create_prefault_tasks(self, first_row: int) -> list[Callable[[], None]]:
        """Return independent tasks that zero the rows from `first_row` on, to commit the memory."""
        return [partial(band[first_row:].fill, 0) for band in (*self._vectors, *self._signs)]

    def get_templates(self, row: int) -> Templates:
        """Return a (bands, dims) copy of one row."""
        return self._vectors[:, row].copy()

    def get_vectors(self, band: int, rows: NDArray[np.intp]) -> FloatArray:
        """Return the (len(rows), dims) unit vectors of `rows` in `band`."""
        return l2_normalize(self._vectors[band, rows].astype(np.float32))

    def compute_similarities(
        self, band: int, query: FloatArray, rows: NDArray[np.intp] | None = None
    ) -> FloatArray:
        """Return the cosine similarity of the (dims,) unit vector `query` to `rows`, or to all."""
        vectors = self._vectors[band] if rows is None else self._vectors[band, rows]
        products = multiply_quantized(vectors[None], query[None])[0]
        return np.asarray(products * QUANTIZATION_STEP / len(query) ** 0.5)

    def find_nearest(self, band: int, query: FloatArray, count: int) -> NDArray[np.intp]:
        """Return the `count` rows most similar to the unit vector `query`, in no defined order.

        All `capacity` rows must have been written.
        """
        row_count, rows = self._vectors.shape[1], None
        if self._prefilter_count:
            row_bands = np.zeros(row_count, np.uint8)
            rows = self._prefilter_rows(self._signs[band : band + 1], query[None], row_bands)
        similarities = self.compute_similarities(band, query, rows)
        nearest = np.argpartition(-similarities, min(count, len(similarities) - 1))[:count]
        return nearest if rows is None else rows[nearest]

    def find_nearest_across_bands(
        self, queries: FloatArray, row_bands: NDArray[np.uint8], count: int
    ) -> NDArray[np.intp]:
        """Return the `count` most similar of the first `len(row_bands)` rows, nearest first.

        `queries` holds the (bands, dims) unit vectors of one face. Row `i` is compared in the
        band `row_bands[i]`.
        """
        rows = self._prefilter_rows(self._signs, queries, row_bands)
        bands = row_bands[rows]
        products = multiply_quantized(self._vectors[bands, rows][:, None], queries[bands])[:, 0]
        return rows[np.argsort(-products)[:count]]

    def _prefilter_rows(
        self, signs: NDArray[np.uint64], queries: FloatArray, row_bands: NDArray[np.uint8]
    ) -> NDArray[np.intp]:
        """Return the `prefilter_count` rows whose signs differ least from those of `queries`."""
        count = self._prefilter_count
        if count is None or len(row_bands) <= count:
            return np.arange(len(row_bands))
        # An embedding is a few large entries beside the descriptors' many small ones, so each
        # word is weighted by its energy. All bands share the weights, to keep distances comparable.
        word_count = signs.shape[-1]
        squares = np.square(queries[:, : word_count * _WORD_BITS]).sum(axis=0)
        energies = squares.reshape(word_count, -1).sum(axis=1)
        weights = np.rint(255 * energies / max(energies.max(), 1e-12)).astype(np.uint32)
        distances = _compute_hamming_distances(signs, _pack_signs(queries), weights, row_bands)
        return np.argpartition(distances, count)[:count]


def _pack_signs(vectors: NDArray[np.int8] | FloatArray) -> NDArray[np.uint64]:
    """Pack (..., dims) signs into (..., words), omitting entries after the last whole word."""
    bit_count = vectors.shape[-1] // _WORD_BITS * _WORD_BITS
    return np.packbits(vectors[..., :bit_count] > 0, axis=-1).view(np.uint64)


@compile_kernel()
def _compute_hamming_distances(
    signs: NDArray[np.uint64],
    query_signs: NDArray[np.uint64],
    weights: NDArray[np.uint32],
    row_bands: NDArray[np.uint8],
) -> NDArray[np.uint32]:
    distances = np.empty(len(row_bands), np.uint32)
    for row in range(len(row_bands)):
        row_words, query_words = signs[row_bands[row], row], query_signs[row_bands[row]]
        total = np.uint32(0)
        for word in range(len(weights)):
            difference = row_words[word] ^ query_words[word]
            bit_count: int = _count_set_bits(difference)  # type: ignore[call-arg]
            total = np.uint32(total + weights[word] * np.uint32(bit_count))
        distances[row] = total
    return distances


@intrinsic
def _count_set_bits(typing_context: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])
