import numpy as np
import pytest

from streamrec.descriptors import grab, scbp
from streamrec.descriptors.bands import BANDS


@pytest.mark.parametrize("config", [config for band in BANDS for config in band.descriptor_configs])
def test_folding_equals_averaging_with_the_mirror_image(config):
    face = np.random.default_rng(1).integers(0, 256, (config.side_px,) * 2, np.uint8)

    def describe_left_half(image):
        size = config.grid_size
        grid = size, size
        counts = grab(image, config.windows, grid) if config.windows else scbp(image, grid)
        return np.sqrt(counts[:, : size // 2], dtype=float).reshape(size**2 // 2, -1)

    mirrored = np.ascontiguousarray(face[:, ::-1])
    expected = (describe_left_half(face) + describe_left_half(mirrored)) / 2
    np.testing.assert_allclose(config.compute_features(face, yaw=0), expected, atol=1e-4)
