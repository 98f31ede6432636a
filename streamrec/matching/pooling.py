"""Pooling of several templates of one face into one vector per band."""

import numpy as np
from numpy.typing import NDArray

from streamrec.core.jit import compile_kernel
from streamrec.matching.projection import l2_normalize
from streamrec.values import FloatArray

QUANTIZATION_STEP = 5 / 127
"""In standard deviations of a vector's entries, which are nearly normal: int8 spans five."""


def pool_templates(templates: NDArray[np.int8], weights: FloatArray | None = None) -> FloatArray:
    """Return the (bands, dims) weighted sum of the normalized (count, bands, dims) `templates`.

    `weights` is (count, bands), or broadcasts to that shape. The default is 1.
    """
    vectors = l2_normalize(templates.astype(np.float32))
    if weights is not None:
        vectors *= weights[..., None]
    return np.asarray(vectors.sum(axis=0))


@compile_kernel(fastmath=True)
def pool_template_groups(
    templates: NDArray[np.int8],
    group_ends: NDArray[np.intp],
    first_row: int,
    means: NDArray[np.int8],
) -> FloatArray:
    """Pool consecutive groups of `templates`: the unweighted fast path of `pool_templates`.

    Group `i` ends before index `group_ends[i]`. The direction of its mean is written to row
    `first_row + i` of the (bands, rows, dims) `means`, in units of `QUANTIZATION_STEP`.
    Returns the (bands, groups) norms of the means.
    """
    band_count, _, dims = means.shape
    norms = np.empty((band_count, len(group_ends)), np.float32)
    total = np.empty(dims, np.float32)
    for group in range(len(group_ends)):
        start = group_ends[group - 1] if group else 0
        for band in range(band_count):
            total[:] = 0
            for index in range(start, group_ends[group]):
                row, squared_norm = templates[index, band], np.float32(1e-12)
                for k in range(dims):
                    squared_norm += np.float32(row[k]) * np.float32(row[k])
                weight = np.float32(1 / (np.sqrt(squared_norm) * (group_ends[group] - start)))
                for k in range(dims):
                    total[k] += weight * np.float32(row[k])
            squared_norm = np.float32(1e-12)
            for k in range(dims):
                squared_norm += total[k] * total[k]
            norms[band, group] = np.sqrt(squared_norm)
            scale = np.float32(np.sqrt(dims / squared_norm) / QUANTIZATION_STEP)
            mean = means[band, first_row + group]
            for k in range(dims):
                mean[k] = np.rint(min(max(total[k] * scale, np.float32(-127)), np.float32(127)))
    return norms
