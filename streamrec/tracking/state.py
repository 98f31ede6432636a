"""The frozen values that the tracking modules exchange."""

import math
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streamrec.faces.detection import Detection
from streamrec.matching.projection import l2_normalize
from streamrec.values import AggregatedFeatures, FaceSample, FloatArray, Frame, Image

type BackwardPath = tuple[tuple[Frame, Detection], ...]
"""The positions of a face in the frames before its first detection, latest first."""


class Observation(NamedTuple):
    """A face sample with its descriptor features."""

    sample: FaceSample
    features: AggregatedFeatures


class ChangePoint(NamedTuple):
    """Two consecutive frames of a track, between which the face may have been replaced."""

    before_s: float
    after_s: float
    change_ratio: float


@dataclass(frozen=True, eq=False, kw_only=True)
class TrackletState:
    """A face that is linked across consecutive frames by position, with no identity."""

    tracklet_id: int
    detection: Detection
    """The latest position."""
    patch: Image
    """The grayscale face at `last_detected_s`, for template matching."""
    last_seen_s: float
    """When the face was last located, by the detector or by template matching."""
    last_detected_s: float
    """When the detector or an accepted sample last verified the position."""
    unassigned_since_s: float
    """Since when the tracklet has had no track; infinite while it has one."""
    entered_s: float = math.inf
    """When the face came into view; infinite after the first assignment to a track."""
    backward_path: BackwardPath = ()
    """Empty except in the frame of the first detection."""
    last_attempt_s: float = -math.inf
    """When sample extraction was last attempted."""
    correlation: float = 0
    """Between `patch` and its best match in the current frame."""
    mean_change: float | None = None
    """The moving average of the context patch's change per frame; None until it is measured."""
    change_ratio: float = 0
    """The change since the face was last located, relative to `mean_change`; infinite at a scene
    cut."""
    needs_detection: bool = False
    """The position is unreliable until the detector verifies it."""
    last_cut_s: float = -math.inf
    """The time of the stream's latest scene cut."""
    velocity: tuple[float, float] = (0, 0)
    """In pixels per second."""


@dataclass(frozen=True, kw_only=True)
class TrackletFeedback:
    """The result of one frame's track update for one tracklet."""

    tracklet_id: int
    is_assigned: bool
    """The tracklet continued or started a track."""
    was_attempted: bool
    """Sample extraction was attempted."""
    refined_detection: Detection | None
    """The position from the landmarks, if a sample was extracted and added to a track."""


class TrackStatus(Enum):
    TENTATIVE = auto()
    """Not reported yet. It can still be merged into an earlier track."""
    CONFIRMED = auto()
    """Reported, and located in the latest frame."""
    LOST = auto()
    """Reported, and not located in the latest frame. It can become confirmed again."""
    TERMINATED = auto()
    """Timed out, or its stream has ended."""


@dataclass(frozen=True, eq=False, kw_only=True)
class TrackState:
    """One person's continuous appearance: tracklets that are linked by descriptor similarity."""

    track_id: int
    status: TrackStatus
    start_s: float
    end_s: float
    first_sample_s: float
    """When the track was created. `start_s` and backfilled samples can be earlier."""
    last_sample_s: float
    last_verified_s: float
    """The time of the latest sample, including one whose quality was too low to aggregate."""
    first_detection: Detection
    last_detection: Detection
    last_width_px: int
    """The face width in the latest sample."""
    sample_count: int
    features: AggregatedFeatures
    """The sum over all samples. It never contains an embedding."""
    recent_vector: FloatArray
    """(dims,): an exponentially decaying sum of the sample vectors."""
    mean_similarity: float
    """The moving average of the similarity between a new sample and the track."""
    best_samples: tuple[FaceSample, ...]
    """By decreasing quality."""
    best_vectors: tuple[FloatArray, ...]
    """The (dims,) unit vector of each of `best_samples`."""
    latest_samples: tuple[FaceSample, ...] = ()
    """Oldest first. Their embeddings, where computed, are references for verification."""
    change_point: ChangePoint | None = None
    """The largest change since `last_sample_s`, at which the track is split if it has to be."""
    is_transit: bool = False
    """The face had moved through an otherwise empty view before its first sample."""
    previous_cut_s: float = -math.inf
    """The time of the latest scene cut up to `first_sample_s`."""
    split_from_id: int | None = None
    """The track that had this one's tracklet until a sample failed to match it."""

    @cached_property
    def unit_vectors(self) -> FloatArray:
        """(2, dims): the directions of `recent_vector` and of `features`."""
        return l2_normalize(np.array([self.recent_vector, self.features.sums.sum(axis=0)]))
