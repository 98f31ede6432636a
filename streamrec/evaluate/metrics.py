"""The learned metrics that the SCBP paper applies after PCA, each fitted to labeled pairs.

A metric maps vectors to a left and a right embedding, and score(x, y) = left(x) . right(y). This
form supports both a list of pairs and a whole gallery. The parameter `stiffness` is the weight of
the L2 regularization towards the identity matrix.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh
from scipy.optimize import Bounds, minimize

from streamrec.matching.projection import l2_normalize
from streamrec.values import FloatArray

type Metric = Callable[[FloatArray], tuple[FloatArray, FloatArray]]

_DDML_INPUT_NORM = 2
_DDML_THRESHOLD = 6.0
"""The squared distance that separates mated from non-mated pairs, with a margin of 1 each side."""


@dataclass(frozen=True, eq=False)
class Examples:
    """Training pairs of whitened PCA vectors: two (pair_count, dimension_count) arrays."""

    first: FloatArray
    second: FloatArray
    same: NDArray[np.bool_]
    """True for mated pairs."""

    @classmethod
    def of(cls, vectors: FloatArray, pairs: NDArray[np.intp], same: NDArray[np.bool_]) -> Self:
        """Build the examples from (pair_count, 2) indices into `vectors`."""
        return cls(vectors[pairs[:, 0]], vectors[pairs[:, 1]], same)

    @property
    def signs(self) -> FloatArray:
        """1 for each mated pair and -1 for each non-mated pair."""
        return np.where(self.same, np.float32(1), np.float32(-1))

    def compute_within_covariance(self) -> NDArray[np.float64]:
        """Return the within-person covariance, with more shrinkage for fewer mated pairs."""
        differences = (self.first - self.second)[self.same].astype(np.float64)
        pair_count, dimension_count = differences.shape
        variance = np.mean(differences**2) + 1e-9
        scatter = differences.T @ differences + dimension_count * variance * np.eye(dimension_count)
        return np.asarray(scatter / (2 * (pair_count + dimension_count)))

    def compute_whitening_matrix(self) -> FloatArray:
        """Return the matrix that transforms the within-person covariance to the identity."""
        variances, axes = eigh(self.compute_within_covariance())
        return np.asarray(axes / np.sqrt(variances) @ axes.T, np.float32)


def cosine(examples: Examples) -> Metric:
    """Return cosine similarity, the baseline metric. `examples` is unused."""
    return lambda vectors: (l2_normalize(vectors),) * 2


def csml(examples: Examples, stiffness: float = 0.55) -> Metric:
    """Fit cosine similarity metric learning: a linear map regularized towards the identity.

    `stiffness` is relative to the spectral norm of the initial gradient. Well below 0.5, a few
    directions dominate the map.
    """
    identity = np.eye(examples.first.shape[1], dtype=np.float32)
    stiffness *= float(np.linalg.norm(csml_loss(identity, examples, 0)[1], 2))
    matrix = _minimize_loss(
        lambda matrix: csml_loss(matrix, examples, stiffness), identity, max_iterations=15
    )
    return lambda vectors: (l2_normalize(vectors @ matrix),) * 2


def csml_loss(matrix: FloatArray, examples: Examples, stiffness: float) -> tuple[float, FloatArray]:
    """Return the regularized loss, mean non-mated minus mean mated cosine, and its gradient."""
    a, b = examples.first @ matrix, examples.second @ matrix
    norm_a, norm_b = (np.linalg.norm(side, axis=1, keepdims=True) + 1e-12 for side in (a, b))
    a, b = a / norm_a, b / norm_b
    cosines = np.sum(a * b, axis=1, keepdims=True)
    class_sizes = np.where(examples.same, examples.same.sum(), (~examples.same).sum())
    weights = (-examples.signs / class_sizes).astype(matrix.dtype)[:, None]
    deviation = matrix - np.eye(len(matrix), dtype=matrix.dtype)
    gradient = examples.first.T @ (weights / norm_a * (b - cosines * a))
    gradient += examples.second.T @ (weights / norm_b * (a - cosines * b))
    loss = np.sum(weights * cosines) + stiffness * np.sum(deviation**2)
    return float(loss), gradient + 2 * stiffness * deviation


def sub_sml(examples: Examples, stiffness: float = 10.0) -> Metric:
    """Fit similarity metric learning in the whitened within-person subspace.

    The score is x'Gy - (x - y)'M(x - y). G and M minimize the pairs' hinge loss plus the
    regularization. The problem is convex and is solved in its dual form.
    """
    whitening = examples.compute_whitening_matrix()
    x, y = l2_normalize(examples.first @ whitening), l2_normalize(examples.second @ whitening)
    d, signs = x - y, examples.signs
    cross_products = x @ y.T
    kernel = ((x @ x.T) * (y @ y.T) + cross_products * cross_products.T) / 2 + (d @ d.T) ** 2
    slack = 1 - signs * (np.sum(x * y, axis=1) - np.sum(d * d, axis=1))

    def compute_dual_loss(multipliers: FloatArray) -> tuple[float, FloatArray]:
        margin_changes = signs * (kernel @ (signs * multipliers)) / stiffness
        return float(multipliers @ (margin_changes / 2 - slack)), margin_changes - slack

    multipliers = _minimize_loss(compute_dual_loss, np.zeros_like(signs), 50, Bounds(0, 1))
    coefficients = (signs * multipliers / stiffness)[:, None]
    identity = np.eye(x.shape[1], dtype=np.float32)
    similarity = identity + (x.T @ (coefficients * y) + y.T @ (coefficients * x)) / 2
    distance = identity - d.T @ (coefficients * d)

    def embed_vectors(vectors: FloatArray) -> tuple[FloatArray, FloatArray]:
        z = l2_normalize(vectors @ whitening)
        return _append_bias(z @ (similarity + 2 * distance), z, -np.sum(z @ distance * z, axis=1))

    return embed_vectors


def ddml(examples: Examples, stiffness: float = 0.014) -> Metric:
    """Fit discriminative deep metric learning: two tanh layers initialized to the identity.

    As in Sub-SML, the input is whitened by the within-person covariance, which improves accuracy.
    """
    dimension_count, whitening = examples.first.shape[1], examples.compute_whitening_matrix()

    def normalize_input(vectors: FloatArray) -> FloatArray:
        return _DDML_INPUT_NORM * l2_normalize(vectors @ whitening)

    inputs = Examples(
        normalize_input(examples.first), normalize_input(examples.second), examples.same
    )
    initial = np.stack([np.eye(dimension_count + 1, dimension_count, dtype=np.float32)] * 2)
    layers = _minimize_loss(
        lambda layers: ddml_loss(layers, inputs, stiffness), initial, max_iterations=15
    )

    def embed_vectors(vectors: FloatArray) -> tuple[FloatArray, FloatArray]:
        z = _compute_activations(layers, normalize_input(vectors))[-1]
        return _append_bias(2 * z, z, -np.sum(z * z, axis=1))

    return embed_vectors


def ddml_loss(layers: FloatArray, examples: Examples, stiffness: float) -> tuple[float, FloatArray]:
    """Return the smooth hinge loss and its gradient. The last row of each layer is its bias."""
    signs = examples.signs.astype(layers.dtype)
    activations = _compute_activations(layers, np.vstack([examples.first, examples.second]))
    differences = activations[-1][: len(signs)] - activations[-1][len(signs) :]
    violations = 1 - signs * (_DDML_THRESHOLD - np.sum(differences**2, axis=1))
    deviation = layers - np.eye(*layers.shape[1:], dtype=layers.dtype)
    gradient = 2 * stiffness * deviation
    output_gradient = (signs * (1 + np.tanh(violations / 2)) / len(signs))[:, None] * differences
    delta = np.vstack([output_gradient, -output_gradient])
    for k in reversed(range(len(layers))):
        delta = delta * (1 - activations[k + 1] ** 2)
        gradient[k] += np.vstack([activations[k].T @ delta, delta.sum(axis=0)])
        delta = delta @ layers[k, :-1].T
    return float(np.logaddexp(0, violations).mean() + stiffness * np.sum(deviation**2)), gradient


def _compute_activations(layers: FloatArray, vectors: FloatArray) -> list[FloatArray]:
    """Return `vectors` followed by the output of each layer."""
    activations = [vectors]
    for layer in layers:
        activations.append(np.tanh(activations[-1] @ layer[:-1] + layer[-1]))
    return activations


def joint_bayesian(examples: Examples) -> Metric:
    """Fit the log-likelihood ratio of mated to non-mated pairs under a Gaussian model.

    The within-person and between-person covariances are estimated from moments, which needs only
    pair labels, whereas EM needs identity labels.
    """
    examples = Examples(l2_normalize(examples.first), l2_normalize(examples.second), examples.same)
    samples = np.vstack([examples.first, examples.second]).astype(np.float64)
    total, axes = eigh(samples.T @ samples / len(samples), examples.compute_within_covariance())
    between = np.maximum(total - 1, 0)  # along these axes the within-person variance is 1
    cross_weights = between / (2 * between + 1)
    square_weights = -cross_weights * between / (2 * between + 2)

    def embed_vectors(vectors: FloatArray) -> tuple[FloatArray, FloatArray]:
        z = l2_normalize(vectors) @ axes
        return _append_bias(z * cross_weights, z, z**2 @ square_weights)

    return embed_vectors


METRICS: dict[str, Callable[[Examples], Metric]] = {
    "cosine": cosine,
    "csml": csml,
    "sub-sml": sub_sml,
    "ddml": ddml,
    "joint-bayesian": joint_bayesian,
}


def _append_bias(
    left: FloatArray, right: FloatArray, bias: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return embeddings whose dot product is left(x) . right(y) + bias(x) + bias(y)."""
    ones = np.ones_like(bias)
    return np.column_stack([left, bias, ones]), np.column_stack([right, ones, bias])


def _minimize_loss(
    compute_loss: Callable[[FloatArray], tuple[float, FloatArray]],
    initial: FloatArray,
    max_iterations: int,
    bounds: Bounds | None = None,
) -> FloatArray:
    """Run L-BFGS-B from `initial`. `compute_loss` returns the loss and its gradient."""

    def compute_flat_loss(values: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        loss, gradient = compute_loss(values.astype(np.float32).reshape(initial.shape))
        return loss, gradient.ravel().astype(np.float64)

    solution = minimize(
        compute_flat_loss,
        initial.ravel(),
        method="L-BFGS-B",
        jac=True,
        bounds=bounds,
        options={"maxiter": max_iterations},
    )
    return np.asarray(solution.x, np.float32).reshape(initial.shape)
