"""Construction of the FastAPI application: API routers, error handlers and static files."""

import asyncio
import mimetypes
from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI, Security
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from streamrec.core.parallel import CPU_COUNT
from streamrec.recognizer import Recognizer
from streamrec.service.runner import Service
from streamrec.web.access import AccessControl
from streamrec.web.body_limits import MAX_UPLOAD_BYTES, MAX_UPLOAD_FILES
from streamrec.web.camera_registry import CameraRegistry
from streamrec.web.compatible.routers import include_compatible_routers
from streamrec.web.errors import register_error_handlers
from streamrec.web.parameters import validate_parameter_names
from streamrec.web.redaction_jobs import RedactionQueue
from streamrec.web.routes import (
    attendance,
    cameras,
    comparison,
    configuration,
    enrolments,
    exports,
    namings,
    people,
    personal_data,
    recordings,
    redactions,
    search,
    settings,
    strangers,
    timeline,
)
from streamrec.web.schemas import Problem

_ROUTE_MODULES = (
    people,
    timeline,
    exports,
    attendance,
    personal_data,
    recordings,
    strangers,
    namings,
    search,
    comparison,
    redactions,
    enrolments,
    cameras,
    configuration,
    settings,
)
_STATIC_DIRECTORY = Path(__file__).with_name("static")

# The Windows registry may map .js to text/plain, which browsers reject for module scripts.
mimetypes.add_type("text/javascript", ".js")


def create_app(
    recognizer: Recognizer,
    registry: CameraRegistry,
    access_control: AccessControl,
    service: Service,
) -> FastAPI:
    """Return the application. It has no authentication until `SecurityMiddleware` wraps it."""
    app = FastAPI(
        title="streamrec",
        version=version("streamrec"),
        description=(
            "Send the server's token as `Authorization: Bearer TOKEN`. One request may have "
            f"{MAX_UPLOAD_FILES:,} photos that total {MAX_UPLOAD_BYTES // 10**6} MB."
        ),
        form_limits={"max_files": MAX_UPLOAD_FILES},
        docs_url=None,  # FastAPI's documentation pages load scripts from a CDN.
        redoc_url=None,
        # An environment variable would otherwise make FastAPI export every request.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.recognizer = recognizer
    app.state.camera_registry = registry
    app.state.service = service
    app.state.access_control = access_control
    app.state.decode_semaphore = asyncio.Semaphore(max(CPU_COUNT, 2))
    app.state.enrolment_sessions = {}
    app.state.redaction_queue = RedactionQueue(recognizer)
    register_error_handlers(app)
    for module in _ROUTE_MODULES:
        app.include_router(
            module.router,
            dependencies=[
                # Only declares the scheme in OpenAPI; `SecurityMiddleware` verifies the token.
                Security(HTTPBearer(auto_error=False)),
                Depends(validate_parameter_names),
            ],
            responses={"4XX": {"model": Problem}},
        )
    include_compatible_routers(app)

    @app.get("/", include_in_schema=False)
    def get_index_page() -> FileResponse:
        return FileResponse(_STATIC_DIRECTORY / "index.html")

    @app.get("/docs", include_in_schema=False)
    def get_reference_page() -> FileResponse:
        return FileResponse(_STATIC_DIRECTORY / "reference.html")

    app.mount("/static", StaticFiles(directory=_STATIC_DIRECTORY))
    return app
