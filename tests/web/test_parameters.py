import pytest

from tests.support.rows import insert_sighting
from tests.support.web import create_client


def test_every_route_rejects_unknown_query_parameter(client):
    paths = client.get("/openapi.json").json()["paths"]
    for path, operations in paths.items():
        for method in operations:
            response = client.request(method, path.replace("{id}", "1") + "?nmae=Ada")
            assert response.status_code == 400, (method, path)
            assert "'nmae' is unknown" in response.json()["error"]


@pytest.mark.parametrize(
    ("method", "path", "options", "expected_text"),
    [
        ("GET", "/api/sightings?since=1d&since=2d", {}, "'since' accepts one value"),
        ("DELETE", "/api/people?name=Ada&name=Bob", {}, "'name' accepts one value"),
        ("POST", "/api/identify", {"files": [("photo", b"x")] * 2}, "'photo' accepts one value"),
        ("POST", "/api/search", {"files": {"photo": b"x"}, "data": {"top": "1"}}, "'top'"),
        ("PATCH", "/api/retention", {"json": {"days": 1}}, "'days'"),
    ],
)
def test_repeated_or_unknown_field_is_rejected(client, method, path, options, expected_text):
    response = client.request(method, path, **options)
    assert response.status_code == 400 and expected_text in response.json()["error"]


def test_signature_parameters_are_not_unknown(client, store):
    insert_sighting(store)
    with create_client(client.base_url, None) as anonymous_client:
        for query in ("", "?source=door"):
            url = client.post(f"/api/sightings.csv/link{query}").json()["url"]
            assert anonymous_client.get(url).text == client.get(f"/api/sightings.csv{query}").text
