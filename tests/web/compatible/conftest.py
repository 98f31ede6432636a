from types import SimpleNamespace

import pytest

from tests.support.samples import HOPPER
from tests.support.scenes import crop_head, make_scene
from tests.support.web import create_client, encode_jpeg


@pytest.fixture(autouse=True)
def _disable_proxies(monkeypatch):
    """The real clients would send loopback requests to a proxy from the environment."""
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def anonymous_client(client):
    """A client of the same server that sends no `Authorization` header."""
    with create_client(client.base_url, None) as http_client:
        yield http_client


@pytest.fixture(scope="session")
def photos():
    images = {
        "grace": crop_head("Grace"),
        "eileen": crop_head("Eileen"),
        "group": make_scene("Eileen", "Grace"),
        "tiny": make_scene(crop_head("Eileen", 40)),
        "wall": make_scene(),
    }
    jpegs = {name: encode_jpeg(image) for name, image in images.items()}
    return SimpleNamespace(portrait=HOPPER.read_bytes(), **jpegs)
