"""An embedding model together with its fusion parameters."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from streamrec.core.models import SFACE
from streamrec.descriptors.bands import SizeBand
from streamrec.embedding.fusion import read_fusion
from streamrec.embedding.onnx_model import OnnxModel
from streamrec.matching.calibration import Calibration
from streamrec.matching.threshold import load_threshold_model
from streamrec.values import FaceSample, FloatArray

logger = logging.getLogger(__name__)

_REFERENCE_WEIGHT = 0.65
"""A model with at least this fusion weight is assumed to be as camera-invariant as SFace."""
_REFERENCE_RIDGE, _REFERENCE_MATED_SCORE = 5, 6
"""The camera has little effect on SFace's scores, and each cohort member that is regressed out
would remove a large fraction of its few dimensions."""
_LOOK_ALIKE_FACTOR = 1.25
"""In a population that was rare in the model's training data, a few non-mated pairs score higher
than the threshold model's data shows. Only tracks of large faces can afford a margin against that.
Set by hand, on surveillance footage."""
_REFERENCE_TAIL = 1.15
"""The largest `BandFusion.tail` that the fused threshold model covers."""


class Embedder:
    """Appends an embedding to the descriptor vectors of the given bands. Thread-safe."""

    def __init__(self, model_path: Path, bands: Sequence[SizeBand], device: str = "cpu") -> None:
        self._model = OnnxModel(model_path, device)
        is_sface = self._model.sha256 == SFACE.sha256
        fusion, self.digest = read_fusion(self._model)
        self._pixel_format = fusion.pixel_format
        self._fusions = [fusion.bands[band.name] for band in bands]
        self.dims = len(self._fusions[0].centre)
        self._label = SFACE.name if is_sface else "embedding"
        logger.info("Loaded embedder %s with %d dimensions.", self._model.sha256[:16], self.dims)

    def fuse_calibration(self, descriptor_calibration: Calibration) -> Calibration:
        """Return the calibration of fused scores.

        The lower the model's fusion weight, the closer the result stays to the conservative
        `descriptor_calibration`.
        """
        min_weight = min(fusion.weight for fusion in self._fusions)
        blend = min(min_weight / _REFERENCE_WEIGHT, 1) ** 2

        def interpolate_geometrically(start: float, end: float) -> float:
            return float(start ** (1 - blend) * end**blend)

        non_mated_rms = [
            fusion.compute_fused_rms(rms) * max(fusion.tail / _REFERENCE_TAIL, 1)
            for fusion, rms in zip(self._fusions, descriptor_calibration.non_mated_rms, strict=True)
        ]
        return replace(
            descriptor_calibration,
            labels=tuple(f"{label}+{self._label}" for label in descriptor_calibration.labels),
            non_mated_rms=np.array(non_mated_rms, np.float32),
            threshold_models=(
                (1 - blend, load_threshold_model("descriptors")),
                (blend, load_threshold_model("fused")),
            ),
            look_alike_factor=blend * _LOOK_ALIKE_FACTOR,
            ridge=interpolate_geometrically(descriptor_calibration.ridge, _REFERENCE_RIDGE),
            mated_score=interpolate_geometrically(
                descriptor_calibration.mated_score, _REFERENCE_MATED_SCORE
            ),
        )

    def fuse_templates(
        self, descriptors: Sequence[FloatArray], sample: FaceSample
    ) -> list[FloatArray]:
        """Return an enrolled face's fused vector per band, given its descriptor vector per band."""
        # Small probes too match the full-size embedding better than a downscaled one.
        embedding = self._model.compute_embedding(sample, self._pixel_format, add_mirrored=True)
        return self.fuse_bands(descriptors, [embedding] * len(descriptors))

    def fuse_bands(
        self, descriptors: Iterable[FloatArray], embeddings: Iterable[FloatArray]
    ) -> list[FloatArray]:
        """Return the fused vector per band, given a descriptor and a raw embedding per band."""
        return [
            fusion.fuse_vectors(descriptor, fusion.whiten_embedding(embedding))
            for fusion, descriptor, embedding in zip(
                self._fusions, descriptors, embeddings, strict=True
            )
        ]

    def compute_embedding(
        self, sample: FaceSample, band_index: int, *, add_mirrored: bool = False
    ) -> FloatArray:
        """Return the whitened (dims,) unit embedding of `sample`, or of it and its mirror image."""
        embedding = self._model.compute_embedding(
            sample, self._pixel_format, add_mirrored=add_mirrored
        )
        return self._fusions[band_index].whiten_embedding(embedding)

    def fuse_probe(
        self, descriptor: FloatArray, embedding: FloatArray, band_index: int
    ) -> FloatArray:
        return self._fusions[band_index].fuse_vectors(descriptor, embedding)
