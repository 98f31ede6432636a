"""The templates of the enrolled people, indexed for search."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import islice
from operator import call
from typing import Self

import numpy as np
from numpy.typing import NDArray

from streamrec.core.parallel import map_in_order
from streamrec.matching.index import VectorIndex

_PAGE_SIZE = 256
"""In people."""
_MIN_PREFILTER_SIZE, _PREFILTER_COUNT = 10_000, 1_000
"""From this gallery size on, a search rescores only this many people."""


class Gallery(VectorIndex):
    """One row per person: the mean of their photos' unit vectors. Not modified once built."""

    def __init__(
        self,
        photo_counts: Mapping[str, int],
        shape: tuple[int, int],
        read_templates: Callable[[int], NDArray[np.int8]],
    ) -> None:
        """Pool the templates of each person in `photo_counts`.

        `read_templates(n)` returns the next `n` templates of `shape`, which is (bands, dims), so
        that the templates of a large gallery are never all in memory.
        """
        self.names, counts = list(photo_counts), np.fromiter(photo_counts.values(), np.intp)
        is_large = len(counts) >= _MIN_PREFILTER_SIZE
        super().__init__(len(counts), shape, _PREFILTER_COUNT if is_large else None)
        norms = np.empty((shape[0], len(counts)), np.float32)

        def write_page(page: tuple[slice, NDArray[np.int8]]) -> None:
            rows, templates = page
            norms[:, rows] = self.write_rows(rows.start, templates, counts[rows])

        slices = (slice(start, start + _PAGE_SIZE) for start in range(0, len(counts), _PAGE_SIZE))
        pages = ((rows, read_templates(int(counts[rows].sum()))) for rows in slices)
        if is_large:
            # Page faults are slow in a virtual machine: trigger them while the kernel loads.
            tasks = self.create_prefault_tasks(_PAGE_SIZE)
            tasks.insert(0, partial(write_page, next(pages)))
            list(map_in_order(call, tasks))
        # Worker threads pool the pages of a large gallery while this thread reads the next.
        list(map_in_order(write_page, pages) if is_large else map(write_page, pages))
        self.photo_counts = counts
        self.mean_norms = norms
        """(bands, people): the norm of the mean of each person's unit templates."""

    @classmethod
    def from_templates(cls, names: Sequence[str], templates: NDArray[np.int8]) -> Self:
        """Build a gallery from (photos, bands, dims) `templates` and the name of each photo."""
        photo_counts = Counter(names)
        rows = {name: row for row, name in enumerate(photo_counts)}
        order = iter(sorted(range(len(names)), key=lambda index: rows[names[index]]))
        _, band_count, dims = templates.shape
        return cls(
            photo_counts, (band_count, dims), lambda count: templates[list(islice(order, count))]
        )

    def __len__(self) -> int:
        return len(self.names)
