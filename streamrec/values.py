"""Frozen value types that cross package boundaries. This module imports no numeric library."""

import math
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, Self

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

type Image = NDArray[np.uint8]
"""(height, width, 3) BGR, or (height, width) where a docstring says grayscale."""

type FloatArray = NDArray[np.float32]

type Templates = NDArray[np.int8]
"""(band_count, dims): one template of a face per size band. Only the directions are significant."""

type PathArgument = str | os.PathLike[str]

type MapFunction = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
"""The built-in `map`, or a parallel function that returns the same results."""

# Not a `type` statement: pydantic and `get_args` inspect this alias at run time.
EventKind = Literal["arrived", "named", "left"]


class Box(NamedTuple):
    """A rectangle in pixels of the source image, after any rotation metadata is applied."""

    x: int
    y: int
    w: int
    h: int

    @classmethod
    def from_face_center(cls, x: float, y: float, width: float) -> Self:
        """Return the box of a face with center (`x`, `y`). Its height is 1.2 times `width`."""
        return cls(round(x - width / 2), round(y - 0.6 * width), round(width), round(1.2 * width))

    @property
    def center(self) -> tuple[float, float]:
        return self.x + self.w / 2, self.y + self.h / 2

    def is_same_face(self, other: Box) -> bool:
        """Return whether the centers are too close for two faces, even with 50% occlusion."""
        return math.dist(self.center, other.center) < 0.4 * max(self.w, other.w)

    def contains_point(self, x: float, y: float) -> bool:
        return self.x <= x < self.x + self.w and self.y <= y < self.y + self.h


@dataclass(frozen=True, eq=False)
class Frame:
    """One decoded video frame, with any rotation metadata applied."""

    image: Image
    index: int
    """Zero-based position among all frames of the source, including skipped frames."""
    time_s: float
    """Seconds since the start of the source. Monotonically non-decreasing."""
    captured_at: datetime | None = None
    """Wall-clock time at which a live frame was received."""


@dataclass(frozen=True)
class Lost:
    """Loss of a live source. Yielded once per outage; the next frame marks the reconnection."""

    at: datetime
    """Time of the last frame, or of opening the source if no frame was received."""
    reason: str
    """A phrase such as "connection refused". It contains no credentials."""


def compute_time_slot(time_s: float, fps: float) -> int:
    """Return the index of the interval of 1/`fps` seconds that contains `time_s`.

    The first frame of each interval is analyzed.
    """
    return int((time_s + 0.002) * fps)  # containers round timestamps to milliseconds


@dataclass(frozen=True, eq=False)
class FaceSample:
    """A face crop with all the data needed to extract its features again."""

    crop: Image
    """The face with a margin, about two face widths across. Large faces are downscaled."""
    landmarks: FloatArray
    """(468, 3) face mesh points: x, y and depth in pixels of `crop`."""
    box: Box
    """Location in the source image. Its width selects the size band."""
    quality: float
    """Suitability for recognition from 0 to 1, computed from size, pose and sharpness."""
    frame_index: int = 0
    confidence: float = 1
    """The detector's confidence from 0 to 1. It is not stored."""
    keypoints: FloatArray | None = None
    """(5, 2) points as in `faces.keypoints`, in pixels of the source image. They are not stored."""


@dataclass(frozen=True, eq=False)
class AggregatedFeatures:
    """Features accumulated over one or more samples of a face. Instances are additive."""

    sums: FloatArray
    """(band_count, dims): weighted sum of the samples' unit vectors, each in its size band."""
    weights: FloatArray
    """(band_count,): sum of the sample weights; zero for a band without samples."""

    def __add__(self, other: AggregatedFeatures) -> AggregatedFeatures:
        return AggregatedFeatures(self.sums + other.sums, self.weights + other.weights)

    def subtract_features(self, earlier: AggregatedFeatures | None) -> AggregatedFeatures:
        """Return the features accumulated since the state `earlier`; all of them for None."""
        if earlier is None:
            return self
        return AggregatedFeatures(self.sums - earlier.sums, self.weights - earlier.weights)


@dataclass(frozen=True)
class Match:
    """The identification result for one face or track."""

    name: str | None
    """The identified person, or None for a stranger."""
    candidate: str | None
    """The most similar enrolled person, even below the threshold; None for an empty gallery."""
    score: float | None
    """Similarity to `candidate`; higher is more similar."""
    descriptor: str
    """The descriptors that produced the score, such as `scbp` or `grab-5-7-9+scbp`."""


@dataclass(frozen=True)
class Candidate:
    """An enrolled person, and their similarity to a face."""

    name: str
    score: float


@dataclass(frozen=True, eq=False)
class DetectedFace:
    """A face in an image, without reference to a gallery."""

    box: Box
    confidence: float
    """The detector's confidence from 0 to 1."""
    landmarks: tuple[tuple[float, float], ...]
    """(x, y) in pixels: the eyes, the nose tip and the mouth corners."""
    embedding: FloatArray = field(repr=False)
    """A (dims,) unit vector. It is comparable only with others of the same `model_id`."""
    model_id: str
    sample: FaceSample = field(repr=False)
    scene_colors: FloatArray = field(repr=False)
    """Coarse colors of the image and of the crop. They show whether two faces share a camera."""


@dataclass(frozen=True)
class Comparison:
    """The result of comparing two faces. `same` is whether `score` exceeds `threshold`."""

    same: bool
    score: float
    """The cosine similarity."""
    threshold: float
    """The threshold for this pair at the requested false match rate."""
    box_a: Box
    box_b: Box


@dataclass(frozen=True)
class Face(Match):
    """A face in one photo or frame."""

    source: str
    box: Box
    candidates: tuple[Candidate, ...] | None = None
    """`candidate`, then the other nearest people by descending score; None without `top`."""
    detection: DetectedFace | None = field(default=None, compare=False, repr=False)
    """The landmarks and embedding of a face in a still image."""


@dataclass(frozen=True)
class Sighting(Match):
    """One continuous appearance of a face: a track as stored in the log."""

    id: int
    source: str
    box: Box
    """Location of the face in `frame`."""
    frame: int
    """Index of the frame with the highest-quality sample."""
    start_s: float
    end_s: float
    logged_at: datetime
    started_at: datetime | None
    ended_at: datetime | None
    in_view: bool
    """True until the track terminates. Until then, the other fields can change."""
    stranger: int | None = None
    """Id of the stranger to which an unnamed sighting is assigned, until its samples expire."""


@dataclass(frozen=True)
class Stranger:
    """A cluster of unnamed sightings of one person. Its id is never reused."""

    id: int
    sightings: int
    first_at: datetime
    last_at: datetime
    sources: tuple[str, ...]
    """Sources of the sightings, most recent first."""
    best_sighting: int
    dismissed: bool = False
    start_s: float | None = None
    """The offset of the latest sighting in its recording, if that has no start time."""


@dataclass(frozen=True)
class Found:
    """A search result: a sighting that matches the probe face."""

    sighting: Sighting
    score: float


@dataclass(frozen=True)
class Unsearched:
    """The sightings of one source that a search cannot cover, because their faces have expired."""

    source: str
    sighting_count: int
    first_at: datetime | None
    """This and `last_at` are None for a recording without a start time."""
    last_at: datetime | None
    is_recording: bool
    """Whether the source is a file, from which a batch can rebuild the faces."""


@dataclass(frozen=True)
class RedactedFace:
    """A face over an interval in which it is always hidden, or always visible."""

    hidden: bool
    name: str | None
    """The kept person, or None for a hidden face."""
    score: float | None
    """The similarity to the kept person's photos."""
    box: Box
    """The location in `frame`."""
    frame: int
    """The index of the frame with the most confident detection. In an image, it and the times
    are 0."""
    start_s: float
    end_s: float


@dataclass(frozen=True)
class EnrolledPhoto:
    id: int
    source: str
    enrolled_at: datetime
    naming: int | None = None
    """The id of the naming that enrolled the photo, if any."""


@dataclass(frozen=True)
class Outage:
    """An interval without logging, because a camera was down or was not being watched."""

    source: str
    started_at: datetime
    ended_at: datetime | None
    """None while the outage is ongoing."""
    reason: str


@dataclass(frozen=True, eq=False)
class Observation:
    """One stored state of a sighting, with the features from which its match was computed."""

    sighting: Sighting
    sample: FaceSample
    """The best sample so far."""
    features: AggregatedFeatures
    is_overdue: bool = False
    """Whether the face has been clear for long enough to have been identified."""


class SightingEvidence(Protocol):
    """A sighting's progress between its events, for a single reader."""

    frame: Frame | None
    """A frame from the time of the best sample."""

    def pop_observations(self) -> list[Observation]:
        """Return the observations since the previous call, oldest first."""

    def excludes_gallery(self, observation: Observation) -> bool:
        """Return whether the face is clear, and dissimilar to every enrolled person."""

    def matches_sightings(self, observation: Observation, sighting_ids: Sequence[int]) -> bool:
        """Return whether the face is that of one of the ended sightings `sighting_ids`."""


@dataclass(frozen=True)
class Event:
    """A state change of a sighting. The sighting is stored before the event is emitted."""

    kind: EventKind
    sighting: Sighting
    evidence: SightingEvidence | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class DestinationStatus:
    """The delivery state of an alert destination in this process."""

    destination: str
    """A label without credentials."""
    kind: str
    """`webhook`, `mqtt` or `notify`."""
    last_delivered_at: datetime | None
    last_error: str | None
    """The cause of the latest failure, or None if the latest attempt succeeded."""
    pending_count: int


@dataclass(frozen=True)
class DeliveryResult:
    """The result of sending a test alert to one destination."""

    destination: str
    kind: str
    delivered: bool
    error: str | None


@dataclass(frozen=True, eq=False)
class TrackSnapshot:
    """The state of one track at one time, from which a sighting is stored."""

    track_id: int
    """Unique within one pipeline."""
    start_s: float
    end_s: float
    match: Match
    samples: tuple[FaceSample, ...]
    """The best samples by descending quality. The first gives the sighting's `box` and `frame`."""
    features: AggregatedFeatures


@dataclass(frozen=True, eq=False)
class TrackUpdate:
    """A pipeline's output for one track.

    Each track emits `arrived` once, `named` whenever its match changes to an enrolled person,
    `seen` about once per second otherwise, and `left` once.
    """

    kind: EventKind | Literal["seen"]
    snapshot: TrackSnapshot
    cohort: tuple[AggregatedFeatures, ...] = ()
    """Probe features of the concurrent tracks, in creation order. Only `left` updates have them.

    These are the other tracks that have been matched and have not terminated when the final
    match of this track is computed.
    """


@dataclass(frozen=True)
class Person:
    name: str
    photos: int


@dataclass(frozen=True)
class Naming(Person):
    """The person who results from naming a stranger or a sighting."""

    naming: int
    """The id with which the naming can be undone."""
    sightings: int
    """The number of sightings that the user named."""
    found: int
    """The number of other unknown sightings that match the person and received the name."""


@dataclass(frozen=True)
class NamingSample:
    """A face that naming would enrol."""

    sighting: int
    crop: bytes
    """JPEG."""


@dataclass(frozen=True, eq=False)
class EnrolmentSample:
    """A validated face sample with its templates, ready to be stored in the gallery."""

    source: str
    sample: FaceSample
    templates: Templates
    sighting_id: int | None = None
    """The sighting from which the sample was taken, if any."""


@dataclass(frozen=True)
class ModelFile:
    """A downloadable model and the state of its local file."""

    name: str
    role: str
    """`detector` or `embedder`."""
    licence: str
    size_bytes: int
    path: Path
    present: bool
    """Whether `path` exists and has the published SHA-256."""


@dataclass(frozen=True)
class AlignmentParameters:
    """Position of the mean face in an aligned image. Lengths are fractions of the image side."""

    eye_distance: float
    eye_y: float
    regularization: float
    """Higher values make the warp less sensitive to single landmarks, noisy in small faces."""
