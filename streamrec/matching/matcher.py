"""Open-set identification: the nearest person, if the score exceeds the threshold."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamrec.matching.calibration import Calibration
from streamrec.matching.cohort import MAX_COHORT_SIZE
from streamrec.matching.gallery import Gallery
from streamrec.matching.projection import l2_normalize
from streamrec.matching.threshold import PairProperties, compute_context
from streamrec.values import AggregatedFeatures, FloatArray, Match

_RESCORED_COUNT = 64
"""The number of people, nearest in the probe's main band, who are scored in all of its bands."""
_NEAREST_COUNT, _SAMPLED_COUNT = 8, 25
"""The enrolled people who join the cohort: those nearest to the probe, and a uniform sample."""
_MAX_COHORT_FACES = 2 * MAX_COHORT_SIZE
"""Earlier and concurrent faces together. The cost of a match is cubic in their number."""
_TESTS_PER_TRACK = 4
"""A track is matched repeatedly as it grows, and one passage of a person can give several tracks.
Each test is a chance of a false name, so they share the rate."""
_MIN_POOLED_NORM = 0.5
"""The end of the range on which the threshold model is fitted."""


class Candidate(NamedTuple):
    """The enrolled person who is nearest to a probe."""

    row: int
    similarity: float
    """The cosine similarity."""
    score: float
    """The partial correlation, in units of `Calibration.non_mated_rms`."""
    context: FloatArray
    """The input of the threshold model."""
    is_track: bool
    """Whether the probe pools several different samples."""
    cohort_mean: float
    """The mean score between the cohort and the gallery: at least 0, and less if they are few."""


class Matcher:
    """Immutable, and safe to share between threads."""

    def __init__(self, gallery: Gallery, calibration: Calibration, fpir: float) -> None:
        """`fpir` is the target fraction of non-mated probes that get a name."""
        self.gallery, self.calibration, self.fpir = gallery, calibration, fpir

    def match_probe(
        self, probe: AggregatedFeatures, cohort: Sequence[AggregatedFeatures] = ()
    ) -> Match:
        """Identify `probe`. `cohort` holds other faces from the same camera or image."""
        calibration = self.calibration
        band_weights = calibration.compute_band_weights(probe)
        label = calibration.labels[band_weights.argmax()]
        if not len(self.gallery):
            return Match(None, None, None, label)
        candidate = self.find_candidate(probe, cohort)
        test_count = len(self.gallery) * (_TESTS_PER_TRACK if candidate.is_track else 1)
        threshold = calibration.compute_threshold(candidate.context, self.fpir / test_count)
        if candidate.is_track:
            threshold += calibration.look_alike_factor * band_weights[0] * candidate.cohort_mean
        name = self.gallery.names[candidate.row]
        return Match(
            name if candidate.score > threshold else None, name, candidate.similarity, label
        )

    def find_candidate(
        self, probe: AggregatedFeatures, cohort: Sequence[AggregatedFeatures] = ()
    ) -> Candidate:
        """Return the nearest person of a gallery that is not empty, by partial correlation."""
        calibration = self.calibration
        band_weights = calibration.compute_band_weights(probe)
        non_mated_rms = float(band_weights @ calibration.non_mated_rms)
        rows, is_sampled = self._select_candidates(probe, band_weights)
        similarities = self._compute_similarity_matrix(probe, band_weights, rows, cohort)

        # In `similarities`, index 0 is the probe, 1 is the nearest person, and `cohort` is last.
        may_be_mated = similarities[:2] > min(calibration.mated_score * non_mated_rms, 0.6)
        may_be_mated[:, :2] = False
        indices, cohort_start = np.arange(len(similarities)), len(rows) + 1
        people = indices[1:cohort_start][~may_be_mated[1, 1:cohort_start]]
        faces = np.append(0, indices[cohort_start:][~may_be_mated[:, cohort_start:].any(axis=0)])
        scores = _compute_partial_correlations(similarities, faces, people, calibration.ridge)
        scores /= non_mated_rms
        best, is_sampled = people[scores[0].argmax()], is_sampled[people - 1]
        row = int(rows[best - 1])
        peer_scores = similarities[best, people[is_sampled & (people != best)]] / non_mated_rms
        pair = self._describe_pair(probe, band_weights, row, peer_scores)
        context = compute_context(scores, is_sampled, len(self.gallery), pair)
        similarity, score = float(similarities[0, best]), float(scores[0].max())
        is_track = pair.probe_gain > 1.02
        cohort_mean = max(float(scores[1:].clip(max=3).sum()) / (scores[1:].size + 10), 0)
        return Candidate(row, similarity, score, context, is_track, cohort_mean)

    def _select_candidates(
        self, probe: AggregatedFeatures, band_weights: FloatArray
    ) -> tuple[NDArray[np.intp], NDArray[np.bool]]:
        """Return the gallery rows nearest to `probe` and a uniform sample of all, nearest first.

        The second array marks the rows that belong to the sample.
        """
        gallery, main_band = self.gallery, int(band_weights.argmax())
        queries, size = l2_normalize(probe.sums), len(gallery)
        sampled_rows = np.linspace(0, size - 1, min(_SAMPLED_COUNT, size)).astype(np.intp)
        # Only the main band is searched in full: memory reads dominate in a large gallery.
        nearest_rows = gallery.find_nearest(main_band, queries[main_band], _RESCORED_COUNT)
        rows = np.array(sorted({*nearest_rows.tolist(), *sampled_rows.tolist()}))
        is_sampled = (rows[:, None] == sampled_rows).any(axis=1)
        scores = np.zeros(len(rows), np.float32)
        for band in np.flatnonzero(band_weights).tolist():
            scores += band_weights[band] * gallery.compute_similarities(band, queries[band], rows)
        order = np.argsort(-scores, kind="stable")
        order = order[(np.arange(len(rows)) < _NEAREST_COUNT) | is_sampled[order]]
        return rows[order], is_sampled[order]

    def _compute_similarity_matrix(
        self,
        probe: AggregatedFeatures,
        band_weights: FloatArray,
        rows: NDArray[np.intp],
        cohort: Sequence[AggregatedFeatures],
    ) -> FloatArray:
        """Return the band-weighted cosines among `probe`, the gallery `rows` and `cohort`.

        Only the first `_MAX_COHORT_FACES` that have a sample in the probe's main band are included.
        """
        main_band = band_weights.argmax()
        cohort_sums = (face.sums for face in cohort if face.weights[main_band])
        sums: FloatArray = np.array([probe.sums, *islice(cohort_sums, _MAX_COHORT_FACES)])
        similarities = np.zeros((len(sums) + len(rows),) * 2, np.float32)
        for band in np.flatnonzero(band_weights).tolist():
            # A face with no sample in this band falls back to its vector in the main band.
            faces = l2_normalize(sums[:, band] + 1e-4 * sums[:, main_band])
            vectors = np.vstack([faces[:1], self.gallery.get_vectors(band, rows), faces[1:]])
            similarities += band_weights[band] * (vectors @ vectors.T)
        return similarities

    def _describe_pair(
        self, probe: AggregatedFeatures, band_weights: FloatArray, row: int, peer_scores: FloatArray
    ) -> PairProperties:
        has_samples = band_weights > 0
        probe_norms = np.linalg.norm(probe.sums[has_samples], axis=1) / probe.weights[has_samples]
        probe_norm = float(band_weights[has_samples] @ probe_norms)
        norm = float(band_weights @ self.gallery.mean_norms[:, row])
        count = int(self.gallery.photo_counts[row])
        similarity = (count * norm**2 - 1) / (count - 1) if count > 1 else 1
        return PairProperties(
            band_weights,
            1 / max(norm, _MIN_POOLED_NORM),
            1 / max(probe_norm, _MIN_POOLED_NORM),
            similarity,
            peer_scores,
        )


def _compute_partial_correlations(
    similarities: FloatArray, faces: NDArray[np.intp], people: NDArray[np.intp], ridge: float
) -> FloatArray:
    """Return the (faces, people) correlations of each pair, given all the others in both lists.

    That removes what a face and a person share with third parties, such as a camera's lighting.
    """
    indices = np.concatenate([faces, people])
    regularized = similarities[np.ix_(indices, indices)] + ridge * np.eye(len(indices))
    precision = np.linalg.inv(regularized)
    scales = np.sqrt(precision.diagonal())
    # A ridge shrinks every correlation, which must not change the unit of the scores.
    correlations = -precision / scales / scales[:, None] * (1 + ridge)
    return np.asarray(correlations[: len(faces), len(faces) :])
