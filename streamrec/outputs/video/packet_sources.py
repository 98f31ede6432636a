"""The two ways to fill a `PacketBuffer`: copying a camera's packets, and encoding its frames."""

import time
from typing import cast

import cv2  # before PyAV, or windows hang: see window.py

# isort: split
import av
from av.bitstream import BitStreamFilterContext
from av.video.reformatter import ColorRange, Colorspace

from streamrec.capture.decoder import Packet
from streamrec.capture.frames import FrameRateLimiter
from streamrec.core.settings import DEFAULT_ANALYSIS_FPS
from streamrec.outputs.video.encoder import convert_to_yuv
from streamrec.outputs.video.packet_buffer import (
    TICKS_PER_SECOND,
    TIME_BASE,
    BufferedPacket,
    PacketBuffer,
    PacketFormat,
)
from streamrec.values import Frame, Image

MAX_ENCODED_SIDE_PX = 640

_BROWSER_PIXEL_FORMATS = ("yuv420p", "yuvj420p")
_AVCC_VERSION = b"\x01"  # the first byte of extradata whose packets are not in Annex B format
_MIN_STEP_TICKS, _MAX_STEP_TICKS = TICKS_PER_SECOND // 1000, 5 * TICKS_PER_SECOND
_KEYFRAME_INTERVAL_S = 2
_X264_OPTIONS = {"preset": "ultrafast", "tune": "zerolatency", "crf": "26"}


class PacketCopier:
    """Copies H.264 that browsers can decode. Its method runs on the capture thread."""

    def __init__(self, buffer: PacketBuffer) -> None:
        self.is_copying = False
        """Whether the current stream can be copied."""
        self._buffer = buffer
        self._stream: av.VideoStream | None = None
        self._format: PacketFormat | None = None
        self._annex_b_filter: BitStreamFilterContext | None = None
        self._dts, self._received_s = 0, 0.0
        self._source_dts: int | None = None
        self._tick_scale = 0.0  # from the stream's time base to `TIME_BASE`

    def copy_packet(self, stream: av.VideoStream, packet: Packet) -> None:
        if packet.is_keyframe or stream is not self._stream:
            self._update_format(stream)
            self._tick_scale = float(stream.time_base or 0) * TICKS_PER_SECOND
        if not (self._format and packet.size):
            return
        data = bytes(packet)
        if self._annex_b_filter:
            try:
                data = b"".join(map(bytes, self._annex_b_filter.filter(av.Packet(data))))
            except av.FFmpegError:  # a corrupt packet, which the decoder reports
                return
        source_dts, source_pts, scale = packet.dts, packet.pts, self._tick_scale
        self._advance_clock(None if source_dts is None else round(source_dts * scale))
        delay = 0
        if source_dts is not None and source_pts is not None:
            delay = round((source_pts - source_dts) * scale)
        pts = self._dts + (delay if 0 <= delay <= _MAX_STEP_TICKS else 0)
        self._buffer.append_packet(
            BufferedPacket(data, self._format, self._received_s, self._dts, pts, packet.is_keyframe)
        )

    def _advance_clock(self, source_dts: int | None) -> None:
        """Use the camera's frame interval, or that of arrival if its timestamps are invalid."""
        now_s, step = time.monotonic(), 0
        if source_dts is not None and self._source_dts is not None:
            step = source_dts - self._source_dts
        if not 0 < step <= _MAX_STEP_TICKS:
            step = round((now_s - self._received_s) * TICKS_PER_SECOND)
        self._dts += min(max(step, _MIN_STEP_TICKS), _MAX_STEP_TICKS)
        self._source_dts, self._received_s = source_dts, now_s

    def _update_format(self, stream: av.VideoStream) -> None:
        codec, previous = stream.cctx, self._format if stream is self._stream else None
        self._stream = stream
        # The pixel format is unknown until the first keyframe has been decoded.
        self.is_copying = codec.name == "h264" and codec.pix_fmt in (None, *_BROWSER_PIXEL_FORMATS)
        if not (self.is_copying and codec.width):
            self._format = None
        elif not previous or (previous.width, previous.height) != (codec.width, codec.height):
            extradata = codec.extradata or b""
            is_avcc = extradata.startswith(_AVCC_VERSION)
            self._annex_b_filter = (
                BitStreamFilterContext("h264_mp4toannexb", stream) if is_avcc else None
            )
            self._format = PacketFormat(codec.width, codec.height, b"" if is_avcc else extradata)


class FrameEncoder:
    """Encodes downscaled frames at the analysis rate, which keeps the CPU cost low."""

    def __init__(self, buffer: PacketBuffer) -> None:
        self._buffer = buffer
        self._rate_limiter = FrameRateLimiter(DEFAULT_ANALYSIS_FPS)
        self._encoding: tuple[av.VideoCodecContext, PacketFormat] | None = None
        self._yuv_frame: av.VideoFrame | None = None
        self._pts, self._keyframe_s = -1, 0.0

    def encode_frame(self, frame: Frame, received_s: float) -> None:
        if not self._rate_limiter.accept_frame(frame.time_s):
            return
        self._yuv_frame = yuv_frame = convert_to_yuv(_reduce_image(frame.image), self._yuv_frame)
        codec, packet_format = self._encoding = self._encoding or _open_encoder(yuv_frame)
        yuv_frame.pts = self._pts = max(self._pts + 1, round(frame.time_s * TICKS_PER_SECOND))
        if frame.time_s - self._keyframe_s >= _KEYFRAME_INTERVAL_S:
            yuv_frame.pict_type, self._keyframe_s = av.video.frame.PictureType.I, frame.time_s
        for packet in codec.encode(yuv_frame):  # zerolatency returns each frame immediately
            self._buffer.append_packet(
                BufferedPacket(
                    bytes(packet),
                    packet_format,
                    received_s,
                    self._pts,
                    self._pts,
                    packet.is_keyframe,
                )
            )


def _reduce_image(image: Image) -> Image:
    """Use bilinear interpolation, which is several times as fast as `downscale_image`."""
    scale = MAX_ENCODED_SIDE_PX / max(image.shape[:2])
    size = [max(1, round(side * scale)) for side in image.shape[1::-1]]
    return image if scale >= 1 else cast(Image, cv2.resize(image, size))


def _open_encoder(frame: av.VideoFrame) -> tuple[av.VideoCodecContext, PacketFormat]:
    codec = av.CodecContext.create("libx264", "w")
    codec.width, codec.height, codec.pix_fmt = frame.width, frame.height, "yuv420p"
    codec.time_base, codec.framerate = TIME_BASE, round(DEFAULT_ANALYSIS_FPS)
    codec.colorspace, codec.color_range = Colorspace.ITU601, ColorRange.MPEG  # as in OpenCV
    codec.thread_count, codec.options = 1, dict(_X264_OPTIONS)
    return codec, PacketFormat(frame.width, frame.height, b"")
