"""Resizing output frames while preserving their aspect ratio."""

from typing import cast

import cv2
import numpy as np

from streamrec.values import Image


def downscale_image(image: Image, max_side_px: int) -> Image:
    """Return `image` with no side above `max_side_px`. A smaller image is returned unchanged."""
    height, width = image.shape[:2]
    scale = max_side_px / max(height, width)
    return image if scale >= 1 else _scale_image(image, scale)


def letterbox_image(image: Image, width: int, height: int) -> Image:
    """Return a (height, width, 3) image: `image` scaled to fit, and centered between black bars.

    An image that is at most one pixel too small, as with odd dimensions, is only padded.
    """
    padding_x, padding_y = width - image.shape[1], height - image.shape[0]
    if padding_x == padding_y == 0:
        return image
    if {padding_x, padding_y} <= {0, 1}:
        padded = cv2.copyMakeBorder(image, 0, padding_y, 0, padding_x, cv2.BORDER_REPLICATE)
        return cast(Image, padded)
    scaled = _scale_image(image, min(width / image.shape[1], height / image.shape[0]))
    left, top = (width - scaled.shape[1]) // 2, (height - scaled.shape[0]) // 2
    canvas = np.zeros((height, width, 3), np.uint8)
    canvas[top : top + scaled.shape[0], left : left + scaled.shape[1]] = scaled
    return canvas


def _scale_image(image: Image, scale: float) -> Image:
    size = max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale))
    return cast(Image, cv2.resize(image, size, interpolation=cv2.INTER_AREA))
