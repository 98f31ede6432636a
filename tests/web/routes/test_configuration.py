from tests.support.rtsp import PASSWORD
from tests.support.waiting import wait_until
from tests.support.web import format_camera_table, run_service


def test_server_without_file_has_no_rules_or_destinations(client):
    assert client.get("/api/configuration").json()["path"] is None
    assert client.get("/api/alerts/rules").json() == []
    assert client.get("/api/alerts/destinations").json() == []


def test_rules_destinations_and_test_alert_contain_no_credentials(
    recognizer, camera, configuration_path, webhook_server
):
    alert_table = f'[[alert]]\nwebhooks = ["{webhook_server.url}"]\nhours = "22:00-06:00"\n'
    configuration_path.write_text(format_camera_table(camera, "door") + alert_table)
    with run_service(recognizer, configuration_path) as client:
        (rule,) = client.get("/api/alerts/rules").json()
        (status,) = client.get("/api/alerts/destinations").json()
        assert (rule["hours"], rule["destinations"]) == ("22:00-06:00", [status["destination"]])
        (result,) = client.post("/api/alerts/test").json()
        assert result["delivered"] and len(webhook_server.alerts) == 1
        assert PASSWORD not in str([rule, status, result])


def test_cameras_follow_valid_file_and_keep_their_ids(recognizer, camera, configuration_path):
    def get_labels_by_id():
        return {status["id"]: status["source"] for status in client.get("/api/cameras").json()}

    door_table, yard_table = (format_camera_table(camera, label) for label in ("door", "yard"))
    configuration_path.write_text(door_table + yard_table)
    with run_service(recognizer, configuration_path) as client:
        configuration_path.write_text("[[camera")
        assert "TOML" in wait_until(lambda: client.get("/api/configuration").json()["error"])
        assert get_labels_by_id() == {0: "door", 1: "yard"}
        configuration_path.write_text(yard_table)
        wait_until(lambda: get_labels_by_id() == {1: "yard"})
        wait_until(lambda: client.get("/api/configuration").json()["error"] is None)
        assert client.put("/api/cameras/0/ignore", json={"ignore": []}).status_code == 404
        assert 'camera="door"' not in client.get("/metrics").text
