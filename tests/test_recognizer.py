import logging
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import cv2
import numpy as np
import pytest

import streamrec
from streamrec.errors import EnrolmentError, UsageError
from streamrec.store import retention
from tests.support.rows import insert_sighting, query_column
from tests.support.samples import COLLINS, HOPPER
from tests.support.scenes import make_frames, make_scene


def test_enroll_identify_watch_and_read_the_log(recognizer):
    assert recognizer.enroll("Grace", HOPPER).added == 1
    detected_faces = sorted(
        recognizer.identify(make_scene("Grace", "Eileen")), key=lambda face: face.box
    )
    assert [(face.name, face.candidate) for face in detected_faces] == [
        ("Grace", "Grace"),
        (None, "Grace"),
    ]
    start = datetime(2027, 3, 14, tzinfo=UTC)
    sightings = list(
        recognizer.watch(make_frames((2, "Grace"), (2,), (2, None, "Eileen")), start=start)
    )
    assert [sighting.name for sighting in sightings] == ["Grace", None]
    assert sightings[1].start_s == pytest.approx(4, abs=0.5)
    assert sightings[1].started_at - start == pytest.approx(
        timedelta(seconds=sightings[1].start_s), abs=timedelta(milliseconds=2)
    )
    assert list(recognizer.sightings()) == sightings


def test_identify_accepts_a_path_bytes_or_an_array(recognizer):
    recognizer.enroll("Grace", HOPPER.read_bytes())
    image = cv2.imread(str(HOPPER))
    for photo in (HOPPER, str(HOPPER), HOPPER.read_bytes(), image, image[..., 1], image[:, ::-1]):
        assert [face.name for face in recognizer.identify(photo)] == ["Grace"]
    with pytest.raises(UsageError, match="float64"):
        recognizer.identify(image / 255)


def test_enroll_raises_only_when_every_source_fails(recognizer):
    result = recognizer.enroll("Grace", (source for source in [HOPPER, "gone.jpg"]))
    assert (result.added, list(map(str, result.refused))) == (1, ["gone.jpg does not exist."])
    with pytest.raises(EnrolmentError, match="no face detected"):
        recognizer.enroll("Wall", make_scene())
    results = recognizer.enroll_all(
        {"Wall": make_scene(), "": COLLINS, "Nobody": [], "Eileen": str(COLLINS)}
    )
    assert [(result.added, len(result.refused)) for result in results] == [(0, 1)] * 3 + [(1, 0)]


def test_each_event_is_stored_before_it_is_yielded(recognizer):
    recognizer.enroll("Grace", HOPPER)
    kinds = []
    for event in recognizer.events(make_frames((2, "Grace"))):
        kinds.append(event.kind)
        assert [sighting.id for sighting in recognizer.sightings()] == [event.sighting.id]
    assert kinds == ["arrived", "named", "left"]


def test_close_ends_the_sighting_of_an_unfinished_iterator(database_path):
    with streamrec.open(database_path) as recognizer:
        events = recognizer.events(make_frames((3, "Grace")))
        assert next(events).sighting.in_view
    assert [path.name for path in database_path.parent.iterdir()] == [database_path.name]
    with streamrec.open(database_path) as recognizer:
        assert [sighting.in_view for sighting in recognizer.sightings()] == [False]


def test_templates_rebuilt_from_crops_approximate_the_originals(recognizer, database_path):
    recognizer.enroll("Grace", HOPPER)
    (original_blob,) = query_column(recognizer.store, "SELECT vectors FROM templates")
    with recognizer.store.write_transaction() as connection:
        connection.execute("DELETE FROM templates")
    for descriptor in ("auto", "grab"):
        with streamrec.open(database_path, descriptor=descriptor) as other_recognizer:
            assert other_recognizer.identify(HOPPER)[0].name == "Grace"
    rebuilt_blob, _ = query_column(recognizer.store, "SELECT vectors FROM templates")
    original, rebuilt = (
        np.frombuffer(blob, np.int8).astype(float) for blob in (original_blob, rebuilt_blob)
    )
    assert original @ rebuilt / np.linalg.norm(original) / np.linalg.norm(rebuilt) > 0.97


def test_recognizer_is_thread_safe(recognizer):
    barrier = threading.Barrier(4)

    def enroll_and_identify(index):
        name, photo = [("Grace", HOPPER), ("Eileen", COLLINS)][index % 2]
        barrier.wait()
        recognizer.enroll(name, photo)
        return recognizer.identify(photo)[0].name

    with ThreadPoolExecutor(4) as executor:
        assert list(executor.map(enroll_and_identify, range(4))) == ["Grace", "Eileen"] * 2
    assert [person.photos for person in recognizer.people()] == [1, 1]


def test_enroll_preserves_remedy_and_choices_when_it_joins_refusals(recognizer):
    with pytest.raises(EnrolmentError, match=r"does not exist.*2 faces detected") as raised:
        recognizer.enroll("Grace", ["gone.jpg", make_scene("Grace", "Eileen")])
    assert raised.value.remedy == "box"
    left, right = raised.value.choices
    assert left.box.contains_point(120, 120)
    assert right.box.contains_point(360, 120)


def test_log_is_readable_when_maintenance_fails(recognizer, caplog):
    sighting = insert_sighting(recognizer.store)
    retention.set_stranger_days(recognizer.store, 0)
    with recognizer.store.read_transaction() as db:  # the only pooled connection
        db.execute("PRAGMA query_only = ON")
    assert list(recognizer.sightings()) == [sighting]
    assert caplog.messages == ["Database maintenance failed: SQLITE_READONLY"]


def test_log_records_contain_no_person_name(tmp_path, caplog):
    caplog.set_level(logging.DEBUG, "streamrec")
    with streamrec.open(tmp_path / "Grace.db") as recognizer:
        recognizer.enroll("Grace", HOPPER)
        list(recognizer.watch(make_frames((1, "Grace"))))
        recognizer.forget("Grace")
    assert "Erased person 1" in caplog.messages
    assert "grace" not in caplog.text.lower()


def test_library_prints_no_log_record_by_default():
    script = "import logging, streamrec; logging.getLogger('streamrec.store').warning('message')"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert result.stderr == b""
