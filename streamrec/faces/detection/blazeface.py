"""MediaPipe's full-range face detector (BlazeFace), run in two stages.

The first stage scans tiles. The second stage runs on a crop around each low-confidence candidate
and each predicted position.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from streamrec.faces.crops import crop_rectangle, crop_square
from streamrec.faces.detection import MOTION_CELL_PX, Detection, MotionMask, suppress_duplicates
from streamrec.faces.detection.tiles import (
    Tile,
    TilingConfig,
    compute_image_tiles,
    compute_motion_tiles,
)
from streamrec.faces.litert_model import LiteRtModel, load_litert_model
from streamrec.values import Image, MapFunction

MODEL_FILE_NAME = "face_detection_full_range_sparse.tflite"

_CANDIDATE_CONFIDENCE = 0.22
"""The first-stage confidence from which a detection is passed to the second stage."""
_SECOND_STAGE_CONFIDENCE = 0.4
"""The minimum confidence of a second-stage detection."""
_SECOND_STAGE_INPUT_PX = 96
_SECOND_STAGE_CROP_SCALE = 4.5
"""The side of the second-stage crop, in face sides. Less context biases the boxes."""
_SECOND_STAGE_MIN_FACE_PX = 20
"""The second stage upscales its crop, which turns smaller clutter into false positives."""
_MIN_MOTION_FRACTION = 0.3
"""The fraction of a candidate's cells that must have changed for the second stage to run."""
_KEYPOINT_CONFIDENCE = 0.6
"""From this confidence, a face whose mirror image is detected is accepted without the mesh."""
_CERTAIN_CONFIDENCE = 0.75
"""The confidence from which the mirror image is not tested."""
_MOUTH_WIDTH_PER_EYE_DISTANCE = 0.83
_ANCHOR_STRIDE_PX = 4


class BlazeFaceDetector:
    """A `FaceDetector`. `map_function` runs the model on the tiles of one image."""

    def __init__(self, tiling: TilingConfig, map_function: MapFunction = map) -> None:
        self._tiling = tiling
        self._map_function = map_function
        _load_model(tiling.input_px)  # reports a damaged file before the first image

    def detect_faces(
        self,
        image: Image,
        motion_mask: MotionMask | None = None,
        predictions: Sequence[Detection] = (),
    ) -> list[Detection]:
        """Return the faces in the true cells of `motion_mask` and around `predictions`."""
        scored = self._run_first_stage(image, motion_mask)
        accepted = suppress_duplicates(
            detection for score, detection in scored if score >= self._tiling.accept_confidence
        )
        candidates = [
            detection
            for _, detection in scored
            if motion_mask is None or has_motion(detection, motion_mask)
        ]
        unverified = suppress_duplicates([*accepted, *predictions, *candidates])[len(accepted) :]
        results = self._map_function(lambda item: self._run_second_stage(image, item), unverified)
        verified = [detection for detections in results for detection in detections]
        verified.sort(key=lambda detection: -detection.confidence)
        return [
            self._verify_keypoints(image, detection)
            for detection in suppress_duplicates(accepted + verified)
        ]

    def _verify_keypoints(self, image: Image, detection: Detection) -> Detection:
        """Remove the keypoints of a detection whose mirror image is not detected, as in clutter."""
        if detection.keypoints is None or detection.confidence >= _CERTAIN_CONFIDENCE:
            return detection
        tile = _create_second_stage_tile(detection)
        crop = crop_square(
            image, tile.x, tile.y, tile.side, _SECOND_STAGE_INPUT_PX, cv2.BORDER_CONSTANT
        )
        mirrored = np.ascontiguousarray(crop[:, ::-1])
        whole_crop = Tile(0, 0, _SECOND_STAGE_INPUT_PX)
        faces = detect_in_tile(
            _SECOND_STAGE_INPUT_PX, mirrored, whole_crop, _SECOND_STAGE_CONFIDENCE
        )
        if any(face.box.contains_point(*(_SECOND_STAGE_INPUT_PX / 2,) * 2) for face in faces):
            return detection
        return replace(detection, keypoints=None)

    def _run_first_stage(
        self, image: Image, motion_mask: MotionMask | None
    ) -> list[tuple[float, Detection]]:
        """Return (score, detection) pairs by decreasing score.

        The score is the confidence, minus 1 if the tile truncates the face.
        """
        height, width = image.shape[:2]
        if motion_mask is None:
            tiles = compute_image_tiles(width, height, self._tiling)
        else:
            tiles = compute_motion_tiles(motion_mask, width, height, self._tiling)
        results = self._map_function(
            lambda tile: detect_in_tile(self._tiling.input_px, image, tile, _CANDIDATE_CONFIDENCE),
            tiles,
        )
        scored = [
            (detection.confidence - _is_truncated(detection, tile, image), detection)
            for tile, detections in zip(tiles, results, strict=True)
            for detection in detections
        ]
        return sorted(scored, key=lambda pair: -pair[0])

    def _run_second_stage(self, image: Image, candidate: Detection) -> list[Detection]:
        tile = _create_second_stage_tile(candidate)
        detections = detect_in_tile(_SECOND_STAGE_INPUT_PX, image, tile, _SECOND_STAGE_CONFIDENCE)
        min_side = max(candidate.side / 2, _SECOND_STAGE_MIN_FACE_PX)
        return [detection for detection in detections if detection.side > min_side]


def _load_model(height_px: int, aspect_ratio: float = 1) -> LiteRtModel:
    return load_litert_model(MODEL_FILE_NAME, -1, round(aspect_ratio * height_px), height_px)


def _create_second_stage_tile(detection: Detection) -> Tile:
    side = max(round(_SECOND_STAGE_CROP_SCALE * detection.side), 8)
    return Tile(round(detection.x - side / 2), round(detection.y - side / 2), side)


def detect_in_tile(
    input_px: int, image: Image, tile: Tile, min_confidence: float
) -> list[Detection]:
    """Return the faces above `min_confidence` by decreasing confidence, from one inference.

    `input_px` is the height to which `tile` is resized.
    """
    model = _load_model(input_px, tile.aspect_ratio)
    model_input = crop_rectangle(image, tile.box, *model.size_px, cv2.BORDER_CONSTANT)
    boxes, logits = model.run_inference(model_input)
    indices = np.flatnonzero(logits.ravel() > math.log(min_confidence / (1 - min_confidence)))
    if not indices.size:
        return []
    # Per anchor: the center offset, width, height, both eyes, the nose tip and the mouth center.
    rows = boxes[0, indices, :12].astype(np.float64).reshape(-1, 6, 2)
    anchors = np.divmod(indices, model.size_px[0] // _ANCHOR_STRIDE_PX)[::-1]
    rows[:, [0, 2, 3, 4, 5]] += (np.transpose(anchors)[:, None] + 0.5) * _ANCHOR_STRIDE_PX
    confidences = 1 / (1 + np.exp(-logits.ravel()[indices]))
    scale, detections = tile.side / input_px, []
    while confidences.any():
        best = confidences.argmax()
        is_same_face = np.hypot(*(rows[:, 0] - rows[best, 0]).T) <= 0.4 * abs(rows[best, 1, 0])
        # Low-confidence anchors would degrade the weighted mean of high-confidence ones.
        is_reliable = confidences >= min(confidences[best], _SECOND_STAGE_CONFIDENCE)
        weights = confidences * is_same_face * is_reliable
        row = np.tensordot(weights, rows, 1) * (scale / weights.sum())
        detections.append(_create_detection(row, tile, float(confidences[best])))
        confidences[is_same_face] = 0
    height, width = image.shape[:2]
    return [d for d in detections if 0 <= d.x < width and 0 <= d.y < height and d.side > 0]


def _create_detection(row: NDArray[np.float64], tile: Tile, confidence: float) -> Detection:
    """`row` is (6, 2) in image pixels relative to `tile`: the center, the size and four points."""
    center, _, left_eye, right_eye, nose, mouth = row + tile[:2]
    eye_line, keypoints = right_eye - left_eye, None
    if confidence >= _KEYPOINT_CONFIDENCE:
        half_mouth = _MOUTH_WIDTH_PER_EYE_DISTANCE / 2 * eye_line
        points = left_eye, right_eye, nose, mouth - half_mouth, mouth + half_mouth
        keypoints = tuple((float(x), float(y)) for x, y in points)
    x, y = center.tolist()
    return Detection(x, y, float(row[1, 0]), math.atan2(*eye_line[::-1]), confidence, keypoints)


def has_motion(detection: Detection, motion_mask: MotionMask) -> bool:
    """Return whether the image changed at `detection` itself, not only elsewhere in its tile."""
    top, left, bottom, right = (
        max(int((center + sign * 0.4 * detection.side) / MOTION_CELL_PX), 0)
        for sign in (-1, 1)
        for center in (detection.y, detection.x)
    )
    cells = motion_mask[top : bottom + 1, left : right + 1]
    return bool(cells.sum() > _MIN_MOTION_FRACTION * cells.size)


def _is_truncated(detection: Detection, tile: Tile, image: Image) -> bool:
    """Return whether a part of the face is inside `image` but outside `tile`."""
    (height, width), half_side = image.shape[:2], detection.side / 2
    corners = [
        (min(max(detection.x + offset, 0), width), min(max(detection.y + offset, 0), height))
        for offset in (-half_side, half_side)
    ]
    return any(tile.compute_edge_distance(x, y) < 0 for x, y in corners)
