"""Feature extraction from face samples, shared by enrolment, images, video and training."""

import logging
import operator
from collections.abc import Sequence
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from streamrec.core.settings import DescriptorChoice, Settings, get_weights_directory
from streamrec.core.weights import NamedArrays, read_arrays, select_by_prefix
from streamrec.descriptors.bands import BANDS, DescriptorConfig, SizeBand
from streamrec.errors import SetupError
from streamrec.faces.alignment import align_face, extract_gray_face
from streamrec.faces.geometry import estimate_pose
from streamrec.faces.mesh import load_mesh_weights
from streamrec.matching.calibration import Calibration
from streamrec.matching.projection import Projection, QuantizedAffineMap
from streamrec.matching.quantization import quantize_rows
from streamrec.values import AggregatedFeatures, FaceSample, FloatArray, Templates

if TYPE_CHECKING:
    from streamrec.embedding.embedder import Embedder

logger = logging.getLogger(__name__)

_MIRRORED_BELOW_QUALITY = 0.35
"""Turned, small and blurred faces also get the embedding of their mirror image."""
_EMBEDDING_VERSION = 3
"""Part of `model_id`. Increment it when the alignment or pooling of embeddings changes."""


def compute_band_features(
    sample: FaceSample, configs: Sequence[DescriptorConfig], max_width_px: float
) -> list[FloatArray]:
    """Return (cells, bins) features per config, of the face downscaled to `max_width_px`."""
    gray, points = extract_gray_face(sample, max_width_px)
    yaw, _ = estimate_pose(sample.landmarks)
    mean_face = load_mesh_weights().mean_face
    return [
        config.compute_features(
            align_face(gray, points, mean_face, config.alignment, config.side_px), yaw
        )
        for config in configs
    ]


def select_descriptor_configs(band: SizeBand, choice: DescriptorChoice) -> list[DescriptorConfig]:
    return [config for config in band.descriptor_configs if choice in ("auto", config.descriptor)]


def read_projections(settings: Settings) -> NamedArrays:
    return read_arrays(settings.weights or get_weights_directory() / "projections.npz")


def load_projection(arrays: NamedArrays, band: SizeBand, choice: DescriptorChoice) -> Projection:
    """Build one band's projection from the arrays of a projections file."""

    def load_map(key: str) -> QuantizedAffineMap:
        return QuantizedAffineMap(**select_by_prefix(arrays, f"{band.name}.{key}"))

    configs = select_descriptor_configs(band, choice)
    cell_maps = tuple(load_map(f"{config.descriptor}.cells") for config in configs)
    return Projection(cell_maps, load_map(f"{choice}.whole"))


class FeatureExtractor:
    """Computes GRAB and SCBP vectors, fused with an embedding if one is set. Thread-safe."""

    def __init__(self, settings: Settings) -> None:
        """`settings` must be resolved; an unresolved `auto` selects the built-in models."""
        self.settings = settings
        choice, arrays = settings.descriptor, read_projections(settings)
        # The large band has no GRAB descriptor. With GRAB alone, the next band covers its faces.
        self.bands = [band for band in BANDS if select_descriptor_configs(band, choice)]
        self._configs = [select_descriptor_configs(band, choice) for band in self.bands]
        try:
            self._projections = [load_projection(arrays, band, choice) for band in self.bands]
            non_mated_rms = [float(arrays[f"{band.name}.{choice}.spread"]) for band in self.bands]
            self.model_id = f"{load_mesh_weights().digest}-{arrays['digest']}-{choice}"
            """Changes whenever the templates would change. Stored in databases."""
        except (KeyError, TypeError) as error:
            raise SetupError(f"{settings.weights} was not made by `streamrec train`.") from error
        self._descriptor_shape = len(self.bands), self._projections[0].whole.scales.size
        self.feature_shape = self._descriptor_shape
        """(band_count, dims) of templates and probe features."""
        labels = ["+".join(config.label for config in configs) for configs in self._configs]
        band_names = [band.name for band in self.bands]
        self.calibration = Calibration.from_bands(band_names, labels, non_mated_rms)
        self.embedder: Embedder | None = None
        if settings.embedder_path:
            # The built-in configuration does not load ONNX Runtime.
            from streamrec.embedding.embedder import Embedder

            self.embedder = embedder = Embedder(settings.embedder_path, self.bands, settings.device)
            self.model_id += f"-{embedder.digest}-{_EMBEDDING_VERSION}"
            self.feature_shape = len(self.bands), self.feature_shape[1] + embedder.dims
            self.calibration = embedder.fuse_calibration(self.calibration)
        logger.info("Loaded feature model %s.", self.model_id)

    def get_band_index(self, sample: FaceSample) -> int:
        return sum(sample.box.w < band.min_px for band in self.bands)

    def extract_templates(self, sample: FaceSample) -> Templates:
        """Return (band_count, dims) int8 vectors of the face at each band's typical width."""
        vectors = [
            self._compute_vector(sample, band_index, band.typical_px)
            for band_index, band in enumerate(self.bands)
        ]
        if self.embedder:
            vectors = self.embedder.fuse_templates(vectors, sample)
        return quantize_rows(np.array(vectors))[0]

    def extract_probe_features(self, samples: Sequence[FaceSample]) -> AggregatedFeatures:
        """Return the quality-weighted sum of the samples' vectors, each in its own size band."""
        if self.embedder is None:
            return self.extract_descriptor_features(samples)
        fused_features = (
            self.fuse_embedding(self.extract_descriptor_features([sample]), sample)
            for sample in samples
        )
        return reduce(operator.add, fused_features)

    def extract_descriptor_features(self, samples: Sequence[FaceSample]) -> AggregatedFeatures:
        """Return the probe features without the embedding, which is too slow for tracking."""
        sums = np.zeros(self._descriptor_shape, np.float32)
        weights = np.zeros(len(self.bands), np.float32)
        for sample in samples:
            band_index, weight = self.get_band_index(sample), max(sample.quality, 1e-3)
            vector = self._compute_vector(sample, band_index, self.bands[band_index].max_px)
            sums[band_index] += weight * vector
            weights[band_index] += weight
        return AggregatedFeatures(sums, weights)

    def extract_embedding(self, sample: FaceSample) -> FloatArray | None:
        """Return the whitened unit embedding of `sample`, or None without an embedder."""
        if self.embedder is None:
            return None
        return self.embedder.compute_embedding(sample, self.get_band_index(sample))

    def fuse_embedding(
        self,
        descriptor_features: AggregatedFeatures,
        sample: FaceSample,
        embedding: FloatArray | None = None,
    ) -> AggregatedFeatures:
        """Fuse the embedding of `sample` with `descriptor_features` in the band of `sample`.

        All other bands of the result are zero. `embedding` is the result of
        `extract_embedding`, if the caller has it.
        """
        assert self.embedder is not None
        band_index = self.get_band_index(sample)
        sums = np.zeros(self.feature_shape, np.float32)
        weights = np.zeros_like(descriptor_features.weights)
        descriptor_sum = descriptor_features.sums[band_index]
        if embedding is None:
            is_poor = sample.quality < _MIRRORED_BELOW_QUALITY
            embedding = self.embedder.compute_embedding(sample, band_index, add_mirrored=is_poor)
        sums[band_index] = self.embedder.fuse_probe(descriptor_sum, embedding, band_index)
        weights[band_index] = descriptor_features.weights[band_index]
        return AggregatedFeatures(sums, weights)

    def _compute_vector(
        self, sample: FaceSample, band_index: int, max_width_px: float
    ) -> FloatArray:
        features = compute_band_features(sample, self._configs[band_index], max_width_px)
        return self._projections[band_index](features)
