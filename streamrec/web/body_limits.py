"""Limits on request bodies. Uploads contain faces, so they are held only in memory."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartParser
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from streamrec.web.errors import create_error_response

MAX_UPLOAD_BYTES = 100 * 10**6
"""Limit on the photos of one request. A 200-megapixel JPEG is about 60 MB."""
MAX_UPLOAD_FILES = 1000
MAX_JSON_BYTES = 10**6
MAX_BUFFERED_BYTES = 4 * MAX_UPLOAD_BYTES
"""Limit on the uploads of all concurrent requests. Further uploads wait, unread."""
BODY_TIMEOUT_S = 60.0
"""A body that sends no data for this long is rejected, which releases its memory."""

# By default, Starlette moves a file of over 1 MB to the temporary directory. 0 disables that.
MultiPartParser.spool_max_size = 0


class BodyLimitMiddleware:
    """ASGI middleware that limits the size, idle time and total memory of request bodies."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._buffered_bytes = 0
        self._release_event = asyncio.Event()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        is_upload = headers.get("content-type", "").startswith("multipart/form-data")
        limit_bytes = MAX_UPLOAD_BYTES if is_upload else MAX_JSON_BYTES
        too_large_message = f"The request body exceeds the limit of {limit_bytes // 10**6} MB."
        is_chunked = "transfer-encoding" in headers
        expected_bytes = limit_bytes if is_chunked else int(headers.get("content-length", 0))
        received_bytes, has_more_body = 0, expected_bytes > 0

        async def receive_within_limits() -> Message:
            nonlocal received_bytes, has_more_body
            try:
                # After the body, `receive` waits for the disconnection of a streamed response.
                async with asyncio.timeout(BODY_TIMEOUT_S if has_more_body else None):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(
                    408, f"The request body sent no data for {BODY_TIMEOUT_S:g} s."
                ) from None
            has_more_body = message.get("more_body", False)
            received_bytes += len(message.get("body", b""))
            if received_bytes > limit_bytes:
                raise HTTPException(413, too_large_message)
            return message

        if expected_bytes > limit_bytes:
            await create_error_response(413, too_large_message)(scope, receive, send)
            return
        async with self._reserve_memory(expected_bytes if is_upload else 0):
            await self._app(scope, receive_within_limits, send)

    @asynccontextmanager
    async def _reserve_memory(self, size_bytes: int) -> AsyncIterator[None]:
        while self._buffered_bytes + size_bytes > MAX_BUFFERED_BYTES:
            self._release_event.clear()
            await self._release_event.wait()
        self._buffered_bytes += size_bytes
        try:
            yield
        finally:
            self._buffered_bytes -= size_bytes
            self._release_event.set()
