"""Fits a band's projection: PCA per cell, PCA over all cells, then within-person whitening."""

from collections.abc import Sequence

import numpy as np
import scipy.linalg
import scipy.sparse
from numpy.typing import NDArray

from streamrec.descriptors.bands import SizeBand
from streamrec.matching.projection import Projection, QuantizedAffineMap
from streamrec.values import FloatArray

OUTPUT_DIMS = 1024

type Labels = NDArray[np.integer]

_GRAB_WEIGHTS = {"medium": 0.6, "small": 0.75, "tiny": 1.0}
"""Relative to an SCBP weight of 1."""
_TOTAL_SCATTER_WEIGHT = 0.15
"""The fraction of the variation between all faces that is treated as nuisance."""
_ADAPTATION_PRIOR_COUNT = 1000
"""The number of faces at which adaptation has half of its full strength."""


def fit_projection(
    band: SizeBand, features: Sequence[FloatArray], person_labels: Labels
) -> Projection:
    """Fit to `features`: one (faces, cells, bins) array, float16 or wider, per descriptor config.

    Faces with equal `person_labels` show the same person.
    """
    cell_maps, reduced_features = fit_cell_maps(band, features)
    global_map = fit_global_map(reduced_features, person_labels, None, OUTPUT_DIMS)
    return Projection(tuple(cell_maps), global_map)


def fit_cell_maps(
    band: SizeBand, features: Sequence[FloatArray]
) -> tuple[list[QuantizedAffineMap], list[FloatArray]]:
    """Return each descriptor config's per-cell PCA, and its (faces, cells * components) output."""
    results = [
        _fit_cell_pca(
            faces, config.component_count, _GRAB_WEIGHTS[band.name] if config.windows else 1
        )
        for config, faces in zip(band.descriptor_configs, features, strict=True)
    ]
    return [cell_map for cell_map, _ in results], [reduced for _, reduced in results]


def fit_global_map(
    reduced_features: Sequence[FloatArray],
    person_labels: Labels,
    photo_labels: Labels | None,
    dims: int,
) -> QuantizedAffineMap:
    """Return the map from the concatenated `reduced_features` to `dims` dimensions.

    Faces with equal `photo_labels` are versions of one photo. Their variation, which comes from
    blur and landmark noise, is attenuated too.
    """
    vectors = np.hstack(reduced_features)
    variances, axes = _compute_principal_axes(vectors, min(dims, len(vectors) - 1))
    projected = vectors @ axes
    nuisance = compute_within_class_scatter(projected, person_labels)
    if photo_labels is not None:
        nuisance += 0.3 * compute_within_class_scatter(projected, photo_labels)
    # A few photos per person underestimate the within-person scatter. Regularize it with a
    # fraction of the total scatter and with an isotropic term.
    ridge = variances[len(variances) * 2 // 5] * (0.5 if photo_labels is None else 1.2)
    regularizer = np.diag(_TOTAL_SCATTER_WEIGHT * variances + ridge).astype(np.float64)
    factor = np.linalg.cholesky(nuisance + regularizer)
    whitened = scipy.linalg.solve_triangular(factor, axes.T, lower=True).astype(np.float32)
    whitened = np.pad(whitened, ((0, dims - len(whitened)), (0, 0)))
    return QuantizedAffineMap.from_axes(vectors.mean(axis=0)[None], whitened[None])


def fit_adaptation(vectors: FloatArray, person_labels: Labels) -> FloatArray:
    """Return the (dims, dims) matrix that attenuates within-person and common variation.

    `vectors` are (faces, dims) unit vectors. The matrix is symmetric, so it contains no rotation,
    and it approaches the identity as the number of faces decreases.
    """
    face_count, dims = vectors.shape
    nuisance = compute_within_class_scatter(vectors, person_labels)
    nuisance = nuisance + _TOTAL_SCATTER_WEIGHT * vectors.T @ vectors / face_count
    strength = face_count / (face_count + _ADAPTATION_PRIOR_COUNT)
    variances, axes = np.linalg.eigh(np.eye(dims) / dims + strength * nuisance)
    return np.asarray(axes / np.sqrt(variances * dims) @ axes.T, np.float32)


def compute_within_class_scatter(vectors: FloatArray, labels: Labels) -> FloatArray:
    """Return the covariance of (faces, dims) `vectors` about the means of their `labels`."""
    _, class_indices, counts = np.unique(labels, return_inverse=True, return_counts=True)
    membership = scipy.sparse.csr_array(
        (np.ones(len(labels), np.float32), (class_indices, range(len(labels))))
    )
    means = (membership @ vectors / counts[:, None]).astype(np.float32)
    residuals = (vectors - means[class_indices])[counts[class_indices] > 1]
    return np.asarray(residuals.T @ residuals / max(len(vectors) - len(counts), 1))


def _fit_cell_pca(
    faces: FloatArray, component_count: int, target_norm: float
) -> tuple[QuantizedAffineMap, FloatArray]:
    """Fit each cell's PCA, scaled so that the reduced faces' RMS norm is `target_norm`."""
    means, axes, reduced = [], [], []
    for cell in faces.transpose(1, 0, 2):
        centered = cell.astype(np.float32)
        means.append(centered.mean(axis=0))
        centered -= means[-1]
        axes.append(_compute_principal_axes(centered, component_count)[1].T)
        reduced.append(centered @ axes[-1].T)
    vectors = np.hstack(reduced)
    scale = np.float32(target_norm / np.sqrt(np.square(vectors).sum(axis=1).mean()))
    return QuantizedAffineMap.from_axes(np.array(means), scale * np.array(axes)), scale * vectors


def _compute_principal_axes(centered: FloatArray, count: int) -> tuple[FloatArray, FloatArray]:
    """Return the `count` largest variances, and their axes as columns."""
    covariance = centered.T @ centered / len(centered)
    variances, axes = scipy.linalg.eigh(covariance, driver="evd")
    return variances[::-1][:count], np.ascontiguousarray(axes[:, ::-1][:, :count])
