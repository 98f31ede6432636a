"""Face extraction from an evaluation's photos, cached for all methods."""

import logging
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from streamrec.capture.images import read_image
from streamrec.core.parallel import map_in_order
from streamrec.errors import SourceError, UsageError
from streamrec.evaluate.crops import downscale_image
from streamrec.faces.finder import FaceFinder
from streamrec.training.corpus import find_central_face
from streamrec.values import FaceSample, Image

logger = logging.getLogger(__name__)

MAX_PHOTO_COUNT = 30_000
"""Per list or directory. All samples stay in memory, and PCA's memory is quadratic in the count."""

type ProgressCallback = Callable[[Iterable[Any], int, str], Iterable[Any]]
"""Takes a job's items, their count and a title, and yields the items while showing progress."""


class Photos:
    """A cache of one face sample per photo and scale, with progress reporting."""

    def __init__(
        self,
        progress: ProgressCallback = lambda items, total, title: items,
        detector_path: Path | None = None,
        device: str = "cpu",
    ) -> None:
        self.report_progress = progress
        self.read_errors: dict[Path, SourceError] = {}
        self._samples: dict[tuple[Path, float], FaceSample | None] = {}
        self._finder = FaceFinder(detector_path, device=device)

    def load_samples(self, paths: Sequence[Path], scale: float = 1) -> list[FaceSample | None]:
        """Return `read_sample(path, scale)` for each path, from the cache where possible."""
        if len(paths) > MAX_PHOTO_COUNT:
            raise UsageError(
                f"At most {MAX_PHOTO_COUNT:,} photos can be evaluated, not {len(paths):,}."
            )
        keys = [(path, scale) for path in paths]
        uncached = [key for key in dict.fromkeys(keys) if key not in self._samples]
        samples = self.map_parallel(lambda key: self.read_sample(*key), uncached, "Finding faces")
        self._samples.update(zip(uncached, samples, strict=True))
        return [self._samples[key] for key in keys]

    def read_sample(self, path: Path, scale: float = 1) -> FaceSample | None:
        """Return the central face of the photo after downscaling it by `scale`, without caching.

        Return None if no face is detected, or if reading fails, which `read_errors` records.
        """
        try:
            return self.extract_sample(downscale_image(read_image(path), scale))
        except SourceError as error:
            logger.info("Skipped an unreadable photo (%s)", type(error).__name__)
            self.read_errors[path] = error
            return None

    def extract_sample(self, image: Image) -> FaceSample | None:
        """Return the face nearest to the center of `image`, if any."""
        return find_central_face(self._finder, image)

    def map_parallel[Item, Output](
        self, function: Callable[[Item], Output], items: Sequence[Item], title: str
    ) -> list[Output]:
        """Apply `function` to `items` on all cores, reporting progress under `title`."""
        if not items:
            return []
        logger.debug("%s: %d items", title, len(items))
        return list(self.report_progress(map_in_order(function, items), len(items), title))
