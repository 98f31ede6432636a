import http.client
import json
import tempfile

from streamrec.web import body_limits
from tests.support.samples import HOPPER
from tests.support.web import TOKEN


def start_upload(client, **headers):
    """Send the headers of a multipart request without its body, and return the connection."""
    connection = http.client.HTTPConnection("127.0.0.1", client.base_url.port, timeout=10)
    connection.putrequest("POST", "/api/identify")
    connection.putheader("Authorization", f"Bearer {TOKEN}")
    connection.putheader("Content-Type", "multipart/form-data; boundary=b")
    for name, value in headers.items():
        connection.putheader(name.replace("_", "-"), value)
    connection.endheaders()
    return connection


def test_content_length_over_limit_is_rejected_before_body_is_sent(client):
    response = start_upload(client, Content_Length=body_limits.MAX_UPLOAD_BYTES + 1).getresponse()
    assert response.status == 413
    assert "100 MB" in json.load(response)["error"]


def test_chunked_upload_is_rejected_when_it_exceeds_limit(client, monkeypatch):
    monkeypatch.setattr(body_limits, "MAX_UPLOAD_BYTES", 2 * 10**6)
    connection = start_upload(client, Transfer_Encoding="chunked")
    part_header = b'--b\r\nContent-Disposition: form-data; name="photo"; filename="a"\r\n\r\n'
    for chunk in (part_header, bytes(2 * 10**6)):  # The terminating chunk is never sent.
        connection.send(b"%x\r\n%s\r\n" % (len(chunk), chunk))
    response = connection.getresponse()
    assert response.status == 413
    assert "2 MB" in json.load(response)["error"]


def test_large_upload_creates_no_temporary_file(client, monkeypatch, tmp_path):
    client.post("/api/identify", files={"photo": HOPPER.read_bytes()})  # Loads the models.
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    response = client.post("/api/identify", files={"photo": HOPPER.read_bytes() + bytes(3 * 10**6)})
    assert (response.status_code, len(response.json())) == (200, 1)


def test_file_count_over_limit_is_rejected_with_the_limit(client):
    files = [("photo", HOPPER.read_bytes())] + [("photo", b"x")] * body_limits.MAX_UPLOAD_FILES
    response = client.post("/api/people", data={"name": "Grace"}, files=files)
    assert response.status_code == 400 and "1000" in response.json()["error"]
    assert client.get("/api/people").json() == []


def test_stalled_upload_times_out_and_releases_memory(client, monkeypatch):
    monkeypatch.setattr(body_limits, "BODY_TIMEOUT_S", 0.3)
    monkeypatch.setattr(body_limits, "MAX_BUFFERED_BYTES", 1000)
    connections = [start_upload(client, Content_Length=1000) for _ in range(2)]
    assert [connection.getresponse().status for connection in connections] == [408, 408]
