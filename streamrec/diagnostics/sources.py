"""What streamrec understands of a source: its format, its start time and the faces in view."""

import math
import statistics
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from streamrec.capture.cameras import Camera
from streamrec.capture.frames import FrameRateLimiter
from streamrec.capture.start_time import StartTimeWarning
from streamrec.capture.video import Video
from streamrec.core.settings import Settings
from streamrec.errors import SourceError
from streamrec.faces.detection import FaceDetector
from streamrec.faces.detection.factory import create_detector
from streamrec.faces.geometry import estimate_roll
from streamrec.faces.mesh import FaceMesh, load_mesh_weights
from streamrec.values import FaceSample, Frame, Image, Lost

LIVE_SAMPLE_S = 3.0
RECOMMENDED_FACE_WIDTH_PX = 40

_TIMEOUT_S = 15.0
_LIVE_SAMPLE_FPS = 3
_RECORDING_SAMPLE_COUNT = 16
_MAX_SEQUENTIAL_DURATION_S = 60
"""A longer recording is sampled by seeking."""
_ROTATION_SAMPLE_COUNT = 4
_MIN_QUALITY_RATIO, _MIN_MEAN_QUALITY = 2, 0.1
"""A rotation is suggested if it multiplies the faces' total quality and reaches this per frame."""


@dataclass(frozen=True, eq=False)
class SourceSample:
    """A description of a source, and some of its frames."""

    label: str
    description: str
    images: list[Image]


def sample_source(camera: Camera) -> SourceSample:
    """Read the first seconds of a live source, or frames from all parts of a recording."""
    with camera.open_video() as video, _stop_after(video, _TIMEOUT_S):
        label = camera.label or video.label
        first_item = next(iter(video), None)
        if not isinstance(first_item, Frame):
            reason = first_item.reason if first_item else f"no frame within {_TIMEOUT_S:g} s"
            hint = "" if "certificate" in reason else " Check its power, URL and password."
            raise SourceError(f"{label} is down: {reason}.{hint}")
        properties, images = video.properties, [first_item.image]
        fps = properties.fps if properties else None
        if video.live:
            fps = _sample_live_frames(video, images)
    if video.path:
        images = _sample_recording(camera, video.duration_s) or images
    height, width = first_item.image.shape[:2]
    details = [f"{fps:.3g} frames per second"] if fps else []
    if properties:
        details = [properties.codec, *details, properties.orientation]
        if properties.pixel_aspect_ratio != 1:
            details.append(f"pixel aspect ratio {properties.pixel_aspect_ratio:.3g}")
        if properties.is_interlaced:
            details.append("interlaced")
    description = f"{label} sends {width}x{height} frames: {', '.join(details) or 'arrays'}."
    return SourceSample(label, f"{description} {_describe_start_time(camera, video)}", images)


class FaceSurvey:
    """Measures faces as `watch` detects them. The models are loaded on first use."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def describe_faces(self, sample: SourceSample) -> tuple[bool, str]:
        """Return whether the faces in `sample` are large enough, and a sentence about them."""
        if degrees := self._find_rotation(sample.images):
            return False, (
                f"{sample.label}: the faces are not upright; add {degrees} degrees to its `rotate`."
            )
        widths_px = [face.box.w for face in self._find_upright_faces(sample.images)]
        if not widths_px:
            return False, (
                f"{sample.label}: no face is in view in {len(sample.images)} sampled frames. To "
                "measure the face width, check again while someone stands where people pass."
            )
        median_px = round(statistics.median(widths_px))
        summary = (
            f"{sample.label}: the typical face is {median_px} px wide (from {min(widths_px)} to "
            f"{max(widths_px)} px in {len(sample.images)} sampled frames)."
        )
        if median_px >= RECOMMENDED_FACE_WIDTH_PX:
            return True, summary
        return False, (
            f"{summary} Recognition is less reliable under {RECOMMENDED_FACE_WIDTH_PX} px: move "
            "the camera closer, zoom in or raise its resolution."
        )

    @cached_property
    def _models(self) -> tuple[FaceDetector, FaceMesh]:
        path, device = self._settings.detector_path, self._settings.device
        return create_detector(path, is_video=True, device=device), FaceMesh(load_mesh_weights())

    def _find_rotation(self, images: Sequence[Image]) -> int:
        """Return the clockwise rotation in degrees that gives clearly better faces, or 0."""
        subset = images[:: math.ceil(len(images) / _ROTATION_SAMPLE_COUNT)]
        qualities = {}
        for degrees in (0, 90, 180, 270):
            faces = self._find_upright_faces([np.rot90(image, -degrees // 90) for image in subset])
            qualities[degrees] = sum(face.quality for face in faces)
        qualities[0] = max(_MIN_QUALITY_RATIO * qualities[0], _MIN_MEAN_QUALITY * len(subset))
        return max(qualities, key=qualities.__getitem__)

    def _find_upright_faces(self, images: Sequence[Image]) -> list[FaceSample]:
        detector, mesh = self._models
        return [
            sample
            for image in map(np.ascontiguousarray, images)
            for detection in detector.detect_faces(image)
            if (sample := mesh.extract_sample(image, detection))
            and abs(estimate_roll(sample.landmarks)) < math.pi / 4
        ]


@contextmanager
def _stop_after(video: Video, timeout_s: float) -> Iterator[None]:
    timer = threading.Timer(timeout_s, video.stop)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def _sample_live_frames(video: Video, images: list[Image]) -> float | None:
    """Append frames to `images`, and return the measured rate: a declared one is unreliable."""
    rate_limiter, arrivals = FrameRateLimiter(_LIVE_SAMPLE_FPS), []
    with _stop_after(video, LIVE_SAMPLE_S):
        for item in video:
            if isinstance(item, Lost):
                break
            arrivals.append((item.index, item.time_s))
            if rate_limiter.accept_frame(item.time_s):
                images.append(item.image)
    if len(arrivals) < 2:
        return None
    # The first frames arrive in a burst from the camera's buffer.
    (first_index, first_s), (last_index, last_s) = arrivals[len(arrivals) // 3], arrivals[-1]
    return (last_index - first_index) / (last_s - first_s) if last_s > first_s else None


def _sample_recording(camera: Camera, duration_s: float | None) -> list[Image]:
    duration_s = duration_s or _MAX_SEQUENTIAL_DURATION_S
    interval_s = duration_s / _RECORDING_SAMPLE_COUNT
    start_times_s, count_per_start = [0.0], _RECORDING_SAMPLE_COUNT
    if duration_s > _MAX_SEQUENTIAL_DURATION_S:
        start_times_s, count_per_start = [i * interval_s for i in range(count_per_start)], 1
    images: list[Image] = []
    deadline_s = time.monotonic() + _TIMEOUT_S
    for start_s in start_times_s:
        if (remaining_s := deadline_s - time.monotonic()) <= 0:
            break
        with camera.open_video(1 / interval_s, start_s) as video, _stop_after(video, remaining_s):
            frames = (item.image for item in video if isinstance(item, Frame))
            images += islice(frames, count_per_start)
    return images


def _describe_start_time(camera: Camera, video: Video) -> str:
    if video.live:
        return "Frames are timed on arrival."
    if camera.start:
        return f"It starts at {camera.start.isoformat()}, from its `start` option."
    with warnings.catch_warnings(action="ignore", category=StartTimeWarning):
        start_time = video.start_time
    if start_time and start_time.at:
        return f"It starts at {start_time.at.isoformat()}, from {start_time.origin}."
    if start_time:
        return start_time.warning or f"It has no start time: {start_time.origin}."
    return "It has no start time."
