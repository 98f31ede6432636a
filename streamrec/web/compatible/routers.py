"""Registration of the emulated APIs in the application."""

from fastapi import Depends, FastAPI, Request
from fastapi.responses import JSONResponse

from streamrec.web.compatible import deepstack
from streamrec.web.compatible.compreface import errors, faces, images, subjects
from streamrec.web.compatible.results import ProtocolError


def include_compatible_routers(app: FastAPI) -> None:
    """Add the routes. Their own projects specify them, so they are not in the OpenAPI document."""
    app.include_router(deepstack.router, include_in_schema=False)
    for module in (images, faces, subjects):
        app.include_router(
            module.router,
            prefix=errors.PATH_PREFIX.removesuffix("/"),
            dependencies=[Depends(errors.translate_library_errors)],
            include_in_schema=False,
        )

    @app.exception_handler(ProtocolError)
    async def handle_protocol_error(_request: Request, error: ProtocolError) -> JSONResponse:
        return JSONResponse(error.body, error.status_code)
