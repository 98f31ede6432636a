"""An overview of a redacted copy. It is made from the copy's frames, so it shows no hidden face."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import batched

import cv2
import numpy as np

from streamrec.faces.crops import crop_square
from streamrec.outputs.video.scaling import letterbox_image
from streamrec.outputs.video.text import render_label
from streamrec.values import Frame, Image, RedactedFace

_SHEET_WIDTH_PX = 1920
_FACE_TILE_PX, _MAX_FACE_COUNT = 160, 120
_FRAME_COLUMN_COUNT, _MAX_FRAME_COUNT = 5, 40
_LABEL_PX = 14


class ContactSheet:
    """Each kept face with its name, the lowest scores first, above evenly spaced frames."""

    def __init__(self, faces: Iterable[RedactedFace], frame_count: int) -> None:
        kept_faces = sorted((f for f in faces if not f.hidden), key=lambda face: face.score or 0)
        self._faces_by_frame: dict[int, list[RedactedFace]] = defaultdict(list)
        for face in kept_faces[:_MAX_FACE_COUNT]:
            self._faces_by_frame[face.frame].append(face)
        self._face_tiles: list[tuple[float, Image]] = []
        self._frame_indices = set(np.linspace(0, frame_count - 1, _MAX_FRAME_COUNT).round())
        self._frame_width_px = _SHEET_WIDTH_PX // min(frame_count, _FRAME_COLUMN_COUNT)
        self._frame_tiles: list[Image] = []

    def add_frame(self, frame: Frame) -> None:
        """Call it for every frame, after its faces are hidden."""
        for face in self._faces_by_frame.get(frame.index, ()):
            (x, y), side = face.box.center, 2 * face.box.w
            left, top = round(x - side / 2), round(y - side / 2)
            tile = crop_square(frame.image, left, top, side, _FACE_TILE_PX, cv2.BORDER_CONSTANT)
            label = f"{frame.time_s:.1f} s {face.name}"
            self._face_tiles.append((face.score or 0, _add_label(tile, label)))
        if frame.index in self._frame_indices:
            height, width = (self._frame_tiles or [frame.image])[0].shape[:2]
            height_px = round(self._frame_width_px * np.clip(height / width, 0.1, 2))
            tile = letterbox_image(frame.image, self._frame_width_px, height_px)
            self._frame_tiles.append(_add_label(tile, f"{frame.time_s:.1f} s"))

    def render_image(self) -> Image:
        face_tiles = [tile for _, tile in sorted(self._face_tiles, key=lambda item: item[0])]
        return np.vstack(_arrange_rows(face_tiles) + _arrange_rows(self._frame_tiles))


def _add_label(tile: Image, text: str) -> Image:
    """Return a copy of `tile` with `text` in its top left corner, clipped to its width."""
    tile = tile.copy()
    label = render_label(text, _LABEL_PX, (0, 0, 0), (255, 255, 255))[:, : tile.shape[1]]
    tile[: len(label), : label.shape[1]] = label
    return tile


def _arrange_rows(tiles: Sequence[Image]) -> list[Image]:
    """Return rows of the sheet's width, from `tiles` of one size."""
    if not tiles:
        return []
    column_count = _SHEET_WIDTH_PX // tiles[0].shape[1]
    rows = (np.hstack(row) for row in batched(tiles, column_count, strict=False))
    return [np.pad(row, ((0, 2), (0, _SHEET_WIDTH_PX - row.shape[1]), (0, 0))) for row in rows]
