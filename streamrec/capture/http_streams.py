"""HTTP sources: Motion JPEG, snapshots, HLS and any container, distinguished by their content."""

import io
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain

import av

from streamrec.capture import packets
from streamrec.capture.conversion import FrameConverter
from streamrec.capture.decoder import Packet
from streamrec.capture.hls import HLS_OPTIONS, PLAYLIST_SIGNATURE, SegmentLoader
from streamrec.capture.http_client import HttpClient, ResponseBody
from streamrec.capture.live import Connection, FrameGetter, OutageError
from streamrec.capture.mjpeg import JPEG_SIGNATURE, check_image_size, split_jpeg_images
from streamrec.capture.outage_reasons import END_OF_STREAM_REASON, NOT_VIDEO_REASON

_SNAPSHOT_SIGNATURES = (JPEG_SIGNATURE, b"\x89PNG", b"BM")
_SNIFF_BYTES = 16
_CHUNK_BYTES = 2**16
_FINGERPRINT_BYTES = 2**12
_MJPEG_FILE_FPS = 25
_CATCH_UP_SPEED = 1.1
"""A body of unknown size is paced in case it is a file. If it is live, this removes its lag."""
_CONTAINER_OPTIONS = packets.PROBE_OPTIONS | {"protocol_whitelist": "none"}


class HttpSource:
    """One URL, across reconnections."""

    def __init__(
        self,
        client: HttpClient,
        converter: FrameConverter,
        sleep: Callable[[float], None],
        poll_interval_s: float,
    ) -> None:
        self._client, self._converter, self._sleep = client, converter, sleep
        self._poll_interval_s = poll_interval_s

    def connect_stream(self) -> Connection:
        """Decode until the source fails, or until the end of a finished file."""
        while True:
            request_s = time.monotonic()
            with closing(ResponseBody(self._client, self._client.url)) as body:
                try:
                    is_snapshot = yield from _enforce_timeout(self._decode_body(body), body)
                except av.FFmpegError, OutageError:
                    body.raise_if_failed()  # the cause of the decoder's error
                    raise
                body.raise_if_failed()
            if not is_snapshot:
                return
            self._sleep(request_s + self._poll_interval_s - time.monotonic())
            yield None

    def _decode_body(self, body: ResponseBody) -> Generator[FrameGetter, None, bool]:
        """Yield the frames of one response, and return whether it was a single image."""
        prefix = body.peek_prefix(_SNIFF_BYTES)
        if body.content_type.startswith("multipart/") or prefix.lstrip().startswith(b"--"):
            yield from self._decode_images(split_jpeg_images(_read_chunks(body)))
            raise OutageError(END_OF_STREAM_REASON)
        if prefix.startswith(_SNAPSHOT_SIGNATURES):
            return (yield from self._decode_bare_images(body, prefix))
        if prefix.startswith(PLAYLIST_SIGNATURE):
            yield from self._decode_playlist(body)
        else:
            yield from self._decode_container(body)
        return False

    def _decode_bare_images(
        self, body: ResponseBody, prefix: bytes
    ) -> Generator[FrameGetter, None, bool]:
        """Decode a snapshot, or JPEG images that are concatenated without part headers."""
        is_declared_image = body.size is not None and body.content_type.startswith("image/")
        if is_declared_image or not prefix.startswith(JPEG_SIGNATURE):
            yield from self._decode_images([_read_image(body)], _get_image_format(prefix))
            return True
        image_count = 0

        def iter_images() -> Iterator[bytes | None]:
            nonlocal image_count
            # A final start marker completes an image that lacks its end marker.
            for image in split_jpeg_images(chain(_read_chunks(body), [JPEG_SIGNATURE])):
                body.raise_if_failed()
                if image and image_count and body.size:
                    self._sleep(1 / _MJPEG_FILE_FPS)
                image_count += image is not None
                yield image

        yield from self._decode_images(iter_images())
        if image_count > 1 and body.size is None:
            raise OutageError(END_OF_STREAM_REASON)
        return image_count == 1

    def _decode_images(
        self, images: Iterable[bytes | None], format_name: str = "jpeg_pipe"
    ) -> Connection:
        # An empty container of the format provides a stream without waiting for data to probe.
        with av.open(
            io.BytesIO(), "r", format=format_name, options=packets.CODEC_OPTIONS
        ) as container:
            stream = container.streams.video[0]
            image_packets = (_create_packet(image, stream) if image else None for image in images)
            yield from packets.decode_packets(stream, image_packets, self._converter)

    def _decode_playlist(self, body: ResponseBody) -> Connection:
        loader = SegmentLoader(self._client)
        try:
            # The next segment of a live playlist can take longer than `READ_TIMEOUT_S`.
            with av.open(
                body,
                "r",
                format="hls",
                options=packets.CODEC_OPTIONS,
                container_options=_CONTAINER_OPTIONS | HLS_OPTIONS,
                timeout=packets.FRAME_TIMEOUT_S,
                io_open=loader.open_url,
            ) as container:
                is_finished = bool(container.duration)
                stream = packets.require_video_stream(container)
                received = packets.read_packets(container, packets.FRAME_TIMEOUT_S)
                paced = packets.pace_packets(received, stream, self._sleep)
                yield from packets.decode_packets(stream, paced, self._converter)
        except av.FFmpegError, OutageError:
            loader.raise_if_failed()
            raise
        loader.raise_if_failed()
        if not is_finished:
            raise OutageError(END_OF_STREAM_REASON)

    def _decode_container(self, body: ResponseBody) -> Connection:
        if body.peek_prefix(_SNIFF_BYTES).lstrip().startswith((b"<", b"{")):
            raise OutageError(NOT_VIDEO_REASON)
        start_s, prefix = time.monotonic(), body.peek_prefix(_FINGERPRINT_BYTES)
        with av.open(
            body,
            "r",
            options=packets.CODEC_OPTIONS,
            container_options=_CONTAINER_OPTIONS,
            timeout=packets.FRAME_TIMEOUT_S,
        ) as container:
            stream = packets.require_video_stream(container)
            received = packets.read_packets(container, packets.READ_TIMEOUT_S)
            if body.size is not None:
                received = packets.pace_packets(received, stream, self._sleep)
            elif not container.format.flags & av.format.Flags.no_timestamps.value:
                received = packets.pace_packets(received, stream, self._sleep, _CATCH_UP_SPEED)
            yield from packets.decode_packets(stream, received, self._converter)
        body.raise_if_failed()
        if body.size is None:
            # A file arrives faster than it plays, and is the same when it is requested again.
            is_ahead = body.wait_s < (time.monotonic() - start_s) / 2
            if not (is_ahead and self._fetch_prefix() == prefix):
                raise OutageError(END_OF_STREAM_REASON)

    def _fetch_prefix(self) -> bytes:
        with closing(ResponseBody(self._client, self._client.url)) as body:
            return body.peek_prefix(_FINGERPRINT_BYTES)


def _enforce_timeout(
    items: Generator[FrameGetter, None, bool], body: ResponseBody
) -> Generator[FrameGetter, None, bool]:
    """Fail `body` if it yields no packet in time. FFmpeg would skip padding indefinitely."""
    with closing(items):
        while True:
            body.deadline_s = time.monotonic() + packets.FRAME_TIMEOUT_S
            try:
                item = next(items)
            except StopIteration as stop:
                return bool(stop.value)
            yield item


def _get_image_format(prefix: bytes) -> str:
    return {b"\x89P": "png_pipe", b"BM": "bmp_pipe"}.get(prefix[:2], "jpeg_pipe")


def _read_chunks(body: ResponseBody) -> Iterator[bytes]:
    return iter(partial(body.read, _CHUNK_BYTES), b"")


def _read_image(body: ResponseBody) -> bytes:
    image = bytearray()
    for chunk in _read_chunks(body):
        image += chunk
        check_image_size(len(image))
    body.raise_if_failed()
    return bytes(image)


def _create_packet(image: bytes, stream: av.VideoStream) -> Packet:
    packet: Packet = av.Packet(image)
    packet.stream, packet.is_keyframe = stream, True
    return packet
