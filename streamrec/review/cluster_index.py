"""The in-memory index of the clusters of unknown sightings. Each cluster is one stranger."""

from collections.abc import Sequence

import numpy as np

from streamrec.matching.index import VectorIndex
from streamrec.matching.pooling import pool_templates
from streamrec.matching.projection import l2_normalize
from streamrec.matching.quantization import quantize_rows
from streamrec.values import Templates

_CANDIDATE_COUNT = 8
_PREFILTER_COUNT = 32


class ClusterIndex:
    """Up to `capacity` clusters, one per row. When full, it evicts the least recently updated."""

    def __init__(self, capacity: int, shape: tuple[int, int]) -> None:
        self.size = 0
        self._vectors = VectorIndex(capacity, shape, _PREFILTER_COUNT)
        self._stranger_ids = np.zeros(capacity, np.int64)
        self._best_bands = np.zeros(capacity, np.uint8)
        self._weights = np.zeros(capacity, np.float32)
        self._update_times = np.zeros(capacity, np.int64)
        self._logical_time = 0

    def load_clusters(
        self, stranger_ids: Sequence[int], templates: Templates, best_bands: Sequence[int]
    ) -> None:
        """Initialize the index from (count, bands, dims) `templates`, least recently seen first."""
        self.size = self._logical_time = count = len(stranger_ids)
        self._vectors.write_rows(0, templates, [1] * count)
        self._stranger_ids[:count], self._best_bands[:count] = stranger_ids, best_bands
        self._weights[:count], self._update_times[:count] = 1, np.arange(count)

    def get_stranger_id(self, row: int) -> int:
        return int(self._stranger_ids[row])

    def set_stranger_id(self, row: int, stranger_id: int) -> None:
        self._stranger_ids[row] = stranger_id

    def get_best_band(self, row: int) -> int:
        """Return the index of the band of the cluster's largest face."""
        return int(self._best_bands[row])

    def get_templates(self, row: int) -> Templates:
        return self._vectors.get_templates(row)

    def add_cluster(
        self, stranger_id: int, templates: Templates, best_band: int, weight: float
    ) -> int:
        """Create a cluster from one face, and return its row."""
        is_full = self.size == len(self._stranger_ids)
        row = int(self._update_times.argmin()) if is_full else self.size
        self.size = max(self.size, row + 1)
        self.set_stranger_id(row, stranger_id)
        self._write_row(row, templates, best_band, weight)
        return row

    def update_cluster(self, row: int, templates: Templates, best_band: int, weight: float) -> None:
        """Pool one more face into the cluster in `row`."""
        faces = np.array([self.get_templates(row), templates])
        best_bands = [self.get_best_band(row), best_band]
        weights = [float(self._weights[row]), weight]
        pooled = pool_cluster_templates(faces, best_bands, weights)
        self._write_row(row, pooled, min(best_bands), sum(weights))

    def find_candidates(self, templates: Templates, best_band: int) -> list[int]:
        """Return the rows of the clusters most similar to a face, nearest first.

        Each pair is compared in the band of its smaller face.
        """
        queries = l2_normalize(templates.astype(np.float32))
        row_bands = np.maximum(self._best_bands[: self.size], best_band)
        rows = self._vectors.find_nearest_across_bands(queries, row_bands, _CANDIDATE_COUNT)
        return list(map(int, rows))

    def _write_row(self, row: int, templates: Templates, best_band: int, weight: float) -> None:
        self._logical_time += 1
        self._vectors.write_rows(row, templates[None], [1])
        self._best_bands[row], self._weights[row] = best_band, weight
        self._update_times[row] = self._logical_time


def pool_cluster_templates(
    templates: Templates, best_bands: Sequence[int], weights: Sequence[float]
) -> Templates:
    """Return the (bands, dims) weighted mean of (count, bands, dims) `templates`.

    A face contributes to its best band and to those of smaller faces. Bands above the cluster's
    best band are filled from its largest faces.
    """
    bands = np.maximum(np.arange(templates.shape[1]), min(best_bands))
    contributes = np.array(best_bands)[:, None] <= bands
    band_weights = contributes * np.array(weights, np.float32)[:, None]
    return quantize_rows(pool_templates(templates, band_weights))[0]
