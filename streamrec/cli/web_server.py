"""The HTTP server of `serve`, which restarts when its settings change."""

import ipaddress
import socket
import ssl
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from streamrec.cli.printing import print_json, print_message
from streamrec.errors import StreamrecError
from streamrec.recognizer import Recognizer
from streamrec.service import ServerSettings, Service
from streamrec.web.access import AccessControl
from streamrec.web.camera_registry import CameraRegistry
from streamrec.web.listener import create_listener
from streamrec.web.server import serve_in_background
from streamrec.web.tls import create_tls_context, ensure_certificate

_MIN_SAFE_TOKEN_LENGTH = 16


class WebServer:
    """Binds its port on construction, so that invalid settings fail before anything starts."""

    def __init__(self, settings: ServerSettings, as_json: bool) -> None:
        self._as_json = as_json
        self._random_token = AccessControl().token  # stays valid across reloads
        self._exit_stack = ExitStack()
        self._bind_port(settings)

    def start_serving(self, recognizer: Recognizer, service: Service) -> None:
        """Serve requests on a background thread, and print the URL."""
        self._recognizer, self._service = recognizer, service
        service.on_server_change = self._apply_settings
        listener, access_control, tls_context = self._listener, self._access, self._tls_context
        if not tls_context and self._settings.tls and not _is_loopback(listener):
            tls_context = _create_self_signed_context(
                recognizer.store.path, access_control.allowed_hosts
            )
        self.registry = CameraRegistry(service.monitor)
        self._exit_stack.enter_context(
            serve_in_background(
                recognizer, self.registry, access_control, listener, tls_context, service
            )
        )
        # A configured token must not reach a service's log; a random one has to be printed.
        include_token = self._settings.token is None or sys.stdout.isatty()
        _print_url(listener, access_control.token, include_token, bool(tls_context), self._as_json)

    def close(self) -> None:
        self._exit_stack.close()

    def _bind_port(self, settings: ServerSettings) -> None:
        """Validate `settings`, then stop any running server, which may hold the same port."""
        tls_context = (
            create_tls_context(settings.tls_cert, settings.tls_key) if settings.tls_cert else None
        )
        hostname = socket.gethostname()
        access_control = AccessControl(
            self._random_token if settings.token is None else settings.token,
            [settings.host, hostname, f"{hostname}.local", *settings.allowed_hosts],
        )
        self.close()
        self._listener = self._exit_stack.enter_context(
            create_listener(settings.host, settings.port)
        )
        self._settings = replace(settings, port=self._listener.getsockname()[1])
        self._access, self._tls_context = access_control, tls_context

    def _apply_settings(self, settings: ServerSettings) -> None:
        """Restart with `settings`. If that fails, continue with the previous ones and raise."""
        previous_settings, previous_listener = self._settings, self._listener
        try:
            self._bind_port(replace(settings, port=settings.port or previous_settings.port))
            self.start_serving(self._recognizer, self._service)
        except StreamrecError:
            if previous_listener.fileno() < 0:
                self._bind_port(previous_settings)
                self.start_serving(self._recognizer, self._service)
            raise


def _is_loopback(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def _create_self_signed_context(database_path: Path, hosts: set[str]) -> ssl.SSLContext:
    """Use the certificate beside the database, and print the fingerprint for users to compare."""
    certificate_path, key_path = Path(f"{database_path}.crt"), Path(f"{database_path}.key")
    fingerprint = ensure_certificate(certificate_path, key_path, hosts | {"127.0.0.1", "::1"})
    print_message(
        f"Serving HTTPS with the self-signed certificate {certificate_path}. Accept it in the "
        f"browser only if its SHA-256 fingerprint is {fingerprint}."
    )
    return create_tls_context(certificate_path, key_path)


def _print_url(
    listener: socket.socket, token: str, include_token: bool, has_tls: bool, as_json: bool
) -> None:
    """Print the page's URL, after security warnings if `listener` is not bound to loopback."""
    host, port = listener.getsockname()[:2]
    address = ipaddress.ip_address(host)
    url_host = "localhost" if address.is_unspecified else f"[{host}]" if ":" in host else host
    fragment = f"#token={quote(token, safe='')}" if include_token else ""
    url = f"{'https' if has_tls else 'http'}://{url_host}:{port}/{fragment}"
    if address.is_unspecified:
        print_message("On another device, replace localhost with this computer's name or address.")
    if not _is_loopback(listener):
        if not has_tls:
            print_message("Face images and the token are sent unencrypted; use a trusted network.")
        if len(token) < _MIN_SAFE_TOKEN_LENGTH:
            print_message(f"A token of under {_MIN_SAFE_TOKEN_LENGTH} characters can be guessed.")
    if as_json:
        print_json([{"url": url}])
    else:
        print(f"Open {url}", flush=True)
