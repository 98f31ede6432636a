"""Conversion of decoded frames to upright, progressive BGR images with square pixels."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, cast

import av
import cv2
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorTrc, VideoReformatter

from streamrec.capture.filters import (
    SPATIAL_DEINTERLACER,
    TEMPORAL_DEINTERLACER,
    FilterChain,
    detect_combing,
    get_orientation,
)
from streamrec.capture.frames import check_frame_size
from streamrec.capture.geometry import DEFAULT_GEOMETRY, Geometry, VideoProperties
from streamrec.errors import SourceError
from streamrec.values import Image

_MAX_PIXEL_ASPECT_RATIO = 4
"""A tag beyond this, or beyond its reciprocal, is invalid."""
_SQUARE_PIXEL_TOLERANCE = 0.02
_SIMD_WIDTH_PX = 32
"""swscale needs padded rows unless the width is a multiple of this."""

# Values of AVColorSpace. swscale rejects all but the linear matrices.
_UNSPECIFIED_MATRIX, _BT2020_MATRIX = 2, 9
_SUPPORTED_MATRICES = {1, 2, 4, 5, 6, 7, 9}
_BT2020_VARIANTS = {10, 14}  # constant luminance and ICtCp

type PacketListener = Callable[[av.VideoStream, av.Packet[Any]], None]


@dataclass(frozen=True)
class StreamFormat:
    """The properties of a frame that PyAV exposes only on its stream."""

    codec: str
    fps: float | None = None
    pixel_aspect_ratio: float = 1


class FrameConverter:
    """Converts the frames of one source, on one thread."""

    def __init__(self, label: str, geometry: Geometry = DEFAULT_GEOMETRY) -> None:
        self.label = label
        self.properties: VideoProperties | None = None
        """Those of the last converted frame."""
        self.packet_listener: PacketListener | None = None
        """Receives each video packet of a network stream, including those that are not decoded."""
        self._rotate, self._aspect_ratio = geometry.rotate, geometry.parse_aspect_ratio()
        self._reformatter = VideoReformatter()
        self._filter_chain = FilterChain()

    def convert_array(self, image: Image) -> Image:
        """Apply the geometry to a (height, width, 3) BGR image. The result may share its pixels."""
        frame = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(image), format="bgr24")
        return self.convert_frame(frame, StreamFormat("rawvideo"))

    def convert_frame(
        self,
        frame: av.VideoFrame,
        stream_format: StreamFormat,
        previous_frame: av.VideoFrame | None = None,
    ) -> Image:
        """Return `frame` as displayed. `previous_frame` is used only for deinterlacing."""
        orientation = get_orientation(frame, self._rotate)
        pixel_aspect_ratio = self._get_pixel_aspect_ratio(frame, stream_format)
        # Stretch one axis and never shrink the other, so that no detail is lost.
        width = round(frame.width * max(1, pixel_aspect_ratio))
        height = round(frame.height / min(1, pixel_aspect_ratio))
        if orientation.swaps_axes:
            width, height = height, width
        check_frame_size(self.label, width, height)
        is_interlaced = frame.interlaced_frame or detect_combing(frame)
        filters, frames = orientation.filters, [frame]
        if frame.interlaced_frame and previous_frame and _has_same_format(frame, previous_frame):
            filters, frames = (TEMPORAL_DEINTERLACER, *filters), [previous_frame, frame, frame]
        elif is_interlaced:
            filters = (SPATIAL_DEINTERLACER, *filters)
        try:
            image = self._render_frames(frames, filters, width, height)
        except av.FFmpegError as error:
            raise SourceError(
                f"{self.label} has {frame.width}x{frame.height} frames in the pixel format "
                f"{frame.format.name}, which FFmpeg cannot convert: {error.strerror}."
            ) from None
        self.properties = VideoProperties(
            stream_format.codec,
            width,
            height,
            stream_format.fps,
            orientation.description,
            pixel_aspect_ratio,
            is_interlaced,
        )
        return image

    def _get_pixel_aspect_ratio(self, frame: av.VideoFrame, stream_format: StreamFormat) -> float:
        ratio = stream_format.pixel_aspect_ratio
        if self._aspect_ratio:
            ratio = self._aspect_ratio * frame.height / frame.width
        elif not 1 / _MAX_PIXEL_ASPECT_RATIO <= ratio <= _MAX_PIXEL_ASPECT_RATIO:
            return 1
        return 1 if abs(ratio - 1) < _SQUARE_PIXEL_TOLERANCE else ratio

    def _render_frames(
        self, frames: list[av.VideoFrame], filters: tuple[str, ...], width: int, height: int
    ) -> Image:
        is_pq = frames[-1].color_trc == ColorTrc.SMPTE2084
        for frame in frames:
            _normalize_color_tags(frame)
        frame = self._filter_chain.filter_frames(filters, frames) if filters else frames[-1]
        image = self._scale_to_bgr(frame, width, height)
        return cast(Image, cv2.LUT(image, _compute_pq_table())) if is_pq else image

    def _scale_to_bgr(self, frame: av.VideoFrame, width: int, height: int) -> Image:
        if width % _SIMD_WIDTH_PX or frame.format.name == "bgr24":
            frame = self._reformatter.reformat(
                frame, width, height, "bgr24", interpolation="BICUBIC", threads=1
            )
            return np.ascontiguousarray(frame.to_ndarray(), np.uint8)
        # Writing into the array avoids a copy that costs as much as the conversion. The extra row
        # is the padding that FFmpeg expects after a buffer.
        image = np.empty((height + 1, width, 3), np.uint8)[:height]
        output = av.VideoFrame.from_numpy_buffer(image, format="bgr24")
        self._reformatter.reformat_to(frame, output, interpolation="BICUBIC", threads=1)
        return image


def _has_same_format(frame: av.VideoFrame, other: av.VideoFrame) -> bool:
    return (frame.width, frame.height, frame.format.name) == (
        other.width,
        other.height,
        other.format.name,
    )


def _normalize_color_tags(frame: av.VideoFrame) -> None:
    """Replace the tags that swscale rejects, or that select its slow gamut and tone mapping."""
    frame.color_trc, frame.color_primaries = ColorTrc.UNSPECIFIED, ColorPrimaries.UNSPECIFIED
    if frame.colorspace not in _SUPPORTED_MATRICES and not frame.format.is_rgb:
        is_bt2020 = frame.colorspace in _BT2020_VARIANTS
        frame.colorspace = _BT2020_MATRIX if is_bt2020 else _UNSPECIFIED_MATRIX


@cache
def _compute_pq_table() -> Image:
    """Return the 256 SDR values for PQ (SMPTE ST 2084) values. HLG is legible without a table."""
    power = np.linspace(0, 1, 256) ** (1 / 78.84375)
    ratio = np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)
    luminance = 10_000 * ratio ** (1 / 0.1593017578125) / 203  # HDR reference white is 203 cd/m2
    # tanh is nearly linear at the level of skin, and compresses the highlights.
    return np.round(255 * np.tanh(luminance) ** (1 / 2.4)).astype(np.uint8)
