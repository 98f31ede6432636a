"""The models that are downloaded instead of bundled."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from streamrec.errors import SetupError


@dataclass(frozen=True)
class Model:
    """A file on the model hub."""

    name: str
    """The value of the setting `role` that selects this model."""
    role: Literal["detector", "embedder"]
    licence: str
    repository: str
    file_name: str
    size_bytes: int
    sha256: str


YUNET = Model(
    name="yunet",
    role="detector",
    licence="MIT",
    repository="opencv/face_detection_yunet",
    file_name="face_detection_yunet_2023mar.onnx",
    size_bytes=232_589,
    sha256="8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
)
SFACE = Model(
    name="sface",
    role="embedder",
    licence="Apache-2.0",
    repository="opencv/face_recognition_sface",
    file_name="face_recognition_sface_2021dec_int8bq.onnx",
    size_bytes=10_667_852,
    sha256="fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
)
MODELS = (YUNET, SFACE)


@dataclass(frozen=True)
class ModelCallbacks:
    """Notifications of slow steps and of a fallback. Each can be called on any thread."""

    on_download: Callable[[Sequence[Model], Path], None] = lambda models, directory: None
    """Called once before a download starts."""

    on_fallback: Callable[[Sequence[Model], SetupError], None] = lambda models, cause: None
    """Called if `auto` continues without `models`."""

    on_rebuild: Callable[[int], AbstractContextManager[Callable[[float], None]]] = (
        lambda photo_count: nullcontext(lambda fraction: None)
    )
    """Returns a context for a template rebuild, whose value is called with the fraction done."""


def is_model_intact(model: Model, path: Path) -> bool:
    """Return whether `path` is a readable file with the published content of `model`."""
    try:
        return (
            path.stat().st_size == model.size_bytes
            and hashlib.sha256(path.read_bytes()).hexdigest() == model.sha256
        )
    except OSError:
        return False
