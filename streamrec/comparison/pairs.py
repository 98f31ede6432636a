"""The decision whether two faces show one person."""

import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from streamrec.capture.images import ImageSource
from streamrec.comparison.detection import select_face
from streamrec.core.parallel import limit_library_threads
from streamrec.core.settings import DEFAULT_FALSE_MATCH_RATE, ChannelOrder
from streamrec.enrolment.options import FaceChoice
from streamrec.errors import UsageError
from streamrec.faces.crops import resize_image
from streamrec.faces.geometry import compute_face_width, estimate_pose
from streamrec.features.extractor import FeatureExtractor
from streamrec.matching import verification
from streamrec.matching.projection import l2_normalize
from streamrec.recognition.face_models import FaceModels
from streamrec.values import Box, Comparison, DetectedFace, FaceSample, FloatArray

type FaceSource = ImageSource | DetectedFace

_MIN_FALSE_MATCH_RATE, _MAX_FALSE_MATCH_RATE = 1e-6, 0.5
_MIN_TURNED_YAW = 0.5
"""In radians. A shared pose beyond it makes different people as similar as a shared camera does."""


def compare_faces(
    models: FaceModels,
    a: FaceSource,
    b: FaceSource,
    *,
    false_match_rate: float = DEFAULT_FALSE_MATCH_RATE,
    face: FaceChoice | None = None,
    box_a: Box | None = None,
    box_b: Box | None = None,
    channel_order: ChannelOrder = "bgr",
) -> Comparison:
    """Compare one face of `a` with one of `b`, in the size band of the smaller face."""
    if not _MIN_FALSE_MATCH_RATE <= false_match_rate <= _MAX_FALSE_MATCH_RATE:
        raise UsageError(
            f"The false match rate must be from {_MIN_FALSE_MATCH_RATE:f} to "
            f"{_MAX_FALSE_MATCH_RATE}, not {false_match_rate}."
        )

    def resolve_face(source: FaceSource, box: Box | None, parameter: str) -> DetectedFace:
        if isinstance(source, DetectedFace):
            if box:
                raise UsageError(f"box_{parameter} applies to an image, not to a DetectedFace.")
            return source
        label = None if isinstance(source, str | os.PathLike) else f"Image {parameter}"
        return select_face(
            models, source, face=face, box=box, channel_order=channel_order, label=label
        )

    extractor = models.extractor
    with limit_library_threads():
        faces = resolve_face(a, box_a, "a"), resolve_face(b, box_b, "b")
        band_index = max(extractor.get_band_index(face.sample) for face in faces)
        vector_a, vector_b = (compute_band_vector(extractor, face, band_index) for face in faces)
    score = min(float(vector_a @ vector_b), 1.0)
    distances = compute_condition_distances(faces[:1], faces[1:])
    threshold = verification.compute_pair_thresholds(
        extractor.calibration, band_index, distances, false_match_rate
    ).item()
    return Comparison(score > threshold, score, threshold, faces[0].box, faces[1].box)


def compute_condition_distances(
    row_faces: Sequence[DetectedFace], column_faces: Sequence[DetectedFace]
) -> FloatArray:
    """Return the (rows, columns) scene distances, or 0 for a pair of turned faces."""

    def is_turned(face: DetectedFace) -> bool:
        return abs(estimate_pose(face.sample.landmarks)[0]) > _MIN_TURNED_YAW

    column_colors = np.array([face.scene_colors for face in column_faces])
    distances = np.array(
        [
            verification.compute_scene_distances(face.scene_colors, column_colors)
            for face in row_faces
        ]
    )
    distances[np.ix_(list(map(is_turned, row_faces)), list(map(is_turned, column_faces)))] = 0
    return distances


def compute_band_vector(
    extractor: FeatureExtractor, face: DetectedFace, band_index: int
) -> FloatArray:
    """Return the unit vector of `face` in its own band, or downscaled into a smaller one."""
    sample = face.sample
    if extractor.get_band_index(sample) != band_index:
        band = extractor.bands[band_index]
        # Neighboring bands overlap, so the typical width can belong to the larger one.
        width_px = min(band.typical_px, extractor.bands[band_index - 1].min_px - 1)
        sample = _downscale_sample(sample, width_px)
    elif face.embedding.size and face.model_id == extractor.model_id:
        return face.embedding
    return l2_normalize(extractor.extract_probe_features([sample]).sums[band_index])


def _downscale_sample(sample: FaceSample, width_px: int) -> FaceSample:
    side_px = round(len(sample.crop) * width_px / compute_face_width(sample.landmarks))
    return replace(
        sample,
        crop=resize_image(sample.crop, side_px, side_px),
        landmarks=sample.landmarks * np.float32(side_px / len(sample.crop)),
        box=Box.from_face_center(*sample.box.center, width_px),
    )
