"""In-order delivery of one channel's queued alerts, on a dedicated thread."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from streamrec.errors import OutputError, StoreError
from streamrec.outputs.alerts.address import Address
from streamrec.outputs.alerts.channels import AlertChannel, RetryAfterError, describe_failure
from streamrec.store import outbox
from streamrec.store.database import Store
from streamrec.store.locks import FileLock
from streamrec.values import DestinationStatus

logger = logging.getLogger(__name__)

POLL_INTERVAL_S = 1.0
"""The outbox is polled because other processes also write to it."""
INITIAL_RETRY_DELAY_S = 0.5
MAX_RETRY_DELAY_S = 15.0
SHUTDOWN_IDLE_TIMEOUT_S = 1.5
"""Shutdown stops waiting for a channel that has not responded for this long."""


class DeliveryWorker:
    """Delivers a channel's alerts while it holds that channel's file lock.

    Workers for the same channel in other processes poll the lock, and take over on its release.
    """

    def __init__(
        self,
        store: Store,
        address: Address,
        channel: AlertChannel,
        report_status: Callable[[str], None],
    ) -> None:
        self.address = address
        self.holds_lock = False
        self._store = store
        self._channel = channel
        self._report_status = report_status
        self._wakeup = threading.Event()
        self._shutdown_requested = False
        self._cancelled = False
        self._request_started_s = time.monotonic()
        self._failure_reason: str | None = None
        self._is_retrying = False
        self._is_send_unconfirmed = False  # whether the last `send_alert` raised an error
        self._rejection_reason: str | None = None
        self._last_delivered_at: datetime | None = None
        self._retry_not_before_s = 0.0
        self._thread = threading.Thread(target=self._run_loop, name="alert-delivery", daemon=True)
        self._thread.start()

    def get_status(self) -> DestinationStatus:
        return DestinationStatus(
            self.address.label,
            self.address.kind,
            self._last_delivered_at,
            self._failure_reason or self._rejection_reason,
            outbox.count_pending_alerts(self._store, self.address.channel_key),
        )

    def cancel_delivery(self) -> None:
        """Make the thread exit without another attempt."""
        self._cancelled = True
        self.request_shutdown()

    def request_delivery(self) -> None:
        """Poll the outbox now, unless a retry delay is in progress."""
        if not self._is_retrying:
            self._wakeup.set()

    def request_shutdown(self) -> None:
        """Start a final delivery attempt now, after which the thread exits."""
        self._shutdown_requested = True
        self._wakeup.set()

    def wait_for_shutdown(self, deadline_s: float) -> None:
        """Wait for the final attempt until the monotonic time `deadline_s` or the idle timeout."""
        while self._thread.is_alive():
            idle_deadline_s = self._request_started_s + SHUTDOWN_IDLE_TIMEOUT_S
            if time.monotonic() > min(deadline_s, idle_deadline_s):
                logger.warning("Delivery to %s timed out during shutdown", self.address.label)
                break
            self._thread.join(0.02)
        self._cancelled = True

    def _run_loop(self) -> None:
        lock, delay_s, is_final_attempt = None, 0.0, False
        lock_suffix = f"alerts-{self.address.channel_key}"
        try:
            while not is_final_attempt:
                self._request_started_s = time.monotonic() + delay_s
                self._wakeup.wait(delay_s)
                self._wakeup.clear()
                is_final_attempt = self._shutdown_requested
                if not lock and (lock := FileLock.try_acquire(self._store, lock_suffix)):
                    self.holds_lock = True
                    logger.info("Acquired the delivery lock for %s", self.address.label)
                if (remaining_s := self._retry_not_before_s - time.monotonic()) > 0:
                    delay_s = remaining_s
                    continue
                is_retry = self._is_retrying
                self._is_retrying = bool(lock) and not self._attempt_delivery()
                if not self._is_retrying:
                    delay_s = POLL_INTERVAL_S
                elif is_retry:
                    delay_s = min(2 * delay_s, MAX_RETRY_DELAY_S)
                else:
                    delay_s = INITIAL_RETRY_DELAY_S
        finally:
            self._channel.close_connection()
            if lock:
                lock.release_lock()

    def _attempt_delivery(self) -> bool:
        """Drain the queue, report a change of the channel's status, and return True on success."""
        label, failure_reason = self.address.label, None
        try:
            self._drain_queue()
        except (OutputError, StoreError, OSError) as error:
            logger.warning("Delivery to %s failed with %s", label, type(error).__name__)
            self._channel.close_connection()
            failure_reason = describe_failure(error)
            if isinstance(error, RetryAfterError):
                self._retry_not_before_s = time.monotonic() + error.delay_s
        else:
            if self._is_send_unconfirmed:  # the queue was emptied by an erasure or by expiry
                return True
        if failure_reason != self._failure_reason and not self._cancelled:
            self._report_status(
                f"Delivery to {label} failed: {failure_reason}. Its alerts stay queued."
                if failure_reason
                else f"Delivery to {label} has resumed."
            )
        self._failure_reason = failure_reason
        return failure_reason is None

    def _drain_queue(self) -> None:
        while not self._cancelled:
            self._request_started_s = time.monotonic()
            self._channel.maintain_connection()
            alert = outbox.get_next_alert(self._store, self.address.channel_key)
            if alert is None:
                return
            alert_id = alert["alert"]
            if alert["event"] == "left" and self.address.kind == "notify":
                logger.debug("Skipped departure %d for %s", alert_id, self.address.label)
            elif self._send_alert(alert):
                self._last_delivered_at, self._rejection_reason = datetime.now(UTC), None
                logger.debug("Delivered alert %d to %s", alert_id, self.address.label)
            else:
                self._rejection_reason = f"alert {alert_id} was rejected as invalid"
                logger.warning("%s rejected alert %d", self.address.label, alert_id)
                self._report_status(f"{self.address.label} rejected alert {alert_id} as invalid.")
            outbox.remove_alert(self._store, alert_id)

    def _send_alert(self, alert: dict[str, Any]) -> bool:
        self._is_send_unconfirmed = True
        is_accepted = self._channel.send_alert(alert)
        self._is_send_unconfirmed = False
        return is_accepted
