"""Test alerts, which are sent directly and are never queued."""

from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial
from typing import Any

from streamrec.errors import OutputError
from streamrec.outputs.alerts.address import Address
from streamrec.outputs.alerts.channels import describe_failure
from streamrec.outputs.alerts.channels.factory import create_channel
from streamrec.outputs.alerts.pictures import encode_frame
from streamrec.outputs.alerts.plan import MAX_DESTINATION_COUNT, AlertPlan
from streamrec.records import record
from streamrec.values import Box, DeliveryResult, Sighting


def send_test_alerts(plan: AlertPlan) -> list[DeliveryResult]:
    """Send an alert with the event `test` to all destinations concurrently, and wait for them."""
    picture_keys = {
        address.channel_key
        for rule in plan.resolve_rules()
        for address in rule.addresses
        if rule.get_picture_kind(address) != "none"
    }
    with ThreadPoolExecutor(MAX_DESTINATION_COUNT) as executor:
        return list(executor.map(partial(_send_test_alert, picture_keys), plan.parse_addresses()))


def _send_test_alert(picture_keys: set[str], address: Address) -> DeliveryResult:
    channel, alert = create_channel(address), _build_test_alert(address.channel_key in picture_keys)
    try:
        channel.maintain_connection()
        reason = None if channel.send_alert(alert) else "the alert was rejected as invalid"
    except (OutputError, OSError) as error:
        reason = describe_failure(error)
    finally:
        channel.close_connection()
    return DeliveryResult(address.label, address.kind, reason is None, reason)


def _build_test_alert(has_picture: bool) -> dict[str, Any]:
    """Return the keys of an arrival, with no personal data. The picture is a gray square."""
    now = datetime.now(UTC)
    sighting = Sighting(
        None, None, None, "", 0, "test", Box(0, 0, 0, 0), 0, 0, 0, now, now, now, False
    )
    alert = {"alert": 0, "event": "test"} | record(sighting)
    if has_picture:
        import numpy as np

        alert["picture"] = b64encode(encode_frame(np.full((128, 128, 3), 128, np.uint8))).decode()
    return alert
