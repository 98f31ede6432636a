"""The steps of SFace between two matrix products, fused so that they stay in the CPU's cache.

A feature map is (height, width, channels). Each of its rows is quantized to uint8 separately, with
the (step, minimum) in its row of `ranges`.
"""

import numpy as np
from numpy.typing import NDArray

from streamrec.core.jit import compile_kernel
from streamrec.values import FloatArray


@compile_kernel()
def extract_patches(padded_planes: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return the 3x3 neighborhoods in (3, height + 2, width + 2) planes as 27 channels."""
    height, width = padded_planes.shape[1] - 2, padded_planes.shape[2] - 2
    patches = np.empty((height, width, 27), np.uint8)
    for y in range(height):
        for channel in range(27):
            row = padded_planes[channel // 9, y + channel // 3 % 3, channel % 3 :]
            for x in range(width):
                patches[y, x, channel] = row[x]
    return patches


@compile_kernel(fastmath=True)
def run_depthwise_block(
    products: NDArray[np.int32],
    ranges: FloatArray,
    activation: FloatArray,
    depthwise: FloatArray,
    stride: int,
) -> tuple[NDArray[np.uint8], FloatArray]:
    """Activate `products`, apply a 3x3 depthwise convolution and a PReLU, and quantize the result.

    `depthwise` is (11, channels): nine weights, the bias and the slope.
    """
    height, width, channel_count = products.shape
    output = np.empty((height // stride, width // stride * channel_count), np.uint8)
    output_ranges = np.empty((len(output), 2), np.float32)
    # A ring buffer of activated rows with zero padding, and a fourth row that stays zero.
    rows = np.zeros((4, width + 2, channel_count), np.float32)
    result = np.empty((width // stride, channel_count), np.float32)
    next_y = 0
    for output_y in range(len(output)):
        y = output_y * stride
        while next_y < min(y + 2, height):
            activate_row(products[next_y], ranges[next_y], activation, rows[next_y % 3, 1:])
            next_y += 1
        above, below = (y - 1) % 3 if y else 3, (y + 1) % 3 if y + 1 < height else 3
        _convolve_row(rows[above], rows[y % 3], rows[below], depthwise, stride, result)
        quantize_row(result.reshape(-1), output[output_y], output_ranges[output_y])
    return output.reshape(len(output), -1, channel_count), output_ranges


@compile_kernel(fastmath=True)
def activate_row(
    products: NDArray[np.int32], row_range: FloatArray, activation: FloatArray, output: FloatArray
) -> None:
    """Dequantize one row of a pointwise convolution, and apply its bias and PReLU.

    `activation` is (4, channels): the weights' step, their sum, the bias and the slope.
    """
    channel_count = products.shape[1]
    scales, offsets = np.empty(channel_count, np.float32), np.empty(channel_count, np.float32)
    for c in range(channel_count):
        scales[c] = row_range[0] * activation[0, c]
        offsets[c] = row_range[1] * activation[1, c] + activation[2, c]
    for x in range(len(products)):
        for c in range(channel_count):
            value = np.float32(products[x, c]) * scales[c] + offsets[c]
            output[x, c] = _apply_prelu(value, activation[3, c])


@compile_kernel(fastmath=True)
def _convolve_row(
    above: FloatArray,
    center: FloatArray,
    below: FloatArray,
    weights: FloatArray,
    stride: int,
    output: FloatArray,
) -> None:
    for output_x in range(len(output)):
        for c in range(output.shape[1]):
            value = weights[9, c]
            for dx in range(3):
                x = np.uintp(output_x * stride + dx)
                value += weights[dx, c] * above[x, c] + weights[3 + dx, c] * center[x, c]
                value += weights[6 + dx, c] * below[x, c]
            output[output_x, c] = _apply_prelu(value, weights[10, c])


@compile_kernel(fastmath=True)
def quantize_row(values: FloatArray, output: NDArray[np.uint8], row_range: FloatArray) -> None:
    """Write `values` as uint8 to `output`, and their step and minimum to `row_range`."""
    # Integer maxima vectorize better. A float's bits order the positive values if they are read as
    # signed, and the negative ones if they are read as unsigned.
    signed, unsigned = values.view(np.int32), values.view(np.uint32)
    high_bits, low_bits = np.int32(0), np.uint32(0)
    for i in range(len(values)):
        high_bits, low_bits = max(high_bits, signed[i]), max(low_bits, unsigned[i])
    high = np.int32(high_bits).view(np.float32)
    low = min(np.uint32(low_bits).view(np.float32), np.float32(0))
    step = max((high - low) / np.float32(255), np.float32(1e-12))
    scale, offset = np.float32(1) / step, np.float32(0.5) - low / step
    for i in range(len(values)):
        output[i] = np.int32(values[i] * scale + offset)
    row_range[0], row_range[1] = step, low


@compile_kernel(fastmath=True)
def _apply_prelu(value: np.float32, slope: np.float32) -> np.float32:
    return value * (np.float32(1) if value > 0 else slope)
