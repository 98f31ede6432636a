"""The fast SCBP kernel for the paper's six 7x7 eigenfilters.

The image is processed in vertical strips of 8 pixels, which fill one AVX2 register as int32. Each
filter runs down a strip as a transposed-form FIR filter: an input row is read once, and six
partial sums stay in registers. Every filter is even or odd along each axis, which leaves a quarter
of the multiplications. Cascaded filters commute, which leaves 21 of the 36 second-layer responses.
The kernel is a numba intrinsic, because numba would widen the values to 64 bits.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from streamrec.core.jit import compile_kernel
from streamrec.descriptors.cells import Codes
from streamrec.descriptors.filters import compute_mirror_signs, eigenfilters, quantize_filters
from streamrec.descriptors.padding import pad_image
from streamrec.descriptors.vector_ir import ArrayEmitter, emit_loop
from streamrec.values import Image

DEFAULT_FILTER_BANK = quantize_filters(eigenfilters())

_IDENTITY = 0
"""The index of the identity filter. With it, filter `i` gives the input of code map `i`."""
_FILTERS = np.concatenate([np.pad([[[1]]], ((0, 0), (3, 3), (3, 3))), DEFAULT_FILTER_BANK])
_X_SIGNS = compute_mirror_signs(_FILTERS)
_Y_SIGNS = compute_mirror_signs(_FILTERS.transpose(0, 2, 1))
_FILTERS_BY_COST = (_IDENTITY, 3, 1, 5, 4, 2, 6)
_CASCADES = [
    (first, second)
    for rank, first in enumerate(_FILTERS_BY_COST)
    for second in _FILTERS_BY_COST[: rank + 1]
    if first != _IDENTITY
]
"""The distinct pairs of filters. The cheaper one is second, because that layer is not shared."""
_CASCADE_COUNT = len(_CASCADES)
_STRIP_PX, _BLOCK_PX = 8, 32
_CACHE_LINE_BYTES = 64
_INT8_STRIP = ir.VectorType(ir.IntType(8), _STRIP_PX)
_INT32_STRIP = ir.VectorType(ir.IntType(32), _STRIP_PX)
_BIT_BLOCK = ir.VectorType(ir.IntType(1), _BLOCK_PX)
_INT8_BLOCK = ir.VectorType(ir.IntType(8), _BLOCK_PX)


def compute_default_codes(grey: Image) -> Codes:
    """Return the (7, height, width) SCBP codes of a grayscale image for the default filters."""
    padded_image = pad_image(grey, 6, extra_right_px=2 * _STRIP_PX)
    height, width = grey.shape
    codes = np.empty((7, height, -(-width // _BLOCK_PX) * _BLOCK_PX), np.uint8)
    _compute_codes(padded_image, width, codes)
    return codes[:, :, :width]


@compile_kernel()
def _compute_codes(padded_image: Image, width: int, codes: Codes) -> None:
    row_count = len(padded_image)
    size = 7 * row_count * 2 * _STRIP_PX
    buffer = np.empty(size + _CACHE_LINE_BYTES // 4, np.int32)
    start = -np.intp(buffer.ctypes.data) % _CACHE_LINE_BYTES // 4
    planes = buffer[start : start + size].reshape(7, row_count, 2 * _STRIP_PX)
    thresholds: NDArray[np.int32] = np.empty((-(-width // _STRIP_PX), _STRIP_PX), np.int32)
    for x in range(thresholds.size):
        thresholds[x // _STRIP_PX, x % _STRIP_PX] = -1 if 2 * x >= width else 0
    sign_bits = np.empty((_CASCADE_COUNT, row_count, codes.shape[2] // _STRIP_PX), np.uint8)
    _run_layers(padded_image, planes, thresholds, sign_bits, codes)  # type: ignore[call-arg]


@intrinsic
def _run_layers(
    typing_context: Any, image: Any, planes: Any, thresholds: Any, sign_bits: Any, codes: Any
) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        typed_arguments = zip(signature.args, arguments, strict=True)
        arrays = [ArrayEmitter(context, builder, *argument) for argument in typed_arguments]
        _KernelEmitter(builder, *arrays).emit_kernel()

    return types.void(image, planes, thresholds, sign_bits, codes), generate_code


class _KernelEmitter:
    """Emits the kernel. Each layer lags its input by 6 rows and one strip.

    `planes` is (7, rows, 16): the last two strips of each first-layer response. A row is one cache
    line, so that no load crosses a line. `thresholds` is (strips, 8), for responses that are odd
    in x: a tie sets the bit in the right half. `sign_bits` is (cascades, rows, strips), with one
    bit per pixel. Uninitialized values reach only discarded rows and columns.
    """

    def __init__(self, builder: Any, *arrays: ArrayEmitter) -> None:
        self.builder = builder
        self.image, self.planes, self.thresholds, self.sign_bits, self.codes = arrays

    def emit_kernel(self) -> None:
        builder = self.builder
        with emit_loop(builder, -2, self.thresholds.shape[0]) as strip:
            self._emit_input(builder.mul(builder.add(strip, strip.type(2)), strip.type(_STRIP_PX)))
            with builder.if_then(builder.icmp_signed(">=", strip, strip.type(-1))):
                self._emit_first_layer()
            with builder.if_then(builder.icmp_signed(">=", strip, strip.type(0))):
                self._emit_second_layer(strip)
        block_count = builder.udiv(self.codes.shape[2], cgutils.intp_t(_BLOCK_PX))
        with (
            emit_loop(builder, 0, self.codes.shape[1]) as y,
            emit_loop(builder, 0, block_count) as i,
        ):
            self._emit_codes(y, builder.mul(i, i.type(_BLOCK_PX)))

    def _emit_input(self, x: Any) -> None:
        with emit_loop(self.builder, 0, self.image.shape[0]) as y:
            pixels = self.image.load_value(_INT8_STRIP, y, x)
            self._emit_append(_IDENTITY, y, self.builder.zext(pixels, _INT32_STRIP))

    def _emit_first_layer(self) -> None:
        for k in range(1, 7):
            with self._emit_filter(_IDENTITY, k, first_row=0) as (y, response):
                self._emit_append(k, y, response)

    def _emit_second_layer(self, strip: Any) -> None:
        builder, odd_threshold = self.builder, self.thresholds.load_value(_INT32_STRIP, strip, 0)
        for index, (j, k) in enumerate(_CASCADES):
            threshold = odd_threshold if _X_SIGNS[j] != _X_SIGNS[k] else _INT32_STRIP(0)
            with self._emit_filter(j, k, first_row=6) as (y, response):
                is_above = builder.icmp_signed(">", response, threshold)
                bits = builder.bitcast(is_above, ir.IntType(_STRIP_PX))
                self.sign_bits.store_value(bits, index, y, strip)

    def _emit_codes(self, y: Any, x: Any) -> None:
        """Emit the seven codes of 32 pixels from their sign bits."""
        builder, code_maps = self.builder, [_INT8_BLOCK(0)] * 7
        position = builder.add(y, y.type(12)), builder.udiv(x, x.type(_STRIP_PX))
        for index, (j, k) in enumerate(_CASCADES):
            bits = self.sign_bits.load_value(ir.IntType(_BLOCK_PX), index, *position)
            is_above = builder.bitcast(bits, _BIT_BLOCK)
            for map_index, filter_index in {(j, k), (k, j)} - {(j, _IDENTITY)}:
                bit = builder.select(is_above, _INT8_BLOCK(1 << filter_index - 1), _INT8_BLOCK(0))
                code_maps[map_index] = builder.or_(code_maps[map_index], bit)
        for map_index, code in enumerate(code_maps):
            self.codes.store_value(code, map_index, y, x)

    def _emit_append(self, plane_index: int, y: Any, values: Any) -> None:
        previous = self.planes.load_value(_INT32_STRIP, plane_index, y, _STRIP_PX)
        self.planes.store_value(previous, plane_index, y, 0)
        self.planes.store_value(values, plane_index, y, _STRIP_PX)

    @contextmanager
    def _emit_filter(self, plane_index: int, k: int, first_row: int) -> Iterator[tuple[Any, Any]]:
        """Emit a loop over rows `y`, and yield `y` and filter `k`'s response to the last 7 rows."""
        builder = self.builder
        combine_x, combine_y = (
            builder.add if signs[k] > 0 else builder.sub for signs in (_X_SIGNS, _Y_SIGNS)
        )
        registers = [cgutils.alloca_once_value(builder, _INT32_STRIP(0)) for _ in range(6)]
        with emit_loop(builder, first_row, self.planes.shape[1]) as y:
            taps = [self.planes.load_value(_INT32_STRIP, plane_index, y, x) for x in range(7)]
            folded_taps = [*(combine_x(taps[x], taps[6 - x]) for x in range(3)), taps[3]]
            row_responses = [
                reduce(builder.add, map(builder.mul, folded_taps, weights, strict=True))
                for weights in (map(_INT32_STRIP, row) for row in _FILTERS[k, :4, :4].tolist())
            ]
            delayed = [_INT32_STRIP(0), *map(builder.load, registers)]
            *partial_sums, response = (
                *(builder.add(delayed[i], row_responses[i]) for i in range(4)),
                *(combine_y(delayed[i], row_responses[6 - i]) for i in range(4, 7)),
            )
            for partial_sum, register in zip(partial_sums, registers, strict=True):
                builder.store(partial_sum, register)
            yield y, response
