import json

import numpy as np
from prometheus_client.parser import text_string_to_metric_families

import streamrec
from streamrec.capture.images import read_image
from streamrec.outputs.video.overlay import IDENTIFIED_COLOR
from tests.support.samples import HOPPER
from tests.support.scenes import make_scene, write_clip
from tests.support.waiting import wait_until
from tests.support.web import (
    TIMEOUT_S,
    format_camera_table,
    get_camera_state,
    run_server,
    run_service,
)

LABEL = 'front "door"\\'


def get_metrics(client):
    """Return the metric values, keyed by (name without prefix, *label values)."""
    return {
        (sample.name.removeprefix("streamrec_camera_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(client.get("/metrics").text)
        for sample in family.samples
    }


def test_camera_is_reported_in_events_frames_health_and_metrics(recognizer, camera):
    recognizer.enroll("Grace", HOPPER)
    with (
        run_server(recognizer, streamrec.Camera(camera.url, LABEL)) as client,
        client.stream("GET", "/api/events") as stream,
    ):
        events = (json.loads(line[6:]) for line in stream.iter_lines() if line.startswith("data"))
        camera.image = make_scene("Grace")
        assert next(event for event in events if event["event"] == "named")["source"] == LABEL
        wait_until(
            lambda: client.get("/healthz").json()["cameras"][0]["in_view"] == ["Grace"], TIMEOUT_S
        )
        image = read_image(client.get("/api/cameras/0/picture?size=360").content)
        assert image.shape == (180, 360, 3)
        assert (np.abs(image - np.array(IDENTIFIED_COLOR)).max(axis=2) < 30).sum() > 100
        assert get_metrics(client)["up", LABEL] == 1

        camera.image = None
        assert [next(events)["event"], next(events)["event"]] == ["left", "down"]
        assert client.get("/healthz").status_code == 503
        frame_index = client.get("/api/cameras/0/picture").headers["x-frame"]
        assert client.get(f"/api/cameras/0/picture?after={frame_index}").status_code == 204
        metrics = get_metrics(client)
        assert (metrics["up", LABEL], metrics["outages_total", LABEL]) == (0, 1)
        assert metrics["sightings_total", LABEL, "true"] == 1 < metrics["frames_total", LABEL]
        assert client.get("/api/outages?limit=1").json()[0]["ended_at"] is None
        assert client.post("/api/enrolments", json={"name": "A", "camera": 0}).status_code == 400


def test_failed_source_is_reported_and_server_keeps_running(recognizer, tmp_path):
    with run_server(recognizer, tmp_path / "missing.mp4") as client:
        wait_until(lambda: get_camera_state(client) == "failed", TIMEOUT_S)
        assert "missing.mp4" in client.get("/healthz").json()["cameras"][0]["reason"]


def test_failed_source_can_be_retried(recognizer, tmp_path):
    path = tmp_path / "late.mp4"
    path.write_text("incomplete")
    with run_server(recognizer, path) as client:
        wait_until(lambda: get_camera_state(client) == "failed", TIMEOUT_S)
        path.unlink()
        write_clip(path, (1, "Grace"))
        assert client.post("/api/cameras/0/retry").json()["state"] in ("starting", "up")
        wait_until(lambda: get_camera_state(client) == "finished", TIMEOUT_S)
        assert len(client.get("/api/sightings").json()) == 1
        assert client.post("/api/cameras/1/retry").status_code == 404


def test_ignore_zones_are_validated_saved_and_applied(recognizer, camera, configuration_path):
    def get_camera():
        return client.get("/api/cameras/0").json()

    original_text = format_camera_table(camera, "door", "# The porch.")
    configuration_path.write_text(original_text)
    camera.image = make_scene("Grace")
    with run_service(recognizer, configuration_path) as client:
        wait_until(lambda: get_camera()["in_view"], TIMEOUT_S)
        for zones in ([[0, 0, 0, 9]], [[0, 0, 9]], [[0.5, 0, 9, 9]], [[0, 0, 9, 9]] * 101):
            assert client.put("/api/cameras/0/ignore", json={"ignore": zones}).status_code == 400
        assert configuration_path.read_text() == original_text
        zones = [[0, 0, *get_camera()["frame_size"]]]
        response = client.put("/api/cameras/0/ignore", json={"ignore": zones})
        assert response.json()["ignore"] == zones == [[0, 0, 480, 240]]
        assert "# The porch." in configuration_path.read_text()
        frame_count = get_camera()["frames"]
        wait_until(lambda: get_camera()["frames"] > frame_count + 4, TIMEOUT_S)
        assert get_camera()["in_view"] == []


def test_zones_of_camera_outside_file_are_rejected(recognizer, camera):
    with run_server(recognizer, streamrec.Camera(camera.url, "door")) as client:
        assert client.get("/api/configuration").json()["editable_cameras"] == []
        response = client.put("/api/cameras/0/ignore", json={"ignore": []})
        assert response.status_code == 400 and "configuration file" in response.json()["error"]
