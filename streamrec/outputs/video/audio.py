"""Copying a recording's audio into an output file."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from math import inf
from pathlib import Path

import av
from av.container import InputContainer, OutputContainer

from streamrec.capture.container import open_container, read_metadata
from streamrec.capture.timestamp_resets import (
    DISCONTINUITY_S,
    TimestampReset,
    list_timestamp_resets,
)

logger = logging.getLogger(__name__)

_AAC_SAMPLE_RATE_HZ = 48_000
_SEEK_MARGIN_S = 2.0
"""A format without an index, such as MPEG-TS, can seek beyond the requested time."""

type AudioPacket = av.Packet[av.AudioStream]


class AudioCopier:
    """Adds the source's first audio stream, if any: AAC is remuxed, other codecs become AAC."""

    def __init__(
        self, source: Path, output: OutputContainer, exit_stack: ExitStack, start_s: float = 0
    ) -> None:
        """`start_s` is the time in `source` that becomes time 0 of `output`."""
        metadata = read_metadata(source)
        self._last_frame_s = metadata.video_offset_s + metadata.last_timestamp_s - start_s
        self._output = output
        self._packets: Iterator[AudioPacket] = iter(())
        self._next_packet: AudioPacket | None = None
        self._position_s = -inf
        container = exit_stack.enter_context(open_container(source))
        input_stream = next((stream for stream in container.streams.audio if stream.cctx), None)
        if input_stream is None:
            return
        if resets := list_timestamp_resets(source):
            self._last_frame_s += resets[-1].offset_s
        packets = _demux_packets(container, input_stream, start_s, resets)
        # MP4 needs the AAC configuration in its header; MPEG-TS stores it in each packet instead.
        if input_stream.cctx.codec.name == "aac" and input_stream.cctx.extradata:
            output_stream = output.add_stream_from_template(input_stream)
            self._packets = _remux_packets(packets, output_stream)
        else:
            layout = "mono" if input_stream.cctx.channels == 1 else "stereo"
            output_stream = output.add_stream("aac", rate=_AAC_SAMPLE_RATE_HZ, layout=layout)
            self._packets = _transcode_packets(packets, input_stream, output_stream)
        self._next_packet = next(self._packets, None)

    def copy_until(self, time_s: float) -> None:
        """Write the audio up to `time_s`, so that it is interleaved with the video."""
        while self._next_packet is not None:
            packet = self._next_packet
            start_s = float((packet.dts or 0) * packet.time_base)
            if start_s > time_s:  # after a gap in the audio, it can be far beyond the last frame
                return
            if start_s > self._position_s:  # MP4 requires increasing timestamps
                self._position_s = start_s
                self._output.mux(packet)
            self._next_packet = next(self._packets, None)

    def copy_remainder(self, video_end_s: float) -> None:
        """Write all remaining audio, or only up to `video_end_s` if the video was stopped early."""
        self.copy_until(inf if video_end_s >= self._last_frame_s else video_end_s)


def _demux_packets(
    container: InputContainer,
    stream: av.AudioStream,
    start_s: float,
    resets: Sequence[TimestampReset],
) -> Iterator[AudioPacket]:
    """Yield the packets from `start_s` after the file's start, with timestamps relative to it."""
    origin_s = (container.start_time or 0) / av.time_base + start_s
    offset_s, previous_s = 0.0, -inf
    if start_s > _SEEK_MARGIN_S and not resets:  # after a reset, a timestamp is ambiguous
        with suppress(av.FFmpegError):  # a file that cannot seek is read from its start
            container.seek(round((origin_s - _SEEK_MARGIN_S) * av.time_base))
    with suppress(av.FFmpegError):  # the video decoder reports a truncated recording
        for packet in container.demux(stream):
            if packet.dts is None:
                continue
            time_s = float(packet.dts * packet.time_base)
            if resets and time_s < previous_s - DISCONTINUITY_S:
                offset_s = _find_nearest_reset(resets, packet.pos or 0).offset_s
            previous_s = time_s
            packet.pts = packet.dts = packet.dts + round((offset_s - origin_s) / packet.time_base)
            # At the file's start, a negative timestamp marks the encoder's priming samples.
            if packet.dts >= 0 or not start_s:
                yield packet


def _find_nearest_reset(resets: Sequence[TimestampReset], position_bytes: int) -> TimestampReset:
    """The audio takes the video's offset: its own would drift if the streams differ in length."""
    return min(resets, key=lambda reset: abs(reset.position_bytes - position_bytes))


def _remux_packets(
    packets: Iterator[AudioPacket], output_stream: av.AudioStream
) -> Iterator[AudioPacket]:
    for packet in packets:
        packet.stream = output_stream
        yield packet


def _transcode_packets(
    packets: Iterator[AudioPacket], input_stream: av.AudioStream, output_stream: av.AudioStream
) -> Iterator[AudioPacket]:
    skipped_count = 0
    for packet in packets:
        try:
            for frame in input_stream.decode(packet):
                yield from output_stream.encode(frame)
        except av.FFmpegError, ValueError:  # a corrupt packet, or a changed sample format
            skipped_count += 1  # it only leaves a gap in the audio
    if skipped_count:
        logger.warning("Skipped %d audio packets that could not be transcoded", skipped_count)
    yield from output_stream.encode(None)
