"""Host, origin and authentication checks that run before a request body is read."""

import logging
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from streamrec.web.access import AccessControl
from streamrec.web.errors import create_error_response
from streamrec.web.listener import Listener

logger = logging.getLogger(__name__)

_PUBLIC_PATHS = ("/", "/docs", "/openapi.json")
_SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src 'self' blob: data:; media-src 'self' blob:; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # A deleted face image must not remain in the browser's cache.
}


class SecurityMiddleware:
    """ASGI middleware around the whole application, so that a new route is protected by default."""

    def __init__(self, app: ASGIApp, access_control: AccessControl, listener: Listener) -> None:
        self._app = app
        self._access_control = access_control
        self._listener = listener
        self._server_id = secrets.token_hex(8)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                response_headers = _SECURITY_HEADERS | {"X-Server-Id": self._server_id}
                MutableHeaders(scope=message).update(response_headers)
            await send(message)

        headers = Headers(scope=scope)
        if rejection := self._check_access(scope, headers):
            logger.debug("Rejected a request with status %d: %s", *rejection)
            await create_error_response(*rejection)(scope, receive, send_with_headers)
        elif headers.get("x-server-id", self._server_id) != self._server_id:
            # The client's ids may belong to other cameras or to another database.
            response = create_error_response(409, "The server has been restarted.", "reload")
            await response(scope, receive, send_with_headers)
        elif _is_public_path(scope["path"]):
            await self._app(scope, receive, send_with_headers)
        else:
            if self._has_valid_signature(scope):  # Routes reject parameters that are not theirs.
                scope["query_string"] = scope["query_string"].rpartition(b"expires=")[0]
            with self._listener.mark_active(scope["client"]):
                await self._app(scope, receive, send_with_headers)

    def _check_access(self, scope: Scope, headers: Headers) -> tuple[int, str] | None:
        """Return the status code and message of a rejection, or None if the request is allowed."""
        host, path = headers.get("host", ""), scope["path"]
        if not self._access_control.is_allowed_host(host):
            return 403, "The Host header is not allowed; start the server with --allow-host NAME."
        if _is_public_path(path):
            return None
        if _is_cross_origin(headers, host):
            return 403, "Cross-origin requests are not allowed."
        if self._is_authenticated(scope, headers):
            return None
        return 401, "Send the server's token as 'Authorization: Bearer TOKEN'."

    def _is_authenticated(self, scope: Scope, headers: Headers) -> bool:
        if "authorization" in headers:
            return self._access_control.verify_authorization(headers["authorization"])
        return scope["path"] == "/healthz" or self._has_valid_signature(scope)

    def _has_valid_signature(self, scope: Scope) -> bool:
        url = f"{scope['path']}?{scope['query_string'].decode('latin-1')}"
        return scope["method"] == "GET" and self._access_control.verify_signed_url(url)


def _is_public_path(path: str) -> bool:
    """Return whether `path` belongs to the page or the reference, which contain no user data."""
    return path in _PUBLIC_PATHS or path.startswith("/static/")


def _is_cross_origin(headers: Headers, host: str) -> bool:
    """Return whether a browser reports another origin, such as another port, as the initiator."""
    if fetch_site := headers.get("sec-fetch-site"):
        return fetch_site not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2] != host
