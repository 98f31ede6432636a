"""The phrases that explain an outage. None quotes an exception, which may contain the URL."""

import http.client
import socket
import ssl
import urllib.error

import av

from streamrec.capture.live import OutageError

TIMEOUT_REASON = "connection timed out"
INTERRUPTED_REASON = "the connection was interrupted"
END_OF_STREAM_REASON = "the stream ended"
NO_VIDEO_REASON = "the server sends no video"
NOT_VIDEO_REASON = "the response is not video"

CONNECTION_ERRORS = (OutageError, av.FFmpegError, OSError, http.client.HTTPException)

_UNAUTHORIZED_REASON = "the user name or password was refused"
_NOT_FOUND_REASON = "the server has no stream at that path"
_REASONS_BY_STATUS = {401: _UNAUTHORIZED_REASON, 404: _NOT_FOUND_REASON}
_REASONS_BY_TYPE: dict[type[BaseException], str] = {
    av.error.ContainerTimeoutError: TIMEOUT_REASON,
    av.error.OSError: INTERRUPTED_REASON,
    av.error.EOFError: END_OF_STREAM_REASON,
    av.error.InvalidDataError: NOT_VIDEO_REASON,
    av.error.HTTPUnauthorizedError: _UNAUTHORIZED_REASON,
    av.error.HTTPNotFoundError: _NOT_FOUND_REASON,
    TimeoutError: TIMEOUT_REASON,
    socket.gaierror: "the host name cannot be resolved",
    http.client.BadStatusLine: "the response is not HTTP",
}


def describe_error(error: BaseException) -> str:
    """Return the outage reason for one of `CONNECTION_ERRORS`."""
    match error:
        case OutageError():
            return str(error)
        case urllib.error.HTTPError(code=status):
            return _REASONS_BY_STATUS.get(status, f"the server returned HTTP status {status}")
        case urllib.error.URLError(reason=BaseException() as cause):
            return describe_error(cause)
        case urllib.error.URLError():
            return "the stream refers to a URL that is not HTTP or HTTPS"
        case ssl.SSLError():
            return f"TLS failed ({str(error.reason).lower().replace('_', ' ')})"
    reason = _REASONS_BY_TYPE.get(type(error)) or getattr(error, "strerror", None)
    return str(reason or INTERRUPTED_REASON).lower()
