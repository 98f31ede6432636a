from types import SimpleNamespace

import numpy as np

from streamrec.redaction.checkpoints import CheckpointMatcher
from streamrec.redaction.segments import Segment
from streamrec.redaction.tracks import Track
from streamrec.values import AggregatedFeatures, Box, FaceSample


def test_cohort_has_later_faces_of_other_tracks_and_queue_is_bounded():
    cohort_sizes = []
    gallery = SimpleNamespace(
        extract_probe=lambda _samples: AggregatedFeatures(np.ones((2, 4)), np.array([0, 1])),
        match_probe=lambda _probe, cohort: cohort_sizes.append(len(cohort)),
    )
    matcher, segments = CheckpointMatcher(gallery), [Segment(Track()) for _ in range(200)]
    for segment in segments:
        matcher.add_samples(segment, {0: FaceSample(None, None, Box(0, 0, 40, 48), 0.5)})
    assert len(cohort_sizes) == 160
    matcher.match_pending_probes()
    assert (cohort_sizes[0], max(cohort_sizes)) == (40, 79)
    assert all(len(segment.checkpoints) == 1 for segment in segments)
