"""HTTP cameras on loopback, and self-signed certificates for them."""

import ssl
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from streamrec.capture.cameras import Camera
from tests.support.clips import make_numbered_image
from tests.support.rtsp import PASSWORD

STANDARD_PART_HEADER = b"--next\r\nContent-Type: image/jpeg\r\nContent-Length: {size}\r\n\r\n"


@dataclass(frozen=True)
class Certificate:
    path: Path
    """A PEM file with the certificate and its key."""
    sha256: str


def write_certificate(path, *, expiry_year=2001, host="camera.invalid"):
    """Write a self-signed certificate. By default it has expired and names another host."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, host)])
    validity = datetime(2000, 1, 1, tzinfo=UTC), datetime(expiry_year, 1, 1, tzinfo=UTC)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, *validity)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    key_text = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path.write_bytes(certificate.public_bytes(pem) + key_text)
    return Certificate(path, certificate.fingerprint(hashes.SHA256()).hex())


@contextmanager
def serve_http(send_response, certificate=None):
    """Run an HTTP server on loopback, and yield a URL with a password in user info and query."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            with suppress(OSError):
                send_response(self)

        do_CONNECT = do_GET  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = False
        server.handle_error = lambda *_: None  # a client that refuses the certificate resets
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate.path)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        scheme = "https" if certificate else "http"
        try:
            yield f"{scheme}://me:{PASSWORD}@127.0.0.1:{server.server_port}/live?pwd={PASSWORD}"
        finally:
            server.shutdown()
            thread.join()


def send_content(request, content, *headers, status=200):
    """Send a complete response with a `Content-Length`."""
    lines = [f"HTTP/1.0 {status} Status", f"Content-Length: {len(content)}", *headers, "", ""]
    request.wfile.write("\r\n".join(lines).encode() + content)


def encode_numbered_jpeg(number):
    return cv2.imencode(".jpg", make_numbered_image(number))[1].tobytes()


def make_mjpeg_responder(
    frame_count,
    interval_s,
    sent_numbers=None,
    encode_image=encode_numbered_jpeg,
    part_header=STANDARD_PART_HEADER,
    content_type=b"multipart/x-mixed-replace; boundary=next",
):
    def send_response(request):
        request.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: %s\r\n\r\n" % content_type)
        for number in range(frame_count):
            jpeg = encode_image(number)
            request.wfile.write(part_header.replace(b"{size}", b"%d" % len(jpeg)) + jpeg + b"\r\n")
            if sent_numbers is not None:
                sent_numbers.append(number)
            time.sleep(interval_s)

    return send_response


@contextmanager
def open_with_watchdog(source, fps=None, **options):
    """Open a camera that is stopped after 30 s, so that a failing test cannot hang."""
    with Camera(source, **options).open_video(fps) as video:
        watchdog = threading.Timer(30, video.stop)
        watchdog.start()
        try:
            yield video
        finally:
            watchdog.cancel()
            watchdog.join()


def read_next_item(item_type, video):
    return next(item for item in video if isinstance(item, item_type))
