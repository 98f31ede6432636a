"""Matching the samples of a recording's tracks, with a cohort of earlier and later faces."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from streamrec.matching.cohort import MAX_COHORT_SIZE, Cohort
from streamrec.matching.projection import l2_normalize
from streamrec.redaction.gallery import KeptGallery
from streamrec.redaction.segments import Checkpoint, Segment
from streamrec.redaction.tracks import Track
from streamrec.values import AggregatedFeatures, FaceSample

_POOLED_SAMPLE_COUNT = 3
_MIN_QUALITY = 0.05
_MAX_PENDING_COUNT = MAX_COHORT_SIZE
"""A probe is matched after this many later ones. Otherwise the first faces of a recording would
have an empty cohort, which raises the threshold."""
_COMPARISON_WIDTHS_PX = (18, 49)
"""All samples are compared in the band of these widths, because bands have different vectors."""


class _PendingProbe(NamedTuple):
    segment: Segment
    point_index: int
    samples: Sequence[FaceSample]
    """By descending quality."""
    features: AggregatedFeatures


class CheckpointMatcher:
    """Appends checkpoints to segments. They are complete after `match_pending_probes`."""

    def __init__(self, gallery: KeptGallery) -> None:
        self._gallery = gallery
        self._pending_probes: deque[_PendingProbe] = deque()
        self._cohort: Cohort[tuple[Track, int]] = Cohort(MAX_COHORT_SIZE + _MAX_PENDING_COUNT)
        """Keyed by track and band index, because a member normalizes only its own band."""

    def add_samples(self, segment: Segment, samples: dict[int, FaceSample]) -> None:
        """Queue a checkpoint for the best `samples`, which are keyed by point index."""
        indices = sorted(samples, key=lambda index: -samples[index].quality)
        best_samples = [samples[index] for index in indices[:_POOLED_SAMPLE_COUNT]]
        if not best_samples or best_samples[0].quality < _MIN_QUALITY:
            return
        features = self._gallery.extract_probe(best_samples)
        self._cohort.add_member((segment.track, int(features.weights.argmax())), features)
        self._pending_probes.append(_PendingProbe(segment, indices[0], best_samples, features))
        if len(self._pending_probes) > _MAX_PENDING_COUNT:
            self._match_probe(*self._pending_probes.popleft())

    def match_pending_probes(self) -> None:
        while self._pending_probes:
            self._match_probe(*self._pending_probes.popleft())

    def _match_probe(
        self,
        segment: Segment,
        point_index: int,
        samples: Sequence[FaceSample],
        features: AggregatedFeatures,
    ) -> None:
        own_keys = [(segment.track, band_index) for band_index in range(len(features.weights))]
        evidence = self._gallery.match_probe(features, self._cohort.list_features(own_keys))
        checkpoint = Checkpoint(point_index, samples[0].quality, samples[0].box.w)
        if evidence:
            sums = self._gallery.extract_probe([*map(clamp_sample_width, samples)]).sums
            checkpoint = checkpoint._replace(evidence=evidence, vector=l2_normalize(sums.sum(0)))
        segment.checkpoints.append(checkpoint)


def clamp_sample_width(sample: FaceSample) -> FaceSample:
    """Return `sample` with a box that selects the band of `_COMPARISON_WIDTHS_PX`."""
    (min_px, max_px), box = _COMPARISON_WIDTHS_PX, sample.box
    return replace(sample, box=box._replace(w=min(max(box.w, min_px), max_px)))
