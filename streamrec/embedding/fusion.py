"""The calibrated parameters of an embedding model: its pixel format and per-band fusion."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from streamrec.core.settings import get_weights_directory
from streamrec.core.weights import NamedArrays, add_prefix, read_arrays, select_by_prefix
from streamrec.descriptors.bands import BANDS
from streamrec.embedding.onnx_model import OnnxModel, PixelFormat
from streamrec.errors import SetupError
from streamrec.matching.projection import l2_normalize
from streamrec.values import FloatArray


@dataclass(frozen=True, eq=False)
class BandFusion:
    """The fusion parameters of one size band. The field names are keys in `.npz` files."""

    centre: FloatArray
    """(dims,): the mean embedding."""
    whitening: FloatArray
    """(dims, dims). Symmetric, so that it does not rotate the bands' spaces against each other."""
    weight: float
    """The embedding's weight in a fused cosine similarity."""
    spread: float
    """The root mean square cosine similarity of non-mated embeddings."""
    overlap: float
    """The correlation between non-mated embedding scores and non-mated descriptor scores."""
    tail: float
    """The 99.9th percentile of non-mated fused scores, relative to a normal distribution's."""

    def whiten_embedding(self, embedding: FloatArray) -> FloatArray:
        return l2_normalize((embedding - self.centre) @ self.whitening)

    def fuse_vectors(self, descriptor: FloatArray, whitened: FloatArray) -> FloatArray:
        """Concatenate both, keeping the norm of `descriptor`, which may be a sum over samples."""
        scaled = whitened * np.linalg.norm(descriptor)
        return np.concatenate([(1 - self.weight) ** 0.5 * descriptor, self.weight**0.5 * scaled])

    def compute_fused_rms(self, descriptor_rms: float) -> float:
        """Return the root mean square of non-mated fused scores."""
        descriptor_term = (1 - self.weight) * descriptor_rms
        embedding_term = self.weight * self.spread
        cross_term = 2 * self.overlap * descriptor_term * embedding_term
        return float(np.sqrt(descriptor_term**2 + embedding_term**2 + cross_term))


@dataclass(frozen=True, eq=False)
class Fusion:
    """The content of a calibration file."""

    sha256: str
    """The hash of the model file."""
    pixel_format: PixelFormat
    bands: dict[str, BandFusion]

    def to_arrays(self) -> NamedArrays:
        arrays = {
            "sha256": np.array(self.sha256),
            "pixels": np.array(self.pixel_format, np.float32),
        }
        for name, band in self.bands.items():
            arrays |= add_prefix(name, {key: np.array(value) for key, value in vars(band).items()})
        return arrays

    @classmethod
    def from_arrays(cls, arrays: NamedArrays) -> Self:
        def load_band(band_arrays: NamedArrays) -> BandFusion:
            scalars = (float(band_arrays[key]) for key in ("weight", "spread", "overlap", "tail"))
            return BandFusion(band_arrays["centre"], band_arrays["whitening"], *scalars)

        black, white, rgb = arrays["pixels"].tolist()
        bands = {band.name: load_band(select_by_prefix(arrays, band.name)) for band in BANDS}
        return cls(str(arrays["sha256"]), PixelFormat(black, white, bool(rgb)), bands)


def get_calibration_path(model_path: Path) -> Path:
    return model_path.with_name(f"{model_path.name}.calibration.npz")


def read_fusion(model: OnnxModel) -> tuple[Fusion, str]:
    """Return the calibration next to the model file, or else the bundled one, and its digest."""
    candidate_paths = get_calibration_path(model.path), get_weights_directory() / "sface.npz"
    for path in filter(Path.exists, candidate_paths):
        arrays = read_arrays(path)
        try:
            fusion, digest = Fusion.from_arrays(arrays), str(arrays["digest"])
        except (KeyError, ValueError) as error:
            raise SetupError(f"{path} was not made by `streamrec calibrate`.") from error
        if fusion.sha256 == model.sha256:
            return fusion, digest
    raise SetupError(
        f"The embedder {model.path} is not calibrated: run "
        f"`streamrec calibrate FOLDER --embedder {model.path}` on labelled photos."
    )
