"""User-configurable settings. Each default is defined once, here."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from streamrec.core.models import SFACE, YUNET, Model
from streamrec.errors import UsageError

# Not a `type` statement: Typer and `get_args` inspect this alias at run time.
DescriptorChoice = Literal["auto", "grab", "scbp"]
DetectorChoice = Literal["auto", "yunet", "blazeface"]
ChannelOrder = Literal["bgr", "rgb"]

AUTO, NO_EMBEDDER = "auto", "none"

DEFAULT_ANALYSIS_FPS = 6.0
"""Frames per second on which detection runs. A face visible for one second is in six of them."""

DEFAULT_FALSE_MATCH_RATE = 0.001
"""The fraction of pairs of different people that a comparison reports as the same."""

DEFAULT_STRANGER_DAYS = 30
"""Retention period of a new database for the face samples of unnamed sightings."""


@dataclass(frozen=True)
class Settings:
    """Settings for detection, feature extraction and identification.

    `embedding.choice.resolve_models` replaces `auto` in `detector` and `embedder`.
    """

    descriptor: DescriptorChoice = "auto"
    """`auto` selects by face size; the other values use one descriptor for all sizes."""

    false_name_rate: float = 0.01
    """Target FPIR: the fraction of strangers that get a name. A lower value raises the FNIR."""

    weights: Path | None = None
    """Projections written by `streamrec train`, to use instead of the bundled ones."""

    embedder: str | None = None
    """The model whose embedding is fused with the descriptors: `auto`, `sface`, `none` or a path.

    `auto` is SFace if it is present or can be downloaded, and otherwise `none`. The database
    stores a path until another value is given. None selects the stored path, or else `auto`.
    """

    detector: DetectorChoice = "auto"
    """`auto` is YuNet if it is present or can be downloaded, and otherwise BlazeFace."""

    models_dir: Path | None = None
    """The directory of downloaded models. See `get_models_directory` for the default."""

    offline: bool = False
    """Never download a model. The environment variable STREAMREC_OFFLINE has the same effect."""
    device: str = "cpu"
    """Where YuNet and the embedder run: an ONNX Runtime execution provider, such as `cuda`."""

    def __post_init__(self) -> None:
        if self.descriptor not in get_args(DescriptorChoice):
            raise UsageError(f"The descriptor must be auto, grab or scbp, not {self.descriptor!r}.")
        if self.detector not in get_args(DetectorChoice):
            raise UsageError(
                f"The detector must be auto, yunet or blazeface, not {self.detector!r}."
            )
        if not 0 < self.false_name_rate <= 0.5:
            raise UsageError(
                f"The false-name rate must be above 0 and at most 0.5, not {self.false_name_rate}."
            )

    @property
    def detector_path(self) -> Path | None:
        """The path of YuNet; None for BlazeFace and for an unresolved `auto`."""
        return self.get_model_path(YUNET) if self.detector == YUNET.name else None

    @property
    def embedder_path(self) -> Path | None:
        """The path of the embedder; None for `none` and for an unresolved `auto`."""
        if self.embedder is None or self.embedder in (AUTO, NO_EMBEDDER):
            return None
        return self.get_model_path(SFACE) if self.embedder == SFACE.name else Path(self.embedder)

    def get_model_path(self, model: Model) -> Path:
        return (self.models_dir or get_models_directory()).absolute() / model.file_name


def get_models_directory() -> Path:
    """Return STREAMREC_MODELS_DIR, or else the directory of the default database."""
    return Path(os.environ.get("STREAMREC_MODELS_DIR") or get_default_database_path().parent)


def get_weights_directory() -> Path:
    """Return the directory of the bundled weights: in the package, or next to it in a checkout."""
    package_directory = Path(__file__).parent.parent
    installed_directory = package_directory / "models"
    if installed_directory.is_dir():
        return installed_directory
    return package_directory.parent / "models"


def get_default_database_path() -> Path:
    from platformdirs import user_data_path

    return user_data_path("streamrec", appauthor=False) / "faces.db"
