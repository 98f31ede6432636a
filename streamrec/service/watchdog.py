"""systemd's notification protocol (sd_notify): readiness, and keep-alive pings."""

import logging
import os
import socket
from collections.abc import Callable
from time import monotonic
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from streamrec.watching.monitor import Monitor
    from streamrec.watching.watcher import Watcher

logger = logging.getLogger(__name__)

STALL_TIMEOUT_S = 90.0
"""A live source yields a frame or an outage within 20 s. The rest allows for loading the models."""
_PINGS_PER_TIMEOUT = 4


class Watchdog:
    """Reports readiness on entry and shutdown on exit. It is a no-op without NOTIFY_SOCKET.

    Call `send_ping` from the event loop, so that the pings also cease if that loop blocks.
    """

    def __init__(self, monitor: Monitor, report: Callable[[str], None]) -> None:
        self._monitor, self._report = monitor, report
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = f"\0{address[1:]}" if address.startswith("@") else address  # abstract
        is_watched = os.environ.get("WATCHDOG_PID") in (None, str(os.getpid()))
        timeout_us = int(os.environ.get("WATCHDOG_USEC") or 0) if is_watched else 0
        self._ping_interval_s = timeout_us / 1e6 / _PINGS_PER_TIMEOUT
        self._next_ping_s = 0.0
        self._progress: dict[Watcher, tuple[int, float]] = {}  # frame count, and its first time
        self._is_stalled = False

    def __enter__(self) -> Self:
        self._send_notification("READY=1")
        return self

    def __exit__(self, *_: object) -> None:
        self._send_notification("STOPPING=1")

    def send_ping(self) -> None:
        """Send a keep-alive ping if one is due and no camera's thread has stalled."""
        now_s = monotonic()
        if not self._ping_interval_s or now_s < self._next_ping_s:
            return
        self._next_ping_s = now_s + self._ping_interval_s
        watcher = self._find_stalled_watcher(now_s)
        if watcher is None:
            self._send_notification("WATCHDOG=1")
        elif not self._is_stalled:
            self._report(
                f"{watcher.camera.display_label} has had neither a frame nor an outage for "
                f"{STALL_TIMEOUT_S:g} s. Watchdog pings are suspended."
            )
        self._is_stalled = watcher is not None

    def _find_stalled_watcher(self, now_s: float) -> Watcher | None:
        """A camera that is down or has failed is not stalled: a restart would not repair it."""
        progress = {}
        for source_id, watcher in self._monitor.watchers_by_id.items():
            is_idle = watcher.ended or watcher.connection_loss or watcher.camera.file_path
            if not (is_idle or self._monitor.get_failure(source_id)):
                frame_count, since_s = self._progress.get(watcher, (None, now_s))
                has_advanced = watcher.frame_count != frame_count
                progress[watcher] = watcher.frame_count, now_s if has_advanced else since_s
        self._progress = progress
        return next(
            (watcher for watcher in progress if now_s - progress[watcher][1] > STALL_TIMEOUT_S),
            None,
        )

    def _send_notification(self, message: str) -> None:
        if not self._address:
            return
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as connection:
                connection.setblocking(False)
                connection.sendto(message.encode(), self._address)
        except OSError as error:
            logger.warning("Sending %s to NOTIFY_SOCKET failed: %s", message, error.strerror)
