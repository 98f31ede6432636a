"""Selection of the face to enrol from an image, and its quality check."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from streamrec.enrolment.options import EnrolmentOptions
from streamrec.errors import EnrolmentError, FaceLocation
from streamrec.values import Box, FaceSample, Image

MIN_FACE_WIDTH_PX = 24
MIN_SHARPNESS = 0.19
"""Ordinary photos and surveillance faces score 0.22 to 0.6. Most faces fall below this under a
Gaussian blur whose sigma is 4% of their width."""
MIN_DOMINANT_WIDTH_RATIO = 1.5
"""How many times wider than every other face the dominant face of an image must be."""
MIN_BACKGROUND_WIDTH_RATIO = 3
"""A face this many times narrower than the dominant face is in the background."""

_MIN_VISIBLE_FRACTION, _MIN_RELATIVE_QUALITY = 0.9, 0.3
_PATCH_SIDE_PX = 32


def select_faces(
    samples: Sequence[FaceSample], image: Image, options: EnrolmentOptions
) -> list[FaceSample]:
    """Filter `samples`, which are sorted largest first, by `options.box` or `options.face`."""
    if region := options.box:
        inside = [sample for sample in samples if region.contains_point(*sample.box.center)]
        return _select_nearest(inside, region.center)
    if options.face == "center":
        return _select_nearest(samples, (image.shape[1] / 2, image.shape[0] / 2))
    return list(samples[:1] if options.face == "largest" else samples)


def find_dominant_face(samples: Sequence[FaceSample]) -> FaceSample | None:
    """Return the first of `samples`, sorted largest first, if it is alone or much the widest."""
    if len(samples) == 1 or (
        samples and samples[0].box.w >= MIN_DOMINANT_WIDTH_RATIO * samples[1].box.w
    ):
        return samples[0]
    return None


def find_subject_face(
    samples: Sequence[FaceSample], image_shape: tuple[int, ...]
) -> FaceSample | None:
    """Return the dominant face of a photo, unless another face could be its subject.

    A face cannot be the subject if it is far smaller, is cut by the border, or is of poor quality.
    """
    subject = find_dominant_face(samples)
    if subject and all(
        subject.box.w >= MIN_BACKGROUND_WIDTH_RATIO * other.box.w
        or other.quality < _MIN_RELATIVE_QUALITY * subject.quality
        or _compute_visible_fraction(other.box, image_shape) < _MIN_VISIBLE_FRACTION
        for other in samples[1:]
    ):
        return subject
    return None


def format_no_face_message(label: str, region: Box | None) -> str:
    return f"{label}: no face detected{' in the selected box' if region else ''}."


def create_refusal(label: str, reason: str) -> EnrolmentError:
    """Return the error for a failed check, which the option `force` skips."""
    return EnrolmentError(f"{label}: {reason}.", remedy="force")


def create_ambiguity_error(label: str, samples: Sequence[FaceSample]) -> EnrolmentError:
    """Return the error for an image with no dominant face. Its choices run from left to right."""
    choices = sorted(FaceLocation(sample.box) for sample in samples)
    return EnrolmentError(f"{label}: {len(samples)} faces detected.", remedy="box", choices=choices)


def check_quality(sample: FaceSample) -> str | None:
    """Return the reason why `sample` is unfit for enrolment, or None if it passes."""
    if sample.box.w < MIN_FACE_WIDTH_PX:
        return f"face is {sample.box.w} px wide, below the minimum of {MIN_FACE_WIDTH_PX} px"
    if (sharpness := compute_sharpness(sample)) < MIN_SHARPNESS:
        rounded_down = math.floor(100 * sharpness) / 100  # must not print as the minimum
        return f"face is too blurred (sharpness {rounded_down:.2f}, minimum {MIN_SHARPNESS})"
    return None


def compute_sharpness(sample: FaceSample) -> float:
    """Return the ratio of high-frequency detail to contrast in the inner face.

    The face is first resized to a side that every face reaches, so the ratio ignores its size.
    """
    points = sample.landmarks[:, :2]
    minimum, maximum = points.min(axis=0), points.max(axis=0)
    margin = 0.15 * (maximum - minimum)  # excludes the contour, where the background begins
    left, top = np.maximum(minimum + margin, 0).astype(int)
    right, bottom = (maximum - margin).astype(int) + 1
    gray = cv2.cvtColor(sample.crop[top:bottom, left:right], cv2.COLOR_BGR2GRAY).astype(np.float32)
    patch = cv2.resize(gray, (_PATCH_SIDE_PX, _PATCH_SIDE_PX), interpolation=cv2.INTER_AREA)
    fine_blur, coarse_blur = (cv2.GaussianBlur(patch, (0, 0), sigma) for sigma in (1, 4))
    detail = (patch - fine_blur)[2:-2, 2:-2]  # at the border, any gradient would count as detail
    return float(np.std(detail) / (np.std(patch - coarse_blur) + 1e-3))


def _compute_visible_fraction(box: Box, image_shape: tuple[int, ...]) -> float:
    width = min(box.x + box.w, image_shape[1]) - max(box.x, 0)
    height = min(box.y + box.h, image_shape[0]) - max(box.y, 0)
    return width * height / (box.w * box.h)


def _select_nearest(samples: Sequence[FaceSample], point: tuple[float, float]) -> list[FaceSample]:
    return sorted(samples, key=lambda sample: math.dist(sample.box.center, point))[:1]
