from tests.support.samples import COLLINS
from tests.support.web import create_two_strangers


def test_strangers_can_be_split_merged_dismissed_searched_and_named(client, recognizer):
    create_two_strangers(recognizer)
    strangers = client.get("/api/strangers").json()
    grace, eileen = sorted(strangers, key=lambda stranger: -stranger["sightings"])
    grace_sightings = client.get("/api/sightings", params={"stranger": grace["id"]}).json()
    assert len(grace_sightings) == 2
    sighting_id = grace_sightings[0]["id"]
    split = client.post("/api/strangers/split", json={"sightings": [sighting_id]}).json()
    merged = client.post(f"/api/strangers/{split['id']}/merge", json={"into": grace["id"]}).json()
    assert (split["sightings"], merged["sightings"]) == (1, 2)
    client.post(f"/api/strangers/{eileen['id']}/dismiss")
    assert client.get("/api/strangers?dismissed=1").json() == [eileen | {"dismissed": True}]
    matches = client.post("/api/search", files={"photo": COLLINS.read_bytes()}).json()
    assert [match["sighting"]["stranger"] for match in matches] == [eileen["id"]]
    client.post(f"/api/strangers/{grace['id']}/name", json={"name": "Grace"})
    assert client.get("/api/strangers").json() == []
    assert len(client.get("/api/sightings?name=Grace").json()) == 2
    assert client.post(f"/api/sightings/{sighting_id}/reject?force=true").json()["name"] is None


def test_bulk_change_with_stale_id_changes_nothing(client, recognizer):
    grace_id, eileen_id = create_two_strangers(recognizer)
    original = client.get("/api/strangers").json()
    stale_body = {"strangers": [eileen_id, 999]}
    assert client.post("/api/strangers/dismiss", json=stale_body).status_code == 404
    response = client.post("/api/strangers/merge", json=stale_body | {"into": grace_id})
    assert response.status_code == 404 and "`" not in response.json()["error"]
    assert client.get("/api/strangers").json() == original
    body = {"strangers": [grace_id, eileen_id]}
    client.post("/api/strangers/dismiss", json=body)
    assert client.get("/api/strangers").json() == []
    client.post("/api/strangers/dismiss", json=body | {"undo": True})
    assert client.get("/api/strangers").json() == original
    response = client.post(
        "/api/strangers/merge", json={"strangers": [eileen_id], "into": grace_id}
    )
    assert response.json()["sightings"] == 3
