from streamrec.store import maintenance, retention
from tests.support.rows import enroll_person, insert_sighting
from tests.support.waiting import wait_until
from tests.support.web import run_server


def test_named_retention_erases_crops_and_keeps_rows(client, store):
    enroll_person(store, "Ada")
    named, unnamed = insert_sighting(store, "Ada"), insert_sighting(store)
    assert client.get("/api/retention").json()["named_days"] is None
    assert client.patch("/api/retention", json={"named_days": -1}).status_code == 400
    client.patch("/api/retention", json={"named_days": 0})
    response = client.patch("/api/retention", json={"stranger_days": 9})
    assert response.json() == {"stranger_days": 9, "named_days": 0, "kept_recording_count": 0}
    assert client.get(f"/api/sightings/{named.id}/thumbnail").status_code == 204
    assert client.get(f"/api/sightings/{unnamed.id}/thumbnail").status_code == 200
    assert client.patch("/api/retention", json={"named_days": None}).json()["named_days"] is None


def test_idle_server_erases_expired_faces(recognizer, store, monkeypatch):
    monkeypatch.setattr(maintenance, "MAINTENANCE_INTERVAL_S", 0.05)
    with run_server(recognizer):
        sighting = insert_sighting(store)
        assert recognizer.thumbnail(sighting.id)
        retention.set_stranger_days(store, 0)
        wait_until(lambda: recognizer.thumbnail(sighting.id) is None)


def test_model_list_equals_cli_output(client, cli):
    assert client.get("/api/models").json() == cli("models", "--json").records != []
