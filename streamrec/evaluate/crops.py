"""The papers' eye-based face alignment, and their image degradations."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from streamrec.values import FaceSample, FloatArray, Image

type AlignedFace = tuple[Image, FloatArray]
"""A grayscale uint8 crop and its (468, 2) float32 landmarks in crop pixels."""
type Degradation = Callable[[Image], Image]

_EYE_CORNER_INDICES = [[33, 133], [362, 263]]


@dataclass(frozen=True)
class CropLayout:
    """The size of an aligned crop and the position of the eyes in it."""

    width_px: int
    height_px: int
    eye_distance_px: float
    eye_row_px: float


GRAB_LAYOUT = CropLayout(130, 150, 70, 45)
"""The GRAB paper's crop, tight around the face."""
VIEW2_LAYOUT = CropLayout(130, 150, 44, 62)
"""The SCBP paper's crop for LFW: the center of an unscaled photo, including hair and chin."""
SQUARE_LAYOUT = CropLayout(128, 128, 64, 36)
"""The SCBP paper's crop for FERET and for its degradations."""


def align_by_eyes(sample: FaceSample, layout: CropLayout) -> AlignedFace:
    """Apply the similarity transform that maps the eye centers to those of `layout`."""
    gray = cv2.cvtColor(sample.crop, cv2.COLOR_BGR2GRAY)
    points = sample.landmarks[:, 0] + 1j * sample.landmarks[:, 1]
    left_eye, right_eye = points[_EYE_CORNER_INDICES].mean(axis=1)
    factor = layout.eye_distance_px / (right_eye - left_eye)  # complex: scale and rotation
    if abs(factor) < 0.9:  # warpAffine does not average, so downscaling would alias
        gray = cv2.GaussianBlur(gray, (0, 0), 0.5 * np.sqrt(abs(factor) ** -2 - 1))
    translation = layout.width_px / 2 + 1j * layout.eye_row_px - factor * (left_eye + right_eye) / 2
    origin = translation + (factor - 1) * (0.5 + 0.5j)  # the landmarks' origin is a pixel corner
    matrix = np.array(
        [[factor.real, -factor.imag, origin.real], [factor.imag, factor.real, origin.imag]]
    )
    size = layout.width_px, layout.height_px
    crop = cv2.warpAffine(gray, matrix, size, None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
    aligned_points = factor * points + translation
    landmarks = np.column_stack([aligned_points.real, aligned_points.imag]).astype(np.float32)
    return np.asarray(crop, np.uint8), landmarks


def downscale_image(image: Image, scale: float) -> Image:
    """Resize `image` by the factor `scale`, with area averaging."""
    size = [max(1, round(side_px * scale)) for side_px in image.shape[1::-1]]
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.uint8)


def reduce_resolution(image: Image, scale: float, interpolation: int = cv2.INTER_CUBIC) -> Image:
    """Downscale `image` by `scale`, then upscale it to its original size with `interpolation`."""
    downscaled = downscale_image(image, scale)
    upscaled = cv2.resize(downscaled, image.shape[1::-1], interpolation=interpolation)
    return np.asarray(upscaled, np.uint8)


def add_noise(image: Image, sigma: float) -> Image:
    """Add Gaussian noise with `sigma` as a fraction of 255. The pixel sum is the random seed."""
    noise = np.random.default_rng(int(image.sum())).normal(0, 255 * sigma, image.shape)
    return np.clip(np.rint(image + noise), 0, 255).astype(np.uint8)


def blur_image(image: Image, sigma_px: float) -> Image:
    """Apply a Gaussian blur truncated to 10x10 pixels, as in the SCBP paper."""
    kernel = cv2.getGaussianKernel(10, sigma_px)
    return np.asarray(cv2.sepFilter2D(image, -1, kernel, kernel), np.uint8)


def compress_image(image: Image, quality: int) -> Image:
    """Encode `image` as a JPEG of `quality` (0 to 100) and decode it again."""
    encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED), np.uint8)


DEGRADATIONS: dict[str, Degradation] = {
    **{f"noise {n / 100}": partial(add_noise, sigma=n / 100) for n in (1, 2, 3, 4, 5)},
    **{f"blur {n}": partial(blur_image, sigma_px=n) for n in (2, 4, 6, 8)},
    **{f"JPEG {n}": partial(compress_image, quality=n) for n in (60, 45, 30, 15)},
    **{
        f"resolution 1/{n}": partial(
            reduce_resolution, scale=1 / n, interpolation=cv2.INTER_NEAREST_EXACT
        )
        for n in (2, 3, 4, 5)
    },
}
"""The levels in section 4.3 of the SCBP paper. Each key has the form "<kind> <level>"."""
