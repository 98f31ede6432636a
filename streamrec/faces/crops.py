"""Cropping and resizing of images."""

import cv2
import numpy as np

from streamrec.values import Box, Image


def resize_image(image: Image, width: int, height: int) -> Image:
    """Resize without aliasing. Repeated halving is several times faster than `INTER_AREA`."""
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        half_size = image.shape[1] // 2, image.shape[0] // 2
        image = np.asarray(cv2.resize(image, half_size, interpolation=cv2.INTER_LINEAR), np.uint8)
    return np.asarray(cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR), np.uint8)


def crop_square(image: Image, x: int, y: int, side: int, output_px: int, border_type: int) -> Image:
    """Return the square with the top-left corner (`x`, `y`), resized to `output_px` a side.

    The OpenCV `border_type` fills the area outside `image`.
    """
    return crop_rectangle(image, Box(x, y, side, side), output_px, output_px, border_type)


def crop_rectangle(image: Image, box: Box, width: int, height: int, border_type: int) -> Image:
    """Return `box` of `image`, resized to `width` and `height`. See `crop_square`."""
    left, right, x0, x1 = _clip_interval(box.x, box.w, image.shape[1], width)
    top, bottom, y0, y1 = _clip_interval(box.y, box.h, image.shape[0], height)
    content = resize_image(image[top:bottom, left:right], x1 - x0, y1 - y0)
    if content.shape[:2] == (height, width):
        return content
    padded = cv2.copyMakeBorder(content, y0, height - y1, x0, width - x1, border_type)
    return np.asarray(padded, np.uint8)


def _clip_interval(
    start: int, length: int, limit: int, output_px: int
) -> tuple[int, int, int, int]:
    """Return the non-empty part of an interval within 0 to `limit`, and its part of the output."""
    low = min(max(start, 0), limit - 1)
    high = max(min(start + length, limit), low + 1)
    scale = output_px / length
    output_low = min(max(round((low - start) * scale), 0), output_px - 1)
    return low, high, output_low, min(max(round((high - start) * scale), output_low + 1), output_px)
