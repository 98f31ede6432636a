import http.client
import json
import tempfile
from uuid import uuid4

import pytest

from streamrec.web import body_limits
from streamrec.web.compatible import deepstack
from streamrec.web.compatible.compreface import faces, images, subjects
from tests.support.web import TOKEN

ROUTES = [
    (method, prefix + route.path_format.format(image_id=uuid4(), name="Ada"))
    for prefix, modules in {"": [deepstack], "/api/v1": [faces, images, subjects]}.items()
    for module in modules
    for route in module.router.routes
    for method in route.methods
]
UPLOAD_PATHS = {"/v1/vision/face/recognize": "success", "/api/v1/recognition/recognize": "code"}
"""With a key that only the error body of that API has."""


def start_upload(client, path, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", client.base_url.port, timeout=10)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    headers |= {"Content-Type": "multipart/form-data; boundary=b", "x-api-key": TOKEN}
    connection.request("POST", path, headers=headers)
    return connection


def test_every_route_checks_the_token_the_host_and_the_origin(anonymous_client):
    assert len(ROUTES) == 21
    for token, headers, expected_status in [
        ("", {}, 401),
        (TOKEN[:-1], {}, 401),
        (TOKEN, {"Host": "other.example"}, 403),
        (TOKEN, {"Origin": "http://other.example"}, 403),
        (TOKEN, {"Sec-Fetch-Site": "cross-site"}, 403),
    ]:
        for method, path in ROUTES:
            response = anonymous_client.request(
                method, path, headers=headers | {"x-api-key": token}, data={"api_key": token}
            )
            assert response.status_code == expected_status, path
            assert ("code" if path.startswith("/api") else "success") in response.json()
            assert response.headers["cache-control"] == "no-store"


def test_emulated_credentials_do_not_open_native_routes(anonymous_client, client):
    response = anonymous_client.post(
        "/api/identify", headers={"x-api-key": TOKEN}, data={"api_key": TOKEN}
    )
    assert response.status_code == 401
    assert client.post("/v1/vision/face/list").json()["faces"] == []


@pytest.mark.parametrize(("path", "error_key"), UPLOAD_PATHS.items())
def test_size_and_time_limits_apply(client, monkeypatch, path, error_key):
    monkeypatch.setattr(body_limits, "MAX_UPLOAD_BYTES", 10**6)
    monkeypatch.setattr(body_limits, "BODY_TIMEOUT_S", 0.5)
    chunked = start_upload(client, path, Transfer_Encoding="chunked")
    part = b'--b\r\nContent-Disposition: form-data; name="a"; filename="a"\r\n\r\n' + bytes(10**6)
    chunked.send(b"%x\r\n%s\r\n" % (len(part), part))
    for connection, expected_status in [
        (chunked, 413),
        (start_upload(client, path, Content_Length=10**6 + 1), 413),
        (start_upload(client, path, Content_Length=1000), 408),
    ]:
        response = connection.getresponse()
        assert response.status == expected_status and error_key in json.load(response)


@pytest.mark.parametrize(("path", "error_key"), UPLOAD_PATHS.items())
def test_malformed_form_and_too_many_files_are_refused(client, path, error_key):
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    for response in (
        client.post(path, content=b"not a form", headers=headers),
        client.post(path, files=[("a", b"x")] * (body_limits.MAX_UPLOAD_FILES + 1)),
    ):
        assert response.status_code == 400 and error_key in response.json()


def test_upload_without_a_token_does_not_delay_other_routes(client, monkeypatch, photos):
    monkeypatch.setattr(body_limits, "MAX_BUFFERED_BYTES", 10**6)
    connection = start_upload(client, "/v1/vision/face", Content_Length=10**6)
    assert client.post("/api/detect", files={"photo": photos.grace}).status_code == 200
    connection.close()


def test_large_upload_creates_no_temporary_file(client, monkeypatch, tmp_path, photos):
    client.post("/v1/vision/face", files={"image": photos.grace})  # Loads the models.
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    response = client.post("/v1/vision/face", files={"image": photos.grace + bytes(3 * 10**6)})
    assert len(response.json()["predictions"]) == 1
