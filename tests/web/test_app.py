from tests.support.samples import HOPPER
from tests.support.web import enroll_photos

# Generated clients use these identifiers, so none may be renamed or removed.
OPERATION_IDS = """
    list_people enroll rename forget portrait list_photos get_photo remove_photo
    list_sightings export_sightings link_to_export get_sighting reject_sighting sighting_thumbnail
    sighting_recording link_to_recording sighting_clip list_outages list_sources
    list_strangers split_stranger get_stranger name_stranger merge_stranger dismiss_stranger
    identify search start_enrolment enrolment_progress cancel_enrolment send_frame
    get_camera replace_ignore_zones link_to_clip get_configuration_status
    list_alert_rules list_alert_destinations send_test_alert
    list_cameras camera_picture events health metrics
"""
SCHEMA_NAMES = """
    Box CameraStatus Enrolled EnrolledPhoto Face Found Health Link Merge Named Outage Person Problem
    Progress Refusal Sighting Split Start Stranger
    Body_enroll Body_identify Body_search Body_send_frame
"""


def test_operation_ids_and_schema_names_are_stable(client):
    document = client.get("/openapi.json").json()
    operation_ids = {
        operation["operationId"]
        for path_item in document["paths"].values()
        for operation in path_item.values()
    }
    assert operation_ids >= set(OPERATION_IDS.split())
    assert document["components"]["schemas"].keys() >= set(SCHEMA_NAMES.split())


def test_every_route_is_documented(client, pytestconfig):
    manual = (pytestconfig.rootpath / "docs/rest.md").read_text()
    paths = client.get("/openapi.json").json()["paths"]
    routes = [f"`{method.upper()} {path}" for path in paths for method in paths[path]]
    assert [route for route in routes if route not in manual] == []


def test_path_or_url_in_request_is_never_opened(client, camera):
    for location in (str(HOPPER), camera.url):
        for path in ("/api/people", "/api/identify", "/api/search"):
            assert client.post(path, data={"name": "G", "photo": location}).status_code == 400
        assert "is damaged" in enroll_photos(client, "G", location.encode())["refused"][0]["error"]
        response = client.post("/api/enrolments", json={"name": "G", "camera": location})
        assert response.status_code == 400
    assert client.get("/api/people").json() == []


def test_only_files_in_static_directory_are_served(client):
    assert client.get("/static/main.js").headers["content-type"].startswith("text/javascript")
    assert client.get("/static/%2e%2e/app.py").status_code == 404
