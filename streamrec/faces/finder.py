"""Detection and landmark prediction for all faces in a still image."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from streamrec.core.parallel import map_with_idle_workers
from streamrec.faces.crops import resize_image
from streamrec.faces.detection.factory import create_detector
from streamrec.faces.geometry import estimate_roll
from streamrec.faces.mesh import FaceMesh, MeshWeights, load_mesh_weights
from streamrec.values import Box, FaceSample, FloatArray, Image

_UPRIGHT_LOGIT = 15
"""Sideways and inverted faces do not reach this presence logit at a roll under 45 degrees."""
_MIN_ROTATED_LOGIT, _MIN_LOGIT_GAIN = 10, 6
"""An image is rotated if that gives this presence logit, and this much more than before."""
_ORIENTATION_SEARCH_PX = 640
_ORIENTATION_SEARCH_FACES = 2


class FaceFinder:
    """Safe to share between threads."""

    def __init__(
        self,
        detector_path: Path | None = None,
        weights: MeshWeights | None = None,
        device: str = "cpu",
    ) -> None:
        """`detector_path` is YuNet's file, or None for BlazeFace. `device` applies to YuNet."""
        self._detector = create_detector(detector_path, device=device)
        self._mesh = FaceMesh(weights or load_mesh_weights())

    def find_faces(self, image: Image) -> list[FaceSample]:
        """Return a sample of each face in a BGR `image` of any size, largest first.

        If `image` is sideways or upside down, the crops are upright. Boxes refer to `image`.
        """
        samples, logit = self._find_upright_faces(image)
        if logit < _UPRIGHT_LOGIT and (turn_count := self._find_rotation(image, logit)):
            rotated = np.ascontiguousarray(np.rot90(image, turn_count))
            samples = [
                _undo_rotation(sample, rotated, turn_count)
                for sample in self._find_upright_faces(rotated)[0]
            ]
        return sorted(samples, key=lambda sample: -sample.box.w)

    def _find_upright_faces(
        self, image: Image, max_count: int | None = None
    ) -> tuple[list[FaceSample], float]:
        """Return the samples, and the highest presence logit of a face with little roll."""
        samples: list[FaceSample] = []
        max_logit = -math.inf
        detections = self._detector.detect_faces(image)[:max_count]
        extract_sample = partial(self._mesh.extract_sample_with_logit, image)
        for sample, logit in map_with_idle_workers(extract_sample, detections):
            # From a detection on a part of a face, the mesh converges to the whole face again.
            if sample and not any(other.box.is_same_face(sample.box) for other in samples):
                samples.append(sample)
                if abs(estimate_roll(sample.landmarks)) < math.pi / 4:
                    max_logit = max(max_logit, logit)
        return samples, max_logit

    def _find_rotation(self, image: Image, upright_logit: float) -> int:
        """Return the number of counterclockwise quarter turns that make the faces upright."""
        scale = min(_ORIENTATION_SEARCH_PX / max(image.shape[:2]), 1)
        small = resize_image(image, *(math.ceil(scale * length) for length in image.shape[1::-1]))
        logits = [max(upright_logit + _MIN_LOGIT_GAIN, _MIN_ROTATED_LOGIT)]
        for turn_count in (1, 2, 3):
            rotated = np.ascontiguousarray(np.rot90(small, turn_count))
            logits.append(self._find_upright_faces(rotated, _ORIENTATION_SEARCH_FACES)[1])
        return int(np.argmax(logits))


def _undo_rotation(sample: FaceSample, rotated: Image, turn_count: int) -> FaceSample:
    """Move the box and keypoints from `rotated` to the original image. The box keeps its width."""

    def transform_points(points: FloatArray) -> FloatArray:
        (x, y), (height, width) = points.T, rotated.shape[:2]
        for _ in range(turn_count):
            x, y, width, height = height - y, x, height, width
        return np.stack([x, y], axis=-1)

    x, y = transform_points(np.array(sample.box.center)).tolist()
    keypoints = None if sample.keypoints is None else transform_points(sample.keypoints)
    return replace(sample, box=Box.from_face_center(x, y, sample.box.w), keypoints=keypoints)
