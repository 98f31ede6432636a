"""Matching faces against the gallery, at the false-name rates that redaction needs."""

from collections.abc import Collection, Sequence
from enum import IntEnum
from functools import partial
from typing import NamedTuple

from streamrec.recognition.engine import Engine
from streamrec.redaction.tracks import Exemption
from streamrec.values import AggregatedFeatures, FaceSample

_LENIENT_RATE = 0.2
"""Per enrolled person, because it only tests a name that a stricter match has proposed."""
_STRICT_RATE_FACTOR, _CERTAIN_RATE_FACTOR = 0.1, 0.001
"""A false name discloses a stranger's face, so these scale the configured false-name rate."""
_LARGE_FACE_RATE_FACTOR = 0.01
"""Confirms a track in the largest band with an embedder, where similar strangers score highest."""


class MatchLevel(IntEnum):
    """The lowest false-name rate at which a face matches. `PROBABLE` is the configured rate."""

    LENIENT = 1
    PROBABLE = 2
    CONFIRMED = 3
    CERTAIN = 4


class Evidence(NamedTuple):
    """The match of a face with a kept person."""

    exemption: Exemption
    level: MatchLevel


class KeptGallery:
    """Recognizes the people `names`. Everyone else in the gallery competes for each face."""

    def __init__(self, engine: Engine, names: Collection[str]) -> None:
        self.engine, self.names = engine, names
        gallery, rate = engine.get_snapshot().gallery, engine.settings.false_name_rate
        create_matcher = partial(engine.create_rejection_aware_matcher, gallery)
        self.strict_matcher = create_matcher(_STRICT_RATE_FACTOR * rate)
        self._matchers = {
            MatchLevel.LENIENT: create_matcher(_LENIENT_RATE * len(gallery)),
            MatchLevel.PROBABLE: create_matcher(rate),
            MatchLevel.CONFIRMED: self.strict_matcher,
            MatchLevel.CERTAIN: create_matcher(_CERTAIN_RATE_FACTOR * rate),
        }
        self._large_face_matchers = self._matchers | {
            MatchLevel.CONFIRMED: create_matcher(_LARGE_FACE_RATE_FACTOR * rate)
        }

    def extract_probe(self, samples: Sequence[FaceSample]) -> AggregatedFeatures:
        """Pool the descriptors of `samples`, with the embedding of the first one."""
        extractor = self.engine.extractor
        probe = extractor.extract_descriptor_features(samples)
        return extractor.fuse_embedding(probe, samples[0]) if extractor.embedder else probe

    def match_probe(
        self, probe: AggregatedFeatures, cohort: Sequence[AggregatedFeatures]
    ) -> Evidence | None:
        """Return None unless a kept person matches at the lenient rate."""
        is_large = self.engine.extractor.embedder and probe.weights[0]
        evidence = None
        for level, matcher in (self._large_face_matchers if is_large else self._matchers).items():
            match = matcher.match_probe(probe, cohort)
            if match.name is None or match.name not in self.names:
                break
            evidence = Evidence(Exemption(match.name, match.score or 0), level)
        return evidence
