"""The webhook channel: one HTTP POST request with a JSON body per alert.

http.client follows no redirects, so alerts reach only the configured host.
"""

import json
from base64 import b64encode
from contextlib import closing, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from string import punctuation
from typing import Any
from urllib.parse import quote

from streamrec.errors import OutputError
from streamrec.outputs.alerts.address import ChannelAddress
from streamrec.outputs.alerts.channels import (
    PERMANENT_FAILURE_CODES,
    RESPONSE_TIMEOUT_S,
    RetryAfterError,
)

MAX_RETRY_AFTER_S = 3600.0


class WebhookChannel:
    def __init__(self, address: ChannelAddress) -> None:
        self._address = address
        url_parts = address.url_parts
        self._request_target = quote(url_parts.path or "/", punctuation)
        if url_parts.query:
            self._request_target += f"?{quote(url_parts.query, punctuation)}"
        self._headers = {"Content-Type": "application/json", "User-Agent": "streamrec"}
        if credentials := address.credentials:
            encoded_credentials = b64encode(":".join(credentials).encode()).decode()
            self._headers["Authorization"] = f"Basic {encoded_credentials}"

    def maintain_connection(self) -> None:
        """Do nothing: a webhook has no persistent connection or state."""

    def send_alert(self, alert: dict[str, Any]) -> bool:
        address, body = self._address, json.dumps(alert).encode()
        connection_class = HTTPSConnection if address.uses_tls else HTTPConnection
        try:
            with closing(
                connection_class(address.host, address.port, timeout=RESPONSE_TIMEOUT_S)
            ) as connection:
                connection.request("POST", self._request_target, body, self._headers)
                with connection.getresponse() as response:
                    status_code = response.status
                    retry_after = response.getheader("Retry-After", "")
        except HTTPException:  # its message may contain the secret path
            raise OutputError("no valid HTTP response") from None
        if 200 <= status_code < 300 or status_code in PERMANENT_FAILURE_CODES:
            return status_code < 300
        redirect_note = ", a redirect, which is not followed" if status_code < 400 else ""
        raise RetryAfterError(
            f"HTTP status {status_code}{redirect_note}", parse_retry_after(retry_after)
        )

    def close_connection(self) -> None:
        """Do nothing: `send_alert` closes its own connection."""


def parse_retry_after(header: str) -> float:
    """Return the delay in seconds for a number of seconds or an HTTP date; 0 if it is invalid."""
    delay_s = 0.0
    with suppress(ValueError, OverflowError):
        if header.strip().isdecimal():
            delay_s = float(header)
        else:
            retry_at = parsedate_to_datetime(header)
            retry_at = retry_at.replace(tzinfo=retry_at.tzinfo or UTC)
            delay_s = (retry_at - datetime.now(UTC)).total_seconds()
    return min(max(delay_s, 0), MAX_RETRY_AFTER_S)
