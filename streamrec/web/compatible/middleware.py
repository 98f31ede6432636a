"""Adaptation of the emulated APIs' credentials and errors, so that the native guards apply."""

import asyncio
import json
from collections.abc import Callable, Mapping
from typing import Any

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from streamrec.web import body_limits
from streamrec.web.compatible import deepstack
from streamrec.web.compatible.compreface import errors as compreface_errors
from streamrec.web.compatible.results import ProtocolError
from streamrec.web.errors import create_error_response

type _ErrorTranslator = Callable[[int, Mapping[str, Any]], ProtocolError | None]


class CompatibilityMiddleware:
    """ASGI middleware around `SecurityMiddleware`, which still verifies every token."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        # DeepStack's token is in the body, usually after the image. These bodies have their own
        # memory limit, so that a client without the token cannot delay uploads to other routes.
        self._form_app = body_limits.BodyLimitMiddleware(self._forward_form_token)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["path"].startswith(deepstack.PATH_PREFIX):
            app, send = self._form_app, _wrap_send(send, deepstack.translate_error)
            scope["path"] = scope["path"].removesuffix("/")
        elif scope["path"].startswith(compreface_errors.PATH_PREFIX):
            send = _wrap_send(send, compreface_errors.translate_error)
            _set_bearer_token(scope, Headers(scope=scope).get("x-api-key"))
            if scope["method"] != "DELETE":  # An empty name must not select every subject.
                scope["path"] = scope["path"].removesuffix("/")
        await app(scope, receive, send)

    async def _forward_form_token(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Parse the form into `request.state.form`, and pass its `api_key` on as the token."""
        request = Request(scope, receive)
        try:
            async with asyncio.timeout(body_limits.BODY_TIMEOUT_S):
                request.state.form = await request.form(max_files=body_limits.MAX_UPLOAD_FILES)
        except ClientDisconnect:
            return
        except TimeoutError:
            message = f"The request body took over {body_limits.BODY_TIMEOUT_S:g} s."
            await create_error_response(408, message)(scope, receive, send)
        except HTTPException as error:
            await create_error_response(error.status_code, error.detail)(scope, receive, send)
        except MultiPartException as error:
            await create_error_response(400, error.message)(scope, receive, send)
        else:
            _set_bearer_token(scope, request.state.form.get("api_key"))
            await self._app(scope, receive, send)


def _set_bearer_token(scope: Scope, token: object) -> None:
    if token and isinstance(token, str):
        # First, because `Headers` returns the first of several values.
        scope["headers"] = [(b"authorization", f"Bearer {token}".encode()), *scope["headers"]]


def _wrap_send(send: Send, translate_error: _ErrorTranslator) -> Send:
    """Return a `send` that translates error responses, each of which is one JSON message."""
    error_start: Message = {}

    async def send_translated(message: Message) -> None:
        if message["type"] == "http.response.start" and message["status"] >= 400:
            error_start.update(message)
            return
        if error_start:
            if error := translate_error(error_start["status"], json.loads(message["body"])):
                message["body"] = JSONResponse(error.body).body
                error_start["status"] = error.status_code
                MutableHeaders(scope=error_start)["content-length"] = str(len(message["body"]))
            await send(error_start)
        await send(message)

    return send_translated
