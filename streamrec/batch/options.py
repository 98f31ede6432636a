"""The options of a batch job."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from streamrec.capture.cameras import Camera
from streamrec.core.progress import ProgressCallback, ignore_progress
from streamrec.core.times import TimeArgument, parse_timezone, resolve_time
from streamrec.errors import SetupError, UsageError

type Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

MAX_WORKERS = 256
MIN_SEGMENT_S = 10.0


@dataclass(frozen=True)
class BatchOptions:
    workers: int | None = None
    """The number of local worker processes. By default, one per core."""
    scheduler: str | None = None
    """The address of a Dask scheduler whose workers are used instead of local ones."""
    again: bool = False
    """Reprocess recordings whose faces have expired, or whose gallery or options have changed."""
    part_s: float = 120
    """The approximate duration of a segment. Each boundary adds a few seconds of overlap."""
    on_progress: ProgressCallback = ignore_progress
    """Called with the fraction of the bytes that has been processed."""
    timezone: str | None = None
    """The zone of the recorder's clock. This and the next two are as in `Camera`."""
    rotate: int | None = None
    aspect_ratio: str | float | None = None
    start: TimeArgument = None
    """The start time of the batch's only file, in `timezone` by default. It implies `again`."""
    keep_faces: bool | None = None
    """True exempts the files' faces from expiry and rebuilds expired ones; False ends that."""

    def create_camera(self, path: Path) -> Camera:
        """Return the recording at `path` with these options."""
        camera = Camera(
            path, timezone=self.timezone, rotate=self.rotate, aspect_ratio=self.aspect_ratio
        )
        zone = None if self.timezone is None else parse_timezone(self.timezone)
        return replace(camera, start=resolve_time(self.start, timezone=zone))

    def __post_init__(self) -> None:
        self.create_camera(Path())  # validates its options
        if self.workers is not None and self.scheduler:
            raise UsageError("A scheduler has its own workers: set workers or scheduler, not both.")
        if self.workers is not None and not 1 <= self.workers <= MAX_WORKERS:
            raise UsageError(f"workers must be from 1 to {MAX_WORKERS}, not {self.workers}.")
        if not self.part_s >= MIN_SEGMENT_S:
            raise UsageError(
                f"part_s must be at least {MIN_SEGMENT_S:g} seconds, not {self.part_s}."
            )
        if not (find_spec("distributed") and (self.scheduler or find_spec("cryptography"))):
            raise SetupError(
                "Batch processing needs Dask: run `pip install '.[batch]'` in a clone."
            )
