"""The learned map from one band's cell features to a unit vector for cosine comparison."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from streamrec.matching.quantization import multiply_quantized, quantize_rows
from streamrec.values import FloatArray


@dataclass(frozen=True, eq=False)
class QuantizedAffineMap:
    """A stack of affine maps, one per row of the input. The field names are `.npz` keys."""

    weights: NDArray[np.int8]
    """(count, outputs, inputs)"""
    scales: FloatArray
    """(count, outputs)"""
    offsets: FloatArray
    """(count, outputs)"""

    @classmethod
    def from_axes(cls, means: FloatArray, axes: FloatArray) -> Self:
        """Subtract (count, inputs) `means`, then project on (count, outputs, inputs) `axes`."""
        weights, scales = quantize_rows(axes)
        return cls(weights, scales, multiply_quantized(weights, means) * scales)

    def __call__(self, inputs: FloatArray) -> FloatArray:
        """Map (count, inputs) to (count, outputs)."""
        return multiply_quantized(self.weights, inputs) * self.scales - self.offsets


@dataclass(frozen=True, eq=False)
class Projection:
    """Dimensionality reduction in two stages: per cell, then over the whole face."""

    cells: tuple[QuantizedAffineMap, ...]
    """For each descriptor of the band, one map per cell."""
    whole: QuantizedAffineMap
    """One map from the concatenation of all reduced cells."""

    def __call__(self, features: Sequence[FloatArray]) -> FloatArray:
        """Return the (dims,) unit vector of a face from each descriptor's (cells, bins) array."""
        reduced = [
            cell_map(cell_features)
            for cell_map, cell_features in zip(self.cells, features, strict=True)
        ]
        return l2_normalize(self.whole(np.concatenate(reduced, axis=None)[None])[0])

    def compose_linear(self, matrix: FloatArray) -> Projection:
        """Return a projection of equal cost that also applies a (dims, dims) `matrix`."""
        whole = self.whole
        weights, scales = quantize_rows(matrix @ (whole.weights * whole.scales[..., None]))
        return Projection(self.cells, QuantizedAffineMap(weights, scales, whole.offsets @ matrix.T))


def l2_normalize(vectors: FloatArray) -> FloatArray:
    """Scale `vectors` to length 1 along the last axis. A zero vector stays zero."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))
