"""Skipping the decoding of frames that are neither used nor referenced by other frames."""

import heapq
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, pairwise
from math import inf

import av

from streamrec.capture.decoder import DecodedFrame, Packet, StreamDecoder

_MAX_REORDER_DEPTH = 16


class FrameSkipper:
    """Decodes a recording, and counts the skipped frames so that the others keep their indices.

    Only H.264 and intra-only codecs are supported. In HEVC, a frame that FFmpeg would skip may be
    a reference for a higher temporal layer.
    """

    def __init__(
        self,
        stream: av.VideoStream,
        decoder: StreamDecoder,
        is_redundant: Callable[[int, int], bool],
    ) -> None:
        """`is_redundant(pts, previous_pts)` tells whether a frame after another is unused."""
        self._codec, self._decoder, self._is_redundant = stream.cctx, decoder, is_redundant
        self._is_intra_only = stream.cctx.codec.intra_only
        self._is_enabled = self._is_intra_only or stream.cctx.name == "h264"
        self._recent_pts: deque[int] = deque(maxlen=_MAX_REORDER_DEPTH)
        self._pending_packets: list[tuple[int, bool]] = []
        """A heap of (pts, may_be_skipped) for the packets whose frames have not been output."""
        self._last_dts = -inf
        self._last_output_pts = inf

    def decode_packets(self, packets: Iterable[Packet]) -> Iterator[tuple[int, DecodedFrame]]:
        """Yield each decoded frame after the number of frames that were skipped just before it."""
        for packet, next_packet in pairwise(chain(packets, [None])):
            assert packet is not None
            may_skip = self._register_packet(packet, next_packet)
            if not self._is_intra_only:
                self._codec.skip_frame = "NONREF" if may_skip else "DEFAULT"
            elif may_skip:
                continue
            yield from map(self._register_frame, self._decoder.decode_packet(packet))
        yield from map(self._register_frame, self._decoder.decode_packet(None))

    def _register_packet(self, packet: Packet, next_packet: Packet | None) -> bool:
        """Return whether the frame in `packet` is unused."""
        pts = packet.pts
        dts = self._last_dts if packet.dts is None else packet.dts
        if pts is None or dts < self._last_dts:  # timestamps no longer predict the frames' times
            self._is_enabled = False
        self._last_dts = dts
        if pts is None or not self._is_enabled or packet.is_discard:
            return False
        previous_pts = max((other for other in self._recent_pts if other < pts), default=None)
        next_pts = next_packet.pts if next_packet and not next_packet.is_discard else None
        may_skip = (
            previous_pts is not None
            and pts > self._last_output_pts
            and pts < max(*self._recent_pts, next_pts or pts)  # the last frame is always used
            and self._is_redundant(pts, previous_pts)
        )
        self._recent_pts.append(pts)
        heapq.heappush(self._pending_packets, (pts, may_skip))
        return may_skip

    def _register_frame(self, decoded: DecodedFrame) -> tuple[int, DecodedFrame]:
        if decoded.frame.interlaced_frame:  # deinterlacing needs consecutive frames
            self._is_enabled = False
        pts, skipped_count = decoded.frame.pts, 0
        if pts is not None:
            self._last_output_pts = pts
            while self._pending_packets and self._pending_packets[0][0] < pts:
                skipped_count += heapq.heappop(self._pending_packets)[1]
            if self._pending_packets and self._pending_packets[0][0] == pts:
                heapq.heappop(self._pending_packets)
        return skipped_count, decoded
