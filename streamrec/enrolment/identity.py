"""The identity checks that every face passes before it enters the gallery under a name."""

from collections.abc import Sequence

import numpy as np

from streamrec.enrolment.similarity import (
    FaceVectors,
    get_thresholds,
    is_mismatch,
    load_enrolled_faces,
    pool_faces,
    rank_by_similarity,
)
from streamrec.recognition.engine import Engine
from streamrec.store import people
from streamrec.values import EnrolmentSample

MAX_REFERENCES = 32
"""A face is compared with this many of the person's faces, so that the time stays linear."""
MAX_RECENT_PEOPLE = 2000
"""A face is also compared with this many preceding people of its roster."""

_MIN_SIMILARITY_MARGIN = 0.1
"""A face that is identified as someone else is refused if it is this much more similar to them."""


class IdentityChecker:
    """Checks faces against the gallery as of its creation, and the people added since then."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._thresholds = engine, get_thresholds(engine.extractor)
        self._snapshot = engine.get_snapshot()
        self._gallery_rows = {name: row for row, name in enumerate(self._snapshot.gallery.names)}
        band_count, dims = engine.extractor.feature_shape
        self._recent_vectors = np.zeros((band_count, MAX_RECENT_PEOPLE, dims), np.float32)
        self._recent_names: dict[int, str] = {}
        self._added_count = 0

    def check_samples(self, name: str, samples: Sequence[EnrolmentSample]) -> list[str | None]:
        """Return, for each of `samples`, the reason why it cannot be `name`, or None.

        The samples are compared with the person's photos and with each other. For a new person,
        the sample that is most similar to the others defines the identity.
        """
        if not samples:
            return []
        faces = list(map(self._get_vectors, samples))
        enrolled = load_enrolled_faces(self._engine, name).values()
        references = sorted(enrolled, key=lambda face: -face.quality)[:MAX_REFERENCES]
        reasons: list[str | None] = [None] * len(samples)
        for index in rank_by_similarity(faces, references or faces):
            owners = people.find_sample_owners(self._engine.store, samples[index].sample)
            if name not in owners:
                reasons[index] = self._check_face(name, faces[index], references)
                if owners and not reasons[index]:
                    reasons[index] = f"face is already enrolled as {owners[0]}"
            if not reasons[index] and len(references) < MAX_REFERENCES:
                references.append(faces[index])
        return reasons

    def add_person(self, name: str, samples: Sequence[EnrolmentSample]) -> None:
        """Include a person who has just been stored in the checks of later people."""
        row = self._added_count % MAX_RECENT_PEOPLE
        self._recent_vectors[:, row] = pool_faces(list(map(self._get_vectors, samples)))
        self._recent_names[row] = name
        self._added_count += 1

    def _get_vectors(self, sample: EnrolmentSample) -> FaceVectors:
        return FaceVectors.from_sample(self._engine.extractor, sample.sample, sample.templates)

    def _check_face(
        self, name: str, face: FaceVectors, references: Sequence[FaceVectors]
    ) -> str | None:
        mismatch = is_mismatch(face, references, self._thresholds)
        if other := self._find_other_person(name, face):
            other_name, similarity = other
            is_other = similarity >= self._thresholds.duplicate
            if references:
                margin = similarity - pool_faces(references)[face.band] @ face.vectors[face.band]
                is_other = margin >= (0 if is_other else _MIN_SIMILARITY_MARGIN)
            if is_other or mismatch:
                return (
                    f"face matches {other_name}, who is already enrolled (score {similarity:.2f})"
                )
        return f"face does not match the other photos of {name}" if mismatch else None

    def _find_other_person(self, name: str, face: FaceVectors) -> tuple[str, float] | None:
        """Return the person other than `name` whom `face` matches, with their similarity."""
        query, matches = face.vectors[face.band], []
        if matched_name := self._snapshot.matcher.match_probe(face.to_probe()).name:
            rows = np.array([self._gallery_rows[matched_name]])
            (vector,) = self._snapshot.gallery.get_vectors(face.band, rows)
            matches.append((matched_name, float(vector @ query)))
        similarities = self._recent_vectors[face.band, : len(self._recent_names)] @ query
        for row in np.flatnonzero(similarities >= self._thresholds.duplicate).tolist():
            matches.append((self._recent_names[row], float(similarities[row])))
        other_matches = [match for match in matches if match[0] != name]
        return max(other_matches, key=lambda match: match[1], default=None)


def find_majority_reason(reasons: Sequence[str | None]) -> str | None:
    """Return the first reason if at least half of the samples of one face are refused."""
    refusals = list(filter(None, reasons))
    return refusals[0] if refusals and 2 * len(refusals) >= len(reasons) else None
