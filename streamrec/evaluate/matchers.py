"""The papers' histogram matchers. Features are (photo_count, cell_count, bin_count) counts."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve
from sklearn.decomposition import KernelPCA
from sklearn.svm import SVC

from streamrec.core.jit import compile_kernel
from streamrec.values import FloatArray

type Features = NDArray[np.uint16]
type Indices = NDArray[np.intp]

CELLWISE = ("intersection", "nearest")
"""Weighted histogram intersection, and weighted nearest neighbor by chi-squared distance."""

_PAIR_BATCH_SIZE = 20_000
_MAX_BLOCK_ELEMENTS = 2**25


def cell_scores(first: Features, second: Features, pairs: Indices, matcher: str) -> FloatArray:
    """Return (n, cell_count) similarities for (n, 2) `pairs` of indices into `first` and `second`.

    `matcher` is one of `CELLWISE`.
    """
    scores = np.empty((len(pairs), first.shape[1]), np.float32)
    _compare_cells(first, second, np.ascontiguousarray(pairs), matcher == "nearest", scores)
    return scores


@compile_kernel(fastmath=True, error_model="numpy")
def _compare_cells(
    first: Features, second: Features, pairs: Indices, use_chi_squared: bool, out: FloatArray
) -> None:
    for pair in range(len(pairs)):
        for cell in range(out.shape[1]):
            a, b = first[pairs[pair, 0], cell], second[pairs[pair, 1], cell]
            total = np.float32(0)
            if use_chi_squared:
                for k in range(len(a)):
                    p, q = np.float32(a[k]), np.float32(b[k])
                    total -= (p - q) * (p - q) / (p + q + np.float32(1e-9))
            else:
                for k in range(len(a)):
                    total += np.float32(min(a[k], b[k]))
            out[pair, cell] = total


def fisher_weights(scores: FloatArray, same: NDArray[np.bool_]) -> FloatArray:
    """Return each cell's Fisher criterion, from `cell_scores` and the mask of mated pairs.

    A cell whose mated pairs score lower than its non-mated pairs gets weight 0.
    """
    separation = np.maximum(scores[same].mean(axis=0) - scores[~same].mean(axis=0), 0)
    return np.asarray(separation**2 / (scores[same].var(axis=0) + scores[~same].var(axis=0) + 1e-9))


def weighted_scores(
    first: Features, second: Features, pairs: Indices, matcher: str, weights: FloatArray
) -> FloatArray:
    """Return the weighted sum of `cell_scores` for each pair, in batches that bound memory."""
    batches = np.array_split(pairs, len(pairs) // _PAIR_BATCH_SIZE + 1)
    return np.concatenate(
        [cell_scores(first, second, batch, matcher) @ weights for batch in batches]
    )


def gram(first: Features, second: Features, roots: bool = True) -> FloatArray:
    """Return (len(first), len(second)) dot products of the counts, or with `roots` of their
    square roots. They are accumulated over blocks of cells to bound memory.
    """

    def convert_block(features: Features, start: int) -> FloatArray:
        block = features[:, start : start + step].reshape(len(features), -1).astype(np.float32)
        return np.sqrt(block, out=block) if roots else block

    step = max(1, _MAX_BLOCK_ELEMENTS // (max(len(first), len(second)) * first.shape[2]))
    products = np.zeros((len(first), len(second)), np.float32)
    for start in range(0, first.shape[1], step):
        block = convert_block(first, start)
        products += block @ (block if second is first else convert_block(second, start)).T
    return products


def whitened_pca(products: FloatArray, dims: int) -> Callable[[FloatArray], FloatArray]:
    """Fit PCA to the training photos' `gram` matrix, and return the whitening projection.

    The projection takes `gram(photos, training_photos)`. It keeps `dims` components, or one per
    three photos if that is fewer: whitening all components of a small set would make its photos
    equidistant.
    """
    dims = max(1, min(dims, len(products) // 3))
    pca = KernelPCA(
        dims, kernel="precomputed", eigen_solver="randomized", iterated_power=3, random_state=0
    ).fit(products)
    deviations = np.sqrt(pca.eigenvalues_ / len(products)) + 1e-6
    return lambda cross_products: np.asarray(pca.transform(cross_products) / deviations, np.float32)


def regression(gallery: Features, people: Indices) -> Callable[[Features], FloatArray]:
    """Fit linear regression analysis: the minimum-norm map from `gallery` to one-hot `people`.

    The returned function maps probes to (probe_count, person_count) scores.
    """
    products = gram(gallery, gallery).astype(np.float64)
    means = products.mean(axis=0)
    centered = products - means - means[:, None] + means.mean()
    centered[np.diag_indices_from(centered)] += 1e-6 * means.mean()  # duplicates make it singular
    targets = np.eye(people.max() + 1)[people]
    dual = solve(centered, targets - targets.mean(axis=0), assume_a="sym")
    dual -= dual.mean(axis=0)
    return lambda probes: ((gram(probes, gallery) - means) @ dual).astype(np.float32)


def svm(gallery: Features, people: Indices) -> Callable[[Features], FloatArray]:
    """Fit a one-versus-rest linear SVM on the counts for each label in `people`.

    The returned function maps probes to (probe_count, person_count) scores.
    """
    products = gram(gallery, gallery, roots=False).astype(np.float64)
    variance = products.diagonal().mean() - products.mean() + 1e-9
    products /= variance
    dual = np.zeros((len(gallery), people.max() + 1))
    offsets = np.zeros(people.max() + 1)
    for person in range(len(offsets)):
        classifier = SVC(C=10, kernel="precomputed").fit(products, people == person)
        dual[classifier.support_, person] = classifier.dual_coef_[0] / variance
        offsets[person] = classifier.intercept_[0]
    return lambda probes: (gram(probes, gallery, roots=False) @ dual + offsets).astype(np.float32)


CLASSIFIERS = {"svm": svm, "lra": regression}
