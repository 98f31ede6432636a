"""TLS connections to cameras.

FFmpeg's own TLS client obeys `http_proxy`, and cannot pin a certificate that has expired or names
another host, as a camera's usually does. So Python terminates TLS for every protocol.
"""

import hashlib
import selectors
import socket
import ssl
import threading
from contextlib import suppress
from functools import cached_property

from streamrec.capture.live import OutageError

_RELAY_BUFFER_BYTES = 2**16  # above a TLS record, so no decrypted data waits unseen by the selector


class TlsConnector:
    """Accepts a certificate that the system trusts or, from `host`, only the pinned one."""

    def __init__(self, host: str, fingerprint: bytes | None, timeout_s: float) -> None:
        self._host, self._fingerprint, self._timeout_s = host, fingerprint, timeout_s

    def connect_socket(self, host: str, port: int) -> ssl.SSLSocket:
        """Return a verified connection. `OutageError` reports a certificate that is refused."""
        is_camera_host = host.lower() == self._host
        if self._fingerprint and is_camera_host:
            connection = self._open_socket(host, port, self._unverified_context)
            if (fingerprint := _compute_fingerprint(connection)) == self._fingerprint:
                return connection
            connection.close()
            raise OutageError(
                "the certificate is not the one in certificate_sha256; if the camera's certificate "
                f'was replaced, set certificate_sha256 = "{fingerprint.hex()}"'
            )
        try:
            return self._open_socket(host, port, self._verifying_context)
        except ssl.SSLCertVerificationError as error:
            cause = error.verify_message.rstrip(".")
        if not is_camera_host:
            raise OutageError(
                f"the stream refers to a host with an untrusted certificate ({cause})"
            )
        with self._open_socket(host, port, self._unverified_context) as connection:
            raise OutageError(
                f"the certificate is not trusted ({cause}); to trust it for this camera, set "
                f'certificate_sha256 = "{_compute_fingerprint(connection).hex()}"'
            )

    def start_relay(self, host: str, port: int) -> int:
        """Connect, and return a loopback port that relays one plain TCP connection to `host`."""
        remote = self.connect_socket(host, port)
        listener = socket.create_server(("127.0.0.1", 0))
        relay_port: int = listener.getsockname()[1]
        threading.Thread(
            target=self._run_relay, args=[listener, remote], name="tls relay", daemon=True
        ).start()
        return relay_port

    @cached_property
    def _verifying_context(self) -> ssl.SSLContext:
        return ssl.create_default_context()

    @cached_property
    def _unverified_context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context

    def _open_socket(self, host: str, port: int, context: ssl.SSLContext) -> ssl.SSLSocket:
        with socket.create_connection((host, port), self._timeout_s) as connection:
            return context.wrap_socket(connection, server_hostname=host)

    def _run_relay(self, listener: socket.socket, remote: ssl.SSLSocket) -> None:
        """Copy in both directions until either side closes. FFmpeg reports any failure."""
        with remote, suppress(OSError):
            with listener:
                listener.settimeout(self._timeout_s)
                local, _ = listener.accept()
            with local, selectors.DefaultSelector() as selector:
                selector.register(local, selectors.EVENT_READ, (local, remote))
                selector.register(remote, selectors.EVENT_READ, (remote, local))
                while all(self._copy_data(*key.data) for key, _ in selector.select()):
                    pass

    def _copy_data(self, source: socket.socket, destination: socket.socket) -> bool:
        """Copy the available data, and return whether `source` is still open."""
        source.setblocking(False)
        try:
            data = source.recv(_RELAY_BUFFER_BYTES)
        except ssl.SSLWantReadError:  # a partial record or a session ticket
            return True
        destination.settimeout(self._timeout_s)
        destination.sendall(data)
        return bool(data)


def _compute_fingerprint(connection: ssl.SSLSocket) -> bytes:
    return hashlib.sha256(connection.getpeercert(binary_form=True) or b"").digest()
