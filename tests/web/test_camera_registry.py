import asyncio
from datetime import UTC, datetime

import streamrec
from streamrec.watching.monitor import Monitor
from streamrec.web import camera_registry


def test_slow_subscriber_is_disconnected(monkeypatch):
    monkeypatch.setattr(camera_registry, "MAX_QUEUED_EVENTS", 3)
    registry = camera_registry.CameraRegistry(Monitor([]))

    async def read_after_overflow():
        stream = registry.stream_events()
        await anext(stream)
        for _ in range(10):
            registry.publish_event(streamrec.Outage("door", datetime.now(UTC), None, "unplugged"))
        await asyncio.sleep(0)
        return [message async for message in stream]

    assert len(asyncio.run(read_after_overflow())) == 3
