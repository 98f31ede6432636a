"""A real HTTP server and a real MJPEG camera, both on the loopback interface."""

import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import httpx

from streamrec.capture.cameras import Camera
from streamrec.service.configuration import Configuration, read_configuration
from streamrec.service.runner import Service
from streamrec.web.access import AccessControl
from streamrec.web.camera_registry import CameraRegistry
from streamrec.web.listener import create_listener
from streamrec.web.server import serve_in_background
from tests.support.samples import get_orl_path
from tests.support.scenes import make_frames, make_scene

TOKEN = "a-token-for-tests"
TIMEOUT_S = 60
CHROMIUM_FLAGS = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
"""Blocks Chromium's background network requests."""
SPECIAL_NAMES = ["=1+1", "<b>x</b>", "..", "a/#?&", "Zoë 李"]
"""Names that need escaping in CSV, HTML or URLs."""

_FRONTAL_FACE, _LEFT_FACE = (cv2.imread(str(get_orl_path(1, index))) for index in (1, 2))
POSE_IMAGES = [
    make_scene(cv2.resize(face, (184, 224))[20:204])
    for face in (_FRONTAL_FACE, _LEFT_FACE, _LEFT_FACE[:, ::-1])
]
"""One subject in three poses: frontal, turned to his left and turned to his right."""


def create_client(base_url, token=TOKEN, **options):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx.Client(
        base_url=base_url, headers=headers, timeout=TIMEOUT_S, trust_env=False, **options
    )


def run_server(recognizer, *sources, port=0):
    """Serve `recognizer` while watching `sources`, and yield an authenticated client."""
    cameras = [source if isinstance(source, Camera) else Camera(source) for source in sources]
    return _serve_service(recognizer, Service(recognizer, Configuration(cameras)), port)


def run_service(recognizer, configuration_path):
    """Like `run_server`, with the cameras and alerts of a configuration file that is reloaded."""
    configuration = read_configuration(configuration_path)
    return _serve_service(recognizer, Service(recognizer, configuration, path=configuration_path))


@contextmanager
def _serve_service(recognizer, service, port=0):
    registry, access_control = (
        CameraRegistry(service.monitor),
        AccessControl(TOKEN, ["door.example"]),
    )

    def publish_events():
        for event in service:
            registry.publish_event(event)

    publisher_thread = threading.Thread(target=publish_events)
    with (
        create_listener("127.0.0.1", port) as listener,
        serve_in_background(recognizer, registry, access_control, listener, None, service),
        create_client(f"http://127.0.0.1:{listener.getsockname()[1]}") as client,
        service,
    ):
        publisher_thread.start()
        try:
            yield client
        finally:
            service.stop()
            publisher_thread.join()


def format_camera_table(camera, label, extra_line=""):
    """Return the `[[camera]]` table of an `MjpegCamera`."""
    return f'[[camera]]\nsource = "{camera.url}"\nlabel = "{label}"\n{extra_line}\n'


def get_camera_state(client, camera_id=0):
    return client.get("/api/cameras").json()[camera_id]["state"]


def enroll_photos(client, name, *photos, **fields):
    """Upload `photos` as 0.jpg, 1.jpg and so on, and return the parsed response."""
    files = [("photo", (f"{index}.jpg", photo)) for index, photo in enumerate(photos)]
    return client.post("/api/people", data={"name": name, **fields}, files=files).json()


def create_two_strangers(recognizer):
    """Log Grace twice and Eileen once, and return their stranger ids.

    Grace's sightings are merged explicitly, so the result is independent of clustering thresholds.
    """
    list(recognizer.watch(make_frames((1, "Grace", "Eileen"))))
    list(recognizer.watch(make_frames((1, "Grace"))))
    recognizer.group_strangers()
    *grace_sightings, eileen_sighting = sorted(
        recognizer.sightings(), key=lambda sighting: sighting.box.x
    )
    grace_id, *other_ids = {sighting.stranger for sighting in grace_sightings}
    for other_id in other_ids:
        recognizer.merge(other_id, grace_id)
    return grace_id, eileen_sighting.stranger


def encode_jpeg(image):
    return cv2.imencode(".jpg", image)[1].tobytes()


class MjpegCamera:
    """An HTTP server that streams `image`, and closes connections while `image` is None."""

    def __init__(self):
        self.image = make_scene()
        camera = self

        class StreamHandler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
                self.end_headers()
                with suppress(OSError):
                    while (image := camera.image) is not None:
                        jpeg = encode_jpeg(image)
                        headers = f"Content-Type: image/jpeg\r\nContent-Length: {len(jpeg)}"
                        self.wfile.write(f"--frame\r\n{headers}\r\n\r\n".encode() + jpeg + b"\r\n")
                        time.sleep(0.08)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), StreamHandler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/door"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02]).start()
        return self

    def __exit__(self, *_):
        self.image = None
        self._server.shutdown()
        self._server.server_close()
