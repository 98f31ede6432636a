from tests.support.rows import enroll_person
from tests.support.web import TOKEN, create_client, run_server


def test_every_data_route_requires_token(client):
    paths = client.get("/openapi.json").json()["paths"]
    routes = [(method, path.replace("{id}", "1")) for path in paths for method in paths[path]]
    assert len(routes) > 30
    for token in (None, "wrong", TOKEN[:-1]):
        with create_client(client.base_url, token) as unauthorized_client:
            allowed_routes = [
                route for route in routes if unauthorized_client.request(*route).status_code != 401
            ]
            assert allowed_routes == ([] if token else [("get", "/healthz")])
            assert unauthorized_client.get(f"/api/people?token={TOKEN}").status_code == 401


def test_health_without_token_omits_cameras(client):
    with create_client(client.base_url, None) as anonymous_client:
        assert anonymous_client.get("/healthz").json() == {"status": "running", "cameras": None}


def test_other_hosts_and_origins_are_rejected_despite_token(client):
    for headers, expected_status in [
        ({"Host": "other.example"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Host": "["}, 403),
        ({"Host": "Door.example:443"}, 200),
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-origin"}, 200),
        ({"Authorization": b"Bearer \xe9"}, 401),
    ]:
        response = client.get("/api/people", headers=headers)
        assert response.status_code == expected_status, headers
        assert "frame-ancestors 'none'" in response.headers["content-security-policy"]
        assert response.headers["referrer-policy"] == "no-referrer"
        assert not {"set-cookie", "access-control-allow-origin"} & response.headers.keys()


def test_request_for_previous_server_instance_has_no_effect(recognizer, store):
    enroll_person(store, "Ada")
    with run_server(recognizer) as client:
        headers = {"X-Server-Id": client.get("/api/people").headers["x-server-id"]}
        assert client.get("/api/people", headers=headers).status_code == 200
    with run_server(recognizer) as client:
        response = client.delete("/api/people?name=Ada", headers=headers)
    assert (response.status_code, response.json()["remedy"]) == (409, "reload")
    assert len(recognizer.people()) == 1
