"""Online clustering of unknown sightings into strangers.

A sighting joins a cluster or creates one, and only a user moves it afterwards. That keeps stranger
ids stable, and preserves splits and dismissals.
"""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import batched

import numpy as np

from streamrec.core.parallel import limit_library_threads
from streamrec.matching.gallery import Gallery
from streamrec.matching.projection import l2_normalize
from streamrec.recognition.engine import Engine
from streamrec.recognition.sighting_features import (
    SightingFeatureCache,
    SourceCohorts,
    get_best_band,
    get_features,
    get_templates,
)
from streamrec.review.cluster_index import ClusterIndex, pool_cluster_templates
from streamrec.store import strangers, vectors
from streamrec.store.strangers import PooledTemplates
from streamrec.store.vectors import SightingFeatures
from streamrec.values import AggregatedFeatures

logger = logging.getLogger(__name__)

MAX_CLUSTERS = 20_000
"""A sighting is compared with this many most recently seen strangers, so that time stays linear."""

_MERGE_FPIR_DIVISOR = 20
"""How many times rarer than a false name a false merge must be. A user merges two strangers in
one step, but a cluster of two people may go unnoticed and be enrolled."""
_POOLED_SIGHTING_COUNT = 8
_POOLING_BATCH_SIZE = 200
_MIN_WEIGHT = 1e-3


def cluster_sightings(engine: Engine) -> int:
    """Assign a stranger to every ended, unknown sighting that has none, and return their count."""
    clusterer, sighting_count = None, 0
    with limit_library_threads():
        while pending := vectors.load_ungrouped(engine.store, engine.extractor.model_id):
            if not (page := engine.feature_cache.complete_sightings(pending, with_templates=True)):
                break
            clusterer = clusterer or OnlineClusterer(engine)
            if clusterer.cluster_page(page):
                sighting_count += len(page)
                logger.debug("Clustered %d sightings so far.", sighting_count)
            else:
                logger.info("Another writer changed the strangers; reloading the clusters.")
                clusterer = None
    return sighting_count


class OnlineClusterer:
    """Clusters pages of sightings. A cluster has a negative id until its page is stored."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._clusters = load_cluster_index(engine.feature_cache)
        self._cohorts = SourceCohorts(engine.feature_cache)
        self._unsaved_members: dict[int, list[SightingFeatures]] = defaultdict(list)

    def cluster_page(self, page: Sequence[SightingFeatures]) -> bool:
        """Assign and store `page`. False means a write conflict, which invalidates this object."""
        # The best faces go first, so that they create the clusters that poor faces may join.
        page = sorted(page, key=lambda sighting: (get_best_band(sighting), -sighting.quality))
        self._unsaved_members.clear()
        rows = [self._assign_sighting(sighting) for sighting in page]
        assignments = {
            sighting.sighting_id: stranger_id
            for stranger_id, members in self._unsaved_members.items()
            for sighting in members
        }
        created_ids = strangers.assign_strangers(self._engine.store, assignments)
        if created_ids is None:
            return False
        for row in rows:
            stranger_id = self._clusters.get_stranger_id(row)
            self._clusters.set_stranger_id(row, created_ids.get(stranger_id, stranger_id))
        self._cohorts = SourceCohorts(self._engine.feature_cache)
        return True

    def _assign_sighting(self, sighting: SightingFeatures) -> int:
        """Add the sighting to the nearest eligible cluster or to a new one, and return the row."""
        clusters = self._clusters
        templates, best_band = get_templates(sighting), get_best_band(sighting)
        eligible_rows = (
            row
            for row in clusters.find_candidates(templates, best_band)
            if not self._overlaps_in_time(sighting, clusters.get_stranger_id(row))
        )
        row, weight = next(eligible_rows, None), _compute_weight(sighting)
        if row is not None and self._matches_cluster(sighting, row):
            clusters.update_cluster(row, templates, best_band, weight)
        else:
            row = clusters.add_cluster(-sighting.sighting_id, templates, best_band, weight)
        stranger_id = clusters.get_stranger_id(row)
        self._unsaved_members[stranger_id].append(sighting)
        self._cohorts.add_sighting(replace(sighting, stranger_id=stranger_id))
        return row

    def _overlaps_in_time(self, sighting: SightingFeatures, stranger_id: int) -> bool:
        """Return whether both were in view at once, which proves that they are two people."""
        return any(
            member.run_id == sighting.run_id
            and member.start_s <= sighting.end_s
            and sighting.start_s <= member.end_s
            for member in self._unsaved_members.get(stranger_id, ())
        ) or (
            stranger_id > 0
            and strangers.overlaps_in_time(self._engine.store, stranger_id, sighting)
        )

    def _matches_cluster(self, sighting: SightingFeatures, row: int) -> bool:
        clusters = self._clusters
        fpir = self._engine.settings.false_name_rate / _MERGE_FPIR_DIVISOR / clusters.size
        gallery = Gallery.from_templates(["stranger"], clusters.get_templates(row)[None])
        cohort = self._cohorts.list_features(
            replace(sighting, stranger_id=clusters.get_stranger_id(row))
        )
        probe = _create_probe(sighting, clusters.get_best_band(row))
        match = self._engine.create_matcher(gallery, fpir).match_probe(probe, cohort)
        return match.name is not None


def load_cluster_index(cache: SightingFeatureCache) -> ClusterIndex:
    """Index the `MAX_CLUSTERS` most recently seen strangers, pooling any stale templates."""
    shape, model_id = cache.extractor.feature_shape, cache.extractor.model_id
    stored = [
        cluster
        if len(cluster.vectors or b"") == shape[0] * shape[1] and cluster.band in range(shape[0])
        else replace(cluster, vectors=None)
        for cluster in strangers.load_pooled_templates(cache.store, model_id, MAX_CLUSTERS)
    ]
    stale = [cluster for cluster in stored if cluster.vectors is None]
    refreshed = {
        cluster.stranger_id: cluster
        for batch in batched(stale, _POOLING_BATCH_SIZE, strict=False)
        for cluster in _refresh_templates(cache, batch)
    }
    clusters = [
        refreshed.get(cluster.stranger_id, cluster)
        for cluster in reversed(stored)
        if cluster.vectors or cluster.stranger_id in refreshed
    ]
    templates = np.frombuffer(b"".join(cluster.vectors or b"" for cluster in clusters), np.int8)
    index = ClusterIndex(MAX_CLUSTERS, shape)
    index.load_clusters(
        [cluster.stranger_id for cluster in clusters],
        templates.reshape(-1, *shape),
        [cluster.band for cluster in clusters],
    )
    return index


def _refresh_templates(
    cache: SightingFeatureCache, stale: Sequence[PooledTemplates]
) -> list[PooledTemplates]:
    """Pool and store the templates of each stale cluster from its best sightings."""
    stranger_ids = [cluster.stranger_id for cluster in stale]
    best_ids = strangers.list_best_sighting_ids(cache.store, stranger_ids, _POOLED_SIGHTING_COUNT)
    members_by_stranger = defaultdict(list)
    for sighting in cache.load_sightings(best_ids):
        members_by_stranger[sighting.stranger_id].append(sighting)
    refreshed = []
    for cluster in stale:
        if members := members_by_stranger[cluster.stranger_id]:
            best_bands = list(map(get_best_band, members))
            weights = list(map(_compute_weight, members))
            templates = np.array(list(map(get_templates, members)))
            pooled = pool_cluster_templates(templates, best_bands, weights)
            refreshed.append(replace(cluster, band=min(best_bands), vectors=pooled.tobytes()))
    strangers.save_pooled_templates(cache.store, cache.extractor.model_id, refreshed)
    return refreshed


def _compute_weight(sighting: SightingFeatures) -> float:
    return max(sighting.quality, _MIN_WEIGHT)


def _create_probe(sighting: SightingFeatures, cluster_band: int) -> AggregatedFeatures:
    """Return the sighting's features, or its template in `cluster_band` if its face is larger."""
    features = get_features(sighting)
    if cluster_band <= get_best_band(sighting):
        return features
    weights = np.zeros_like(features.weights)
    weights[cluster_band] = features.weights.sum()
    unit_vectors = l2_normalize(get_templates(sighting).astype(np.float32))
    return AggregatedFeatures(unit_vectors * weights[:, None], weights)
