"""Selection of the frames in which a track is matched against the gallery."""

from collections.abc import Sequence

from streamrec.tracking.config import TrackerConfig
from streamrec.tracking.embeddings import EmbeddingCache, EmbeddingScheduler, FusionInputs
from streamrec.tracking.state import TrackState, TrackStatus


class MatchScheduler:
    """The owner of one stream's embedding schedules. Not thread-safe."""

    def __init__(self, embeddings: EmbeddingCache | None, config: TrackerConfig) -> None:
        """`embeddings` is None without an embedder."""
        self._embeddings = embeddings
        self._config = config
        self._embedding_schedulers: dict[int, EmbeddingScheduler] = {}

    def select_tracks(
        self, tracks: Sequence[TrackState], time_s: float, *, is_final: bool = False
    ) -> dict[int, FusionInputs]:
        """Return the tracks to match at `time_s` by id, with no inputs if there is no embedder.

        `is_final` means that the stream ends with this frame.
        """
        return {
            track.track_id: self._select_inputs(track)
            for track in tracks
            if self._needs_match(track, time_s, is_final)
        }

    def _needs_match(self, track: TrackState, time_s: float, is_final: bool) -> bool:
        config = self._config
        if track.status is TrackStatus.TERMINATED:
            # A single sample is sufficient if the stream ended before there could be another.
            return (
                track.sample_count >= config.min_termination_samples
                or track.is_transit
                or (is_final and track.end_s == time_s)
            )
        if track.status is TrackStatus.TENTATIVE:
            return track.sample_count >= config.min_confirmation_samples
        is_due = track.sample_count % config.match_interval_samples == 0
        return track.last_sample_s == time_s and is_due and not is_premature(track, config)

    def _select_inputs(self, track: TrackState) -> FusionInputs:
        if self._embeddings is None:
            return ()
        scheduler = self._embedding_schedulers.pop(track.track_id, None)
        scheduler = scheduler or EmbeddingScheduler(self._embeddings, self._config)
        is_final = track.status is TrackStatus.TERMINATED
        if not is_final:
            self._embedding_schedulers[track.track_id] = scheduler
        return scheduler.select_inputs(
            track.features, track.best_samples, track.sample_count, is_final=is_final
        )


def is_premature(track: TrackState, config: TrackerConfig) -> bool:
    """Return whether `track` needs more or better samples before it can get a name."""
    return (
        track.status is not TrackStatus.TERMINATED
        and track.sample_count < config.min_naming_samples
        and track.best_samples[0].quality < config.min_early_naming_quality
    )
