import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from streamrec.faces.crops import crop_square


@given(st.integers(-60, 60), st.integers(-60, 60), st.integers(1, 200), st.integers(1, 64))
@settings(derandomize=True, deadline=None)
def test_any_crop_has_the_requested_size(x, y, side, output_px):
    image = np.full((30, 40, 3), 7, np.uint8)
    crop = crop_square(image, x, y, side, output_px, cv2.BORDER_REPLICATE)
    assert crop.shape == (output_px, output_px, 3)
    assert (crop == 7).all()
