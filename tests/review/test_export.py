import json
from zipfile import ZipFile

import numpy as np
import pytest

import streamrec
from streamrec.capture.images import read_image
from streamrec.core.clip_options import ClipOptions
from streamrec.store import clips, outbox, people
from tests.support.review import watch_people
from tests.support.samples import COLLINS, HOPPER


def read_members(path):
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_export_has_the_data_of_only_one_person(recognizer, tmp_path):
    store, name = recognizer.store, "=../Grace"
    recognizer.enroll(name, HOPPER)
    recognizer.enroll("Eileen", COLLINS)
    own, _ = watch_people(recognizer, "Grace", "Eileen")
    clips.save_clip(store, clips.ClipContent(own.id, 0, 1, {own.id}, b"mp4"), ClipOptions())
    person_id = people.get_person_id(store, name)
    outbox.enqueue_arrival(store, {"channel": "frame"}, own, person_id, b"frame-marker")
    with store.write_transaction() as db:
        db.execute("UPDATE sightings SET candidate_id = 2")
    summary = recognizer.export_person(name, tmp_path / "export.zip")
    assert (summary.sightings, summary.withheld_faces, summary.withheld_clips) == (1, (), (own.id,))

    members = read_members(tmp_path / "export.zip")
    assert not any(
        b"Eileen" in content or b"frame-marker" in content for content in members.values()
    )
    assert {path.rpartition(".")[2] for path in members} == {"txt", "json", "csv", "jpg"}
    assert "'=../Grace" in members["sightings.csv"].decode()
    assert [item["id"] for item in json.loads(members["sightings.json"])] == [own.id]
    assert len(json.loads(members["person.json"])["undelivered_alerts"]) == 2
    for stem in ("photos/1", f"sightings/{own.id}"):
        description = json.loads(members[f"{stem}.json"])
        assert len(description["faces"][0]["landmarks"]) == 468
        assert description["vectors"]
        image = read_image(members[description["faces"][0]["image"]])
        assert [face.name for face in recognizer.identify(image)] == [name]
        margin_px = image.shape[1] // 8
        assert np.ptp(image[:, :margin_px]) <= 2 >= np.ptp(image[:, -margin_px:])


def test_face_of_a_wrongly_named_sighting_is_withheld(database_path, models_directory, tmp_path):
    options = {"detector": "yunet", "embedder": "sface", "models_dir": models_directory}
    with streamrec.open(database_path, **options) as recognizer:
        recognizer.enroll("Grace", HOPPER)
        own, other = watch_people(recognizer, "Grace", "Eileen")
        with recognizer.store.write_transaction() as db:
            db.execute("UPDATE sightings SET person_id = 1")
        assert recognizer.export_person("Grace", tmp_path / "a.zip").withheld_faces == (other.id,)
    members = read_members(tmp_path / "a.zip")
    assert f"sightings/{own.id}-1.jpg" in members
    assert not any(path.startswith(f"sightings/{other.id}") for path in members)


def test_interrupted_export_leaves_no_file(recognizer, tmp_path):
    def interrupt_export(_fraction):
        raise KeyboardInterrupt

    recognizer.enroll("Grace", HOPPER)
    watch_people(recognizer, "Grace")
    (directory := tmp_path / "output").mkdir()
    with pytest.raises(KeyboardInterrupt):
        recognizer.export_person("Grace", directory / "a.zip", on_progress=interrupt_export)
    assert list(directory.iterdir()) == []
