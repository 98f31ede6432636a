"""The HTTP server. It runs in a background thread; the caller's handles signals and cameras."""

import logging
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import uvicorn

from streamrec.errors import StreamrecError
from streamrec.recognizer import Recognizer
from streamrec.service.runner import Service
from streamrec.store.maintenance import run_periodic_maintenance
from streamrec.web.access import AccessControl
from streamrec.web.app import create_app
from streamrec.web.body_limits import BodyLimitMiddleware
from streamrec.web.camera_registry import CameraRegistry
from streamrec.web.compatible.middleware import CompatibilityMiddleware
from streamrec.web.listener import Listener
from streamrec.web.middleware import SecurityMiddleware

logger = logging.getLogger(__name__)

CLUSTERING_INTERVAL_S = 30.0
"""Interval of background clustering, which keeps the backlog small when strangers are listed."""
_SHUTDOWN_TIMEOUT_S = 1


@contextmanager
def serve_in_background(
    recognizer: Recognizer,
    registry: CameraRegistry,
    access_control: AccessControl,
    listener: Listener,
    tls_context: ssl.SSLContext | None,
    service: Service,
) -> Iterator[None]:
    """Serve requests on `listener` until the `with` block exits."""
    app = create_app(recognizer, registry, access_control, service)
    server = uvicorn.Server(
        uvicorn.Config(
            CompatibilityMiddleware(
                SecurityMiddleware(BodyLimitMiddleware(app), access_control, listener)
            ),
            ssl_context_factory=(lambda *_: tls_context) if tls_context else None,
            loop="asyncio",  # uvloop would not call `Listener.accept`.
            proxy_headers=False,  # `Listener` identifies a connection by its real peer address.
            lifespan="off",
            ws="none",
            log_config=None,
            log_level=logging.ERROR,
            access_log=False,  # Query strings contain names and URL signatures.
            server_header=False,
        )
    )
    stop_event = threading.Event()
    server_thread = threading.Thread(target=server.run, args=[[listener]], name="web", daemon=True)
    clustering_thread = threading.Thread(
        target=_cluster_periodically, args=[recognizer, stop_event], name="clustering", daemon=True
    )
    server_thread.start()
    clustering_thread.start()
    logger.info("Listening on %s port %d", *listener.getsockname()[:2])
    try:
        with run_periodic_maintenance(recognizer.store):  # Faces expire without any request.
            yield
    finally:
        logger.info("Stopping the HTTP server")
        stop_event.set()
        registry.close_streams()
        server.should_exit = True
        server_thread.join(_SHUTDOWN_TIMEOUT_S)
        # A paused player or a stalled download would keep its connection open indefinitely.
        with suppress(RuntimeError):  # Raised if the event loop has already closed.
            for connection in list(server.server_state.connections):
                connection.loop.call_soon_threadsafe(connection.transport.abort)
        for session in app.state.enrolment_sessions.values():
            session.cancel_enrolment()
        app.state.redaction_queue.close()
        # Clustering a long backlog may outlast the timeout. That is safe: it commits in batches
        # and ends when the store is closed.
        server_thread.join(_SHUTDOWN_TIMEOUT_S)
        clustering_thread.join(_SHUTDOWN_TIMEOUT_S)


def _cluster_periodically(recognizer: Recognizer, stop_event: threading.Event) -> None:
    while not stop_event.wait(CLUSTERING_INTERVAL_S):
        try:
            recognizer.group_strangers()
        except StreamrecError as error:
            # The next request that lists strangers clusters again and returns the full message.
            logger.warning("Background clustering failed with %s", type(error).__name__)
