import socket
from contextlib import ExitStack

import httpx

from streamrec.web import camera_registry, listener
from tests.support.waiting import wait_until
from tests.support.web import TIMEOUT_S, create_client


def test_idle_connections_are_closed_oldest_first_and_event_stream_survives(client, monkeypatch):
    monkeypatch.setattr(listener, "MAX_CONNECTIONS", 10)
    monkeypatch.setattr(camera_registry, "_KEEPALIVE_INTERVAL_S", 0.2)
    address = ("127.0.0.1", client.base_url.port)
    with ExitStack() as stack:
        stream = stack.enter_context(client.stream("GET", "/api/events"))
        connections = [
            stack.enter_context(socket.create_connection(address, TIMEOUT_S)) for _ in range(40)
        ]
        connections[-1].sendall(b"GET /api/people HTTP/1.1\r\n")
        assert client.get("/api/people").json() == []
        assert [connection.recv(1) for connection in connections[:30]] == [b""] * 30
        chunks = stream.iter_text()
        assert all(next(chunks).startswith(":") for _ in range(3))


def test_connection_is_refused_only_while_all_are_active(client, monkeypatch):
    monkeypatch.setattr(listener, "MAX_CONNECTIONS", 2)

    def is_responding():
        try:
            return client.get("/healthz").is_success
        except httpx.TransportError:
            return False

    with (
        create_client(client.base_url) as subscriber,
        subscriber.stream("GET", "/api/events"),
        subscriber.stream("GET", "/api/events"),
    ):
        assert not is_responding()
    assert wait_until(is_responding)
