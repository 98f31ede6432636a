"""Simulated installations: galleries, cameras and strangers, built from unrelated photos.

Web photos share no camera, so a camera is simulated in feature space. It adds a common vector to
the faces that it records, and variation along a few more directions, as pose and lighting do.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamrec.matching.calibration import Calibration
from streamrec.matching.gallery import Gallery
from streamrec.matching.matcher import Matcher
from streamrec.matching.projection import l2_normalize
from streamrec.matching.quantization import quantize_rows
from streamrec.values import AggregatedFeatures, FloatArray

_GALLERY_SIZES = (1, 1, 2, 3, 5, 8, 12, 20, 40, 100, 300, 750)
_PHOTO_COUNTS = (1, 1, 1, 2, 3, 5)
_COHORT_SIZES = (0, 0, 0, 0, 0, 1, 2, 4, 8, 16, 40)
_PROBES_PER_INSTALLATION = 16
_CAMERA_RANK = 6
_MIN_STRANGER_COUNT = 60
_ENROLMENT_MIXES = (
    (0, 0, 0),
    (0, 0, 0),
    (0, 1, 0),
    (0, 1, 0),
    (0, 0, 1),
    (0.4, 0, 0),
    (1, 0, 0),
    (1, 0, 0),
)
"""The fractions of a gallery from the probes' camera and from one other camera, and the minimum
number from the probes' camera. The other people are enrolled from unrelated photos."""


class Trial(NamedTuple):
    """A stranger's comparison with a gallery."""

    score: float
    context: FloatArray
    gallery_size: int


@dataclass(frozen=True, eq=False)
class Population:
    """Unit vectors of different people, each array (people, bands, dims)."""

    templates: FloatArray
    pooled_templates: FloatArray
    """The mean over all photos of each person."""
    probes: FloatArray
    attributes: FloatArray
    """(people, dims): vectors that are near for people of similar age, sex and origin."""


@dataclass(frozen=True)
class CameraRange:
    """The assumed range of cameras, for one kind of vector. Energies are fractions of 1."""

    max_common_energy: float
    """The largest mean cosine similarity between different people at one camera."""
    max_varying_energy: float
    varied_similarity: tuple[float, float]
    """The range of the similarity between unrelated photos of one person."""
    camera_similarity: tuple[float, float]
    """The same for one person's photos from one camera."""


class _Camera:
    """A random camera, for vectors of one size band."""

    def __init__(self, vectors: FloatArray, cameras: CameraRange, rng: np.random.Generator) -> None:
        self._rng = rng
        sources = rng.choice(len(vectors), (1 + _CAMERA_RANK, 8))
        self._directions = l2_normalize(vectors[sources].sum(axis=1))
        strength = rng.uniform(0.25, 1)
        self._common_energy = strength * cameras.max_common_energy
        self._varying_energy = strength * cameras.max_varying_energy * rng.uniform(0.5, 1.5)

    def transform_vectors(
        self, vectors: FloatArray, energy_factors: NDArray[np.floating]
    ) -> FloatArray:
        """Add this camera's contribution to unit `vectors`, scaled by `energy_factors`."""
        loadings = self._rng.standard_normal((len(vectors), 1 + _CAMERA_RANK), np.float32)
        loadings[:, 0] = np.sqrt(self._common_energy) * (1 + 0.25 * loadings[:, 0])
        loadings[:, 1:] *= np.sqrt(self._varying_energy / _CAMERA_RANK)
        loadings *= np.sqrt(energy_factors)[:, None]
        residuals = np.sqrt(np.maximum(1 - np.square(loadings).sum(axis=1, keepdims=True), 0.2))
        return l2_normalize(residuals * vectors + loadings @ self._directions)


class _Installation:
    """A camera at which all faces fall into one size band, and another for enrolment."""

    def __init__(
        self, population: Population, cameras: CameraRange, rng: np.random.Generator
    ) -> None:
        self._population, self._cameras, self._rng = population, cameras, rng
        self._band_count = population.probes.shape[1]
        self._band = int(rng.choice(self._band_count, p=[0.4, 0.3, 0.15, 0.15]))
        self._camera, self._other_camera = (
            _Camera(population.probes[:, self._band], cameras, rng) for _ in range(2)
        )

    def create_gallery(self, people: NDArray[np.intp]) -> Gallery:
        """Enrol `people` from a random number of photos and a random mix of cameras."""
        rng, population, count = self._rng, self._population, int(self._rng.choice(_PHOTO_COUNTS))
        fraction, other_fraction, min_count = rng.choice(_ENROLMENT_MIXES)
        # The smaller a gallery, the less its scores reveal a shared camera: assume one more often.
        min_count = max(min_count, rng.random() < 0.7 / len(people))
        is_at_camera = (rng.random(len(people)) < fraction) | (np.arange(len(people)) < min_count)
        is_at_other_camera = rng.random(len(people)) < other_fraction
        similarities = np.where(
            is_at_camera | is_at_other_camera,
            rng.uniform(*self._cameras.camera_similarity, len(people)),
            rng.uniform(*self._cameras.varied_similarity, len(people)),
        )
        squared_norms = (similarities + (1 - similarities) / count).astype(np.float32)
        means = (population.pooled_templates if count > 1 else population.templates)[
            people, self._band
        ]
        means = self._camera.transform_vectors(means, is_at_camera / squared_norms)
        means = self._other_camera.transform_vectors(means, is_at_other_camera / squared_norms)
        # The deviations sum to zero, so each person's photos pool to their mean and norm.
        noise = rng.standard_normal((count, means.shape[1]), np.float32)
        deviations, shares = l2_normalize(noise - noise.mean(axis=0)), squared_norms[:, None, None]
        photos = np.sqrt(shares) * means[:, None] + np.sqrt(1 - shares) * deviations
        templates = quantize_rows(photos.reshape(len(people) * count, 1, -1))[0]
        names = np.repeat(people, count).astype(str).tolist()
        return Gallery.from_templates(names, templates.repeat(self._band_count, axis=1))

    def create_probes(self, people: NDArray[np.intp]) -> list[AggregatedFeatures]:
        """Return either single images or tracks of `people` at this camera."""
        norms = np.ones(len(people), np.float32)
        if self._rng.random() < 0.4:
            norms = np.sqrt(self._rng.uniform(*self._cameras.camera_similarity, len(people)))
        vectors = self._camera.transform_vectors(
            self._population.probes[people, self._band], 1 / norms**2
        )
        weights = np.eye(self._band_count, dtype=np.float32)[self._band]
        return [
            AggregatedFeatures(np.outer(weights, np.float32(norm) * vector), weights)
            for norm, vector in zip(norms, vectors, strict=True)
        ]


def iter_trials(
    population: Population, cameras: CameraRange, calibration: Calibration, rng: np.random.Generator
) -> Iterator[Trial]:
    """Yield, without end, the trials of random installations."""
    while True:
        installation = _Installation(population, cameras, rng)
        gallery_size = min(int(rng.choice(_GALLERY_SIZES)), len(population.probes) // 2)
        people = _select_people(population.attributes, gallery_size + _MIN_STRANGER_COUNT, rng)
        gallery = installation.create_gallery(people[:gallery_size])
        strangers = installation.create_probes(people[gallery_size:])
        matcher = Matcher(gallery, calibration, fpir=0.01)
        for index, probe in enumerate(strangers[:_PROBES_PER_INSTALLATION]):
            cohort = strangers[index + 1 :][: rng.choice(_COHORT_SIZES)]
            candidate = matcher.find_candidate(probe, cohort)
            yield Trial(candidate.score, candidate.context, gallery_size)


def simulate_pair_scores(
    population: Population, cameras: CameraRange, band_index: int, rng: np.random.Generator
) -> FloatArray:
    """Return (2, pairs) cosines of different people: at one random camera, and without it."""
    people = _select_people(population.attributes, _MIN_STRANGER_COUNT, rng)
    vectors = population.probes[people, band_index]
    camera = _Camera(population.probes[:, band_index], cameras, rng)
    at_camera = camera.transform_vectors(vectors, np.ones(len(people)))
    pairs = np.triu_indices(len(people), 1)
    return np.array([(faces @ faces.T)[pairs] for faces in (at_camera, vectors)])


def _select_people(
    attributes: FloatArray, count: int, rng: np.random.Generator
) -> NDArray[np.intp]:
    """Return `count` people in random order, a third of the time from one demographic group."""
    group = np.arange(len(attributes))
    if rng.random() < 1 / 3:
        center = attributes[rng.integers(len(attributes))]
        for _ in range(3):  # mean shift towards a dense region
            group = np.argsort(-(attributes @ center))[: 2 * count]
            center = attributes[group].mean(axis=0)
    return rng.permutation(group)[:count]
