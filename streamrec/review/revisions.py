"""Changes that take photos from a person, and the sightings that lose their name as a result."""

from collections.abc import Collection
from itertools import batched

import numpy as np

from streamrec.enrolment.identity import MAX_REFERENCES
from streamrec.enrolment.similarity import (
    get_thresholds,
    is_mismatch,
    load_enrolled_faces,
    load_photo_templates,
)
from streamrec.errors import EnrolmentError
from streamrec.matching.gallery import Gallery
from streamrec.matching.matcher import Matcher
from streamrec.matching.pooling import pool_templates
from streamrec.matching.projection import l2_normalize
from streamrec.recognition.engine import Engine
from streamrec.recognition.sighting_features import SourceCohorts, get_best_band, get_features
from streamrec.store import corrections, namings, people, vectors
from streamrec.values import Person, Templates

_MAX_OTHER_PEOPLE = 1000
"""The number of other people in the gallery against which a removal is evaluated."""


def remove_photo(engine: Engine, photo_id: int) -> int:
    """Delete an enrolled photo, and return the number of sightings that lose the name."""
    unmatched_ids = _find_unmatched_ids(engine, people.get_photo_removal(engine.store, photo_id))
    unnamed_count = people.remove_photo(engine.store, photo_id, unmatched_ids)
    _identify_sightings(engine, unmatched_ids)
    return unnamed_count


def reject_name(engine: Engine, sighting_id: int, *, force: bool = False) -> None:
    """Reject a sighting's name and delete its photos. A person's last photos need `force`."""
    removal = corrections.get_photo_removal(engine.store, sighting_id)
    unmatched_ids = _find_unmatched_ids(engine, removal)
    corrections.reject_name(engine.store, sighting_id, unmatched_ids, force=force)
    _identify_sightings(engine, unmatched_ids)


def undo_naming(engine: Engine, naming_id: int) -> None:
    """Restore the stranger that a naming replaced, and delete the photos that it enrolled."""
    unmatched_ids = _find_unmatched_ids(engine, namings.get_photo_removal(engine.store, naming_id))
    namings.undo_naming(engine.store, naming_id, unmatched_ids)


def merge_people(engine: Engine, name: str, into: str, *, force: bool = False) -> Person:
    """Give all photos and sightings of `name` to `into`. Plainly different faces need `force`."""
    name, into = (people.get_person(engine.store, given).name for given in (name, into))
    if not force:
        faces = list(load_enrolled_faces(engine, name).values())[:MAX_REFERENCES]
        references = list(load_enrolled_faces(engine, into).values())[:MAX_REFERENCES]
        thresholds = get_thresholds(engine.extractor)
        if 2 * sum(is_mismatch(face, references, thresholds) for face in faces) > len(faces):
            raise EnrolmentError(
                f"The photos of {name} do not match the photos of {into}.", remedy="force"
            )
    people.merge_people(engine.store, name, into)
    return people.get_person(engine.store, into)


def _find_unmatched_ids(engine: Engine, removal: people.PhotoRemoval) -> list[int]:
    """Return the person's automatically named sightings that depend on the removed photos.

    These are less similar to the remaining photos than to all, and no longer match the person.
    """
    if not removal.photo_ids:
        return []
    sighting_ids = corrections.list_matched_sighting_ids(engine.store, removal.person_id)
    if not sighting_ids:
        return []
    photos = {id_: photo[0] for id_, photo in load_photo_templates(engine, removal.name).items()}
    remaining = [templates for id_, templates in photos.items() if id_ not in removal.photo_ids]
    if not remaining:
        return sighting_ids
    old_vectors, new_vectors = (
        l2_normalize(pool_templates(np.array(templates)))
        for templates in (list(photos.values()), remaining)
    )
    matcher = _create_revised_matcher(engine, removal.name, remaining)
    cohorts, unmatched_ids = SourceCohorts(engine.feature_cache), []
    for page_ids in batched(sighting_ids, vectors.PAGE_SIZE, strict=False):
        for sighting in engine.feature_cache.load_sightings(page_ids, with_templates=False):
            probe, band = get_features(sighting), get_best_band(sighting)
            if probe.sums[band] @ (new_vectors[band] - old_vectors[band]) < 0 and (
                matcher.match_probe(probe, cohorts.list_features(sighting)).name != removal.name
            ):
                unmatched_ids.append(sighting.sighting_id)
    return unmatched_ids


def _create_revised_matcher(engine: Engine, name: str, templates: list[Templates]) -> Matcher:
    """Return a matcher for the gallery in which `name` has only `templates`."""
    gallery = engine.get_snapshot().gallery
    rows = [row for row, other in enumerate(gallery.names) if other != name][:_MAX_OTHER_PEOPLE]
    revised = Gallery.from_templates(
        [name] * len(templates) + [gallery.names[row] for row in rows],
        np.array([*templates, *map(gallery.get_templates, rows)]),
    )
    fpir = engine.settings.false_name_rate * len(revised) / max(len(gallery), len(revised))
    return engine.create_matcher(revised, fpir)


def _identify_sightings(engine: Engine, sighting_ids: Collection[int]) -> None:
    """Name those of the sightings that match an enrolled person in the current gallery."""
    for page_ids in batched(sighting_ids, vectors.PAGE_SIZE, strict=False):
        snapshot, cohorts = engine.get_snapshot(), SourceCohorts(engine.feature_cache)
        matches = {
            sighting.sighting_id: snapshot.matcher.match_probe(
                get_features(sighting), cohorts.list_features(sighting)
            )
            for sighting in engine.feature_cache.load_sightings(page_ids, with_templates=False)
        }
        named = {sighting_id: match for sighting_id, match in matches.items() if match.name}
        corrections.apply_matches(engine.store, named, snapshot.person_ids)
