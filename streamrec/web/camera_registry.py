"""The status of the server's cameras, and the broadcast of their events to subscribers."""

import asyncio
import json
import logging
from collections import Counter
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from streamrec.errors import NotFoundError
from streamrec.records import record
from streamrec.values import Box, Event, Outage
from streamrec.watching.monitor import Monitor, MonitorEvent
from streamrec.watching.watcher import Watcher

logger = logging.getLogger(__name__)

MAX_QUEUED_EVENTS = 10_000
"""A subscriber with this many unread events is disconnected. It can then query the log."""
_KEEPALIVE_INTERVAL_S = 15  # Proxies close idle connections.
_KEEPALIVE_MESSAGE = ": listening\n\n"

CameraState = Literal["starting", "up", "down", "finished", "failed"]  # Inspected by pydantic.


@dataclass(frozen=True)
class CameraStatus:
    id: int
    source: str
    live: bool
    state: CameraState
    reason: str | None
    """The cause of the state "down" or "failed"."""
    frames: int
    last_frame_at: datetime | None
    progress: float | None
    """The processed fraction of a recording, from 0 to 1."""
    in_view: list[str | None]
    """The name of each visible face, or None for an unidentified face."""
    frame_size: tuple[int, int] | None
    """The width and height of the latest frame, in pixels."""
    ignore: list[Box]
    """The ignore zones, in pixels of the frame."""
    clip_error: str | None
    """Why the latest clip was not stored."""


class CameraRegistry:
    """The server's cameras. A camera's id is its key in `monitor.watchers_by_id`.

    One thread calls `publish_event`; request threads and the event loop call the rest.
    """

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self.sighting_counts: Counter[tuple[str, bool]] = Counter()
        """The number of ended sightings, keyed by (source, is_named)."""
        self.outage_counts: Counter[str] = Counter()
        self._subscribers: set[Callable[[str | None], object]] = set()
        self._is_closed = False

    def get_watcher(self, camera_id: int) -> Watcher:
        if watcher := self._monitor.watchers_by_id.get(camera_id):
            return watcher
        raise NotFoundError(f"No camera has the id {camera_id}.")

    def list_statuses(self) -> list[CameraStatus]:
        return [self._create_status(*item) for item in self._monitor.watchers_by_id.items()]

    def get_status(self, camera_id: int) -> CameraStatus:
        return self._create_status(camera_id, self.get_watcher(camera_id))

    def _create_status(self, camera_id: int, watcher: Watcher) -> CameraStatus:
        result, connection_loss = watcher.view, watcher.connection_loss
        failure_message = self._monitor.get_failure(camera_id)
        state: CameraState
        if failure_message or watcher.ended:
            state = "failed" if failure_message else "finished"
        else:
            state = "down" if connection_loss else "up" if result else "starting"
        image = result.frame.image if result else None
        duration_s = result and result.duration_s
        return CameraStatus(
            id=camera_id,
            source=watcher.camera.display_label,
            live=not watcher.camera.file_path,
            state=state,
            reason=failure_message or (connection_loss.reason if connection_loss else None),
            frames=watcher.frame_count,
            last_frame_at=result.frame.captured_at if result else None,
            progress=min(result.frame.time_s / duration_s, 1) if result and duration_s else None,
            in_view=[match.name for _, match in result.faces] if result and state == "up" else [],
            frame_size=(image.shape[1], image.shape[0]) if image is not None else None,
            ignore=[Box(*zone) for zone in watcher.camera.ignore],
            clip_error=watcher.clip_error,
        )

    def retry_camera(self, camera_id: int) -> None:
        """Reconnect a camera that is down without delay, or restart a source that has failed."""
        self.get_watcher(camera_id)
        self._monitor.retry_source(camera_id)

    def publish_event(self, event: MonitorEvent) -> None:
        """Update the counters and send `event` to all subscribers."""
        if isinstance(event, Event):
            key = event.sighting.source, bool(event.sighting.name)
            self.sighting_counts[key] += event.kind == "left"
            payload = record(event)
        elif isinstance(event, Outage):
            self.outage_counts[event.source] += not event.ended_at
            payload = {"event": "up" if event.ended_at else "down"} | record(event)
        else:
            source = event.camera.display_label
            payload = {"event": "failed", "source": source, "reason": str(event.error)}
        self._broadcast_message(f"data: {json.dumps(payload)}\n\n")

    def close_streams(self) -> None:
        """End every event stream after its queued messages."""
        self._is_closed = True
        self._broadcast_message(None)

    async def stream_events(self) -> AsyncIterator[str]:
        """Yield each subsequently published event as a server-sent event message."""
        queue: asyncio.Queue[str | None] = asyncio.Queue()  # None ends the stream.
        loop = asyncio.get_running_loop()

        def enqueue_message(message: str | None) -> None:
            if queue.qsize() >= MAX_QUEUED_EVENTS:
                if schedule_message in self._subscribers:
                    logger.info("Closing an event stream with %d unread events", queue.qsize())
                self._subscribers.discard(schedule_message)
                message = None
            queue.put_nowait(message)

        def schedule_message(message: str | None) -> None:
            loop.call_soon_threadsafe(enqueue_message, message)

        self._subscribers.add(schedule_message)
        try:
            message = None if self._is_closed else _KEEPALIVE_MESSAGE
            while message:
                yield message
                try:
                    message = await asyncio.wait_for(queue.get(), _KEEPALIVE_INTERVAL_S)
                except TimeoutError:
                    message = _KEEPALIVE_MESSAGE
        finally:
            self._subscribers.discard(schedule_message)

    def _broadcast_message(self, message: str | None) -> None:
        for subscriber in self._subscribers.copy():
            subscriber(message)
