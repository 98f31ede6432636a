"""Routes for the running service: its configuration file, alert rules and destinations."""

from datetime import datetime

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from streamrec.core.names import format_path
from streamrec.outputs.alerts import send_test_alerts
from streamrec.values import DeliveryResult, DestinationStatus
from streamrec.web.dependencies import ServiceDependency
from streamrec.web.responses import create_list_response
from streamrec.web.schemas import create_list_model

router = APIRouter(prefix="/api", tags=["Configuration and alerts"])


class ConfigurationStatus(BaseModel):
    path: str | None
    loaded_at: datetime
    error: str | None = Field(description="Why the file's current content is not in effect.")
    editable_cameras: list[int] = Field(description="The ids whose ignore zones can be saved.")


class Rule(BaseModel):
    name: str
    people: list[str] = Field(description="Names and `strangers`; empty selects everyone.")
    except_people: list[str]
    unknown_names: list[str] = Field(description="Those of its names that are not enrolled.")
    cameras: list[str] = Field(description="Camera labels; empty selects every camera.")
    hours: str | None
    weekdays: list[str]
    timezone: str | None
    cooldown_s: float | None = Field(description="null is unlimited.")
    picture: str | None
    destinations: list[str] = Field(description="Labels, which contain no credentials.")


@router.get("/configuration")
def get_configuration_status(service: ServiceDependency) -> ConfigurationStatus:
    """Return the configuration file's path, when it was loaded, and why a change was rejected."""
    return ConfigurationStatus(
        path=format_path(service.path) if service.path else None,
        loaded_at=service.loaded_at,
        error=service.reload_error,
        editable_cameras=[
            camera_id
            for camera_id, watcher in service.monitor.watchers_by_id.items()
            if service.can_save_ignore_zones(watcher.camera)
        ],
    )


@router.get("/alerts/rules")
def list_alert_rules(service: ServiceDependency) -> list[Rule]:
    """List the alert rules that are in effect."""
    return [Rule(**rule) for rule in service.alerts.describe_rules()]


@router.get("/alerts/destinations", response_model=create_list_model(DestinationStatus))
def list_alert_destinations(service: ServiceDependency) -> Response:
    """List each destination with its last delivery, its current error and its queue length."""
    return create_list_response(service.alerts.get_destination_statuses())


@router.post("/alerts/test", response_model=create_list_model(DeliveryResult))
def send_test_alert(service: ServiceDependency) -> Response:
    """Send a test alert to every destination, and return the result of each."""
    return create_list_response(send_test_alerts(service.alerts.plan))
