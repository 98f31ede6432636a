import base64
import re
from uuid import UUID, uuid4

import pytest
from compreface import CompreFace

from tests.support.samples import get_orl_path
from tests.support.scenes import make_frames
from tests.support.web import TOKEN

FACES_PATH, SUBJECTS_PATH = "/api/v1/recognition/faces", "/api/v1/recognition/subjects"


@pytest.fixture
def sdk(client):
    return CompreFace("http://127.0.0.1", str(client.base_url.port))


@pytest.fixture
def service(sdk):
    return sdk.init_face_recognition(TOKEN)


@pytest.fixture
def key_client(anonymous_client):
    anonymous_client.headers["x-api-key"] = TOKEN
    return anonymous_client


def test_sdk_manages_subjects(service, photos):
    subjects, collection = service.get_subjects(), service.get_face_collection()
    assert subjects.add("Zoë 李") == {"subject": "Zoë 李"}
    assert subjects.add("Zoë 李")["code"] == 43
    assert service.recognize(photos.grace)["result"][0]["subjects"] == []
    assert subjects.update("Zoë 李", "a/b") == {"updated": True}
    collection.add(photos.portrait, "Grace")
    collection.add(photos.eileen, "Eileen")
    assert subjects.update("Grace", "a/b") == {"updated": True}
    assert subjects.list() == {"subjects": ["a/b", "Eileen"]}
    assert service.recognize(photos.grace)["result"][0]["subjects"][0]["subject"] == "a/b"
    assert subjects.delete("a/b") == {"subject": "a/b"}
    assert subjects.delete("a/b")["code"] == 42
    assert subjects.delete_all() == {"deleted": 1}


def test_sdk_manages_examples(service, key_client, photos):
    collection = service.get_face_collection()
    first, second = (collection.add(photo, "Grace") for photo in (photos.portrait, photos.grace))
    assert (
        UUID(first["image_id"]).version == 4 and collection.add(photos.portrait, "Grace") == first
    )
    assert collection.list()["faces"] == [first, second]
    page = key_client.get(FACES_PATH, params={"page": 1, "size": 1, "subject": "Grace"}).json()
    assert (page["faces"], page["total_pages"], page["total_elements"]) == ([second], 2, 2)
    assert key_client.get(f"{FACES_PATH}/{first['image_id']}/img").content.startswith(b"\xff\xd8")
    results = collection.verify(photos.group, first["image_id"])["result"]
    stranger, named = sorted(results, key=lambda result: result["box"]["x_min"])
    assert stranger["similarity"] < 0.4 and named["similarity"] >= 0.6
    assert collection.delete(first["image_id"]) == first
    assert collection.delete(first["image_id"])["code"] == 44
    image_ids = [str(uuid4()), second["image_id"]]
    assert key_client.post(f"{FACES_PATH}/delete", json=image_ids).json() == [second]
    assert service.recognize(photos.grace)["result"][0]["subjects"] == []


def test_sdk_detects_and_verifies_with_plugins(sdk, photos):
    options = {"face_plugins": "age,landmarks,calculator", "limit": 1, "status": True}
    reply = sdk.init_face_detection(TOKEN).detect(photos.group, options)
    (face,) = reply["result"]
    assert list(face) == ["box", "landmarks", "embedding"] and "plugins_versions" in reply
    assert len(face["landmarks"]) == 5 and len(face["embedding"]) > 100
    verification = sdk.init_face_verification(TOKEN)
    (result,) = verification.verify(photos.portrait, photos.group)["result"]
    low, high = sorted(match["similarity"] for match in result["face_matches"])
    assert low < 0.4 and high >= 0.6 and result["source_image_face"]["box"]["probability"] > 0.9
    assert verification.verify(photos.group, photos.portrait)["code"] == 31
    assert verification.verify(photos.wall, photos.portrait)["code"] == 28


def test_double_takes_requests_at_each_gallery_size(key_client, recognizer):
    def recognize_subjects(person):
        url = "/api/v1/recognition/recognize?face_plugins=undefined&det_prob_threshold=0.8"
        files = {"file": get_orl_path(person, 3).read_bytes()}
        (face,) = key_client.post(f"{url}&prediction_count=3", files=files).json()["result"]
        return face["subjects"]

    for person in range(1, 9):
        files = {"file": get_orl_path(person, 1).read_bytes()}
        assert key_client.post(f"{FACES_PATH}?subject=s{person}", files=files).status_code == 201
        best, *others = recognize_subjects(1)
        assert best["subject"] == "s1" and best["similarity"] >= 0.6
        assert len(others) == min(person - 1, 2)
        assert all(other["similarity"] < 0.4 for other in others + recognize_subjects(30))


def test_retraining_keeps_the_person_and_the_log(key_client, recognizer, photos):
    recognizer.enroll("Grace", photos.portrait)
    list(recognizer.watch(make_frames((1, "Grace"))))
    for subject, expected_count in (("Grace", 1), ("Nobody", 0)):
        response = key_client.delete(FACES_PATH, params={"subject": subject})
        assert response.json() == {"deleted": expected_count}
    assert recognizer.identify(photos.grace)[0].candidate is None
    body = {"file": base64.b64encode(photos.grace).decode()}
    assert key_client.post(f"{FACES_PATH}?subject=Grace", json=body).status_code == 201
    assert [sighting.name for sighting in recognizer.sightings()] == ["Grace"]
    assert key_client.delete(FACES_PATH).json() == {"deleted": 1}


def test_errors_have_comprefaces_codes_and_change_nothing(key_client, recognizer, photos):
    recognizer.enroll("Grace", photos.portrait)

    def post_file(path, photo):
        return key_client.post(f"/api/v1/recognition/{path}", files={"file": photo})

    for response, expected_code in [
        (post_file("recognize", photos.wall), 28),
        (post_file("recognize?det_prob_threshold=1", photos.grace), 28),
        (post_file("recognize", b"text"), 21),
        (post_file("recognize?limit=-1", photos.grace), 36),
        (post_file("recognize?limit=1&limit=2", photos.grace), 36),
        (post_file("faces", photos.grace), 33),
        (post_file("faces?subject=Ada", photos.wall), 28),
        (post_file("faces?subject=Ada", photos.group), 31),
        (post_file("faces?subject=Ada", photos.tiny), 36),
        (post_file("faces?subject=Ada", photos.grace), 36),
        (post_file("faces?subject=Ada", b"text"), 21),
        (post_file("faces?subject=grace", photos.grace), 43),
        (key_client.post(f"{FACES_PATH}?subject=Ada"), 34),
        (key_client.post(f"{FACES_PATH}?subject=Ada", json={"file": "a"}), 36),
        (key_client.post(SUBJECTS_PATH, json=["Ada"]), 36),
        (key_client.delete(f"{FACES_PATH}/1"), 36),
        # None of these may be read as a request to delete everything.
        (key_client.delete(f"{FACES_PATH}?subject="), 36),
        (key_client.delete(f"{FACES_PATH}?subjet=Ada"), 36),
        (key_client.delete(f"{SUBJECTS_PATH}?subject=Ada"), 36),
        (key_client.delete(f"{SUBJECTS_PATH}/"), 36),
    ]:
        assert (response.status_code, response.json()["code"]) == (400, expected_code), response.url
        assert response.json()["message"]
    assert key_client.get(f"{SUBJECTS_PATH}/").json() == {"subjects": ["Grace"]}
    assert recognizer.person("Grace").photos == 1


def test_python_example_of_the_manual_runs(client, photos, pytestconfig, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STREAMREC_TOKEN", TOKEN)
    (tmp_path / "ada.jpg").write_bytes(photos.portrait)
    (tmp_path / "door.jpg").write_bytes(photos.grace)
    manual, variables = (pytestconfig.rootpath / "docs/double-take.md").read_text(), {}
    (example,) = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    exec(example.replace('"8000"', f'"{client.base_url.port}"'), variables)
    assert variables["face"]["subjects"][0]["subject"] == "ada"
