"""Encoding of browser-compatible H.264 into files that are playable while they are written."""

from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

import cv2  # before PyAV, or windows hang: see window.py

# isort: split
import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace

from streamrec.outputs.video.audio import AudioCopier
from streamrec.outputs.video.scaling import letterbox_image
from streamrec.values import Image

_TICKS_PER_SECOND = 30_000  # integer frame durations at 24, 25, 29.97, 30, 50 and 60 fps
_MIN_FRAME_TICKS = _TICKS_PER_SECOND // 1000
_MAX_FRAME_TICKS = _TICKS_PER_SECOND * 3600  # an outage of days would overflow MP4's frame duration
# Without B-frames the frames are stored in order, so each can be given its exact duration.
_X264_OPTIONS = {"preset": "superfast", "crf": "23", "bf": "0", "g": "60"}
# Each second is flushed as a self-contained fragment, so that a killed process loses only the
# last one. On closing, hybrid_fragmented converts the file to a regular MP4.
_MP4_OPTIONS = {
    "movflags": "hybrid_fragmented+delay_moov",
    "frag_duration": "1000000",
    "flush_packets": "1",
    "max_interleave_delta": "1000000",
}
_MATROSKA_OPTIONS = {
    "cluster_time_limit": "1000",
    "flush_packets": "1",
    "max_interleave_delta": "1000000",
}


def convert_to_yuv(image: Image, previous_frame: av.VideoFrame | None) -> av.VideoFrame:
    """Return a 4:2:0 copy of a BGR image, letterboxed to the size of `previous_frame`."""
    height, width = image.shape[:2]
    if previous_frame:
        height, width = previous_frame.height, previous_frame.width
    # 4:2:0 chroma subsampling needs even dimensions.
    image = letterbox_image(image, width + width % 2, height + height % 2)
    planes = np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420), np.uint8)
    return av.VideoFrame.from_numpy_buffer(planes, format="yuv420p")


class VideoEncoder:
    """The codec and the open container. Call all of its methods on one thread."""

    def __init__(
        self,
        destination: Path | BinaryIO,
        format_name: str,
        first_frame: av.VideoFrame,
        audio_source: Path | None = None,
        audio_start_s: float = 0,
    ) -> None:
        self._exit_stack = ExitStack()
        file = f"file:{destination}" if isinstance(destination, Path) else destination
        options = _MATROSKA_OPTIONS if format_name == "matroska" else _MP4_OPTIONS
        self._container = self._exit_stack.enter_context(
            av.open(file, "w", format=format_name, container_options=dict(options))
        )
        self._stream = self._container.add_stream("libx264", rate=30, options=_X264_OPTIONS)
        codec = self._stream.cctx
        codec.width, codec.height, codec.pix_fmt = first_frame.width, first_frame.height, "yuv420p"
        codec.time_base = self._stream.time_base = Fraction(1, _TICKS_PER_SECOND)
        codec.thread_type = "AUTO"
        # Declare OpenCV's conversion, or players assume BT.709 for HD and shift the colors.
        codec.colorspace, codec.color_range = Colorspace.ITU601, ColorRange.MPEG
        self._audio_copier = (
            AudioCopier(audio_source, self._container, self._exit_stack, audio_start_s)
            if audio_source
            else None
        )
        self._last_pts: int | None = None
        self._frame_ticks = _TICKS_PER_SECOND // 30
        self._skipped_ticks = 0  # the total by which gaps were shortened to _MAX_FRAME_TICKS

    def append_frame(self, frame: av.VideoFrame, time_s: float) -> None:
        pts = round(time_s * _TICKS_PER_SECOND) - self._skipped_ticks
        if self._last_pts is not None:
            gap_ticks = pts - self._last_pts
            self._skipped_ticks += max(0, gap_ticks - _MAX_FRAME_TICKS)
            self._frame_ticks = min(max(gap_ticks, _MIN_FRAME_TICKS), _MAX_FRAME_TICKS)
            pts = self._last_pts + self._frame_ticks
        frame.pts = self._last_pts = pts
        frame.time_base = Fraction(1, _TICKS_PER_SECOND)
        self._mux_frame(frame)

    def close(self) -> None:
        with self._exit_stack:
            self._mux_frame(None)
            if self._audio_copier:
                end_ticks = (self._last_pts or 0) + self._frame_ticks
                self._audio_copier.copy_remainder(end_ticks / _TICKS_PER_SECOND)

    def _mux_frame(self, frame: av.VideoFrame | None) -> None:
        """Encode `frame`, or flush the codec if it is None, and write the resulting packets."""
        for packet in self._stream.encode(frame):
            if packet.pts == self._last_pts:  # the last frame gets the previous frame's duration
                packet.duration = self._frame_ticks
            if self._audio_copier:
                self._audio_copier.copy_until((packet.pts or 0) / _TICKS_PER_SECOND)
            self._container.mux(packet)


def move_index_to_front(path: Path, format_name: str) -> None:
    """Remux an MP4 or MOV so that a browser can play it before all of it is downloaded.

    FFmpeg rejects faststart together with hybrid_fragmented.
    """
    partial_path = path.with_suffix(f"{path.suffix}.part")
    partial_path.touch(exist_ok=False)
    try:
        with (
            av.open(f"file:{path}") as source,
            av.open(
                f"file:{partial_path}",
                "w",
                format=format_name,
                container_options={"movflags": "faststart"},
            ) as output,
        ):
            streams = [output.add_stream_from_template(stream) for stream in source.streams]
            for packet in source.demux():
                if packet.size:
                    packet.stream = streams[packet.stream_index]
                    output.mux(packet)
        partial_path.replace(path)
    finally:
        partial_path.unlink(missing_ok=True)
