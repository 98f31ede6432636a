"""The last seconds of a live source as H.264 packets, and their conversion to an MP4."""

import io
import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import takewhile

import av

MAX_BUFFER_BYTES = 64 * 2**20
"""Per camera: 40 s at 13 Mbit/s. Beyond it the oldest packets are dropped."""
TICKS_PER_SECOND = 90_000
TIME_BASE = Fraction(1, TICKS_PER_SECOND)

_INDEX_BASE_BYTES, _INDEX_BYTES_PER_PACKET = 4096, 48  # upper bounds for the `moov` box


@dataclass(frozen=True, eq=False)
class PacketFormat:
    """Packets can share a clip only if they have the same instance."""

    width: int
    height: int
    parameter_sets: bytes
    """SPS and PPS in Annex B format. Empty if the keyframes contain them."""


@dataclass(frozen=True, slots=True)
class BufferedPacket:
    data: bytes
    """In Annex B format."""
    format: PacketFormat
    received_s: float
    """A reading of `time.monotonic`."""
    dts: int
    """Strictly increasing, in `TIME_BASE`."""
    pts: int
    is_keyframe: bool


class PacketBuffer:
    """Whole groups of pictures (GOPs), oldest first. Thread-safe."""

    def __init__(self, duration_s: float) -> None:
        self._duration_s = duration_s
        self._gops: deque[list[BufferedPacket]] = deque()
        self._size_bytes = 0
        self._lock = threading.Lock()

    def append_packet(self, packet: BufferedPacket) -> None:
        with self._lock:
            if packet.is_keyframe:
                self._gops.append([])
            elif not self._gops or self._gops[-1][0].format is not packet.format:
                return  # it cannot be decoded without its keyframe
            self._gops[-1].append(packet)
            self._size_bytes += len(packet.data)
            cutoff_s = packet.received_s - self._duration_s
            while self._size_bytes > MAX_BUFFER_BYTES or (
                len(self._gops) > 1 and self._gops[1][0].received_s <= cutoff_s
            ):
                self._size_bytes -= sum(len(dropped.data) for dropped in self._gops.popleft())

    def select_packets(
        self, start_s: float, end_s: float, pre_roll_s: float
    ) -> list[BufferedPacket]:
        """Return the packets up to `end_s`, from the last keyframe `pre_roll_s` before `start_s`.

        They all have the format that the source had at `start_s`.
        """
        with self._lock:
            gops = list(self._gops)
            if not gops:
                return []
            packet_format = gops[_find_gop_index(gops, start_s)][0].format
            gops = [gop for gop in gops if gop[0].format is packet_format]
            gops = gops[_find_gop_index(gops, start_s - pre_roll_s) :]
            packets = (packet for gop in gops for packet in gop)
            return list(takewhile(lambda packet: packet.received_s <= end_s, packets))


def _find_gop_index(gops: Sequence[list[BufferedPacket]], time_s: float) -> int:
    """Return the index of the last GOP that starts by `time_s`, or 0 if there is none."""
    return max((index for index, gop in enumerate(gops) if gop[0].received_s <= time_s), default=0)


def mux_packets(packets: Sequence[BufferedPacket]) -> bytes:
    """Return an MP4 whose index precedes its data, so that a browser plays it while loading."""
    file, first = io.BytesIO(), packets[0]
    options = {"moov_size": str(_INDEX_BASE_BYTES + _INDEX_BYTES_PER_PACKET * len(packets))}
    with av.open(file, "w", format="mp4", container_options=options) as container:
        stream = container.add_mux_stream(
            "h264", width=first.format.width, height=first.format.height, time_base=TIME_BASE
        )
        previous_dts = first.dts - TICKS_PER_SECOND // 30
        for buffered in packets:
            # The muxer takes the parameter sets from the first packet.
            prefix = first.format.parameter_sets if buffered is first else b""
            packet = av.Packet(prefix + buffered.data)
            packet.stream, packet.time_base = stream, TIME_BASE
            packet.dts, packet.pts = buffered.dts - first.pts, buffered.pts - first.pts
            packet.duration, packet.is_keyframe = buffered.dts - previous_dts, buffered.is_keyframe
            previous_dts = buffered.dts
            container.mux(packet)
    return file.getvalue()
