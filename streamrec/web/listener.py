"""The listening socket, which limits the number of open connections.

uvicorn keeps a connection that sends no request open indefinitely. Enough of them would exhaust
the file descriptors that the database and the cameras need too.
"""

import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from streamrec.errors import OutputError

logger = logging.getLogger(__name__)

MAX_CONNECTIONS = 500
"""About half of Linux's default limit of 1,024 file descriptors. A browser opens at most six."""

type PeerAddress = tuple[str, int]


class Listener(socket.socket):
    """A listening socket that closes the longest idle connection when `MAX_CONNECTIONS` are open.

    Connections are tracked from `accept` on, which includes incomplete TLS handshakes. Only the
    event loop's thread may call `accept` and `mark_active`.
    """

    def __init__(self, file_descriptor: int) -> None:
        super().__init__(fileno=file_descriptor)
        self._connections: dict[PeerAddress, socket.socket] = {}  # Least recently active first.
        self._active_peers: list[PeerAddress] = []
        self._is_close_pending = False

    def accept(self) -> tuple[socket.socket, Any]:
        """Accept a connection, or raise `BlockingIOError` to make the event loop call again."""
        if self._is_close_pending:  # The event loop must release the descriptor first.
            self._is_close_pending = False
            raise BlockingIOError
        new_connection, address = super().accept()
        self._connections = {
            peer: connection
            for peer, connection in self._connections.items()
            if connection.fileno() >= 0
        }
        if len(self._connections) >= MAX_CONNECTIONS and not self._close_idle_connection():
            logger.debug("Refusing a connection: %d are active", len(self._connections))
            new_connection.close()
            raise BlockingIOError
        self._connections[address[:2]] = new_connection
        return new_connection, address

    @contextmanager
    def mark_active(self, peer: PeerAddress) -> Iterator[None]:
        """Keep the connection from `peer` open until the `with` block exits."""
        self._active_peers.append(peer)
        try:
            yield
        finally:
            self._active_peers.remove(peer)
            if connection := self._connections.pop(peer, None):
                self._connections[peer] = connection

    def _close_idle_connection(self) -> bool:
        """Close the longest idle connection. Return False if all connections are active."""
        active_peers = set(self._active_peers)
        idle_peer = next((peer for peer in self._connections if peer not in active_peers), None)
        if idle_peer is None:
            return False
        # The transport owns the descriptor, and closes it when it reads the end of the stream.
        with suppress(OSError):  # The peer has already reset the connection.
            self._connections.pop(idle_peer).shutdown(socket.SHUT_RDWR)
        self._is_close_pending = True
        return True


def create_listener(host: str, port: int) -> Listener:
    """Return a listening TCP socket. Port 0 selects a free port."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = Listener(socket.create_server((host, port), family=family).detach())
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0].lower()  # The suffix repeats the address.
        raise OutputError(f"Cannot listen on port {port} of {host}: {reason}.") from None
    # Accepted connections inherit this. Without it, each response body is delayed by 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
