import numpy as np

from streamrec.matching.calibration import Calibration
from streamrec.matching.gallery import Gallery
from streamrec.matching.matcher import Matcher
from streamrec.matching.projection import l2_normalize
from streamrec.values import AggregatedFeatures


def test_only_the_first_80_cohort_faces_in_the_probes_band_affect_a_match():
    rng = np.random.default_rng(0)
    templates = rng.integers(-127, 128, (50, 2, 256), np.int8)
    gallery = Gallery.from_templates(list(map(str, range(50))), templates)
    calibration = Calibration.from_bands(["large", "medium"], ["a", "b"], [0.06, 0.06])
    matcher = Matcher(gallery, calibration, 0.01)

    def create_faces(count, band_index):
        weights = np.eye(2, dtype=np.float32)[band_index]
        vectors = l2_normalize(rng.standard_normal((count, 2, 256), np.float32))
        return [AggregatedFeatures(sums * weights[:, None], weights) for sums in vectors]

    probe, *cohort = create_faces(500, 0)
    expected_score = matcher.find_candidate(probe, cohort[:80]).score
    assert matcher.find_candidate(probe, create_faces(100, 1) + cohort).score == expected_score
    assert matcher.find_candidate(probe, cohort[:79]).score != expected_score
