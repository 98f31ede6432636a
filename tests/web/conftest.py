import pytest

from tests.support.receivers import WebhookServer
from tests.support.web import MjpegCamera, run_server


@pytest.fixture
def client(recognizer):
    """An authenticated client of a server that has no sources."""
    with run_server(recognizer) as http_client:
        yield http_client


@pytest.fixture
def camera():
    with MjpegCamera() as mjpeg_camera:
        yield mjpeg_camera


@pytest.fixture
def configuration_path(tmp_path):
    return tmp_path / "streamrec.toml"


@pytest.fixture
def webhook_server():
    server = WebhookServer().start_server()
    yield server
    server.stop_server()
