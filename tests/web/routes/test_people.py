import cv2

import streamrec
from tests.support.rows import enroll_person
from tests.support.samples import HOPPER
from tests.support.scenes import make_scene
from tests.support.web import SPECIAL_NAMES, encode_jpeg, enroll_photos, run_server


def test_names_with_special_characters_can_be_queried_renamed_and_deleted(client, store):
    for seed, name in enumerate(SPECIAL_NAMES):
        enroll_person(store, name, seed, seed + 10)
        first_photo, second_photo = client.get("/api/photos", params={"name": name}).json()
        assert client.delete(f"/api/photos/{first_photo['id']}").status_code == 204
        portrait = client.get("/api/people/portrait", params={"name": name})
        assert portrait.content == client.get(f"/api/photos/{second_photo['id']}").content
        response = client.patch("/api/people", params={"name": name}, json={"name": name + "!"})
        assert response.json() == {"name": name + "!", "photos": 1}
        assert client.delete("/api/people", params={"name": name + "!"}).status_code == 204
    assert client.get("/api/people").json() == []


def test_each_rejected_photo_has_error_and_remedy(client):
    blurred = encode_jpeg(cv2.GaussianBlur(make_scene("Grace"), (0, 0), 4))
    two_faces, no_face = encode_jpeg(make_scene("Grace", "Eileen")), encode_jpeg(make_scene())
    portrait = HOPPER.read_bytes()
    result = enroll_photos(client, "Grace", two_faces, no_face, b"text", blurred, portrait)
    assert result["added"] == 1
    expected = [
        ("0.jpg", "photo: 2 faces detected.", "box"),
        ("1.jpg", "photo: no face detected.", None),
        ("2.jpg", "The image is damaged", None),
        ("3.jpg", "photo: face is too blurred", "force"),
    ]
    for refusal, (filename, prefix, remedy) in zip(result["refused"], expected, strict=True):
        assert (refusal["photo"], refusal["remedy"]) == (filename, remedy)
        assert refusal["error"].startswith(prefix)
        assert "--" not in refusal["error"]
    assert enroll_photos(client, "Grace", blurred, force=True)["added"] == 1
    assert enroll_photos(client, "Eileen", two_faces, box="240,0,240,240")["added"] == 1
    assert enroll_photos(client, "Grace", portrait)["duplicates"] == 1


def test_stale_client_neither_recreates_nor_extends_a_person(client, recognizer):
    def enroll_as(name, **fields):
        files = [("photo", HOPPER.read_bytes()), ("photo", encode_jpeg(make_scene("Grace")))]
        return client.post("/api/people", data={"name": name, **fields}, files=files)

    assert enroll_as("Grace", existing=True).status_code == 404
    session = {"name": "Grace", "existing": True}
    assert client.post("/api/enrolments", json=session).status_code == 404
    assert recognizer.people() == []
    assert enroll_as("Grace", existing=False).json()["refused"] == []
    for response in (
        enroll_as("Grace", existing=False),
        enroll_as("grace"),
        client.post("/api/enrolments", json=session | {"existing": False}),
    ):
        assert response.status_code == 409
        assert response.json().items() >= {"remedy": "existing", "name": "Grace"}.items()
    assert enroll_as("grace", existing=True).json()["name"] == "Grace"


def test_group_photo_offers_choices_that_box_accepts(client):
    photo = encode_jpeg(make_scene("Grace", "Eileen"))
    choices = enroll_photos(client, "Eileen", photo)["refused"][0]["choices"]
    assert client.post("/api/search", files={"photo": photo}).json()["choices"] == choices
    assert [choice["crop"][:15] for choice in choices] == ["data:image/jpeg"] * 2
    box = ",".join(map(str, choices[1]["box"]))
    assert enroll_photos(client, "Eileen", photo, box=box)["added"] == 1


def test_merging_people_with_different_faces_requires_force(database_path, models_directory):
    with (
        streamrec.open(database_path, models_dir=models_directory) as recognizer,
        run_server(recognizer) as client,
    ):
        recognizer.enroll("Grace", make_scene("Grace"))
        recognizer.enroll("Eileen", make_scene("Eileen"))
        body = {"name": "Eileen", "into": "Grace"}
        assert client.post("/api/people/merge", json=body).json()["remedy"] == "force"
        merged = client.post("/api/people/merge", json=body | {"force": True}).json()
        assert [merged] == client.get("/api/people").json() == [{"name": "Grace", "photos": 2}]
