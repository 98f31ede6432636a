"""The YuNet face detector (Wu, Peng and Yu, 2023), run on image regions of any size."""

import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from streamrec.faces.crops import resize_image
from streamrec.faces.detection import (
    MOTION_CELL_PX,
    Detection,
    MotionMask,
    compute_min_face_width,
    suppress_duplicates,
)
from streamrec.faces.onnx_session import InferenceFunction, create_inference_function, parse_model
from streamrec.values import Image, MapFunction

_MIN_CONFIDENCE = 0.7
_MIN_VIDEO_CONFIDENCE = 0.6
"""In video, a face must be detected repeatedly before it is logged."""
_STRIDES_PX = (8, 16, 32)
_PHOTO_INPUT_PX = (128, 2048)
"""The range into which the long side of a photo is resized."""
_VIDEO_FACE_PX = 15
"""The width in the model input of the smallest face that is searched for in video."""
_PYRAMID_STEP, _MAX_FACE_PX = 3, 200
"""The model misses faces much larger than `_MAX_FACE_PX`, so larger inputs are also downscaled."""
_PREDICTION_CROP_SCALE, _PREDICTION_INPUT_PX = 2.5, 128
_MOTION_MARGIN_CELLS = 3
_MIN_MOTION_CELLS = 3
_MAX_OVERLAP = 0.3
"""The intersection over union above which two boxes are one face."""
_SIDE_PER_HEIGHT, _CENTER_OFFSET_PER_HEIGHT = 0.9, 0.05
"""From YuNet's box, which includes the forehead, to the square of a `Detection`."""

type _Candidates = NDArray[np.float64]
"""(count, 15) rows: center x, y, width, height, five (x, y) keypoints, and the confidence."""


class _Region(NamedTuple):
    """A rectangle in image pixels, with the scale and confidence at which it is searched."""

    left: int
    top: int
    right: int
    bottom: int
    scale: float
    min_confidence: float


class YuNetDetector:
    """A `FaceDetector`. `map_function` runs the model on the regions of one image."""

    def __init__(
        self,
        model_path: Path,
        map_function: MapFunction = map,
        min_confidence: float | None = None,
        device: str = "cpu",
    ) -> None:
        self._min_confidence = min_confidence or _MIN_CONFIDENCE
        self._run_inference = _load_model(model_path, device)
        self._map_function = map_function

    def detect_faces(
        self,
        image: Image,
        motion_mask: MotionMask | None = None,
        predictions: Sequence[Detection] = (),
    ) -> list[Detection]:
        """Return the faces in the true cells of `motion_mask` and around `predictions`."""
        height, width = image.shape[:2]
        if motion_mask is None:
            scale = float(np.clip(max(width, height), *_PHOTO_INPUT_PX)) / max(width, height)
            regions = _build_pyramid(_Region(0, 0, width, height, scale, self._min_confidence))
            return self._detect_in_regions(image, regions)
        # A changed region may contain only a part of a face, so its results are only proposals.
        proposals = self._detect_in_regions(image, _find_motion_regions(motion_mask, width, height))
        targets = suppress_duplicates([*proposals, *predictions])
        regions = [_create_face_region(target, width, height) for target in targets]
        return self._detect_in_regions(image, regions)

    def _detect_in_regions(self, image: Image, regions: Sequence[_Region]) -> list[Detection]:
        regions = [r for r in regions if r.left < r.right and r.top < r.bottom]
        if not regions:
            return []
        results = self._map_function(lambda region: self._find_candidates(image, region), regions)
        return [_create_detection(row) for row in _merge_candidates(np.vstack(list(results)))]

    def _find_candidates(self, image: Image, region: _Region) -> _Candidates:
        crop = image[region.top : region.bottom, region.left : region.right]
        width, height = (max(round(length * region.scale), 1) for length in crop.shape[1::-1])
        padded_width, padded_height = (-(-length // 32) * 32 for length in (width, height))
        batch = np.zeros((1, 3, padded_height, padded_width), np.float32)
        for plane, channel in zip(
            batch[0], cv2.split(resize_image(crop, width, height)), strict=True
        ):
            plane[:height, :width] = channel
        outputs = self._run_inference(batch)
        scales, origin = np.divide(crop.shape[1::-1], (width, height)), region[:2]
        candidates = [np.empty((0, 15))]
        for level, stride in enumerate(_STRIDES_PX):
            class_scores, object_scores, boxes, keypoints = (o[0] for o in outputs[level::3])
            squared_confidences = (class_scores * object_scores).ravel()
            hits = np.flatnonzero(squared_confidences > region.min_confidence**2)
            if not hits.size:
                continue
            anchors = np.transpose(np.divmod(hits, padded_width // stride)[::-1])
            step = stride * scales
            centers = (boxes[hits, :2] + anchors) * step + origin
            # Keypoints have their origin at a pixel's center, ours at its corner.
            points = (keypoints[hits].reshape(-1, 5, 2) + anchors[:, None]) * step + origin
            points = (points + 0.5 * scales).reshape(-1, 10)
            sizes = np.exp(boxes[hits, 2:]) * step
            candidates.append(
                np.column_stack([centers, sizes, points, np.sqrt(squared_confidences[hits])])
            )
        return np.vstack(candidates)


@cache
def _load_model(path: Path, device: str) -> InferenceFunction:
    """Load the model with a dynamic input size; the file declares 640x640."""
    model = parse_model(path, path.read_bytes())
    del model.graph.value_info[:]
    _, _, height, width = model.graph.input[0].type.tensor_type.shape.dim
    height.dim_param, width.dim_param = "height", "width"
    for output in model.graph.output:
        output.type.tensor_type.shape.dim[1].dim_param = f"{output.name}_anchors"
    return create_inference_function(path, model, device)


def _build_pyramid(region: _Region) -> list[_Region]:
    """Return `region` at its own scale and at the smaller ones that its largest face needs."""
    short_side = min(region.right - region.left, region.bottom - region.top)
    levels = [region]
    while short_side * levels[-1].scale > _MAX_FACE_PX:
        levels.append(region._replace(scale=levels[-1].scale / _PYRAMID_STEP))
    return levels


def _find_motion_regions(motion_mask: MotionMask, width: int, height: int) -> list[_Region]:
    """Return the padded bounding rectangle of each group of changed cells, at each scale."""
    if not motion_mask.any():
        return []
    kernel = np.ones((2 * _MOTION_MARGIN_CELLS + 1,) * 2, np.uint8)
    padded_mask = cv2.dilate(motion_mask.view(np.uint8), kernel)
    contours, _ = cv2.findContours(padded_mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    scale, regions = _VIDEO_FACE_PX / compute_min_face_width(width, height), []
    for x, y, columns, rows in map(cv2.boundingRect, contours):
        if motion_mask[y : y + rows, x : x + columns].sum() >= _MIN_MOTION_CELLS:
            left, top, right, bottom = (MOTION_CELL_PX * i for i in (x, y, x + columns, y + rows))
            regions += _build_pyramid(
                _Region(
                    left, top, min(right, width), min(bottom, height), scale, _MIN_VIDEO_CONFIDENCE
                )
            )
    return regions


def _create_face_region(face: Detection, width: int, height: int) -> _Region:
    side = max(round(_PREDICTION_CROP_SCALE * face.side), 8)
    left, top = round(face.x - side / 2), round(face.y - side / 2)
    bounds = max(left, 0), max(top, 0), min(left + side, width), min(top + side, height)
    return _Region(*bounds, _PREDICTION_INPUT_PX / side, _MIN_VIDEO_CONFIDENCE)


def _merge_candidates(candidates: _Candidates) -> list[_Candidates]:
    """Return one row per face by decreasing confidence: non-maximum suppression with averaging."""
    remaining, faces = candidates[np.argsort(-candidates[:, 14], kind="stable")], []
    while len(remaining):
        best, half_sizes = remaining[0].copy(), remaining[:, 2:4] / 2
        low, high = remaining[:, :2] - half_sizes, remaining[:, :2] + half_sizes
        intersections = (np.minimum(high, high[0]) - np.maximum(low, low[0])).clip(0).prod(axis=1)
        areas = remaining[:, 2] * remaining[:, 3]
        overlaps = intersections / (areas + areas[0] - intersections)
        weights = (overlaps > 0.5) * np.exp(20 * (remaining[:, 14] - best[14]))
        best[:14] = weights @ remaining[:, :14] / weights.sum()
        faces.append(best)
        remaining = remaining[overlaps <= _MAX_OVERLAP]
    return faces


def _create_detection(row: _Candidates) -> Detection:
    x, y, _, height = row[:4].tolist()
    keypoints = row[4:14].reshape(5, 2)
    # Unlike the line through the eyes, the line from the eyes to the mouth is stable in profile.
    down_x, down_y = keypoints[3:].mean(axis=0) - keypoints[:2].mean(axis=0)
    return Detection(
        x,
        y + _CENTER_OFFSET_PER_HEIGHT * height,
        _SIDE_PER_HEIGHT * height,
        math.atan2(-down_x, down_y),
        float(row[14]),
        tuple((point[0], point[1]) for point in keypoints.tolist()),
    )
