import re

import cv2
import numpy as np
import pytest

from streamrec import Camera
from streamrec.core.models import YUNET
from streamrec.core.settings import Settings
from streamrec.diagnostics import doctor, sources
from streamrec.diagnostics.demo import load_sample_portrait
from tests.support.clips import make_timestamps, write_clip
from tests.support.http_camera import make_mjpeg_responder, serve_http, write_certificate
from tests.support.rtsp import PASSWORD

PORTRAIT_FACE_WIDTH_PX = 200


def collect_findings(database_path, camera, settings=None):
    findings = doctor.run_checks(database_path, [camera], settings=settings or Settings())
    return {finding.check: finding for finding in findings}


def make_scene(face_width_px):
    scale = face_width_px / PORTRAIT_FACE_WIDTH_PX
    portrait = cv2.resize(load_sample_portrait(), None, None, scale, scale, cv2.INTER_AREA)
    scene = np.full((240, 320, 3), 128, np.uint8)
    scene[: portrait.shape[0], 60 : 60 + portrait.shape[1]] = portrait
    return scene


@pytest.mark.parametrize(("face_width_px", "result"), [(70, "ok"), (30, "note")])
def test_recording_is_described_with_its_face_width(tmp_path, database_path, face_width_px, result):
    images = [make_scene(face_width_px)] * 2
    path = write_clip(tmp_path / "20270314_093000.mp4", make_timestamps(2), images=images)
    findings = collect_findings(database_path, Camera(path, timezone="+09:00"))
    assert "320x240 frames: h264, 25 frames per second, upright" in findings["camera"].detail
    assert "2027-03-14T09:30:00+09:00, from the file name" in findings["camera"].detail
    measured_px = int(re.search(r"typical face is (\d+) px", findings["faces"].detail)[1])
    assert measured_px == pytest.approx(face_width_px, rel=0.2)
    assert findings["faces"].result == result


def test_camera_on_its_side_gets_the_rotation_to_set(tmp_path, database_path):
    images = [np.ascontiguousarray(np.rot90(make_scene(70)))] * 2
    path = write_clip(tmp_path / "a.mp4", make_timestamps(2), images=images)
    assert "add 90 degrees" in collect_findings(database_path, Camera(path))["faces"].detail
    findings = collect_findings(database_path, Camera(path, rotate=90))
    assert "rotated 90 degrees clockwise" in findings["camera"].detail
    assert findings["faces"].result == "ok"


def test_https_camera_is_a_problem_until_it_is_trusted(tmp_path, database_path, monkeypatch):
    monkeypatch.setattr(sources, "LIVE_SAMPLE_S", 0.1)
    certificate = write_certificate(tmp_path / "camera.pem")
    with serve_http(make_mjpeg_responder(250, 0.02), certificate) as url:
        refused = collect_findings(database_path, Camera(url))
        trusted = collect_findings(
            database_path, Camera(url, certificate_sha256=certificate.sha256)
        )
    assert refused["camera"].result == "problem" and certificate.sha256 in refused["camera"].detail
    assert "128x96 frames: mjpeg" in trusted["camera"].detail
    assert "no face is in view" in trusted["faces"].detail
    assert PASSWORD not in f"{refused}{trusted}"


def test_absent_model_is_a_note_and_damaged_model_is_a_problem(tmp_path, database_path):
    camera, settings = Camera(tmp_path / "absent.mp4"), Settings(models_dir=tmp_path)
    finding = collect_findings(database_path, camera, settings)["models"]
    assert finding.result == "note" and YUNET.file_name in finding.detail
    (tmp_path / YUNET.file_name).write_bytes(b"truncated")
    finding = collect_findings(database_path, camera, settings)["models"]
    assert finding.result == "problem" and YUNET.file_name in finding.detail


def test_damaged_vector_is_a_problem(recognizer, tmp_path, database_path):
    recognizer.enroll("Grace", [load_sample_portrait()])
    with recognizer.store.write_transaction() as db:
        db.execute("UPDATE templates SET vectors = zeroblob(length(vectors))")
    finding = collect_findings(database_path, Camera(tmp_path / "absent.mp4"))["database"]
    assert finding.result == "problem" and "damaged vectors" in finding.detail
