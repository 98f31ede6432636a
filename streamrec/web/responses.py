"""Construction of responses.

Records bypass FastAPI's serialization, which formats timestamps differently from the CLI.
"""

from collections.abc import Generator, Iterable, Iterator
from itertools import chain, islice
from typing import Any
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, StreamingResponse
from starlette.types import Receive, Scope, Send

from streamrec.records import record
from streamrec.web.access import AccessControl
from streamrec.web.schemas import Link


class DownloadResponse(StreamingResponse):
    """A streamed attachment. Construct it on a worker thread, because it reads the first chunk.

    An error in that chunk raises before the status code is sent. A generator is closed after the
    response, also after a disconnect, so that it deletes its temporary files.
    """

    def __init__(
        self, chunks: Iterator[bytes] | Iterator[str], file_name: str, media_type: str
    ) -> None:
        self._chunks = chunks
        # The plain form of the parameter is valid only for a name that needs no encoding.
        encoded_name = quote(file_name)
        parameter = f'="{file_name}"' if encoded_name == file_name else f"*=UTF-8''{encoded_name}"
        super().__init__(
            chain[bytes | str](list(islice(chunks, 1)), chunks),
            headers={"Content-Disposition": f"attachment; filename{parameter}"},
            media_type=media_type,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            if isinstance(self._chunks, Generator):
                await run_in_threadpool(self._chunks.close)


def create_record_response(value: Any) -> Response:
    return JSONResponse(record(value))


def create_list_response(values: Iterable[Any]) -> Response:
    return JSONResponse([record(value) for value in values])


def create_array_stream(chunks: Iterable[str]) -> Response:
    """Stream one JSON array. Each of `chunks` has zero or more elements, separated by commas."""

    def iter_body() -> Iterator[str]:
        yield "["
        for index, chunk in enumerate(filter(None, chunks)):
            yield f",{chunk}" if index else chunk
        yield "]"

    return StreamingResponse(iter_body(), media_type="application/json")


def create_link(request: Request, access_control: AccessControl) -> Link:
    """Answer a request to `<path>/link` with a signed URL of `<path>` that has the same query."""
    path, query = request.scope["path"].removesuffix("/link"), request.scope["query_string"]
    return Link(url=access_control.sign_url(f"{path}?{query.decode('latin-1')}".rstrip("?")))


def declare_media_type(media_type: str) -> dict[str, Any]:
    """Return the decorator arguments of a route that responds with `media_type`, not JSON."""
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}
