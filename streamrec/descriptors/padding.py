"""Input validation and border padding, shared by all descriptors."""

import cv2
import numpy as np

from streamrec.errors import UsageError
from streamrec.values import Image


def pad_image(grey: Image, margin_px: int, extra_right_px: int = 0) -> Image:
    """Validate `grey` and extend each side by `margin_px`, reflecting about the border pixels."""
    if not isinstance(grey, np.ndarray):
        raise UsageError(f"grey must be a two-dimensional uint8 array, not {type(grey).__name__}.")
    if grey.dtype != np.uint8 or grey.ndim != 2:
        raise UsageError(
            f"grey must be a two-dimensional uint8 array, not {grey.dtype} of shape {grey.shape}."
        )
    if not grey.size:
        raise UsageError(f"grey has no pixels: its shape is {grey.shape}.")
    margins = margin_px, margin_px, margin_px, margin_px + extra_right_px
    return np.asarray(cv2.copyMakeBorder(grey, *margins, cv2.BORDER_REFLECT_101))
