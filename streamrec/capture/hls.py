"""The playlists, keys and segments that FFmpeg's HLS demuxer requests, fetched by `HttpClient`."""

import io
from collections.abc import Mapping
from contextlib import closing
from functools import partial

from cryptography.hazmat.primitives import ciphers, padding

from streamrec.capture.http_client import HttpClient, ResponseBody
from streamrec.capture.live import OutageError
from streamrec.capture.outage_reasons import CONNECTION_ERRORS, describe_error

PLAYLIST_SIGNATURE = b"#EXTM3U"
HLS_OPTIONS = {
    # These restrict access to local files, which `SegmentLoader` cannot open anyway.
    "allowed_extensions": "ALL",
    "allowed_segment_extensions": "ALL",
    "extension_picky": "0",
    # These require FFmpeg's own HTTP client.
    "http_persistent": "0",
    "http_multiple": "0",
}

_ENCRYPTED_PREFIX = "crypto+"
_MAX_ENCRYPTED_SEGMENT_BYTES = 256 * 2**20


class SegmentLoader:
    """Provides PyAV's `io_open` callback, which must not raise: FFmpeg skips an empty segment."""

    def __init__(self, client: HttpClient) -> None:
        self._client = client
        self._last_body: ResponseBody | None = None
        self._failure_reason: str | None = None

    def open_url(
        self, url: str, _flags: int, options: Mapping[str, str]
    ) -> ResponseBody | io.BytesIO:
        last_byte = int(options["end_offset"]) - 1 if "end_offset" in options else ""
        byte_range = f"{options.get('offset', 0)}-{last_byte}"
        self._failure_reason = None
        try:
            body = ResponseBody(self._client, url.removeprefix(_ENCRYPTED_PREFIX), byte_range)
            self._last_body = body
            return _decrypt_segment(body, options) if url.startswith(_ENCRYPTED_PREFIX) else body
        except CONNECTION_ERRORS as error:
            self._failure_reason = describe_error(error)
            return io.BytesIO()

    def raise_if_failed(self) -> None:
        """Raise `OutageError` if the latest request failed."""
        if self._failure_reason:
            raise OutageError(self._failure_reason)
        if self._last_body:
            self._last_body.raise_if_failed()


def _decrypt_segment(body: ResponseBody, options: Mapping[str, str]) -> io.BytesIO:
    """Return the plaintext of a segment with `METHOD=AES-128` (RFC 8216, section 4.3.2.4)."""
    ciphertext = bytearray()
    with closing(body):
        for chunk in iter(partial(body.read, 2**16), b""):
            ciphertext += chunk
            if len(ciphertext) > _MAX_ENCRYPTED_SEGMENT_BYTES:
                raise OutageError("an encrypted segment is above the limit of 256 MB")
    body.raise_if_failed()
    key, iv = bytes.fromhex(options["key"]), bytes.fromhex(options["iv"])
    decryptor = ciphers.Cipher(ciphers.algorithms.AES(key), ciphers.modes.CBC(iv)).decryptor()
    unpadder = padding.PKCS7(128).unpadder()
    try:
        padded = decryptor.update(ciphertext) + decryptor.finalize()
        return io.BytesIO(unpadder.update(padded) + unpadder.finalize())
    except ValueError:
        raise OutageError("a segment cannot be decrypted with the playlist's key") from None
