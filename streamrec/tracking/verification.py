"""Decisions on whether two faces are one person: by descriptors, and by embedding if ambiguous."""

from collections.abc import Collection, Sequence
from enum import Enum, auto

from streamrec.tracking.association import (
    compute_reidentification_threshold,
    compute_sample_threshold,
    compute_similarity,
    has_discontinuity,
    is_nearby,
    is_reliable,
    is_sequential,
)
from streamrec.tracking.config import TrackerConfig
from streamrec.tracking.embeddings import EmbeddingCache
from streamrec.tracking.state import Observation, TrackState
from streamrec.values import FaceSample


class Verdict(Enum):
    """The relation of a sample to the track of its tracklet."""

    SAME = auto()
    """The sample is added to the track."""
    CONTINUOUS = auto()
    """Only the position links it to the track. It resets the timeout, and adds no features."""
    UNDECIDED = auto()
    """It is discarded, and the face is detected and sampled again."""
    DIFFERENT = auto()
    """It starts a new track."""


class IdentityVerifier:
    """Compares samples and tracks with tracks. `embeddings` is None without an embedder."""

    def __init__(self, embeddings: EmbeddingCache | None, config: TrackerConfig) -> None:
        self._embeddings = embeddings
        self._config = config

    def verify_sample(
        self, track: TrackState, observation: Observation, time_s: float, *, is_detected: bool
    ) -> Verdict:
        """`is_detected` means that the detector gave the position, not template matching."""
        config, (sample, features) = self._config, observation
        threshold = compute_sample_threshold(track, sample.box.w, time_s, config)
        similarity = compute_similarity(track, features)
        is_continuous = not has_discontinuity(track, config)
        is_sample_reliable = is_reliable(sample, config)
        is_track_reliable = is_reliable(track.best_samples[0], config)
        # One reliable sample outweighs a single unreliable one, which may be of another face.
        if (
            is_continuous
            and not is_track_reliable
            and not (is_sample_reliable and track.sample_count == 1)
        ):
            return Verdict.SAME
        if is_continuous and not is_sample_reliable:
            if similarity >= threshold:
                return Verdict.SAME
            return Verdict.CONTINUOUS if is_detected else Verdict.UNDECIDED
        if similarity < threshold and not is_detected:
            return Verdict.UNDECIDED  # A landmark error is more likely than another person.
        if self._compute_margin(similarity, threshold, track, [sample]) >= 0:
            return Verdict.SAME
        if is_sample_reliable or self._embeddings:
            return Verdict.DIFFERENT
        return Verdict.UNDECIDED if is_track_reliable else Verdict.SAME

    def find_predecessor(
        self, track: TrackState, tracks: Collection[TrackState]
    ) -> TrackState | None:
        """Return the track that `track` continues, if any. `tracks` includes `track` itself."""
        config, best_margin, predecessor = self._config, 0.0, None
        for earlier in tracks:
            if not is_sequential(earlier, track):
                continue
            similarity = compute_similarity(earlier, track.features)
            if similarity < config.min_candidate_similarity and not (
                self._embeddings and is_nearby(earlier, track, config)
            ):
                continue
            threshold = compute_reidentification_threshold(
                earlier, track, config, is_only_pair=len(tracks) == 2
            )
            margin = self._compute_margin(similarity, threshold, earlier, track.best_samples)
            if margin > best_margin:
                best_margin, predecessor = margin, earlier
        return predecessor

    def _compute_margin(
        self, similarity: float, threshold: float, track: TrackState, samples: Sequence[FaceSample]
    ) -> float:
        """Return the similarity minus its threshold, with embeddings if that is ambiguous."""
        config = self._config
        if self._embeddings is None or similarity >= threshold + config.ambiguous_margin:
            return similarity - threshold
        references = track.best_samples + track.latest_samples
        embedding_similarity = self._embeddings.compute_similarity(references, samples)
        similarity += config.embedding_weight * (embedding_similarity - similarity)
        return similarity - max(threshold, config.min_fused_similarity)
