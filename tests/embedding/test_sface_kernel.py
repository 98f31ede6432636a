import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from streamrec.embedding.sface_kernel import extract_patches, quantize_row, run_depthwise_block


def apply_prelu(values, slopes):
    return np.where(values > 0, values, slopes * values)


def compute_reference_block(products, ranges, activation, depthwise, stride):
    steps, sums, bias, slopes = activation
    values = products * steps * ranges[:, :1, None] + sums * ranges[:, 1:, None] + bias
    padded = np.pad(apply_prelu(values, slopes), ((1, 1), (1, 1), (0, 0)))
    windows = sliding_window_view(padded, (3, 3), (0, 1))[::stride, ::stride]
    convolved = np.einsum("yxcij,ijc->yxc", windows, depthwise[:9].reshape(3, 3, -1))
    return apply_prelu(convolved + depthwise[9], depthwise[10])


@pytest.mark.parametrize(("side", "channel_count", "stride"), [(7, 40, 1), (6, 32, 2), (1, 3, 1)])
def test_block_equals_the_reference_within_half_a_step(side, channel_count, stride):
    random = np.random.default_rng(0)
    arguments = (
        random.integers(-9, 9, (side, side, channel_count), np.int32),
        random.standard_normal((side, 2), np.float32),
        random.standard_normal((4, channel_count), np.float32),
        random.standard_normal((11, channel_count), np.float32),
        stride,
    )
    values, ranges = run_depthwise_block(*arguments)
    steps, minima = ranges.T[..., None, None]
    assert (abs(values * steps + minima - compute_reference_block(*arguments)) < 0.51 * steps).all()


@pytest.mark.parametrize("row", [[0, 0], [1, 3], [-3, -1], [-1, 2], [-0.0, 5]])
def test_quantized_row_spans_its_values_and_zero(row):
    values, row_range = np.empty(2, np.uint8), np.empty(2, np.float32)
    quantize_row(np.array(row, np.float32), values, row_range)
    assert values * row_range[0] + row_range[1] == pytest.approx(row, abs=0.01)


def test_patches_are_ordered_by_plane_then_row_then_column():
    planes = np.random.default_rng(0).integers(0, 256, (3, 6, 7), np.uint8)
    expected = sliding_window_view(planes, (3, 3, 3)).reshape(4, 5, 27)
    assert np.array_equal(extract_patches(planes), expected)
