import pytest

from streamrec.service import file_changes
from tests.support.http_camera import make_mjpeg_responder, serve_http


@pytest.fixture
def camera_url():
    with serve_http(make_mjpeg_responder(1000, 0.05)) as url:
        yield url


@pytest.fixture(autouse=True)
def _short_check_interval(monkeypatch):
    monkeypatch.setattr(file_changes, "CHECK_INTERVAL_S", 0)
