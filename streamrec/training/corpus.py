"""Training data: the face in each labelled photo, and low-resolution copies of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from streamrec.capture.images import read_image
from streamrec.core.parallel import map_in_order
from streamrec.descriptors.bands import BANDS, SizeBand
from streamrec.faces.finder import FaceFinder
from streamrec.faces.geometry import compute_face_box, compute_face_width
from streamrec.values import FaceSample, FloatArray, Image


@dataclass(frozen=True, eq=False)
class DegradedSample:
    sample: FaceSample
    target_landmarks: FloatArray
    """(468, 2): the full-resolution landmarks, in the coordinates of `sample.crop`."""


@dataclass(frozen=True, eq=False)
class TrainingExample:
    person: str
    sample: FaceSample
    """At full resolution."""
    degraded: dict[str, DegradedSample]
    """By band name. A band is absent if the face was not detected at that size."""


def iter_examples(
    photos: Sequence[tuple[str, Path]], seed: int, finder: FaceFinder | None = None
) -> Iterator[TrainingExample | None]:
    """Yield the most central face of each (person, path), or None if the photo has no face."""
    finder = finder or FaceFinder()

    def build_example(photo_index: int) -> TrainingExample | None:
        person, path = photos[photo_index]
        sample = find_central_face(finder, read_image(path))
        if sample is None:
            return None
        rng = np.random.default_rng([seed, photo_index])
        degraded = {
            band.name: degraded_sample
            for band in BANDS[1:]
            if (degraded_sample := _degrade_sample(finder, sample, band, rng))
        }
        return TrainingExample(person, sample, degraded)

    return map_in_order(build_example, range(len(photos)))


def find_central_face(finder: FaceFinder, image: Image) -> FaceSample | None:
    image_center = np.array(image.shape[1::-1]) / 2
    return min(
        finder.find_faces(image),
        key=lambda sample: np.hypot(*(image_center - sample.box.center)),
        default=None,
    )


def _degrade_sample(
    finder: FaceFinder, original: FaceSample, band: SizeBand, rng: np.random.Generator
) -> DegradedSample | None:
    """Downscale the face into `band`, add artifacts, and detect it and its landmarks again."""
    width_px = rng.uniform(0.8 * band.typical_px, band.max_px)
    side_px = round(len(original.crop) * min(width_px / compute_face_width(original.landmarks), 1))
    downscaled = cv2.resize(original.crop, (side_px, side_px), interpolation=cv2.INTER_AREA)
    sample = find_central_face(finder, _add_camera_artifacts(np.asarray(downscaled, np.uint8), rng))
    if sample is None:
        return None
    # A crop this small is not resized, so its coordinates differ only by the offset of its box.
    landmarks = original.landmarks[:, :2] * np.float32(side_px / len(original.crop))
    box_in_crop = compute_face_box(sample.landmarks, (0, 0))
    offset = np.subtract(box_in_crop[:2], sample.box[:2], dtype=np.float32)
    return DegradedSample(sample, landmarks + offset)


def _add_camera_artifacts(image: Image, rng: np.random.Generator) -> Image:
    """Apply blur, noise and JPEG compression, with probability 0.5."""
    if rng.random() < 0.5:
        return image
    blurred = cv2.GaussianBlur(image, (5, 5), rng.uniform(0.2, 0.7))
    noisy = np.clip(blurred + rng.normal(0, rng.uniform(0, 3), image.shape), 0, 255)
    jpeg_options = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 96))]
    encoded = cv2.imencode(".jpg", np.rint(noisy).astype(np.uint8), jpeg_options)[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR), np.uint8)
