"""Drawing boxes, names and a caption on a frame."""

from collections.abc import Sequence

import cv2

from streamrec.outputs.video.text import Color, render_label
from streamrec.values import Box, Image, Match

# BGR. Blue and amber are distinguishable with every common type of color blindness.
IDENTIFIED_COLOR: Color = (235, 110, 30)
UNKNOWN_COLOR: Color = (40, 185, 255)
_DARK_GRAY: Color = (28, 24, 22)
_WHITE: Color = (255, 255, 255)

_MAX_NAME_LENGTH = 40


def annotate_frame(image: Image, faces: Sequence[tuple[Box, Match]], caption: str = "") -> Image:
    """Return a copy of a BGR frame with a labeled box per face and `caption` at the bottom left."""
    canvas = image.copy()
    height, width = canvas.shape[:2]
    font_size_px = max(12, round((height * width) ** 0.5 / 50))
    thickness_px = max(2, round(font_size_px / 10))  # chroma subsampling would fade a 1 px line
    # Names are drawn last, so that no box or "unknown" label covers one in a crowd.
    sorted_faces = sorted(faces, key=lambda face: (face[1].name is not None, face[0].w))
    for box, match in sorted_faces:
        color = UNKNOWN_COLOR if match.name is None else IDENTIFIED_COLOR
        _draw_box(canvas, box, thickness_px, color)
    for box, match in sorted_faces:
        if box.x >= width or box.y >= height or box.x + box.w <= 0 or box.y + box.h <= 0:
            continue
        if match.name is None:
            label = render_label("unknown", font_size_px, _DARK_GRAY, UNKNOWN_COLOR)
        else:
            label = render_label(_truncate_name(match.name), font_size_px, _WHITE, IDENTIFIED_COLOR)
        above_y, below_y = box.y - thickness_px - len(label), box.y + box.h + thickness_px
        _paste_label(canvas, label, box.x - thickness_px, above_y if above_y >= 0 else below_y)
    if caption:
        label = render_label(caption, font_size_px, _WHITE, _DARK_GRAY)
        _paste_label(canvas, label, font_size_px // 2, height - len(label) - font_size_px // 2)
    return canvas


def _truncate_name(name: str) -> str:
    return name if len(name) <= _MAX_NAME_LENGTH else name[: _MAX_NAME_LENGTH - 1] + "…"


def _draw_box(canvas: Image, box: Box, thickness_px: int, color: Color) -> None:
    """Draw the outline outside `box`, so that it covers no part of a small face."""
    for offset in range(1, thickness_px + 1):
        rectangle = (box.x - offset, box.y - offset, box.w + 2 * offset, box.h + 2 * offset)
        cv2.rectangle(canvas, rectangle, color)


def _paste_label(canvas: Image, label: Image, x: int, y: int) -> None:
    """Paste `label` at (x, y) clamped to `canvas`. It is cropped only if larger than `canvas`."""
    height, width = min(len(label), len(canvas)), min(label.shape[1], canvas.shape[1])
    x = max(0, min(x, canvas.shape[1] - width))
    y = max(0, min(y, len(canvas) - height))
    canvas[y : y + height, x : x + width] = label[:height, :width]
