"""The Apprise channel: one readable message per arrival, with its image attached."""

import re
from base64 import b64decode
from datetime import datetime, timedelta
from typing import Any

from apprise import NotifyFormat
from apprise.attachment.memory import AttachMemory

from streamrec.core.text import replace_control_characters
from streamrec.errors import OutputError
from streamrec.outputs.alerts.apprise_client import create_apprise_client
from streamrec.outputs.alerts.channels import PERMANENT_FAILURE_CODES


class NotifyChannel:
    def __init__(self, url: str) -> None:
        self._apprise = create_apprise_client(url)

    def maintain_connection(self) -> None:
        """Do nothing: Apprise connects for each message."""

    def send_alert(self, alert: dict[str, Any]) -> bool:
        title, body = format_message(alert)
        attachment = None
        if picture := alert.get("picture"):
            attachment = AttachMemory(b64decode(picture), name="alert.jpg", mimetype="image/jpeg")
        with self._apprise.notify(
            body, title, body_format=NotifyFormat.TEXT, attach=attachment
        ) as result:
            if result:
                return True
            log_text = " ".join(entry.message for entry in result.logs())
        # Only the cause is extracted, because the text can contain credentials.
        if match := re.search(r"error=(\d{3})\b", log_text):
            if int(match[1]) in PERMANENT_FAILURE_CODES:
                return False
            raise OutputError(f"HTTP status {match[1]}")
        if "connection" in log_text.lower():
            raise OutputError("the connection or the login failed")
        raise OutputError("the service did not accept the message")

    def close_connection(self) -> None:
        """Do nothing: `send_alert` closes its own connection."""


def format_message(alert: dict[str, Any]) -> tuple[str, str]:
    """Return the title and the body for an arrival or a test alert."""
    if alert["event"] == "test":
        return "streamrec test alert", "This destination receives alerts from streamrec."
    subject = replace_control_characters(alert["name"] or "A stranger")
    source = replace_control_characters(alert["source"])
    if alert["started_at"]:
        time_text = f"on {datetime.fromisoformat(alert['started_at']).astimezone():%F at %T %Z}"
    else:
        time_text = f"{timedelta(seconds=int(alert['start_s']))} into the recording"
    return f"{subject} at {source}", f"{subject} arrived at {source} {time_text}."
