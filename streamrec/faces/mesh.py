"""MediaPipe's 468-point face mesh: from a detection to a face sample with landmarks."""

import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from streamrec.core.settings import get_weights_directory
from streamrec.core.weights import NamedArrays, add_prefix, read_arrays, select_by_prefix
from streamrec.faces.crops import crop_square
from streamrec.faces.detection import Detection
from streamrec.faces.geometry import (
    MeanFace,
    compute_face_box,
    compute_face_width,
    compute_quality,
    estimate_roll,
)
from streamrec.faces.keypoints import extract_keypoints, fit_mean_face
from streamrec.faces.litert_model import INPUT_PX, load_litert_model
from streamrec.faces.refiner import REFINER_MAX_WIDTHS_PX, Refiner
from streamrec.faces.symmetry import has_rotational_symmetry
from streamrec.values import FaceSample, FloatArray, Image

ROI_SCALE = 1.5
"""The side of the region of interest (ROI) that the model expects, in face heights."""

_CROP_SCALE = 1.8
"""The side of a sample's crop, in detection sides."""
_MAX_CROP_PX = 240
"""Larger crops are downscaled to this, where the face is about as wide as its aligned image."""
_MIN_PRESENCE_CHECK_PX = 17
"""The model gives every smaller face a low presence logit, so the logit is ignored for them."""
_REJECTED_LOGIT = -5
"""A lower presence logit rejects a face in the first pass. Rejected faces are rated with it."""
_CERTAIN_LOGIT = 8
"""Below this presence logit, a detection is also tested for the symmetry of a wheel."""


class _Roi(NamedTuple):
    """A rotated square in crop pixels."""

    center: NDArray[np.floating]
    side: float
    roll: float


@dataclass(frozen=True, eq=False)
class MeshWeights:
    """The trained arrays that supplement the mesh model: `models/landmarks.npz`."""

    mean_face: MeanFace
    refiners: dict[int, Refiner]
    """Keyed by the exclusive maximum face width in pixels, in increasing order."""
    digest: str = ""

    def to_arrays(self) -> NamedArrays:
        arrays = dict(vars(self.mean_face))
        for max_width_px, refiner in self.refiners.items():
            arrays |= add_prefix(str(max_width_px), vars(refiner))
        return arrays

    def get_refiner(self, width_px: float) -> Refiner | None:
        """Return the refiner for a face of `width_px`, or None if the face needs none."""
        return next((refiner for limit, refiner in self.refiners.items() if width_px < limit), None)


@cache
def load_mesh_weights() -> MeshWeights:
    arrays = read_arrays(get_weights_directory() / "landmarks.npz")
    refiners = {
        max_width_px: Refiner(**select_by_prefix(arrays, str(max_width_px)))
        for max_width_px in REFINER_MAX_WIDTHS_PX
    }
    mean_face = MeanFace(arrays["points"], arrays["mirror"])
    return MeshWeights(mean_face, refiners, str(arrays["digest"]))


class FaceMesh:
    """Safe to share between threads."""

    def __init__(self, weights: MeshWeights) -> None:
        self._model = load_litert_model("face_landmark.tflite", black_level=0)
        self._weights = weights

    def extract_sample(
        self,
        image: Image,
        detection: Detection,
        frame_index: int = 0,
        allow_single_pass: bool = False,
    ) -> FaceSample | None:
        """Return the face at `detection`.

        If the mesh model rejects the face, the landmarks are the mean face in the pose of
        `detection.keypoints`, and the quality is low. The result is None without
        keypoints, and for an object that is not a face.

        `allow_single_pass` skips the second inference if the first ROI was accurate. It suits a
        sample that is aggregated with many others.
        """
        return self.extract_sample_with_logit(image, detection, frame_index, allow_single_pass)[0]

    def extract_sample_with_logit(
        self,
        image: Image,
        detection: Detection,
        frame_index: int = 0,
        allow_single_pass: bool = False,
    ) -> tuple[FaceSample | None, float]:
        """Return the result of `extract_sample`, and the logit that it is a face."""
        side = max(round(_CROP_SCALE * detection.side), 8)
        origin = round(detection.x - side / 2), round(detection.y - side / 2)
        crop = crop_square(image, *origin, side, min(side, _MAX_CROP_PX), cv2.BORDER_REPLICATE)
        scale = len(crop) / side
        center = (np.array([detection.x, detection.y]) - origin) * scale
        roi = _Roi(center, ROI_SCALE * detection.side * scale, detection.roll)
        prediction = self._predict_face(crop, roi, detection, allow_single_pass)
        landmarks, presence_logit = prediction or (None, _REJECTED_LOGIT)
        if (landmarks is None and not detection.keypoints) or (
            presence_logit < _CERTAIN_LOGIT and has_rotational_symmetry(crop)
        ):
            return None, _REJECTED_LOGIT
        mean_face = self._weights.mean_face
        if landmarks is not None:
            width_px = compute_face_width(landmarks) / scale
            if refiner := self._weights.get_refiner(width_px):
                gray = np.asarray(cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY), np.uint8)
                landmarks[:, :2] = refiner.refine_landmarks(gray, landmarks[:, :2], mean_face)
            box = compute_face_box(landmarks / np.float32(scale), origin)
        else:
            box, keypoints = detection.box, (np.array(detection.keypoints) - origin) * scale
            width_px = max(box.w, 1)
            landmarks = fit_mean_face(keypoints, width_px * scale, mean_face)
        visible_fraction = _compute_visible_fraction(landmarks[:, :2] / scale + origin, image)
        quality = visible_fraction**4 * compute_quality(landmarks, width_px, presence_logit)
        points = extract_keypoints(landmarks)[:, :2] / np.float32(scale) + np.array(
            origin, np.float32
        )
        sample = FaceSample(
            crop, landmarks, box, quality, frame_index, detection.confidence, points
        )
        return sample, presence_logit

    def _predict_face(
        self, crop: Image, roi: _Roi, detection: Detection, allow_single_pass: bool
    ) -> tuple[FloatArray, float] | None:
        """Return the landmarks and the presence logit, or None if the model rejects the face."""
        points, presence_logit = self.predict_landmarks(crop, *roi, mirrored=False)
        check_presence = detection.side > _MIN_PRESENCE_CHECK_PX or detection.confidence < 0.6
        if check_presence and presence_logit < _REJECTED_LOGIT:
            return None
        fitted_roi = _fit_roi(points)
        if not (allow_single_pass and _is_similar_roi(roi, fitted_roi)):
            # A mirrored second pass on the fitted ROI cancels much of the first pass's error.
            second_points, presence_logit = self.predict_landmarks(crop, *fitted_roi, mirrored=True)
            points = 0.35 * points + 0.65 * second_points
        # The lower the detector's confidence, the higher the required presence logit.
        if check_presence and presence_logit < max(8 * (0.7 - detection.confidence), 0):
            return None
        return points.astype(np.float32), presence_logit

    def predict_landmarks(
        self, crop: Image, center: NDArray[np.floating], side: float, roll: float, mirrored: bool
    ) -> tuple[FloatArray, float]:
        """Return (468, 3) landmarks in crop pixels, and the logit that the ROI contains a face."""
        scale = side / INPUT_PX
        linear = scale * _compute_rotation_matrix(roll) * [-1 if mirrored else 1, 1]
        origin = center - linear @ [INPUT_PX / 2, INPUT_PX / 2]
        # Landmark coordinates have their origin at a pixel's corner, OpenCV's at its center.
        to_crop = np.column_stack([linear, origin + linear @ [0.5, 0.5] - 0.5])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        warped = cv2.warpAffine(crop, to_crop, (INPUT_PX,) * 2, None, flags, cv2.BORDER_REPLICATE)
        points, presence_logit = self._model.run_inference(np.asarray(warped, np.uint8))
        points = points.reshape(-1, 3)
        if mirrored:
            points = points[self._weights.mean_face.mirror]
        landmarks = np.column_stack([points[:, :2] @ linear.T + origin, points[:, 2] * scale])
        return landmarks, presence_logit.item()


def _compute_rotation_matrix(roll: float) -> FloatArray:
    return np.array([[math.cos(roll), -math.sin(roll)], [math.sin(roll), math.cos(roll)]])


def _fit_roi(landmarks: FloatArray) -> _Roi:
    """Return the ROI in which the face has the position, size and roll that the model expects."""
    roll = estimate_roll(landmarks)
    rotation = _compute_rotation_matrix(roll)
    upright = rotation.T @ landmarks[:, :2].T
    low, high = upright.min(axis=1), upright.max(axis=1)
    return _Roi(rotation @ (low + high) / 2, ROI_SCALE * float((high - low).max()), roll)


def _is_similar_roi(first: _Roi, second: _Roi) -> bool:
    shift = math.dist(first.center, second.center) / first.side
    log_scale = abs(math.log(first.side / second.side))
    return shift < 0.06 and log_scale < 0.13 and abs(first.roll - second.roll) < 0.15


def _compute_visible_fraction(points: FloatArray, image: Image) -> float:
    (x, y), (height, width) = points.T, image.shape[:2]
    return np.count_nonzero((x >= 0) & (x <= width) & (y >= 0) & (y <= height)) / len(points)
