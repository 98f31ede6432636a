"""Synthetic video: matplotlib's public-domain sample portrait, approaching in a drawn corridor."""

from importlib.metadata import distribution
from pathlib import Path

import cv2
import numpy as np

from streamrec.capture.images import read_image
from streamrec.outputs.video.writer import VideoWriter
from streamrec.values import Image

SAMPLE_NAME = "Grace Hopper"
NEAR_FACE_WIDTHS_PX = (40, 130)
FAR_FACE_WIDTHS_PX = (24, 34)
"""The face's width in the first and the last frame of each video."""

_WIDTH_PX, _HEIGHT_PX, _FPS, _DURATION_S = 960, 540, 15, 4
_VANISHING_POINT = np.array([480, 200])
_PORTRAIT_FACE_WIDTH_PX, _PORTRAIT_FACE_CENTER = 200, np.array([265, 220])
_PORTRAIT_PATH = "matplotlib/mpl-data/sample_data/grace_hopper.jpg"


def load_sample_portrait() -> Image:
    # Importing matplotlib would create its configuration directory, or warn if it cannot.
    path = distribution("matplotlib").locate_file(_PORTRAIT_PATH)
    return read_image(Path(str(path)))


def write_walk_video(path: Path, face_widths_px: tuple[int, int]) -> None:
    """Write a video in which the portrait approaches at constant speed, swaying as in a walk."""
    portrait, corridor = load_sample_portrait(), _draw_corridor()
    distances = np.linspace(1 / face_widths_px[0], 1 / face_widths_px[1], _DURATION_S * _FPS)
    with VideoWriter(path) as writer:
        for frame_index, face_width_px in enumerate(1 / distances):
            phase = 2 * np.pi * frame_index / _FPS
            offset = np.array([0.3 + 0.08 * np.sin(phase), 0.2 + 0.04 * np.sin(2 * phase)])
            face_center = _VANISHING_POINT + face_width_px * offset
            scale = face_width_px / _PORTRAIT_FACE_WIDTH_PX
            image = _paste_portrait(corridor, portrait, face_center, scale)
            writer.write_frame(image, frame_index / _FPS)


def _draw_corridor() -> Image:
    near_corners = np.array([[0, 0], [_WIDTH_PX, 0], [_WIDTH_PX, _HEIGHT_PX], [0, _HEIGHT_PX]])
    far_corners = _VANISHING_POINT + 0.25 * (near_corners - _VANISHING_POINT)
    image = np.full((_HEIGHT_PX, _WIDTH_PX, 3), (150, 160, 165), np.uint8)
    colors = [(215, 220, 222), (170, 185, 192), (95, 105, 120), (180, 195, 202)]
    for side_index, color in enumerate(colors):
        corner_indices = [side_index, (side_index + 1) % 4]
        polygon = np.concatenate([near_corners[corner_indices], far_corners[corner_indices[::-1]]])
        cv2.fillConvexPoly(image, polygon.astype(np.int32), color, cv2.LINE_AA)
    return image


def _paste_portrait(
    background: Image, portrait: Image, face_center: np.ndarray, scale: float
) -> Image:
    resized = cv2.resize(portrait, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    left, top = (face_center - scale * _PORTRAIT_FACE_CENTER).round().astype(int)
    image = background.copy()
    image[top : top + resized.shape[0], left : left + resized.shape[1]] = resized
    return image
