import shutil

import pytest

import streamrec
from streamrec.core.settings import Settings
from streamrec.features.extractor import FeatureExtractor
from tests.support.samples import HOPPER, RESEARCH_DIRECTORY, get_orl_path, needs_research_data
from tests.support.scenes import crop_head, make_frames, write_clip
from tests.test_privacy import trace_sockets

SFACE_PATH = RESEARCH_DIRECTORY / "models/face_recognition_sface_2021dec_int8bq.onnx"


def test_embedder_can_be_added_stored_and_disabled(cli, model_path, monkeypatch):
    def identify_hopper(*options):
        (face,) = cli("identify", HOPPER, "--json", *options).records
        assert face["name"] == "Grace"
        return face["descriptor"], face["score"]

    monkeypatch.delenv("STREAMREC_EMBEDDER")
    cli("enroll", "Grace", HOPPER)
    descriptor_match = identify_hopper()
    monkeypatch.chdir(model_path.parent)
    fused_match = identify_hopper("--embedder", model_path.name)
    monkeypatch.chdir(model_path.parent.parent)
    assert fused_match[0] == "scbp+embedding"
    assert identify_hopper() == fused_match

    model_path.unlink()
    result = cli("identify", HOPPER)
    assert result.exit_code == 1
    assert f"{model_path}, which does not exist" in result.stderr
    assert cli("people").exit_code == 0
    assert identify_hopper("--embedder", "none") == identify_hopper() == descriptor_match


@pytest.mark.parametrize("descriptor", ["auto", "grab"])
def test_all_bands_share_the_embeddings_of_a_face_and_its_mirror_image(
    model_path, face_sample, embedded_samples, descriptor
):
    extractor = FeatureExtractor(Settings(descriptor, embedder=str(model_path)))
    templates = extractor.extract_templates(face_sample)
    probe = extractor.extract_probe_features([face_sample])
    assert templates.shape == probe.sums.shape == extractor.feature_shape
    assert len(embedded_samples) == 2 + 1


def test_watch_embeds_few_samples_per_person_and_supports_review(
    database_path, model_path, embedded_samples
):
    with streamrec.open(database_path, embedder=model_path) as recognizer:
        recognizer.enroll("Grace", [crop_head("Grace")])
        embedded_samples.clear()
        frames = make_frames((5, "Grace", "Eileen"))
        sightings = {sighting.name: sighting for sighting in recognizer.watch(frames)}
        assert sightings.keys() == {"Grace", None}
        assert sightings["Grace"].descriptor == "scbp+embedding"
        assert 2 <= len(embedded_samples) <= 4
        (stranger,) = recognizer.strangers()
        recognizer.name(stranger.id, "Eileen")
        assert [face.name for face in recognizer.identify(crop_head("Eileen"))] == ["Eileen"]


def test_batch_stitches_fused_tracks_across_segment_boundary(
    cli, model_path, tmp_path, monkeypatch
):
    video_path = write_clip(tmp_path / "door.mp4", (20, "Grace"))
    monkeypatch.setenv("STREAMREC_EMBEDDER", str(model_path))
    cli("enroll", "Grace", HOPPER)
    (sighting,) = cli("batch", video_path, "--workers", 1, "--part", 10, "--json").records
    assert (sighting["name"], sighting["descriptor"]) == ("Grace", "scbp+embedding")
    assert sighting["end_s"] - sighting["start_s"] > 19


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not on PATH")
def test_embedder_opens_no_connection_and_prints_nothing(model_path, database_path, tmp_path):
    script = """import sys, streamrec
with streamrec.open(sys.argv[1], embedder=sys.argv[2]) as recognizer:
    recognizer.enroll("Grace", sys.argv[3])"""
    assert trace_sockets(tmp_path, script, database_path, model_path, HOPPER) == ([], "")


@needs_research_data
def test_sface_uses_bundled_calibration_and_has_no_false_positives(database_path):
    with streamrec.open(database_path, embedder=SFACE_PATH) as recognizer:
        list(
            recognizer.enroll_all({str(person): get_orl_path(person, 1) for person in range(1, 11)})
        )
        faces = {person: recognizer.identify(get_orl_path(person, 5))[0] for person in range(1, 31)}
    assert faces[1].descriptor == "scbp+sface"
    assert sum(face.name == str(person) for person, face in faces.items()) >= 9
    assert [person for person, face in faces.items() if face.name not in (None, str(person))] == []
