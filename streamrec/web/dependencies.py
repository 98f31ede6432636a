"""FastAPI dependencies that give routes access to the application state."""

from collections.abc import AsyncIterator
from typing import Annotated, cast

from fastapi import Depends, Request

from streamrec.recognizer import Recognizer
from streamrec.service.runner import Service
from streamrec.web.access import AccessControl
from streamrec.web.camera_registry import CameraRegistry


async def _get_recognizer(request: Request) -> Recognizer:
    return cast(Recognizer, request.app.state.recognizer)


async def _get_camera_registry(request: Request) -> CameraRegistry:
    return cast(CameraRegistry, request.app.state.camera_registry)


async def _get_service(request: Request) -> Service:
    return cast(Service, request.app.state.service)


async def _get_access_control(request: Request) -> AccessControl:
    return cast(AccessControl, request.app.state.access_control)


async def _limit_concurrency(request: Request) -> AsyncIterator[None]:
    async with request.app.state.decode_semaphore:
        yield


RecognizerDependency = Annotated[Recognizer, Depends(_get_recognizer)]
RegistryDependency = Annotated[CameraRegistry, Depends(_get_camera_registry)]
ServiceDependency = Annotated[Service, Depends(_get_service)]
AccessControlDependency = Annotated[AccessControl, Depends(_get_access_control)]

CONCURRENCY_LIMIT = [Depends(_limit_concurrency, scope="function")]
"""For routes that decode images: more concurrent requests than CPUs only use more memory."""
