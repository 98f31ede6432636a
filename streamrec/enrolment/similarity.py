"""Comparison of faces that are claimed to show one person."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from streamrec.core.models import SFACE
from streamrec.features.extractor import FeatureExtractor
from streamrec.matching.projection import l2_normalize
from streamrec.recognition.engine import Engine
from streamrec.store import people
from streamrec.values import AggregatedFeatures, FaceSample, FloatArray, Templates

_RELIABLE_QUALITY_RANGE = 0.15, 0.55
"""At the first quality, a low similarity is no evidence; at the second, it counts in full."""
_EFFECTIVE_COUNT_RANGE = 1.5, 2.2
"""The numbers of independent photos at which the two mismatch thresholds apply."""


@dataclass(frozen=True)
class Thresholds:
    """Cosine similarities of templates. `scripts/measure_enrolment.py` measures their effect."""

    mismatch: tuple[float, float]
    """A lower mean similarity to one photo, or to several varied photos, is a mismatch."""
    same_person: float
    """Different people rarely reach this, even at one camera."""
    duplicate: float
    """A face this similar to an enrolled person is refused under any other name."""


_SFACE_THRESHOLDS = Thresholds(mismatch=(0.22, 0.25), same_person=0.42, duplicate=0.5)
_DESCRIPTOR_THRESHOLDS = Thresholds(mismatch=(-0.02, 0.045), same_person=0.35, duplicate=0.6)


def get_thresholds(extractor: FeatureExtractor) -> Thresholds:
    """Return SFace's thresholds, or the lenient ones of the descriptors for any other model."""
    path = extractor.settings.embedder_path
    is_sface = path is not None and path.name == SFACE.file_name
    return _SFACE_THRESHOLDS if is_sface else _DESCRIPTOR_THRESHOLDS


@dataclass(frozen=True, eq=False)
class FaceVectors:
    """The templates of one face, with the properties that determine how they are compared."""

    vectors: FloatArray
    """(bands, dims) unit vectors."""
    band: int
    quality: float

    @classmethod
    def from_templates(cls, templates: Templates, band: int, quality: float) -> Self:
        return cls(l2_normalize(templates.astype(np.float32)), band, quality)

    @classmethod
    def from_sample(
        cls, extractor: FeatureExtractor, sample: FaceSample, templates: Templates | None = None
    ) -> Self:
        """Extract the templates of `sample`, unless they are given."""
        templates = extractor.extract_templates(sample) if templates is None else templates
        return cls.from_templates(templates, extractor.get_band_index(sample), sample.quality)

    def compute_similarity(self, other: FaceVectors) -> float:
        """Return the cosine similarity in the band of the smaller face."""
        band = max(self.band, other.band)
        return float(self.vectors[band] @ other.vectors[band])

    def to_probe(self) -> AggregatedFeatures:
        weights = np.zeros(len(self.vectors), np.float32)
        weights[self.band] = max(self.quality, 1e-3)
        return AggregatedFeatures(self.vectors * weights[:, None], weights)


def load_enrolled_faces(engine: Engine, name: str) -> dict[int, FaceVectors]:
    """Return the faces of one person by photo id. They are compared in the other face's band."""
    return {
        photo_id: FaceVectors.from_templates(templates, 0, quality)
        for photo_id, (templates, quality) in load_photo_templates(engine, name).items()
    }


def load_photo_templates(engine: Engine, name: str) -> dict[int, tuple[Templates, float]]:
    """Return the templates and quality of each photo of one person, by photo id."""
    extractor = engine.extractor
    if not engine.load_templates(name):  # also extracts the templates that are missing or damaged
        return {}
    rows = people.list_photo_templates(engine.store, name, extractor.model_id)
    return {
        photo_id: (np.frombuffer(blob, np.int8).reshape(extractor.feature_shape), quality)
        for photo_id, quality, blob in rows
        if blob
    }


def pool_faces(faces: Sequence[FaceVectors]) -> FloatArray:
    """Return the (bands, dims) unit vectors of the mean of `faces`."""
    return l2_normalize(np.sum([face.vectors for face in faces], axis=0))


def rank_by_similarity(
    faces: Sequence[FaceVectors], references: Sequence[FaceVectors]
) -> list[int]:
    """Return the indices of `faces` by descending similarity to the mean of `references`.

    With `faces` as the references, the first is the medoid. Ties keep their order.
    """
    band, pooled = max(face.band for face in faces), pool_faces(references)
    similarities = [round(float(face.vectors[band] @ pooled[band]), 4) for face in faces]
    return sorted(range(len(faces)), key=lambda index: -similarities[index])


def is_mismatch(
    face: FaceVectors, references: Sequence[FaceVectors], thresholds: Thresholds
) -> bool:
    """Return whether `face` plainly shows another person than `references` do.

    Poor faces of one person are often dissimilar, so the lower quality of a pair reduces both
    its weight and its threshold.
    """
    similarities = np.array([face.compute_similarity(other) for other in references])
    if not references or similarities.max() >= thresholds.same_person:
        return False
    qualities = np.minimum([other.quality for other in references], face.quality)
    reliabilities = np.interp(qualities, _RELIABLE_QUALITY_RANGE, (0, 1))
    # The mean of n unrelated unit vectors has a squared norm of 1/n, and of n equal ones, 1.
    mean = np.mean([other.vectors[face.band] for other in references], axis=0)
    threshold = np.interp(1 / (mean @ mean), _EFFECTIVE_COUNT_RANGE, thresholds.mismatch)
    return bool(reliabilities @ (similarities - threshold * reliabilities) < 0)
