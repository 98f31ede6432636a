"""The evidence that alerts read about an open sighting. No score is computed until they do.

A stranger is decided by a sequential test, on scores in standard deviations of non-mated scores.
It starts at the first clear sample. A score within the non-mated range decides at once. A higher
one waits `NAMING_TIMEOUT_S`, in which an enrolled person normally gets their name. A score far
outside that range never decides, because the track's last samples may still give it a name.
"""

import math
from collections import deque
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from streamrec.tracking.config import DEFAULT_TRACKER_CONFIG
from streamrec.values import Frame, Observation, Sighting, TrackUpdate

if TYPE_CHECKING:
    from streamrec.recognition.engine import Engine

CLEAR_QUALITY = 0.5
"""In a sample of lower quality, an enrolled person can score as low as a stranger."""
NAMING_TIMEOUT_S = 2.0
"""With the second between a track's updates, an alert follows a clear view within 3 s."""
SMALL_FACE_NAMING_TIMEOUT_S = 2.5
"""A face below the tracker's `small_face_px` needs more samples for a name."""
MAX_IMMEDIATE_SCORE = 3.0
MAX_OVERDUE_SCORE = 2 * MAX_IMMEDIATE_SCORE
"""Faces at one camera resemble each other, which raises their non-mated scores."""
_SUPPRESSION_FPIR_DIVISOR = 20
"""How many times rarer than a false name a false match with an earlier stranger must be. That
loses an alert, whereas a missed match only repeats one."""
_MAX_OBSERVATION_COUNT = 32


class TrackEvidence:
    """Implements `SightingEvidence`. One thread adds updates, and another reads them."""

    def __init__(self, engine: Engine) -> None:
        self.frame: Frame | None = None
        self.update_due_s = math.inf
        """The source time at which the test needs an update, even of a face that is not in view."""
        self._engine = engine
        self._deadline_s = math.inf
        self._best_quality = -1.0
        self._observations = deque[Observation](maxlen=_MAX_OBSERVATION_COUNT)
        self._extract_features = lru_cache(maxsize=1)(engine.extractor.extract_probe_features)

    def add_update(
        self, update: TrackUpdate, sighting: Sighting, time_s: float, frame: Frame | None
    ) -> None:
        """Add `update`, which was emitted at source time `time_s` and stored as `sighting`."""
        sample = update.snapshot.samples[0]
        if self.frame is None or (sample.quality > self._best_quality and update.kind != "left"):
            self.frame, self._best_quality = frame, sample.quality
        if sample.quality >= CLEAR_QUALITY:
            is_small = sample.box.w < DEFAULT_TRACKER_CONFIG.small_face_px
            timeout_s = SMALL_FACE_NAMING_TIMEOUT_S if is_small else NAMING_TIMEOUT_S
            self._deadline_s = min(self._deadline_s, sighting.end_s + timeout_s)
        is_overdue = time_s >= self._deadline_s
        self.update_due_s = math.inf if is_overdue or sighting.name else self._deadline_s
        features = update.snapshot.features
        self._observations.append(Observation(sighting, sample, features, is_overdue))

    def pop_observations(self) -> list[Observation]:
        return [self._observations.popleft() for _ in range(len(self._observations))]

    def excludes_gallery(self, observation: Observation) -> bool:
        if observation.sample.quality < CLEAR_QUALITY:
            return False
        gallery = self._engine.get_snapshot().gallery
        if not len(gallery):
            return True
        find_candidate = self._engine.create_matcher(gallery).find_candidate
        max_score = MAX_OVERDUE_SCORE if observation.is_overdue else MAX_IMMEDIATE_SCORE
        if (track_score := find_candidate(observation.features).score) >= max_score:
            return False
        # The track's features may predate the clear sample, so that is also scored on its own.
        sample_score = find_candidate(self._extract_features((observation.sample,))).score
        if observation.is_overdue:  # one sample is noisy, so it must not block the alert alone
            return (track_score + sample_score) / 2 < max_score
        return sample_score < max_score

    def matches_sightings(self, observation: Observation, sighting_ids: Sequence[int]) -> bool:
        import numpy as np

        from streamrec.matching.gallery import Gallery
        from streamrec.recognition.sighting_features import get_identity_key, get_templates

        sightings = self._engine.feature_cache.load_sightings(sighting_ids)
        if not sightings:
            return False
        gallery = Gallery.from_templates(
            [str(get_identity_key(sighting)) for sighting in sightings],
            np.array(list(map(get_templates, sightings))),
        )
        fpir = self._engine.settings.false_name_rate / _SUPPRESSION_FPIR_DIVISOR
        match = self._engine.create_matcher(gallery, fpir).match_probe(observation.features)
        return match.name is not None
