"""BlazeFace's image pyramid: tiles in which every face has a detectable size."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamrec.faces.detection import MOTION_CELL_PX, MotionMask, compute_min_face_width
from streamrec.values import Box

_ASPECT_RATIOS = (1, 1.5, 2, 2.5, 3, 3.5)
"""Of the tiles for changed regions. Each needs an interpreter of its own."""


class TilingConfig(NamedTuple):
    """The resolution at which the detector scans an image."""

    input_px: int
    """The height of the model input to which each tile is resized."""
    min_face_px: float
    """The narrowest detectable face, in pixels of the model input."""
    max_scale_step: float
    """The largest ratio between the tile sides of consecutive pyramid levels."""
    overlap: float
    """A level's margin, in widths of the largest face that the previous level can miss."""
    accept_confidence: float
    """The confidence from which a detection skips the second stage."""

    @property
    def min_face_fraction(self) -> float:
        """The narrowest detectable face, as a fraction of the tile side."""
        return self.min_face_px / self.input_px


PHOTO_TILING = TilingConfig(
    input_px=192, min_face_px=11.3, max_scale_step=3.0, overlap=0.65, accept_confidence=0.4
)
"""A photo is scanned once, and a more accurate box gives a more accurate alignment."""
VIDEO_TILING = TilingConfig(
    input_px=128, min_face_px=11, max_scale_step=3.5, overlap=0.55, accept_confidence=0.55
)
"""Video is scanned repeatedly, and small tiles include less static background."""


class Tile(NamedTuple):
    """A rectangle in image pixels. It can extend beyond the image."""

    x: int
    y: int
    side: int
    """The height."""
    aspect_ratio: float = 1

    @property
    def box(self) -> Box:
        return Box(self.x, self.y, round(self.aspect_ratio * self.side), self.side)

    def compute_edge_distance(self, x: float, y: float) -> float:
        """Return the distance from (`x`, `y`) to the nearest edge; negative outside the tile."""
        return min(x - self.x, y - self.y, self.x + self.box.w - x, self.y + self.side - y)


class PyramidLevel(NamedTuple):
    """One tile size, in image pixels."""

    side: int
    margin: int
    """The minimum distance from a face's center to the edges of its tile."""

    def create_tile(
        self, x: float, y: float, width: int, height: int, aspect_ratio: float = 1
    ) -> Tile:
        """Return the tile nearest to the corner (`x`, `y`) with the least area off the image."""
        left, top = (
            min(max(round(start), 0), max_start) if max_start > 0 else max_start // 2
            for start, max_start in (
                (x, width - round(aspect_ratio * self.side)),
                (y, height - self.side),
            )
        )
        return Tile(left, top, self.side, aspect_ratio)


def compute_image_tiles(width: int, height: int, config: TilingConfig) -> list[Tile]:
    """Return the tiles of all levels over a whole image, overlapping by each level's margin."""
    tiles = []
    for level in _build_pyramid(width, height, config):
        xs, ys = (_compute_tile_starts(length, level) for length in (width, height))
        tiles += [level.create_tile(x, y, width, height) for y in ys for x in xs]
    return tiles


def compute_motion_tiles(
    motion_mask: MotionMask, width: int, height: int, config: TilingConfig
) -> list[Tile]:
    """Return few tiles per level that contain the true cells of `motion_mask` within the margin.

    Tiles are placed greedily from the top left. A tile is omitted if it has too few true cells
    for a face of its level.
    """
    if not motion_mask.any():
        return []
    rows, columns = np.nonzero(motion_mask)
    tiles = []
    for level in _build_pyramid(width, height, config):
        face_cell_count = (config.min_face_fraction * level.side / MOTION_CELL_PX) ** 2
        min_cell_count = max(0.5 * face_cell_count, 3)
        xs, ys = (columns + 0.5) * MOTION_CELL_PX, (rows + 0.5) * MOTION_CELL_PX
        while len(ys) >= min_cell_count:
            top = level.create_tile(0, ys[0] - level.margin, width, height).y
            in_row = _is_before_margin(ys, top + level.side, level, height)
            row_xs = np.unique(xs[in_row])
            aspect_ratio = _select_aspect_ratio(row_xs, level, width)
            tile = level.create_tile(row_xs[0] - level.margin, top, width, height, aspect_ratio)
            in_tile = in_row & _is_before_margin(xs, tile.x + tile.box.w, level, width)
            if in_tile.sum() >= min_cell_count:
                tiles.append(tile)
            xs, ys = xs[~in_tile], ys[~in_tile]
    return tiles


def _build_pyramid(width: int, height: int, config: TilingConfig) -> list[PyramidLevel]:
    """Return the levels by decreasing tile side. The first covers the whole image."""
    long_side = max(width, height)
    min_side = compute_min_face_width(width, height) / config.min_face_fraction
    # A small image can be a tight crop or a thumbnail: pad it to limit the upscaling.
    first_side = max(round(1.3 * long_side), 64) if long_side < 0.75 * min_side else long_side
    levels = [PyramidLevel(first_side, 0)]
    step_count = math.ceil(math.log(long_side / (1.15 * min_side), config.max_scale_step))
    for step in range(1, step_count + 1):
        side = long_side * (min_side / long_side) ** (step / step_count)
        margin = math.ceil(config.overlap * config.min_face_fraction * levels[-1].side)
        levels.append(PyramidLevel(int(side), margin))
    return levels


def _compute_tile_starts(length: int, level: PyramidLevel) -> list[float]:
    tile_count = math.ceil(max(length - 2 * level.margin, 1) / (level.side - 2 * level.margin))
    return [index * (length - level.side) / max(tile_count - 1, 1) for index in range(tile_count)]


def _select_aspect_ratio(xs: NDArray[np.floating], level: PyramidLevel, width: int) -> float:
    """Return the shape of one tile for the first run of the ascending `xs`.

    It needs no margins inside the run, which are a third of a row of square tiles.
    """
    if not level.margin:
        return 1
    last_x = xs[np.argmax(np.diff(xs, append=np.inf) > level.side / 2)]
    length = min(last_x + level.margin, width) - max(xs[0] - level.margin, 0)
    return next(
        (ratio for ratio in _ASPECT_RATIOS if ratio * level.side >= length), _ASPECT_RATIOS[-1]
    )


def _is_before_margin(
    coordinates: NDArray[np.floating], end: int, level: PyramidLevel, length: int
) -> NDArray[np.bool]:
    """Test `coordinates` on one axis. A tile that reaches the image border has no end margin."""
    return coordinates <= (end - level.margin if end < length else np.inf)
