"""Matching that takes users' rejections of names into account."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import override

import numpy as np

from streamrec.matching.gallery import Gallery
from streamrec.matching.matcher import Matcher
from streamrec.recognition.sighting_features import SightingFeatureCache, get_templates
from streamrec.store import corrections
from streamrec.values import AggregatedFeatures, Match


def load_rejected_faces(cache: SightingFeatureCache) -> dict[str, Gallery]:
    """Return, for each name, a gallery of the sightings for which that name was rejected."""
    rejections = corrections.list_rejections(cache.store)
    sightings = cache.load_sightings([sighting_id for sighting_id, _ in rejections])
    templates = {sighting.sighting_id: get_templates(sighting) for sighting in sightings}
    ids_by_name = defaultdict(list)
    for sighting_id, name in rejections:
        if sighting_id in templates:
            ids_by_name[name].append(sighting_id)
    return {
        name: Gallery.from_templates(
            list(map(str, sighting_ids)),
            np.array([templates[sighting_id] for sighting_id in sighting_ids]),
        )
        for name, sighting_ids in ids_by_name.items()
    }


class RejectionAwareMatcher(Matcher):
    """Withholds a name from a probe that better matches a face rejected for that name."""

    def __init__(self, matcher: Matcher, rejected_faces: Mapping[str, Gallery]) -> None:
        super().__init__(matcher.gallery, matcher.calibration, matcher.fpir)
        self._rejection_matchers = {
            name: Matcher(gallery, matcher.calibration, matcher.fpir)
            for name, gallery in rejected_faces.items()
        }

    @override
    def match_probe(
        self, probe: AggregatedFeatures, cohort: Sequence[AggregatedFeatures] = ()
    ) -> Match:
        match = super().match_probe(probe, cohort)
        if match.name is None or match.name not in self._rejection_matchers:
            return match
        rejected_match = self._rejection_matchers[match.name].match_probe(probe, cohort)
        # A higher score is not sufficient: the enrolled person may share a camera with the
        # rejected face, so that match must also exceed its threshold.
        if rejected_match.name and (rejected_match.score or 0) >= (match.score or 0):
            return replace(match, name=None)
        return match
