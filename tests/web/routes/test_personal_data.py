import gc
import io
import json
from zipfile import ZipFile

import streamrec
from tests.cli.test_personal_data import list_sighting_ids, log_unnamed_match
from tests.support.rows import enroll_person
from tests.support.samples import HOPPER
from tests.support.waiting import wait_until


def test_confirmed_plan_is_erased_once(client, recognizer):
    log_unnamed_match(recognizer)
    plan = client.post("/api/erasures/plan", files={"photo": HOPPER.read_bytes()}).json()
    assert plan == client.post("/api/erasures/plan", data={"name": "Grace"}).json()
    body = {"name": "Grace", "digest": plan["digest"], "matches": [plan["matches"][0]["id"]]}
    assert client.post("/api/erasures", json=body | {"sightings": [3]}).status_code == 409
    assert [client.post("/api/erasures", json=body).status_code for _ in range(2)] == [204, 409]
    assert list_sighting_ids(recognizer) == [3]
    assert client.post("/api/erasures/plan").status_code == 400
    assert client.post("/api/erasures/plan", data={"sighting": 2**70}).status_code == 404


def test_export_is_downloaded_under_a_safe_file_name(client, recognizer):
    name = '../"李"&'
    recognizer.enroll(name, HOPPER)
    response = client.get(
        client.post("/api/people/export/link", params={"name": name}).json()["url"]
    )
    assert response.headers["Content-Disposition"].endswith("''_.__%E6%9D%8E_%26.zip")
    with ZipFile(io.BytesIO(response.content)) as archive:
        assert json.loads(archive.read("person.json"))["name"] == name
    assert client.get("/api/people/export", params={"name": "Bob"}).status_code == 404


def test_backup_leaves_no_copy_on_the_server(client, recognizer, database_path, tmp_path):
    enroll_person(recognizer.store, "Ada")
    content = client.get(client.post("/api/backup/link").json()["url"]).content
    assert list(database_path.parent.glob(".streamrec-*")) == []
    (path := tmp_path / "backup.db").write_bytes(content)
    with streamrec.open(path, create=False) as copy:
        assert copy.people() == recognizer.people()


def test_cancelled_backup_leaves_no_copy_on_the_server(client, store, database_path):
    with store.write_transaction() as db:  # larger than the socket's buffers
        db.execute("CREATE TABLE padding AS SELECT zeroblob(30000000)")
    gc.disable()  # a collection would also delete the copy
    try:
        with client.stream("GET", "/api/backup"):
            assert list(database_path.parent.glob(".streamrec-*"))
        wait_until(lambda: not list(database_path.parent.glob(".streamrec-*")))
    finally:
        gc.enable()
