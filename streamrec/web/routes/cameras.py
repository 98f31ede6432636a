"""Routes for the server's cameras: status, ignore zones, frames, events, health and metrics."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import Field

from streamrec.values import Box
from streamrec.web.camera_registry import CameraStatus
from streamrec.web.dependencies import RegistryDependency, ServiceDependency
from streamrec.web.images import encode_live_frame
from streamrec.web.metrics import CameraMetricsCollector
from streamrec.web.responses import declare_media_type
from streamrec.web.schemas import IdPath, RequestBody

router = APIRouter(tags=["Cameras"])

MAX_IGNORE_ZONES = 100
_MAX_COORDINATE_PX = 100_000

_Coordinate = Annotated[int, Field(ge=-_MAX_COORDINATE_PX, le=_MAX_COORDINATE_PX, strict=True)]
_Side = Annotated[int, Field(ge=1, le=_MAX_COORDINATE_PX, strict=True)]


class IgnoreZones(RequestBody):
    ignore: list[tuple[_Coordinate, _Coordinate, _Side, _Side]] = Field(
        max_length=MAX_IGNORE_ZONES, description="Each zone's x, y, width and height, in pixels."
    )


@dataclass(frozen=True)
class Health:
    status: Literal["running", "ok", "degraded"]
    cameras: list[CameraStatus] | None = None


@router.get("/api/cameras")
def list_cameras(registry: RegistryDependency) -> list[CameraStatus]:
    """List the server's sources. The list follows the configuration file."""
    return registry.list_statuses()


@router.get("/api/cameras/{id}")
def get_camera(id: IdPath, registry: RegistryDependency) -> CameraStatus:
    """Return one source."""
    return registry.get_status(id)


@router.put("/api/cameras/{id}/ignore")
def replace_ignore_zones(
    id: IdPath, body: IgnoreZones, registry: RegistryDependency, service: ServiceDependency
) -> CameraStatus:
    """Write the camera's ignore zones to the configuration file, and apply them."""
    camera = registry.get_watcher(id).camera
    service.save_ignore_zones(camera, [Box(*zone) for zone in body.ignore])
    return registry.get_status(id)


@router.post("/api/cameras/{id}/retry")
def retry_camera(id: IdPath, registry: RegistryDependency) -> CameraStatus:
    """Reconnect a camera that is down without delay, or restart a source that has failed."""
    registry.retry_camera(id)
    return registry.get_status(id)


@router.get("/api/cameras/{id}/picture", name="camera_picture", **declare_media_type("image/jpeg"))
def get_camera_frame(
    id: IdPath,
    registry: RegistryDependency,
    size: Annotated[int, Query(ge=64, le=4096, description="Maximum side, in pixels.")] = 1280,
    after: Annotated[int | None, Query(description="X-Frame of the previous response.")] = None,
    names: Annotated[bool, Query(description="Draw boxes and names.")] = True,
) -> Response:
    """Return the latest frame with boxes and names, or 204 if there is no new frame."""
    result = registry.get_watcher(id).view
    if result is None or result.frame.index == after:
        return Response(status_code=204)
    jpeg = encode_live_frame(result, max_side_px=size, draw_names=names)
    return Response(jpeg, headers={"X-Frame": str(result.frame.index)}, media_type="image/jpeg")


@router.get("/api/events", name="events", **declare_media_type("text/event-stream"))
async def stream_events(registry: RegistryDependency) -> Response:
    """Stream server-sent events: those of `watch --events --json`, `down`, `up` and `failed`."""
    headers = {"X-Accel-Buffering": "no"}  # Disables response buffering in nginx.
    return StreamingResponse(
        registry.stream_events(), headers=headers, media_type="text/event-stream"
    )


@router.get("/healthz", name="health")
def get_health(request: Request, response: Response, registry: RegistryDependency) -> Health:
    """Return each camera's status, with 503 if one is down. Without the token, only `running`."""
    if "authorization" not in request.headers:  # The middleware has rejected an invalid token.
        return Health("running")
    statuses = registry.list_statuses()
    if any(status.state in ("down", "failed") for status in statuses):
        response.status_code = 503
        return Health("degraded", statuses)
    return Health("ok", statuses)


@router.get("/metrics", name="metrics", **declare_media_type("text/plain"))
def get_metrics(registry: RegistryDependency) -> Response:
    """Return Prometheus metrics for each camera. They contain no person's name."""
    body = generate_latest(CameraMetricsCollector(registry))
    return Response(body, media_type=CONTENT_TYPE_PLAIN_0_0_4)
