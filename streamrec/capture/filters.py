"""FFmpeg filters that orient and deinterlace single frames."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import av
import numpy as np
from av.filter import Graph


class Orientation(NamedTuple):
    description: str
    filters: tuple[str, ...]
    swaps_axes: bool


_ORIENTATIONS = {
    (1, 0, 0, 1): Orientation("upright", (), False),
    (-1, 0, 0, 1): Orientation("flipped horizontally", ("hflip",), False),
    (1, 0, 0, -1): Orientation("flipped vertically", ("vflip",), False),
    (-1, 0, 0, -1): Orientation("rotated 180 degrees", ("hflip", "vflip"), False),
    (0, 1, -1, 0): Orientation("rotated 90 degrees clockwise", ("transpose=clock",), True),
    (0, -1, 1, 0): Orientation("rotated 270 degrees clockwise", ("transpose=cclock",), True),
    (0, 1, 1, 0): Orientation("transposed", ("transpose=cclock_flip",), True),
    (0, -1, -1, 0): Orientation("anti-transposed", ("transpose=clock_flip",), True),
}
"""By the entries (a, b, c, d) of a display matrix, which maps (x, y) to (ax + cy, bx + dy)."""

TEMPORAL_DEINTERLACER = "yadif=enable='eq(mod(n,3),2)'"
"""Takes (previous, current, current), and filters only the second of them.

yadif emits a frame when it receives the next, so repeating the current frame avoids a delay.
"""
SPATIAL_DEINTERLACER = "field=top"
"""Needs no other frame. The result has half the height."""

_COMB_BAND_COUNT = 24
_COMB_BAND_HEIGHT = 8
_COMB_COLUMN_COUNT = 96
_COMB_MIN_CONTRAST = 12
_COMB_MIN_FRACTION = 0.002


def get_orientation(frame: av.VideoFrame, rotate: int) -> Orientation:
    """Combine the frame's display matrix, rounded to right angles, with `rotate` degrees."""
    a, b, c, d = 1, 0, 0, 1
    if matrix := frame.side_data.get("DISPLAYMATRIX"):
        a, b, _, c, d = np.frombuffer(matrix, np.int32, 5).tolist()
        if abs(a) >= abs(b):
            a, b, c, d = -1 if a < 0 else 1, 0, 0, -1 if d < 0 else 1
        else:
            a, b, c, d = 0, -1 if b < 0 else 1, -1 if c < 0 else 1, 0
    for _ in range(rotate % 360 // 90):
        a, b, c, d = -b, a, -d, c
    return _ORIENTATIONS[a, b, c, d]


def detect_combing(frame: av.VideoFrame) -> bool:
    """Return whether the rows of `frame` alternate between two fields that show motion.

    Recorders often encode interlaced video as progressive. FFmpeg's idet filter would need
    consecutive frames and all of their pixels; this samples a grid in one frame.
    """
    pixel_format = frame.format
    if pixel_format.is_rgb or not pixel_format.is_planar or pixel_format.components[0].bits != 8:
        return False
    band_pitch = frame.height // _COMB_BAND_COUNT
    if band_pitch < _COMB_BAND_HEIGHT:
        return False
    luma = np.frombuffer(frame.planes[0], np.uint8).reshape(frame.height, -1)
    bands = luma[: band_pitch * _COMB_BAND_COUNT].reshape(_COMB_BAND_COUNT, band_pitch, -1)
    column_step = max(1, frame.width // _COMB_COLUMN_COUNT)
    samples = bands[:, :_COMB_BAND_HEIGHT, : frame.width : column_step].swapaxes(0, 1)
    rows = samples.astype(np.int16, order="C")
    # With the sign inverted on every second row, combing gives steps of equal sign.
    steps = rows[1:] - rows[:-1]
    steps[::2] *= -1
    is_combed = np.maximum(steps.min(axis=0), -steps.max(axis=0)) >= _COMB_MIN_CONTRAST
    return bool(np.count_nonzero(is_combed) > _COMB_MIN_FRACTION * is_combed.size)


class FilterChain:
    """A linear filter graph that is rebuilt when the filters or the frame format change."""

    def __init__(self) -> None:
        self._key: object = None
        self._graph = Graph()

    def filter_frames(
        self, filters: tuple[str, ...], frames: Sequence[av.VideoFrame]
    ) -> av.VideoFrame:
        """Push `frames`, which share one size and format, and return the last output."""
        result = frames[-1]
        key = filters, result.width, result.height, result.format.name
        if key != self._key:
            self._graph, self._key = _build_graph(filters, result), key
        for frame in frames:
            self._graph.vpush(frame)
            try:
                while True:
                    result = self._graph.vpull()
            except av.BlockingIOError:
                continue
        return result


def _build_graph(filters: Sequence[str], frame: av.VideoFrame) -> Graph:
    graph = Graph()
    graph.threads = 1
    source = graph.add_buffer(
        width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1, 1000)
    )
    nodes = [graph.add(*description.split("=", 1)) for description in filters]
    graph.link_nodes(source, *nodes, graph.add("buffersink")).configure()
    return graph
