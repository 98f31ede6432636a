"""The interface that every face detector implements, and the value that it returns."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from streamrec.values import Box, Image

MOTION_CELL_PX = 8
"""The side of the image area that one element of a `MotionMask` covers."""

type MotionMask = NDArray[np.bool]
"""(height // MOTION_CELL_PX, width // MOTION_CELL_PX), at least (1, 1): the cells to scan."""

_FACE_WIDTH_PER_SIDE = 0.88
_DUPLICATE_DISTANCE = 0.45
"""The normalized distance up to which two detections are the same face."""
_MIN_FACE_PX = 20
_MAX_FACES_PER_LONG_SIDE = 100


@dataclass(frozen=True)
class Detection:
    """The approximate location of a face: a square from brow to chin, in image pixels."""

    x: float
    y: float
    """The center of the square."""
    side: float
    roll: float
    """Clockwise, in radians."""
    confidence: float
    """0 to 1."""
    keypoints: tuple[tuple[float, float], ...] | None = None
    """Five (x, y) points as in `faces.keypoints`. They are present only if the confidence is high
    enough to accept the face when the mesh rejects it."""

    @property
    def box(self) -> Box:
        """An estimate of the box that the landmarks would give."""
        return Box.from_face_center(self.x, self.y, _FACE_WIDTH_PER_SIDE * self.side)

    def fit_to_box(self, box: Box, roll: float) -> Detection:
        """Return a detection with the center and width of `box`, and without keypoints."""
        return Detection(*box.center, box.w / _FACE_WIDTH_PER_SIDE, roll, self.confidence)

    def shift_center(self, dx: float, dy: float) -> Detection:
        """Return a detection that is translated by (`dx`, `dy`) pixels, without keypoints."""
        return Detection(self.x + dx, self.y + dy, self.side, self.roll, self.confidence)

    def compute_normalized_distance(self, other: Detection) -> float:
        """Return the distance between the centers, divided by the larger side."""
        return math.hypot(self.x - other.x, self.y - other.y) / max(self.side, other.side)


class FaceDetector(Protocol):
    """A stateless detector that is safe to share between threads."""

    def detect_faces(
        self,
        image: Image,
        motion_mask: MotionMask | None = None,
        predictions: Sequence[Detection] = (),
    ) -> list[Detection]:
        """Return one detection for each face in the requested regions of the BGR `image`.

        The regions are the true cells of `motion_mask` (the whole image if it is None) and the
        surroundings of `predictions`. Faces outside them may be returned too. Most video frames
        request no region, so that case must be cheap.
        """


def compute_min_face_width(width: int, height: int) -> float:
    """Return the smallest face width in pixels to search for. It grows with images above 1080p."""
    return max(_MIN_FACE_PX, max(width, height) / _MAX_FACES_PER_LONG_SIDE)


def suppress_duplicates(detections: Iterable[Detection]) -> list[Detection]:
    """Return the first detection of each face, in input order."""
    distinct: list[Detection] = []
    for detection in detections:
        if all(detection.compute_normalized_distance(d) > _DUPLICATE_DISTANCE for d in distinct):
            distinct.append(detection)
    return distinct
