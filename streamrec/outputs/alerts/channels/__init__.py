"""Alert transports: one module per channel type, each implementing `AlertChannel`."""

from typing import Any, Protocol

from streamrec.errors import OutputError

RESPONSE_TIMEOUT_S = 10.0
"""An attempt fails if the server sends nothing for this long."""
PERMANENT_FAILURE_CODES = (400, 413, 422)
"""These HTTP statuses reject the alert's content, so retries would block the queue indefinitely."""


class RetryAfterError(OutputError):
    """A failure after which the server expects no request for `delay_s`."""

    def __init__(self, message: str, delay_s: float = 0) -> None:
        super().__init__(message)
        self.delay_s = delay_s


def describe_failure(error: Exception) -> str:
    return (getattr(error, "strerror", None) or str(error)).rstrip(".")


class AlertChannel(Protocol):
    """A connection to one server, used from a single thread.

    A retryable failure raises `OSError`, or `OutputError` with a lowercase phrase as its message.
    """

    def maintain_connection(self) -> None:
        """Connect and synchronize state. Called before each alert, and periodically when idle."""

    def send_alert(self, alert: dict[str, Any]) -> bool:
        """Return True if the server accepted `alert`, and False if it rejected it permanently."""

    def close_connection(self) -> None:
        """Disconnect. A later `maintain_connection` call reconnects."""
