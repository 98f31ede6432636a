"""Synthetic clips and photos, composed from the real faces that the tests use."""

import csv
import math
import subprocess
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Self

import av
import cv2
import numpy as np

from scripts.bench.processes import require_program
from streamrec.capture.images import read_image
from streamrec.values import Box, Image
from tests.support.samples import get_orl_path, get_package_file
from tests.support.scenes import save_image

type Resolution = tuple[int, int]
type FacePlacements = Iterable[tuple[int, Box]]
"""The zero-based ORL person index and the box of each face in a frame."""

HD, FULL_HD, ULTRA_HD = (1280, 720), (1920, 1080), (3840, 2160)
LIVE_FPS = 15
_ORL_PERSON_COUNT, _ORL_VIEW_COUNT = 40, 10
# Noise makes decoding as expensive as it is for a real camera.
_NOISE_FILTER = "format=yuv420p,noise=alls=5:allf=t"
_X264_OPTIONS = ["-an", "-c:v", "libx264", "-preset", "veryfast"]
_PAN_WINDOW_FRACTION, _PAN_PERIODS_S = 0.9, np.array([4, 2.7])
_LIVE_BITS_PER_PIXEL = 0.145  # 2 Mbit/s at 720p
# Live cameras send no B-frames, and a keyframe every 2 s.
_LIVE_OPTIONS = ["-bf", "0", "-force_key_frames", "expr:gte(t,2*n_forced)"]


@dataclass(frozen=True)
class Clip:
    path: Path
    resolution: Resolution
    fps: float
    frame_count: int
    labels: dict[str, dict[int, Box]]
    """Ground-truth boxes by person and frame index."""

    @classmethod
    def from_file(cls, path: Path) -> Self:
        """Read a clip, and labels from any CSV of the same stem (frame, person, x, y, w, h)."""
        labels: dict[str, dict[int, Box]] = {}
        if (label_path := path.with_suffix(".csv")).exists():
            for row in csv.DictReader(label_path.read_text().splitlines()):
                box = Box(*(int(row[key]) for key in "xywh"))
                labels.setdefault(row["person"], {})[int(row["frame"])] = box
        with av.open(path) as container:
            stream = container.streams.video[0]
            frame_count = sum(bool(packet.size) for packet in container.demux(stream))
            return cls(
                path, (stream.width, stream.height), float(stream.guessed_rate), frame_count, labels
            )

    @property
    def duration_s(self) -> float:
        return self.frame_count / self.fps

    def write_looped(self, duration_s: float, output_directory: Path) -> Clip:
        """Repeat the clip a whole number of times to about `duration_s`, without re-encoding."""
        loop_count = max(1, round(duration_s / self.duration_s))
        path = output_directory / f"{self.path.stem}-{loop_count}.mp4"
        _run_ffmpeg("-stream_loop", loop_count - 1, "-i", self.path, "-an", "-c", "copy", path)
        offsets = range(0, loop_count * self.frame_count, self.frame_count)
        labels = {
            person: {offset + index: box for offset in offsets for index, box in boxes.items()}
            for person, boxes in self.labels.items()
        }
        return replace(self, path=path, frame_count=loop_count * self.frame_count, labels=labels)

    def write_padded(self, path: Path) -> Clip:
        """Overlay the unscaled clip on the top left corner of a noisy 1080p background."""
        background_path = save_image(path.with_suffix(".png"), _load_background(FULL_HD))
        filters = f"format=yuv420p,loop=-1:1,setpts=N/{self.fps}/TB,{_NOISE_FILTER}"
        graph = f"[0]{filters}[background];[background][1]overlay=shortest=1"
        inputs = ["-framerate", self.fps, "-i", background_path, "-i", self.path]
        _run_ffmpeg(*inputs, "-filter_complex", graph, *_X264_OPTIONS, path)
        return replace(self, path=path, resolution=FULL_HD)

    def write_panned(self, path: Path) -> Clip:
        """Crop a window that oscillates along both axes, so that every region changes."""
        width, height = (2 * round(_PAN_WINDOW_FRACTION * side / 2) for side in self.resolution)
        amplitudes = np.subtract(self.resolution, (width, height)) / 2
        frequencies = 2 * np.pi / (self.fps * _PAN_PERIODS_S)
        x, y = (f"{a}*(1+sin({f}*n))" for a, f in zip(amplitudes, frequencies, strict=True))
        _run_ffmpeg("-i", self.path, "-vf", f"crop={width}:{height}:{x}:{y}", *_X264_OPTIONS, path)
        labels: dict[str, dict[int, Box]] = {}
        for person, boxes in self.labels.items():
            for index, box in boxes.items():
                left, top = amplitudes * (1 + np.sin(frequencies * index))
                shifted = Box(round(box.x - left), round(box.y - top), box.w, box.h)
                if Box(0, 0, width, height).contains_point(*shifted.center):
                    labels.setdefault(person, {})[index] = shifted
        return replace(self, path=path, resolution=(width, height), labels=labels)


def write_crowd_clip(path: Path, duration_s: float) -> Clip:
    """Write a clip in which a new person enters each second and approaches for 3 s."""

    def place_faces(time_s: float) -> FacePlacements:
        for person in range(max(0, int(time_s) - 2), int(time_s) + 1):
            progress = (time_s - person) / 3
            width_px = 1 / np.interp(progress, [0, 1], [1 / 26, 1 / 90])
            x, y = 100 + 200 * (person % 4), 120 + 340 * progress
            yield person, Box.from_face_center(x, y, width_px)

    return _write_clip(path, (800, 600), 30, duration_s, place_faces)


def write_room_clip(path: Path, duration_s: float) -> Clip:
    """Write a clip of an empty room that one person crosses in 3 s."""

    def place_faces(time_s: float) -> FacePlacements:
        if 1 <= time_s < 4:
            yield 0, Box.from_face_center(200 * time_s - 120, 200, 56)

    return _write_clip(path, (768, 432), 10, duration_s, place_faces, filters="format=yuv420p")


def write_camera_clip(path: Path, resolution: Resolution, person_count: int) -> Clip:
    """Write 2 s encoded like a live camera. Faces oscillate once, so the loop is continuous."""
    column_count = math.ceil((2 * person_count) ** 0.5)
    face_width_px = resolution[0] / 24

    def place_faces(time_s: float) -> FacePlacements:
        for person in range(person_count):
            row, column = divmod(person, column_count)
            x = resolution[0] * (column + 0.5) / column_count
            x += 0.3 * face_width_px * math.sin(math.pi * time_s + row)
            y = resolution[1] * (row + 0.5) / math.ceil(person_count / column_count)
            yield person, Box.from_face_center(x, y, face_width_px)

    return _write_clip(path, resolution, LIVE_FPS, 2, place_faces, is_live=True)


def write_portraits(output_directory: Path, photo_count: int, side_px: int = 250) -> Path:
    """Write one subdirectory of four JPEGs per person. The face spans 40% of the image width."""
    rng, background = np.random.default_rng(0), _load_background((side_px, side_px))
    for index in range(photo_count):
        person, view = divmod(index, 4)
        x, y, width_px = side_px * (np.array([0.5, 0.5, 0.4]) + rng.uniform(-0.03, 0.03, 3))
        repetition, orl_person = divmod(person, _ORL_PERSON_COUNT)
        head = _load_head(orl_person, (view + repetition) % _ORL_VIEW_COUNT)
        _paste_head(image := background.copy(), head, Box.from_face_center(x, y, width_px))
        save_image(output_directory / f"p{person}" / f"{view}.jpg", image)
    return output_directory


def write_group_photo(path: Path, face_count: int) -> Path:
    """Write a grid of 25 columns of faces that are 56 px wide."""
    column_count, cell_width, cell_height = 25, 76, 92
    row_count = math.ceil(face_count / column_count)
    image = np.full((row_count * cell_height, column_count * cell_width, 3), 60, np.uint8)
    for index in range(face_count):
        row, column = divmod(index, column_count)
        view, person = divmod(index, _ORL_PERSON_COUNT)
        box = Box.from_face_center((column + 0.5) * cell_width, (row + 0.55) * cell_height, 56)
        _paste_head(image, _load_head(person, view % _ORL_VIEW_COUNT), box)
    return save_image(path, image)


def _write_clip(
    path: Path,
    resolution: Resolution,
    fps: int,
    duration_s: float,
    place_faces: Callable[[float], FacePlacements],
    *,
    filters: str = _NOISE_FILTER,
    is_live: bool = False,
) -> Clip:
    clip = Clip(path, resolution, fps, round(fps * duration_s), {})
    background = _load_background(resolution)
    size = "{}x{}".format(*resolution)
    inputs = ["-f", "rawvideo", "-pix_fmt", "bgr24", "-s", size, "-r", fps, "-i", "-"]
    bit_rate = round(_LIVE_BITS_PER_PIXEL * math.prod(resolution) * fps)
    live_options = [*_LIVE_OPTIONS, "-b:v", bit_rate] if is_live else []
    command = _build_ffmpeg_command(*inputs, "-vf", filters, *_X264_OPTIONS, *live_options, path)
    with subprocess.Popen(command, stdin=subprocess.PIPE) as encoder:
        for index in range(clip.frame_count):
            image = background.copy()
            for person, box in place_faces(index / fps):
                repetition, orl_person = divmod(person, _ORL_PERSON_COUNT)
                _paste_head(image, _load_head(orl_person, _ORL_VIEW_COUNT - 1 - repetition), box)
                clip.labels.setdefault(str(person), {})[index] = box
            encoder.stdin.write(image.data)
    return clip


@cache
def _load_head(person_index: int, view_index: int) -> Image:
    return read_image(get_orl_path(person_index + 1, view_index + 1))


def _load_background(resolution: Resolution) -> Image:
    """Return a photo of a cluttered workshop without people."""
    image = read_image(get_package_file("skimage", "data/motorcycle_left.png"))
    return cv2.resize(image, resolution)


def _paste_head(image: Image, head: Image, face_box: Box) -> None:
    """Draw an ORL image, whose face is about 78 px wide and centered at (46, 64), at `face_box`."""
    scale = face_box.w / 78
    resized = cv2.resize(head, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    left, top = round(face_box.center[0] - 46 * scale), round(face_box.center[1] - 64 * scale)
    image[top : top + resized.shape[0], left : left + resized.shape[1]] = resized


def _build_ffmpeg_command(*args: object) -> list[str]:
    return [require_program("ffmpeg"), "-v", "error", "-y", *map(str, args)]


def _run_ffmpeg(*args: object) -> None:
    subprocess.run(_build_ffmpeg_command(*args), stdin=subprocess.DEVNULL, check=True)
