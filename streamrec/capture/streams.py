"""Network streams, decoded by PyAV.

FFmpeg speaks only plain RTSP and RTMP here. Its HTTP and TLS clients obey proxy variables, which
would send a camera's password to the proxy, so they are not in its protocol whitelist.
"""

from collections.abc import Callable
from functools import partial
from urllib.parse import urlsplit

import av
from av.container import InputContainer

from streamrec.capture import packets
from streamrec.capture.conversion import FrameConverter
from streamrec.capture.http_client import HttpClient
from streamrec.capture.http_streams import HttpSource
from streamrec.capture.live import Connection, OutageError
from streamrec.capture.outage_reasons import CONNECTION_ERRORS, END_OF_STREAM_REASON, describe_error
from streamrec.capture.stream_options import DEFAULT_POLL_INTERVAL_S, StreamOptions
from streamrec.capture.tls import TlsConnector

_DEFAULT_TLS_PORTS = {"rtsps": 322, "rtmps": 443}
_CONTAINER_OPTIONS = packets.PROBE_OPTIONS | {"protocol_whitelist": "rtmp,rtp,tcp,udp"}
# TCP is preferred, because over UDP each lost packet corrupts frames, and firewalls block it.
_RTSP_TCP_OPTIONS = {"allowed_media_types": "video", "rtsp_transport": "tcp"}
_RTSP_UDP_OPTIONS = _RTSP_TCP_OPTIONS | {
    "rtsp_transport": "udp+udp_multicast",
    "buffer_size": str(4 * 2**20),  # a keyframe arrives as one burst
}
_TRANSPORT_INDEPENDENT_ERRORS = (
    av.error.ConnectionRefusedError,
    av.error.ContainerTimeoutError,
    av.error.HTTPUnauthorizedError,
    av.error.HTTPNotFoundError,
)


def create_connector(
    url: str, options: StreamOptions, converter: FrameConverter, sleep: Callable[[float], None]
) -> Callable[[], Connection]:
    """Return a function that decodes one connection to `url`.

    A connection ends with `OutageError`, unless `url` is a finished file.
    """
    parts = urlsplit(url)
    tls = TlsConnector(parts.hostname or "", options.parse_fingerprint(), packets.READ_TIMEOUT_S)
    connect: Callable[[], Connection] = partial(_connect_rtsp_or_rtmp, url, tls, converter)
    if parts.scheme in ("http", "https"):
        client = HttpClient(url, tls, packets.READ_TIMEOUT_S)
        poll_interval_s = options.poll_interval_s or DEFAULT_POLL_INTERVAL_S
        connect = HttpSource(client, converter, sleep, poll_interval_s).connect_stream
    return partial(_translate_errors, connect)


def _translate_errors(connect: Callable[[], Connection]) -> Connection:
    try:
        return (yield from connect())
    except CONNECTION_ERRORS as error:
        reason = describe_error(error)
    raise OutageError(reason)  # outside the handler, because the cause's text contains the URL


def _connect_rtsp_or_rtmp(url: str, tls: TlsConnector, converter: FrameConverter) -> Connection:
    with _open_container(url, tls) as container:
        stream = packets.require_video_stream(container)
        received = packets.read_packets(container, packets.READ_TIMEOUT_S)
        yield from packets.decode_packets(stream, received, converter)
    raise OutageError(END_OF_STREAM_REASON)


def _open_container(url: str, tls: TlsConnector) -> InputContainer:
    parts = urlsplit(url)
    options = _RTSP_TCP_OPTIONS if parts.scheme.startswith("rtsp") else {}
    if default_port := _DEFAULT_TLS_PORTS.get(parts.scheme):
        relay_port = tls.start_relay(parts.hostname or "", parts.port or default_port)
        credentials, separator, address = parts.netloc.rpartition("@")
        if parts.scheme == "rtmps":  # servers route by this URL, which would name the relay
            options = {"rtmp_tcurl": f"rtmps://{address}{parts.path.rpartition('/')[0]}"}
        relay_parts = parts._replace(
            scheme=parts.scheme.removesuffix("s"),
            netloc=f"{credentials}{separator}127.0.0.1:{relay_port}",
        )
        return _open_url(relay_parts.geturl(), options)
    try:
        return _open_url(url, options)
    except av.FFmpegError as error:
        # Cameras refuse TCP with various statuses, and some reply with another transport.
        if parts.scheme != "rtsp" or isinstance(error, _TRANSPORT_INDEPENDENT_ERRORS):
            raise
    return _open_url(url, _RTSP_UDP_OPTIONS)


def _open_url(url: str, options: dict[str, str]) -> InputContainer:
    return av.open(
        url,
        container_options=_CONTAINER_OPTIONS | options,
        options=packets.CODEC_OPTIONS,
        timeout=packets.READ_TIMEOUT_S,
    )
