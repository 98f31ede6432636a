"""Search of the sighting log for given faces, using only the cached features."""

import os
from collections import Counter
from collections.abc import Collection, Container, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched, islice
from pathlib import Path
from typing import cast

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from streamrec.capture.directories import is_directory
from streamrec.capture.images import ImageSource, get_image_label, load_image, require_image_files
from streamrec.core.parallel import limit_library_threads
from streamrec.enrolment import checks
from streamrec.enrolment.options import Enrolment, EnrolmentOptions, FaceChoice
from streamrec.errors import EnrolmentError, SourceError, UsageError
from streamrec.matching.gallery import Gallery
from streamrec.matching.matcher import Matcher
from streamrec.matching.pooling import pool_templates
from streamrec.matching.projection import l2_normalize
from streamrec.recognition.engine import Engine
from streamrec.recognition.sighting_features import (
    SightingFeatureCache,
    SourceCohorts,
    get_best_band,
    get_features,
    get_identity_key,
)
from streamrec.review.results import SearchResults
from streamrec.store import corrections, log, vectors
from streamrec.store.log import LogFilter
from streamrec.values import Box, FloatArray, Found, Match, Templates

MAX_PHOTO_COUNT = 20
_QUERY_NAME = "query"
_EARLY_STOP_BATCH_SIZE = 64
"""Sightings are matched by descending similarity, until a batch of this size has no match."""
_INITIAL_ENROLMENT_BATCH_SIZE = 100


@dataclass(frozen=True)
class _Ranking:
    ids_by_band: list[NDArray[np.int64]]
    """Sighting ids by descending similarity. Each band is separate: small faces score lower."""
    identity_count: int


def search_photos(
    engine: Engine,
    photos: ImageSource | Sequence[ImageSource],
    log_filter: LogFilter = log.NO_FILTER,
    *,
    face: FaceChoice | None = None,
    box: Box | Sequence[Box] | None = None,
    limit: int | None = None,
) -> SearchResults:
    """Return up to `limit` sightings of the face in `photos`, which can include directories.

    `box` is one region for all photos, or one for each. If no photo is usable, raise its error.
    """
    if limit is not None and limit < 0:
        raise UsageError(f"The limit must not be negative, but is {limit}.")
    sources = _list_photos(photos)
    templates, errors = [], []
    for index, photo_box in enumerate(_list_boxes(box, len(sources))):
        options = EnrolmentOptions(face=face, box=photo_box)
        try:
            templates.append(extract_query_templates(engine, sources[index], options))
        except (SourceError, EnrolmentError) as error:
            if len(sources) == 1:
                raise
            if not isinstance(sources[index], str | os.PathLike):  # the message has no path
                error.args = (f"Photo {index + 1} of {len(sources)} is not usable. {error}",)
            errors.append(error)
    if not templates:
        raise EnrolmentError.from_refusals(errors)
    matches = TemplateSearch(engine, templates, log_filter).find_matches()
    sightings = log.list_sightings_by_id(engine.store, matches, limit)
    results = SearchResults(
        (Found(sighting, matches[sighting.id].score or 0) for sighting in sightings),
        log.list_unsearched(engine.store, log_filter),
    )
    results.refused += errors
    return results


@limit_library_threads()
def extract_query_templates(
    engine: Engine, photo: ImageSource, options: EnrolmentOptions
) -> Templates:
    """Return the (bands, dims) templates of the face that `options` select in `photo`."""
    image, label = load_image(photo), get_image_label(photo)
    samples = checks.select_faces(engine.extract_samples(image), image, options)
    if not samples:
        raise SourceError(checks.format_no_face_message(label, options.box))
    if not (sample := checks.find_subject_face(samples, image.shape)):
        raise checks.create_ambiguity_error(label, samples)
    return engine.extractor.extract_templates(sample)


class TemplateSearch:
    """The filtered log, ranked once by similarity to the mean of `templates` and to each of them.

    The mean is the more accurate query, but can miss a face that resembles only one photo. Half of
    the FPIR goes to the mean, and the first `MAX_PHOTO_COUNT` templates share the other half.
    """

    @limit_library_threads()
    def __init__(
        self, engine: Engine, templates: Sequence[Templates], log_filter: LogFilter = log.NO_FILTER
    ) -> None:
        stacked = np.array(templates)
        singles = stacked[:MAX_PHOTO_COUNT, None] if len(stacked) > 1 else stacked[:0]
        self._engine, self._groups = engine, [stacked, *singles]
        self._shares = [0.5, *[0.5 / len(singles)] * len(singles)] if len(singles) else [1.0]
        queries = l2_normalize(np.array([pool_templates(group) for group in self._groups]))
        sighting_ids = log.list_searchable_ids(engine.store, log_filter, ended_only=False)
        self._ranking = _rank_sightings(engine.feature_cache, queries, sighting_ids)

    @limit_library_threads()
    def find_matches(
        self, fpir_factor: float = 1, excluded_ids: Collection[int] = ()
    ) -> dict[int, Match]:
        """Return the matches by sighting id, at `fpir_factor` times the false-name rate."""
        engine, excluded = self._engine, list(excluded_ids)
        fpir = fpir_factor * _compute_fpir(engine, self._ranking)
        matchers = [
            engine.create_matcher(
                Gallery.from_templates([_QUERY_NAME] * len(group), group), share * fpir
            )
            for group, share in zip(self._groups, self._shares, strict=True)
        ]
        ids_by_band = [ids[~np.isin(ids, excluded)] for ids in self._ranking.ids_by_band]
        ranking = replace(self._ranking, ids_by_band=ids_by_band)
        return dict(_match_candidates(engine.feature_cache, ranking, matchers, [_QUERY_NAME]))


def name_past_sightings(engine: Engine, results: Iterator[Enrolment]) -> Iterator[Enrolment]:
    """Name the unknown sightings of newly enrolled people, and yield `results` with `found` set.

    Each pass reads the whole log and gallery, so the people of a roster share passes, in batches
    of increasing size.
    """
    if not log.has_unnamed_faces(engine.store):
        yield from results
        return
    batch_size = _INITIAL_ENROLMENT_BATCH_SIZE
    while batch := list(islice(results, batch_size)):
        names = [result.name for result in batch if result.added or result.duplicates]
        sighting_counts = name_unknown_sightings(engine, names)
        yield from (replace(result, found=sighting_counts[result.name]) for result in batch)
        batch_size *= 4


@limit_library_threads()
def name_unknown_sightings(
    engine: Engine, names: Collection[str], naming_id: int | None = None
) -> Counter[str]:
    """Name and count the unknown sightings that the whole gallery now matches to `names`."""
    snapshot = engine.get_snapshot()
    names = snapshot.person_ids.keys() & names
    if not names:
        return Counter()
    pooled = np.array([pool_templates(np.array(engine.load_templates(name))) for name in names])
    sighting_ids = log.list_searchable_ids(engine.store, LogFilter(unknown=True), ended_only=True)
    ranking = _rank_sightings(engine.feature_cache, l2_normalize(pooled), sighting_ids)
    fpir = _compute_fpir(engine, ranking)
    matcher = engine.create_rejection_aware_matcher(snapshot.gallery, fpir)
    matches = dict(_match_candidates(engine.feature_cache, ranking, [matcher], names))
    return corrections.apply_matches(engine.store, matches, snapshot.person_ids, naming_id)


def _list_photos(photos: ImageSource | Sequence[ImageSource]) -> list[ImageSource]:
    sources: list[ImageSource] = []
    is_single = isinstance(photos, str | os.PathLike | bytes | np.ndarray | PIL.Image.Image)
    for photo in cast(Sequence[ImageSource], [photos] if is_single else photos):
        sources += require_image_files(Path(photo)) if is_directory(photo) else [photo]
    if not 1 <= len(sources) <= MAX_PHOTO_COUNT:
        raise UsageError(f"A search takes 1 to {MAX_PHOTO_COUNT} photos, not {len(sources)}.")
    return sources


def _list_boxes(box: Box | Sequence[Box] | None, photo_count: int) -> Sequence[Box | None]:
    boxes = [box] if box is None or isinstance(box, Box) else box
    if len(boxes) not in (1, photo_count):
        raise UsageError(
            f"`box` must be given once, or once for each photo ({photo_count}), "
            f"not {len(boxes)} times."
        )
    return boxes if len(boxes) > 1 else [boxes[0]] * photo_count


def _compute_fpir(engine: Engine, ranking: _Ranking) -> float:
    """Divide the FPIR among the log's identities; otherwise a long log matches any face."""
    return engine.settings.false_name_rate / max(ranking.identity_count, 1)


def _rank_sightings(
    cache: SightingFeatureCache, queries: FloatArray, sighting_ids: Sequence[int]
) -> _Ranking:
    """Rank sightings in one pass, by maximum similarity to the (count, bands, dims) `queries`."""
    ids_by_band: list[list[int]] = [[] for _ in range(queries.shape[1])]
    scores_by_band: list[list[float]] = [[] for _ in ids_by_band]
    identity_keys = set()
    for page_ids in batched(sighting_ids, vectors.PAGE_SIZE, strict=False):
        sightings = cache.load_sightings(page_ids, with_templates=False)
        identity_keys |= set(map(get_identity_key, sightings))
        best_bands = list(map(get_best_band, sightings))
        for band in set(best_bands):
            members = [
                sighting
                for sighting, best_band in zip(sightings, best_bands, strict=True)
                if best_band == band
            ]
            probes = l2_normalize(np.array([get_features(member).sums[band] for member in members]))
            ids_by_band[band] += [member.sighting_id for member in members]
            scores_by_band[band] += (probes @ queries[:, band].T).max(axis=1).tolist()
    ranked_ids = [
        np.array(ids, np.int64)[np.argsort(scores)[::-1]]
        for ids, scores in zip(ids_by_band, scores_by_band, strict=True)
    ]
    return _Ranking(ranked_ids, len(identity_keys))


def _match_candidates(
    cache: SightingFeatureCache,
    ranking: _Ranking,
    matchers: Sequence[Matcher],
    target_names: Container[str],
) -> Iterator[tuple[int, Match]]:
    """Yield the id of each top-ranked sighting, and its first match to one of `target_names`."""
    cohorts = SourceCohorts(cache)
    for ranked_ids in ranking.ids_by_band:
        for start in range(0, len(ranked_ids), _EARLY_STOP_BATCH_SIZE):
            batch_ids = ranked_ids[start : start + _EARLY_STOP_BATCH_SIZE].tolist()
            has_match = False
            for sighting in cache.load_sightings(batch_ids, with_templates=False):
                probe, cohort = get_features(sighting), cohorts.list_features(sighting)
                for matcher in matchers:
                    match = matcher.match_probe(probe, cohort)
                    if match.name and match.name in target_names:
                        has_match = True
                        yield sighting.sighting_id, match
                        break
            if not has_match:
                break
