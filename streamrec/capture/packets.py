"""Reading, pacing and decoding the packets of a network stream."""

import time
from collections.abc import Callable, Iterable, Iterator

import av
from av.container import InputContainer

from streamrec.capture.backlog import MAX_BACKLOG_S, BacklogLimiter
from streamrec.capture.conversion import FrameConverter
from streamrec.capture.decoder import Packet, StreamDecoder, select_video_stream
from streamrec.capture.frames import MAX_FRAME_PIXELS
from streamrec.capture.live import Connection, OutageError
from streamrec.capture.outage_reasons import NO_VIDEO_REASON, TIMEOUT_REASON

READ_TIMEOUT_S = 5.0
"""The longest wait for any data from the server."""
FRAME_TIMEOUT_S = 20.0
"""The longest time for which data may arrive without a frame. Keyframes can be 10 s apart."""

CODEC_OPTIONS = {"max_pixels": str(2 * MAX_FRAME_PIXELS)}
# By default FFmpeg probes a stream for seconds before it returns the first frame.
PROBE_OPTIONS = {"analyzeduration": "100000", "fpsprobesize": "0"}

_MAX_PACING_INTERVAL_S = 5.0


def require_video_stream(container: InputContainer) -> av.VideoStream:
    if (stream := select_video_stream(container)) is None:
        raise OutageError(NO_VIDEO_REASON)
    return stream


def read_packets(container: InputContainer, timeout_s: float) -> Iterator[Packet]:
    """Yield the packets of all streams, until one takes `timeout_s` to arrive."""
    read_start_s = time.monotonic()
    for packet in container.demux():
        # On a timeout FFmpeg first flushes its buffered frame, which is stale by then.
        if time.monotonic() - read_start_s >= timeout_s:
            raise OutageError(TIMEOUT_REASON)
        yield packet
        read_start_s = time.monotonic()


def pace_packets(
    packets: Iterable[Packet],
    stream: av.VideoStream,
    sleep: Callable[[float], None],
    speed: float = 1,
) -> Iterator[Packet]:
    """Yield at `speed` times real time the packets of files and segments, which come in bursts."""
    deadline_s, previous_s = time.monotonic(), None
    for packet in packets:
        timestamp_s = _get_timestamp(packet)
        if packet.stream is stream and timestamp_s is not None:
            interval_s = 0 if previous_s is None else timestamp_s - previous_s
            previous_s, now_s = timestamp_s, time.monotonic()
            deadline_s += min(max(interval_s, 0), _MAX_PACING_INTERVAL_S) / speed
            deadline_s = max(now_s - MAX_BACKLOG_S, deadline_s)
            sleep(deadline_s - now_s)
        yield packet


def decode_packets(
    stream: av.VideoStream, packets: Iterable[Packet | None], converter: FrameConverter
) -> Connection:
    """Yield the frames of the packets that the backlog limit allows, and None after each packet.

    A packet of None stands for other data. A stream that ends without a frame is an outage.
    """
    decoder, limiter = StreamDecoder(stream, converter), BacklogLimiter()
    last_frame_s, has_frame = time.monotonic(), False
    for packet in packets:
        received_s = time.monotonic()
        if (
            packet is not None
            and packet.stream is stream
            and limiter.admit_packet(_get_timestamp(packet), packet.is_keyframe, received_s)
        ):
            for frame in decoder.decode_packet(packet):
                last_frame_s, has_frame = received_s, True
                yield frame.convert_to_bgr
            limiter.record_decode_time(received_s, time.monotonic())
        if packet is not None and packet.stream is stream and converter.packet_listener:
            converter.packet_listener(stream, packet)
        if received_s - last_frame_s > FRAME_TIMEOUT_S:
            raise OutageError(NO_VIDEO_REASON)
        yield None
    if not has_frame:
        raise OutageError("the video cannot be decoded" if decoder.error_count else NO_VIDEO_REASON)


def _get_timestamp(packet: Packet) -> float | None:
    """Return the decoding timestamp in seconds."""
    return None if packet.dts is None else float(packet.dts * packet.time_base)
