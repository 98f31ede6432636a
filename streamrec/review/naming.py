"""Enrolment of a stranger, or of one unnamed sighting, under a name."""

from streamrec.core.parallel import map_in_order
from streamrec.enrolment.checks import check_quality, create_refusal
from streamrec.enrolment.identity import IdentityChecker, find_majority_reason
from streamrec.enrolment.similarity import FaceVectors, get_thresholds, rank_by_similarity
from streamrec.features.selection import select_samples
from streamrec.recognition.engine import Engine
from streamrec.review.search import name_unknown_sightings
from streamrec.store import log, namings, people, vectors
from streamrec.store.columns import encode_sample
from streamrec.store.namings import NamingTarget, SightingTarget
from streamrec.values import EnrolmentSample, FaceSample, Naming, NamingSample

__all__ = ["NamingTarget", "SightingTarget", "name_target", "preview_naming"]

_CANDIDATE_SIGHTING_COUNT = 12
_MAX_SAMPLES = 5
_MIN_RELATIVE_QUALITY = 0.5
"""A sample of lower quality, relative to the best one, adds more noise than variety."""
_MAX_SIMILARITY = 0.9
"""A sample this similar to a selected one is redundant."""


def preview_naming(engine: Engine, target: NamingTarget) -> list[NamingSample]:
    """Return the faces that `name_target` selects for enrolment."""
    return [
        NamingSample(entry.sighting_id or 0, encode_sample(entry.sample)["crop"])
        for entry in _select_consistent_samples(engine, target)
    ]


def name_target(
    engine: Engine,
    target: NamingTarget,
    name: str,
    *,
    existing: bool | None = None,
    force: bool = False,
) -> Naming:
    """Enrol the target's samples as `name`, and name its sightings and those that match them."""
    store = engine.store
    name = people.resolve_name(store, name, existing, force=force)
    samples = _select_consistent_samples(engine, target)
    if not force:
        reasons = IdentityChecker(engine).check_samples(name, samples)
        if reason := find_majority_reason(reasons):
            is_stranger = isinstance(target, int)
            label = f"Stranger {target}" if is_stranger else f"Sighting {samples[0].sighting_id}"
            raise create_refusal(label, reason)
        samples = [sample for sample, reason in zip(samples, reasons, strict=True) if not reason]
    # A poor sample is better than none, but must not dilute the person's good photos.
    if people.list_photo_templates(store, name, engine.extractor.model_id):
        samples = [entry for entry in samples if not check_quality(entry.sample)]
    naming_id, sighting_count = namings.record_naming(
        store, target, name, samples, engine.extractor.model_id, existing=existing, force=force
    )
    found_count = name_unknown_sightings(engine, [name], naming_id)[name]
    photo_count = people.get_person(store, name).photos
    return Naming(name, photo_count, naming_id, sighting_count, found_count)


def _select_consistent_samples(engine: Engine, target: NamingTarget) -> list[EnrolmentSample]:
    """Return the best distinct samples among those that match the target's medoid.

    A cluster or a track can contain another person's face, which is also the most distinct one.
    """
    extractor = engine.extractor

    def extract_templates(candidate: tuple[int, FaceSample]) -> EnrolmentSample:
        sighting_id, sample = candidate
        source = log.get_sighting(engine.store, sighting_id).source
        return EnrolmentSample(source, sample, extractor.extract_templates(sample), sighting_id)

    entries = list(map_in_order(extract_templates, _load_candidates(engine, target)))
    if not entries:
        return []
    faces = [FaceVectors.from_sample(extractor, entry.sample, entry.templates) for entry in entries]
    medoid = faces[rank_by_similarity(faces, faces)[0]]
    threshold = get_thresholds(extractor).same_person
    indices = [
        index for index, face in enumerate(faces) if face.compute_similarity(medoid) >= threshold
    ]
    selected = select_samples(
        [entries[index].sample for index in indices],
        _MAX_SAMPLES,
        [faces[index].vectors[0] for index in indices],
        _MAX_SIMILARITY,
    )
    return [entries[indices[index]] for index in selected]


def _load_candidates(engine: Engine, target: NamingTarget) -> list[tuple[int, FaceSample]]:
    """Return the good samples, or else the best one, with sighting ids, by descending quality."""
    sighting_ids = namings.list_best_sighting_ids(engine.store, target, _CANDIDATE_SIGHTING_COUNT)
    candidates = [
        (sighting_id, sample)
        for sighting_id in sighting_ids
        for sample in vectors.load_samples(engine.store, sighting_id)
    ]
    candidates.sort(key=lambda candidate: -candidate[1].quality)
    valid = [candidate for candidate in candidates if not check_quality(candidate[1])]
    if not valid:
        return candidates[:1]
    min_quality = _MIN_RELATIVE_QUALITY * valid[0][1].quality
    return [candidate for candidate in valid if candidate[1].quality >= min_quality]
