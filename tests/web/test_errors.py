import pytest

from streamrec.errors import EnrolmentError
from tests.support.rows import enroll_person
from tests.support.scenes import make_scene
from tests.support.web import encode_jpeg


def test_invalid_requests_return_single_line_messages(client, store):
    enroll_person(store, "Ada")
    headers, lone_surrogate = {"Content-Type": "application/json"}, r'{"name": "\ud800"}'
    for expected_status, method, path, options in [
        (404, "GET", "/api/nothing", {}),
        (405, "PUT", "/api/people", {}),
        (404, "GET", "/api/sightings?name=Bob", {}),
        (404, "GET", "/api/sightings.csv?source=attic", {}),
        (404, "GET", "/api/sightings?after=7", {}),
        (400, "GET", "/api/sightings?since=soon", {}),
        (400, "GET", "/api/sightings?source=%00", {}),
        (400, "GET", "/api/sightings?limit=-1", {}),
        (400, "GET", f"/api/sightings/{2**64}", {}),
        (404, "GET", "/api/sightings/9/clip", {}),
        (404, "GET", "/api/cameras/0/picture", {}),
        (404, "GET", "/api/enrolments/0", {}),
        (400, "PATCH", "/api/people?name=Ada", {"content": "{", "headers": headers}),
        (400, "PATCH", "/api/people?name=Ada", {"content": lone_surrogate, "headers": headers}),
        (413, "PATCH", "/api/people?name=Ada", {"json": {"name": "a" * 10**6}}),
        (400, "POST", "/api/enrolments", {"json": {"name": " "}}),
        (400, "POST", "/api/strangers/split", {"json": {"sightings": []}}),
        (400, "POST", "/api/search", {"files": {"photo": b"x"}, "data": {"box": "1,2"}}),
        (422, "POST", "/api/search", {"files": {"photo": encode_jpeg(make_scene())}}),
        (422, "POST", "/api/identify", {"files": {"photo": b""}}),
    ]:  # fmt: skip
        response = client.request(method, path, **options)
        assert response.status_code == expected_status, (path, response.text)
        message = response.json()["error"]
        assert message.endswith((".", "?")) and "\n" not in message


@pytest.mark.parametrize(
    ("remedy", "expected_fields"),
    [("force", {"remedy": "force"}), ("box", {"remedy": "box"}), ("at", {}), (None, {})],
)
def test_remedy_is_read_from_error_attribute(
    client, recognizer, monkeypatch, remedy, expected_fields
):
    message = "A message; it mentions --force and --face."

    def raise_error():
        raise EnrolmentError(message, remedy=remedy)

    monkeypatch.setattr(recognizer, "people", raise_error)
    response = client.get("/api/people")
    assert (response.status_code, response.json()) == (422, {"error": message} | expected_fields)


def test_unexpected_error_returns_no_traceback(client, recognizer, monkeypatch):
    monkeypatch.setattr(recognizer, "people", lambda: 1 / 0)
    response = client.get("/api/people")
    assert (response.status_code, list(response.json())) == (500, ["error"])
    assert "Zero" not in response.text
