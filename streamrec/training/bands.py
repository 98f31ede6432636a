"""Fits each band's projections to a corpus, and measures their non-mated scores."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
import scipy.linalg

from streamrec.core.parallel import map_in_order
from streamrec.core.settings import DescriptorChoice
from streamrec.core.weights import NamedArrays, add_prefix
from streamrec.descriptors.bands import BANDS, SizeBand
from streamrec.features.extractor import (
    compute_band_features,
    load_projection,
    select_descriptor_configs,
)
from streamrec.matching.projection import Projection
from streamrec.training.corpus import TrainingExample
from streamrec.training.projection import (
    OUTPUT_DIMS,
    Labels,
    fit_adaptation,
    fit_cell_maps,
    fit_global_map,
)
from streamrec.values import FloatArray

logger = logging.getLogger(__name__)

_DESCRIPTOR_CHOICES: tuple[DescriptorChoice, ...] = get_args(DescriptorChoice)
_SINGLE_DESCRIPTOR_DIMS = 512
"""The output size for `--descriptor grab` and `scbp`. It limits the size of the weights file."""


@dataclass(frozen=True, eq=False)
class BandDataset:
    """A corpus's features in one band: first each sample as enrolled, then the degraded ones."""

    band: SizeBand
    features: list[FloatArray]
    """One (faces, cells, bins) float16 array per descriptor config."""
    person_labels: Labels
    photo_labels: Labels

    def get_config_indices(self, choice: DescriptorChoice) -> list[int]:
        configs = select_descriptor_configs(self.band, choice)
        return [self.band.descriptor_configs.index(config) for config in configs]

    def project_features(self, projection: Projection, choice: DescriptorChoice) -> FloatArray:
        """Return (faces, dims) unit vectors."""
        faces = zip(*(self.features[i] for i in self.get_config_indices(choice)), strict=True)
        return np.array(list(map_in_order(projection, faces)))


def build_band_dataset(corpus: Sequence[TrainingExample], band: SizeBand, seed: int) -> BandDataset:
    scales = np.random.default_rng(seed).uniform(0.85, 1.2, len(corpus))
    # (photo index, sample, maximum face width)
    faces = [(i, example.sample, band.typical_px * scales[i]) for i, example in enumerate(corpus)]
    faces += [
        (i, example.degraded[band.name].sample, band.max_px)
        for i, example in enumerate(corpus)
        if band.name in example.degraded
    ]
    stacks: list[FloatArray] = []
    results = map_in_order(
        lambda face: compute_band_features(face[1], band.descriptor_configs, face[2]), faces
    )
    for row, face_features in enumerate(results):
        stacks = stacks or [
            np.empty((len(faces), *features.shape), np.float16) for features in face_features
        ]
        for stack, features in zip(stacks, face_features, strict=True):
            stack[row] = features
    photo_labels = np.array([photo_index for photo_index, _, _ in faces])
    person_labels = np.unique([example.person for example in corpus], return_inverse=True)[1]
    return BandDataset(band, stacks, person_labels[photo_labels], photo_labels)


def fit_bands(
    corpus: Sequence[TrainingExample], seed: int, initial_arrays: NamedArrays | None = None
) -> Iterator[NamedArrays]:
    """Yield each band's arrays for a projections file, adapted from `initial_arrays` if given."""
    previous_vectors: dict[DescriptorChoice, FloatArray] = {}
    for band in BANDS:
        dataset, arrays = build_band_dataset(corpus, band, seed), {}
        logger.info("Fitting band %s to %d samples.", band.name, len(dataset.photo_labels))
        projections = (
            _adapt_projections(dataset, initial_arrays)
            if initial_arrays
            else _fit_projections(dataset)
        )
        for choice, projection in projections:
            vectors = dataset.project_features(projection, choice)
            non_mated_rms = _compute_non_mated_rms(vectors, dataset.person_labels)
            if initial_arrays:  # scores on a small training set underestimate it
                initial_rms = float(initial_arrays[f"{band.name}.{choice}.spread"])
                non_mated_rms = max(non_mated_rms, initial_rms)
            elif choice in previous_vectors:
                # A rotation changes no cosine within a band. Aligning with the next larger band
                # lets a track compare its samples across bands as the face approaches.
                rotation, _ = scipy.linalg.orthogonal_procrustes(
                    vectors[: len(corpus)], previous_vectors[choice]
                )
                projection, vectors = projection.compose_linear(rotation.T), vectors @ rotation
            previous_vectors[choice] = vectors[: len(corpus)]
            arrays[f"{choice}.spread"] = np.array(non_mated_rms)
            arrays |= add_prefix(f"{choice}.whole", vars(projection.whole))
            configs = select_descriptor_configs(band, choice)
            for config, cell_map in zip(configs, projection.cells, strict=True):
                arrays |= add_prefix(f"{config.descriptor}.cells", vars(cell_map))
        yield add_prefix(band.name, arrays)


def _fit_projections(dataset: BandDataset) -> Iterator[tuple[DescriptorChoice, Projection]]:
    cell_maps, reduced_features = fit_cell_maps(dataset.band, dataset.features)
    has_degraded_samples = len(dataset.photo_labels) > dataset.photo_labels.max() + 1
    photo_labels = dataset.photo_labels if has_degraded_samples else None
    for choice in _DESCRIPTOR_CHOICES:
        if indices := dataset.get_config_indices(choice):
            dims = OUTPUT_DIMS if choice == "auto" else _SINGLE_DESCRIPTOR_DIMS
            features = [reduced_features[i] for i in indices]
            global_map = fit_global_map(features, dataset.person_labels, photo_labels, dims)
            yield choice, Projection(tuple(cell_maps[i] for i in indices), global_map)


def _adapt_projections(
    dataset: BandDataset, initial_arrays: NamedArrays
) -> Iterator[tuple[DescriptorChoice, Projection]]:
    for choice in filter(dataset.get_config_indices, _DESCRIPTOR_CHOICES):
        projection = load_projection(initial_arrays, dataset.band, choice)
        vectors = dataset.project_features(projection, choice)
        yield choice, projection.compose_linear(fit_adaptation(vectors, dataset.person_labels))


def _compute_non_mated_rms(vectors: FloatArray, person_labels: Labels) -> float:
    """Return the root mean square cosine between different people, on at most 2,000 vectors."""
    subset = slice(None, None, len(vectors) // 2000 + 1)
    cosines = vectors[subset] @ vectors[subset].T
    is_non_mated = person_labels[subset, None] != person_labels[subset]
    return float(np.sqrt(np.square(cosines[is_non_mated]).mean()))
