"""The functions that `streamrec` exports. Each imports its libraries on first use."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from streamrec.capture.cameras import Camera
from streamrec.core.dependencies import translate_import_errors
from streamrec.core.models import ModelCallbacks
from streamrec.core.settings import (
    DEFAULT_FALSE_MATCH_RATE,
    ChannelOrder,
    DescriptorChoice,
    DetectorChoice,
    Settings,
    get_default_database_path,
)
from streamrec.embedding import choice
from streamrec.values import Box, Comparison, DetectedFace, ModelFile, PathArgument

if TYPE_CHECKING:
    from streamrec.capture.images import ImageSource
    from streamrec.comparison.pairs import FaceSource
    from streamrec.enrolment.options import FaceChoice
    from streamrec.recognition.face_models import FaceModels
    from streamrec.recognizer import Recognizer
    from streamrec.service import Configuration


class ModelOptions(TypedDict, total=False):
    """The keyword arguments of `open` that select and load the models."""

    descriptor: DescriptorChoice
    weights: PathArgument | None
    embedder: PathArgument | None
    detector: DetectorChoice
    models_dir: PathArgument | None
    offline: bool
    device: str
    callbacks: ModelCallbacks | None


def open(
    path: PathArgument | None = None,
    *,
    create: bool = True,
    descriptor: DescriptorChoice = Settings.descriptor,
    false_name_rate: float = Settings.false_name_rate,
    weights: PathArgument | None = None,
    embedder: PathArgument | None = None,
    detector: DetectorChoice = Settings.detector,
    models_dir: PathArgument | None = None,
    offline: bool = False,
    device: str = Settings.device,
    callbacks: ModelCallbacks | None = None,
) -> Recognizer:
    """Open the database at `path`, by default the command line's. See `Settings` for options."""
    from streamrec.recognizer import Recognizer

    settings = _build_settings(
        descriptor=descriptor,
        false_name_rate=false_name_rate,
        weights=weights,
        embedder=embedder,
        detector=detector,
        models_dir=models_dir,
        offline=offline,
        device=device,
    )
    database_path = get_default_database_path() if path is None else Path(path)
    return Recognizer(database_path, settings, create=create, callbacks=callbacks)


def detect_faces(
    image: ImageSource,
    *,
    embed: bool = True,
    channel_order: ChannelOrder = "bgr",
    **model_options: Unpack[ModelOptions],
) -> list[DetectedFace]:
    """Return the faces in an image, largest first. No database is used.

    `image` is a path, a file's content, a Pillow image, or a uint8 array in `channel_order`.
    """
    models = _load_models(**model_options)
    from streamrec.comparison import detection

    return detection.detect_faces(models, image, embed=embed, channel_order=channel_order)


def compare_faces(
    a: FaceSource,
    b: FaceSource,
    *,
    false_match_rate: float = DEFAULT_FALSE_MATCH_RATE,
    face: FaceChoice | None = None,
    box_a: Box | None = None,
    box_b: Box | None = None,
    channel_order: ChannelOrder = "bgr",
    **model_options: Unpack[ModelOptions],
) -> Comparison:
    """Return whether two images, or results of `detect_faces`, show one person.

    In an image with several faces, `box_a` or `box_b` selects one, or else `face` does.
    """
    models = _load_models(**model_options)
    from streamrec.comparison import pairs

    return pairs.compare_faces(
        models,
        a,
        b,
        false_match_rate=false_match_rate,
        face=face,
        box_a=box_a,
        box_b=box_b,
        channel_order=channel_order,
    )


def read_configuration(path: PathArgument) -> Configuration:
    """Read a TOML file of cameras, alert rules and settings, for `streamrec.service.Service`."""
    from streamrec.service import configuration

    return configuration.read_configuration(path)


def read_cameras(path: PathArgument) -> list[Camera]:
    """Return the enabled cameras of a configuration file, which must have at least one."""
    from streamrec.service import configuration

    return configuration.read_cameras(path)


def list_models(models_dir: PathArgument | None = None) -> list[ModelFile]:
    """Return each downloadable model with its licence, size, path and presence."""
    return choice.list_models(_build_settings(models_dir=models_dir))


def download_models(
    models_dir: PathArgument | None = None, *, callbacks: ModelCallbacks | None = None
) -> list[ModelFile]:
    """Download each model that is missing or damaged, and return `list_models(models_dir)`."""
    choice.download_models(_build_settings(models_dir=models_dir), callbacks)
    return list_models(models_dir)


def _load_models(callbacks: ModelCallbacks | None = None, **options: Any) -> FaceModels:
    settings = _build_settings(**options)
    with translate_import_errors():
        from streamrec.comparison.detection import load_models

        return load_models(settings, callbacks)


def _build_settings(
    weights: PathArgument | None = None,
    embedder: PathArgument | None = None,
    models_dir: PathArgument | None = None,
    **fields: Any,
) -> Settings:
    return Settings(
        weights=Path(weights) if weights else None,
        embedder=os.fspath(embedder) if embedder else None,
        models_dir=Path(models_dir) if models_dir else None,
        **fields,
    )
