"""The features of logged sightings: read from the database, or extracted again in parallel."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from streamrec.core.parallel import map_in_order
from streamrec.features.extractor import FeatureExtractor
from streamrec.matching.cohort import Cohort
from streamrec.matching.pooling import pool_templates
from streamrec.matching.quantization import quantize_rows
from streamrec.store import vectors
from streamrec.store.database import Store
from streamrec.store.vectors import SightingFeatures
from streamrec.values import AggregatedFeatures, Templates

logger = logging.getLogger(__name__)

type IdentityKey = tuple[str, int]
"""A kind (`person`, `stranger` or `sighting`) and an id of that kind."""

_COHORT_SIGHTING_COUNT = 200
"""The number of a source's latest sightings from which its cohort is built."""
_MAX_CACHED_SOURCES = 200
"""An archive of recordings has thousands of sources."""


def get_features(sighting: SightingFeatures) -> AggregatedFeatures:
    """Return the features of a sighting that `SightingFeatureCache` has completed."""
    assert sighting.features is not None
    return sighting.features


def get_templates(sighting: SightingFeatures) -> Templates:
    """Return the templates of a sighting that was completed `with_templates`."""
    assert sighting.templates is not None
    return sighting.templates


def get_best_band(sighting: SightingFeatures) -> int:
    """Return the index of the band of the sighting's largest sample."""
    return int(get_features(sighting).weights.nonzero()[0][0])


def get_identity_key(sighting: SightingFeatures) -> IdentityKey:
    """Return a key that is equal for sightings attributed to the same person or stranger."""
    if sighting.person_id:
        return "person", sighting.person_id
    if sighting.stranger_id:
        return "stranger", sighting.stranger_id
    return "sighting", sighting.sighting_id


@dataclass(frozen=True)
class SightingFeatureCache:
    """Read-through access to the features and templates of sightings for one model."""

    store: Store
    extractor: FeatureExtractor

    def load_sightings(
        self, sighting_ids: Sequence[int], *, with_templates: bool = True
    ) -> list[SightingFeatures]:
        """Return those of the sightings whose samples are still stored, completed."""
        sightings = vectors.load_by_id(
            self.store, self.extractor.model_id, sighting_ids, with_templates=with_templates
        )
        return self.complete_sightings(sightings, with_templates=with_templates)

    def complete_sightings(
        self, sightings: Sequence[SightingFeatures], *, with_templates: bool
    ) -> list[SightingFeatures]:
        """Extract and store missing features, and optionally templates, at five times the cost.

        Sightings whose samples have been deleted in the meantime are omitted.
        """
        sightings = list(map(self._discard_malformed, sightings))
        incomplete = [
            sighting
            for sighting in sightings
            if (sighting.templates if with_templates else sighting.features) is None
        ]
        if not incomplete:
            return list(sightings)
        logger.debug("Extracting the missing features of %d sightings.", len(incomplete))
        results = list(
            map_in_order(
                lambda sighting: self._extract_features(sighting, with_templates), incomplete
            )
        )
        vectors.save_features(self.store, self.extractor.model_id, list(filter(None, results)))
        completed = dict(zip(incomplete, results, strict=True))
        return [result for sighting in sightings if (result := completed.get(sighting, sighting))]

    def _discard_malformed(self, sighting: SightingFeatures) -> SightingFeatures:
        """Drop truncated features, which a row without a checksum does not reveal."""
        if sighting.features and sighting.features.sums.shape != self.extractor.feature_shape:
            return replace(sighting, features=None, templates=None)
        return sighting

    def _extract_features(
        self, sighting: SightingFeatures, with_templates: bool
    ) -> SightingFeatures | None:
        samples = vectors.load_samples(self.store, sighting.sighting_id)
        if not samples:
            return None
        features = sighting.features or self.extractor.extract_probe_features(samples)
        if not with_templates:
            return replace(sighting, features=features)
        # The best sample contributes to every band, and the track to the bands that it covers.
        best_templates = self.extractor.extract_templates(samples[0])
        weight = np.array([[max(samples[0].quality, 1e-3)]], np.float32)
        pooled = features.sums + pool_templates(best_templates[None], weight)
        return replace(sighting, features=features, templates=quantize_rows(pooled)[0])


class SourceCohorts:
    """One cohort per source, with one face for each of its latest identities."""

    def __init__(self, cache: SightingFeatureCache) -> None:
        self._cache = cache
        self._cohorts: dict[str, Cohort[IdentityKey]] = {}

    def list_features(self, sighting: SightingFeatures) -> list[AggregatedFeatures]:
        """Return the cohort of the sighting's source, without the sighting's own identity."""
        own_keys = get_identity_key(sighting), ("sighting", sighting.sighting_id)
        return self._get_cohort(sighting.source).list_features(exclude=own_keys)

    def add_sighting(self, sighting: SightingFeatures) -> None:
        """Make the sighting the newest member of its source's cohort, under its identity."""
        cohort = self._get_cohort(sighting.source)
        cohort.remove_member(("sighting", sighting.sighting_id))
        cohort.add_member(get_identity_key(sighting), get_features(sighting))

    def _get_cohort(self, source: str) -> Cohort[IdentityKey]:
        if source not in self._cohorts:
            if len(self._cohorts) > _MAX_CACHED_SOURCES:
                del self._cohorts[next(iter(self._cohorts))]
            self._cohorts[source] = Cohort()
            store, model_id = self._cache.store, self._cache.extractor.model_id
            latest = vectors.load_latest(store, model_id, source, _COHORT_SIGHTING_COUNT)
            for sighting in self._cache.complete_sightings(latest, with_templates=False):
                self.add_sighting(sighting)
        return self._cohorts[source]
