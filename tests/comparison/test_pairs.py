import math
import re
import shutil
from itertools import combinations

import pytest

import streamrec
from streamrec.errors import EnrolmentError, NoFaceError, UsageError
from tests.support.samples import HOPPER, get_orl_path
from tests.support.scenes import crop_head, make_scene, save_image


def test_people_at_one_camera_are_told_apart():
    people = [
        [streamrec.detect_faces(get_orl_path(person, view))[0] for view in (1, 3)]
        for person in range(1, 13)
    ]
    assert sum(streamrec.compare_faces(*faces).same for faces in people) >= 10
    assert not any(streamrec.compare_faces(a[0], b[1]).same for a, b in combinations(people, 2))


@pytest.mark.parametrize("side_px", [120, 60, 34])
def test_comparison_is_symmetric_across_face_sizes(side_px):
    small = make_scene(crop_head("Grace", side_px))
    forward, backward = (
        streamrec.compare_faces(HOPPER, small),
        streamrec.compare_faces(small, HOPPER),
    )
    assert forward.same and forward.score > forward.threshold
    assert (forward.score, forward.threshold) == (backward.score, backward.threshold)
    assert not streamrec.compare_faces(crop_head("Eileen"), small).same


@pytest.mark.parametrize("descriptor", ["grab", "scbp"])
def test_face_from_another_model_is_extracted_again(descriptor):
    (face,) = streamrec.detect_faces(HOPPER)
    assert streamrec.compare_faces(face, crop_head("Grace"), descriptor=descriptor).same
    assert not streamrec.compare_faces(face, crop_head("Eileen"), descriptor=descriptor).same


def test_default_configuration_scores_by_the_returned_embeddings(models_directory):
    (a,), (b,), (other,) = (
        streamrec.detect_faces(image, models_dir=models_directory)
        for image in (HOPPER, crop_head("Grace"), crop_head("Eileen"))
    )
    result = streamrec.compare_faces(HOPPER, crop_head("Grace"), models_dir=models_directory)
    assert result.same and result.score == pytest.approx(a.embedding @ b.embedding)
    assert not streamrec.compare_faces(a, other, models_dir=models_directory).same
    assert a.model_id != streamrec.detect_faces(HOPPER, embedder="none")[0].model_id


def test_missing_or_ambiguous_face_names_the_image_and_offers_choices():
    with pytest.raises(NoFaceError, match="Image b: no face"):
        streamrec.compare_faces(HOPPER, make_scene())
    group = make_scene("Eileen", "Grace")
    with pytest.raises(EnrolmentError, match="Image a: 2 faces") as error:
        streamrec.compare_faces(group, HOPPER)
    boxes = [choice.box for choice in error.value.choices]
    results = [streamrec.compare_faces(group, HOPPER, box_a=tuple(box)) for box in boxes]
    assert [(result.same, result.box_a) for result in results] == [
        (False, boxes[0]),
        (True, boxes[1]),
    ]
    with pytest.raises(UsageError, match="box_b applies to an image"):
        streamrec.compare_faces(HOPPER, streamrec.detect_faces(group)[0], box_b=boxes[0])


@pytest.mark.parametrize("rate", [0, -1, 0.6, math.nan])
def test_invalid_rate_is_refused(rate):
    with pytest.raises(UsageError, match=r"from 0\.000001 to 0\.5"):
        streamrec.compare_faces(HOPPER, HOPPER, false_match_rate=rate)


def test_python_examples_of_the_manual_run(pytestconfig, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copyfile(HOPPER, "passport.jpg")
    save_image(tmp_path / "selfie.jpg", crop_head("Grace"))
    save_image(tmp_path / "group.jpg", make_scene("Eileen", "Grace"))
    manual = (pytestconfig.rootpath / "docs/compare.md").read_text()
    exec("\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), {})
    assert capsys.readouterr().out.startswith("True ")
