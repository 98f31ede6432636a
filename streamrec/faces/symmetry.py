"""Rejection of wheels, fans, clocks and logos, which both detectors can mistake for faces."""

import cv2
import numpy as np

from streamrec.faces.crops import resize_image
from streamrec.values import Image

_MAX_FACE_CORRELATION = 0.75
"""Faces correlate with their rotated copies at 0.2 to 0.7, and most wheels above 0.85."""
_ANGLES_DEG = (72, 90, 120, 180)
_SIDE_PX, _MARGIN_PX = 44, 10
"""The margin is the range in which the center of rotation is searched."""


def has_rotational_symmetry(crop: Image) -> bool:
    """Return whether the middle of the square BGR `crop` resembles a rotated copy of itself."""
    gray = cv2.cvtColor(resize_image(crop, _SIDE_PX, _SIDE_PX), cv2.COLOR_BGR2GRAY)
    detail = gray - cv2.GaussianBlur(gray.astype(np.float32), (0, 0), 3)
    template_px = _SIDE_PX - 2 * _MARGIN_PX
    for angle in _ANGLES_DEG:
        transform = cv2.getRotationMatrix2D(((_SIDE_PX - 1) / 2,) * 2, angle, 1)
        transform[:, 2] -= _MARGIN_PX
        template = cv2.warpAffine(detail, transform, (template_px, template_px))
        if cv2.matchTemplate(detail, template, cv2.TM_CCOEFF_NORMED).max() > _MAX_FACE_CORRELATION:
            return True
    return False
