"""The video decoder for recordings and network streams."""

import logging
import re
from dataclasses import dataclass
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from streamrec.capture.conversion import FrameConverter, StreamFormat
from streamrec.capture.frames import check_frame_size
from streamrec.values import Image

logger = logging.getLogger(__name__)

type Packet = av.Packet[Any]

_IMAGE_DISPOSITIONS = Disposition.attached_pic | Disposition.timed_thumbnails
_IMAGE_CODECS = {"mjpeg", "png", "bmp", "gif", "tiff", "webp"}
_MATROSKA_TICKS_PER_SECOND = 1000
_MATROSKA_DURATION_PATTERN = re.compile(r"(\d+):(\d+):(\d+(?:\.\d+)?)")


def select_video_stream(container: InputContainer) -> av.VideoStream | None:
    """Return the first decodable video stream that is not a cover image or a still.

    A still is returned only if there is no other stream. No packet is read.
    """
    streams = [
        stream
        for stream in container.streams.video
        if stream.cctx is not None and not stream.disposition & _IMAGE_DISPOSITIONS
    ]
    return min(streams, key=lambda stream: (_is_still(stream), not stream.cctx.width), default=None)


def _is_still(stream: av.VideoStream) -> bool:
    if stream.disposition & Disposition.still_image:
        return True
    if stream.frames:
        return stream.frames == 1
    if match := _MATROSKA_DURATION_PATTERN.fullmatch(stream.metadata.get("DURATION", "")):
        duration_s = 3600 * int(match[1]) + 60 * int(match[2]) + float(match[3])
        fps = float(stream.guessed_rate or 1)
        # Without a second frame, FFmpeg may report the time base as the frame rate.
        return duration_s * (fps if fps < _MATROSKA_TICKS_PER_SECOND else 1) < 1.5
    return stream.cctx.name in _IMAGE_CODECS


@dataclass(frozen=True, eq=False, slots=True)
class DecodedFrame:
    """A frame whose conversion, which costs about as much as decoding, is deferred."""

    frame: av.VideoFrame
    previous_frame: av.VideoFrame | None
    stream_format: StreamFormat
    converter: FrameConverter

    def convert_to_bgr(self) -> Image:
        """Return the (height, width, 3) image as displayed, or raise `SourceError`."""
        return self.converter.convert_frame(self.frame, self.stream_format, self.previous_frame)


class StreamDecoder:
    """Decodes the packets of one video stream, and skips those that are corrupt."""

    def __init__(
        self, stream: av.VideoStream, converter: FrameConverter, thread_count: int = 1
    ) -> None:
        """A `thread_count` of 0 means one per core. Each additional thread delays by one frame."""
        codec = stream.cctx
        check_frame_size(converter.label, codec.width, codec.height)
        codec.thread_count, codec.thread_type = thread_count, "AUTO"
        self.error_count = 0
        self._stream, self._converter = stream, converter
        self._previous_frame: av.VideoFrame | None = None
        # The container's pixel aspect ratio overrides that of the bitstream.
        self._container_ratio = (
            stream.sample_aspect_ratio
            if stream.sample_aspect_ratio != codec.sample_aspect_ratio
            else None
        )
        self._formats_by_size: dict[tuple[int, int], StreamFormat] = {}
        self._format_key: object = None

    def decode_packet(self, packet: Packet | None) -> list[DecodedFrame]:
        """Return the frames that `packet` completes, in display order. None flushes the codec."""
        try:
            frames = self._stream.decode(packet)
        except av.FFmpegError as error:  # the codec recovers at the next keyframe
            self._count_error(error)
            return []
        self._update_format()
        return [self._wrap_frame(frame) for frame in frames]

    def _wrap_frame(self, frame: av.VideoFrame) -> DecodedFrame:
        check_frame_size(self._converter.label, frame.width, frame.height)
        stream_format = self._formats_by_size.get((frame.width, frame.height)) or self._get_format()
        previous_frame = self._previous_frame
        self._previous_frame = frame if frame.interlaced_frame else None
        return DecodedFrame(frame, previous_frame, stream_format, self._converter)

    def _update_format(self) -> None:
        """Record the format by size, because the codec changes before its delayed frames leave."""
        codec = self._stream.cctx
        key = codec.width, codec.height, codec.sample_aspect_ratio
        if key != self._format_key:
            self._format_key = key
            self._formats_by_size[codec.width, codec.height] = self._get_format()

    def _get_format(self) -> StreamFormat:
        codec = self._stream.cctx
        return StreamFormat(
            codec.codec.canonical_name,
            float(self._stream.guessed_rate or 0) or None,
            float(self._container_ratio or codec.sample_aspect_ratio or 1),
        )

    def _count_error(self, error: av.FFmpegError) -> None:
        """Log errors 1, 2, 4, 8 and so on, because every packet of a stream may fail."""
        self.error_count += 1
        if self.error_count.bit_count() == 1:
            logger.warning(
                "Skipped a packet that cannot be decoded (%s; %d in this stream)",
                type(error).__name__,
                self.error_count,
            )
