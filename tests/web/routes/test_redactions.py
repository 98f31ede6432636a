import tempfile

import pytest

from streamrec.capture.images import read_image
from streamrec.web import redaction_jobs
from tests.support.scenes import crop_head, make_scene
from tests.support.waiting import wait_until
from tests.support.web import create_client, encode_jpeg


@pytest.fixture(autouse=True)
def job_directory(tmp_path, monkeypatch):
    (directory := tmp_path / "jobs").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(directory))
    return directory


def run_job(client, file_name, content, **fields):
    response = client.post("/api/redactions", files={"file": (file_name, content)}, data=fields)
    assert response.status_code == 202
    path = f"/api/redactions/{response.json()['id']}"
    wait_until(lambda: client.get(path).json()["state"] != "running")
    return client.get(path).json()


def test_job_serves_copy_until_deleted(client, recognizer, job_directory):
    recognizer.enroll("Grace", [crop_head("Grace")])
    job = run_job(client, "../a b.jpg", encode_jpeg(make_scene("Grace", "Eileen")), keep=["Grace"])
    assert {face["name"] for face in job["faces"]} == {"Grace", None}
    with create_client(client.base_url, None) as anonymous_client:
        image = read_image(anonymous_client.get(job["output_url"]).content)
    assert image[100:140, 340:380].max() < 16 < image[100:140, 100:140].mean()
    file_names = {path.name for path in job_directory.glob("*/*")}
    assert file_names == {"a b-redacted.jpg", "contact-sheet.jpg"}
    assert client.delete(f"/api/redactions/{job['id']}").status_code == 204
    assert client.get(job["output_url"]).status_code == 404
    assert not list(job_directory.iterdir())


def test_failed_job_names_upload_and_counts_toward_limit(client, monkeypatch):
    monkeypatch.setattr(redaction_jobs, "MAX_JOB_COUNT", 1)
    job = run_job(client, "door.mp4", b"not a video")
    assert job["state"] == "failed" and job["error"].startswith("door.mp4")
    assert client.post("/api/redactions", files={"file": ("a.jpg", b"x")}).status_code == 429


def test_job_expires(client, monkeypatch, job_directory):
    monkeypatch.setattr(redaction_jobs, "JOB_LIFETIME_S", 0)
    assert client.post("/api/redactions", files={"file": ("a.jpg", b"x")}).status_code == 202
    wait_until(lambda: not client.get("/api/redactions").json())
    assert not list(job_directory.iterdir())


@pytest.mark.parametrize(
    ("file_name", "fields", "status_code"),
    [("a.txt", {}, 400), ("a.jpg", {"rotate": 45}, 400), ("a.jpg", {"keep": "Nobody"}, 404)],
)
def test_invalid_request_starts_no_job(client, file_name, fields, status_code):
    response = client.post("/api/redactions", files={"file": (file_name, b"x")}, data=fields)
    assert response.status_code == status_code
    assert client.get("/api/redactions").json() == []
