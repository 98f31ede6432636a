"""HTTP requests to one camera, with Basic or Digest authentication and never through a proxy."""

import http.client
import math
import os
import string
import time
import urllib.error
import urllib.request
from functools import partial
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from streamrec.capture.live import OutageError
from streamrec.capture.outage_reasons import (
    CONNECTION_ERRORS,
    INTERRUPTED_REASON,
    NO_VIDEO_REASON,
    describe_error,
)
from streamrec.capture.tls import TlsConnector


class HttpClient:
    """Sends the credentials in `url` only to its host and port, and only when challenged."""

    def __init__(self, url: str, tls: TlsConnector, timeout_s: float) -> None:
        parts = urlsplit(url)
        parts_without_credentials = parts._replace(netloc=parts.netloc.rpartition("@")[2])
        self.url = parts_without_credentials.geturl()
        self._timeout_s = timeout_s
        passwords = urllib.request.HTTPPasswordMgrWithDefaultRealm()
        if parts.username is not None:
            origin = f"{parts.scheme}://{parts_without_credentials.netloc}/"
            passwords.add_password(
                None, origin, unquote(parts.username), unquote(parts.password or "")
            )
        # `build_opener` would add the handlers for proxy variables, files and FTP.
        self._opener = urllib.request.OpenerDirector()
        self._opener.addheaders = [("User-Agent", "streamrec"), ("Accept", "*/*")]
        for handler in (
            urllib.request.HTTPHandler(),
            _HttpsHandler(tls),
            urllib.request.UnknownHandler(),
            urllib.request.HTTPCookieProcessor(),
            urllib.request.HTTPRedirectHandler(),
            urllib.request.HTTPDigestAuthHandler(passwords),
            urllib.request.HTTPBasicAuthHandler(passwords),
            urllib.request.HTTPDefaultErrorHandler(),
            urllib.request.HTTPErrorProcessor(),
        ):
            self._opener.add_handler(handler)

    def send_request(self, url: str, byte_range: str = "0-") -> http.client.HTTPResponse:
        """GET `url`. Raises one of `CONNECTION_ERRORS` unless the response is a success."""
        try:
            request = urllib.request.Request(
                quote(url, safe=string.punctuation), headers={"Range": f"bytes={byte_range}"}
            )
            response: http.client.HTTPResponse = self._opener.open(request, None, self._timeout_s)
        except urllib.error.HTTPError as error:
            error.close()
            raise
        except ValueError:  # urllib's error for an unknown authentication scheme or a bad redirect
            raise OutageError(
                "the server requires other credentials, or redirects to an invalid URL"
            ) from None
        return response


class ResponseBody:
    """A response as the file object that PyAV reads. A seek becomes a range request.

    PyAV prints exceptions that occur in its callbacks. So a failed `read` returns the end of the
    file and sets `failure_reason`.
    """

    def __init__(self, client: HttpClient, url: str, byte_range: str = "0-") -> None:
        self._client = client
        self._response = client.send_request(url, byte_range)
        self.name = self._response.url
        """The URL after redirects, against which FFmpeg resolves a playlist's entries."""
        self.content_type = self._response.headers.get_content_type()
        self.size = self._response.length
        """The declared size in bytes. A live stream has none."""
        self.failure_reason: str | None = None
        self.deadline_s = math.inf
        """The monotonic time after which reads fail, although data may still arrive."""
        self.wait_s = 0.0
        """The total time for which reads have blocked."""
        self._is_seekable = bool(self.size and byte_range == "0-" and self._response.status == 206)
        self._prefix = b""
        self._position = self._response_position = 0

    def peek_prefix(self, size: int) -> bytes:
        """Return the first `size` bytes, or fewer at the end. Call it before `read`."""
        while len(self._prefix) < size and (data := self._read_response(size - len(self._prefix))):
            self._prefix += data
        return self._prefix[:size]

    def read(self, size: int, /) -> bytes:
        """Return up to `size` bytes, as soon as any are available."""
        data = self._prefix[self._position : self._position + size] or self._read_response(
            size, self._position
        )
        self._position += len(data)
        return data

    def raise_if_failed(self) -> None:
        if self.failure_reason:
            raise OutageError(self.failure_reason)

    def seekable(self) -> bool:
        return self._is_seekable

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        self._position = offset + (0, self._position, self.size or 0)[whence]
        return self._position

    def tell(self) -> int:
        return self._position

    def close(self) -> None:
        self._response.close()

    def _read_response(self, size: int, position: int | None = None) -> bytes:
        position = self._response_position if position is None else position
        if self.failure_reason or (self.size is not None and position >= self.size):
            return b""
        if (start_s := time.monotonic()) > self.deadline_s:
            self.failure_reason = NO_VIDEO_REASON
            return b""
        try:
            if position != self._response_position:
                self._response.close()
                self._response = self._client.send_request(self.name, f"{position}-")
            data = self._response.read1(size)
        except CONNECTION_ERRORS as error:
            self.failure_reason = describe_error(error)
            return b""
        if not data and self.size is not None:
            self.failure_reason = INTERRUPTED_REASON
        self.wait_s += time.monotonic() - start_s
        self._response_position = position + len(data)
        return data


class _HttpsConnection(http.client.HTTPConnection):
    default_port = http.client.HTTPS_PORT

    def __init__(self, tls: TlsConnector, host: str, **options: Any) -> None:
        super().__init__(host, **options)
        self._tls = tls

    def connect(self) -> None:
        self.sock = self._tls.connect_socket(self.host, self.port)


class _HttpsHandler(urllib.request.AbstractHTTPHandler):
    https_request = urllib.request.AbstractHTTPHandler.do_request_

    def __init__(self, tls: TlsConnector) -> None:
        super().__init__()
        self._tls = tls

    def https_open(self, request: urllib.request.Request) -> http.client.HTTPResponse:
        return self.do_open(partial(_HttpsConnection, self._tls), request)
