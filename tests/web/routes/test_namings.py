from streamrec.web.images import encode_data_url
from tests.support.scenes import make_scene
from tests.support.waiting import wait_until
from tests.support.web import TIMEOUT_S, create_two_strangers, run_server


def test_naming_enrolls_previewed_faces_and_can_be_undone(client, recognizer):
    grace_id, _ = create_two_strangers(recognizer)
    url = f"/api/strangers/{grace_id}"
    previews = client.get(f"{url}/preview").json()
    assert client.post(f"{url}/name", json={"name": "Grace", "existing": True}).status_code == 404
    naming = client.post(f"{url}/name", json={"name": "Grace", "existing": False}).json()
    crops = [encode_data_url(recognizer.photo(photo.id)) for photo in recognizer.photos("Grace")]
    assert sorted(crops) == sorted(preview["crop"] for preview in previews) != []
    assert naming["sightings"] == 2
    undo_url = f"/api/namings/{naming['naming']}/undo"
    assert [client.post(undo_url).status_code for _ in range(2)] == [204, 404]
    assert recognizer.people() == []
    assert len(client.get("/api/sightings?unknown=true").json()) == 3


def test_sighting_in_view_can_be_named_and_rejecting_last_photos_requires_force(recognizer, camera):
    camera.image = make_scene("Grace")
    with run_server(recognizer, camera.url) as client:
        (sighting,) = wait_until(lambda: list(recognizer.sightings()), TIMEOUT_S)
        url = f"/api/sightings/{sighting.id}"
        assert client.get(f"{url}/preview").json()[0]["sighting"] == sighting.id
        assert client.post(f"{url}/name", json={"name": "Grace"}).json()["name"] == "Grace"
        assert client.get(url).json().items() >= {"name": "Grace", "in_view": True}.items()
        camera.image = make_scene()
        wait_until(lambda: not client.get(url).json()["in_view"], TIMEOUT_S)
        assert client.post(f"{url}/reject").json()["remedy"] == "force"
        assert client.get(url).json()["name"] == "Grace"
