import re
import shutil
import unicodedata

import cv2
import pytest

from tests.support.samples import COLLINS, HOPPER, TALKING_HEAD, get_orl_path
from tests.support.scenes import crop_head, make_scene, save_image, write_clip


def get_photo_counts(cli):
    return {person["name"]: person["photos"] for person in cli("people", "--json").records}


def identify_name(cli, image_path):
    return cli("identify", "--json", image_path).records[0]["name"]


def test_first_run_prints_the_retention_notice_and_a_duplicate_is_skipped(cli, tmp_path):
    assert "deleted after 30 days" in cli("enroll", "Grace", HOPPER).stderr
    result = cli("enroll", "Grace", shutil.copy(HOPPER, tmp_path / "copy.JPG"), "--json")
    assert (result.exit_code, result.stderr) == (0, "")
    assert result.records == [
        {"name": "Grace", "added": 0, "duplicates": 1, "refused": [], "found": 0}
    ]


def test_directory_with_invalid_files_enrolls_the_valid_ones(cli, tmp_path):
    root = tmp_path / "staff"
    person_directory = root / unicodedata.normalize("NFD", "Zoë 'Z'")
    save_image(person_directory / "1.png", crop_head("Grace"))
    save_image(root / "李雷.jpg", crop_head("Eileen"))
    save_image(root / "Nobody" / "wall.png", make_scene())
    (root / "Empty").mkdir()
    (person_directory / "cut.jpg").write_bytes(HOPPER.read_bytes()[:5000])
    for file_name in ("empty.jpg", ".DS_Store", "._1.jpg", "Thumbs.db", "notes.txt"):
        (person_directory / file_name).touch()
    result = cli("enroll", "--folder", root)
    assert result.exit_code == 1
    expected_causes = [
        "Empty contains no",
        "wall.png: no face detected",
        "cut.jpg is truncated",
        "empty.jpg is empty",
    ]
    for cause, line in zip(expected_causes, result.stderr.splitlines()[1:], strict=True):
        assert cause in line
    assert get_photo_counts(cli) == {"Zoë 'Z'": 1, "李雷": 1}


def test_similar_tight_crops_from_one_camera_are_all_enrolled(cli, tmp_path):
    for subject_ids in (range(1, 41, 2), range(2, 41, 2)):
        rows = [f"s{subject_id};{get_orl_path(subject_id, 1)}" for subject_id in subject_ids]
        (roster_path := tmp_path / "roster.csv").write_text("\n".join(["Name;Path", *rows]))
        assert cli("enroll", "--csv", roster_path).exit_code == 0
    assert len(get_photo_counts(cli)) == 40


@pytest.mark.parametrize(
    ("make_image", "expected_reason"),
    [
        (lambda: make_scene(crop_head("Eileen", 40)), "px wide"),
        (lambda: cv2.GaussianBlur(crop_head("Eileen", 200), (0, 0), 3.6), "too blurred"),
        (lambda: crop_head("Grace", 300), "matches Grace"),
    ],
)
def test_face_that_fails_a_check_requires_force(cli, tmp_path, make_image, expected_reason):
    cli("enroll", "Grace", HOPPER)
    image_path = save_image(tmp_path / "a.png", make_image())
    result = cli("enroll", "Eileen", image_path, "--json")
    assert result.exit_code == 1 and expected_reason in result.stderr and "--force" in result.stderr
    assert result.records[0]["refused"] == result.stderr.splitlines()
    assert "Eileen" not in get_photo_counts(cli)
    assert cli("enroll", "Eileen", image_path, "--force").exit_code == 0


def test_same_image_under_two_names_in_one_roster_is_rejected(cli, tmp_path):
    for name in ("Ada", "Bea"):
        save_image(tmp_path / "staff" / f"{name}.png", crop_head("Grace"))
    assert "Ada, who is already enrolled" in cli("enroll", "--folder", tmp_path / "staff").stderr


def test_two_equal_faces_are_rejected_and_a_listed_box_selects_one(cli, tmp_path):
    image_path = save_image(tmp_path / "pair.png", make_scene("Grace", "Eileen"))
    result = cli("enroll", "Eileen", image_path)
    assert result.exit_code == 1 and "2 faces" in result.stderr
    _, right_box_flag = re.findall(r"--box=[-\d,]+", result.stderr)
    assert cli("enroll", "Eileen", image_path, right_box_flag).exit_code == 0
    assert identify_name(cli, COLLINS) == "Eileen"


@pytest.mark.parametrize("options", [[], ["--face", "largest"]])
def test_dominant_face_is_selected(cli, tmp_path, options):
    image = make_scene(crop_head("Eileen", 60), crop_head("Grace", 220))
    cli("enroll", "Grace", save_image(tmp_path / "a.png", image), *options)
    assert identify_name(cli, HOPPER) == "Grace"


def test_face_center_selects_the_central_face(cli, tmp_path):
    image = cv2.copyMakeBorder(
        make_scene(crop_head("Eileen", 100), "Grace"), 0, 0, 200, 0, cv2.BORDER_REPLICATE
    )
    cli("enroll", "Eileen", save_image(tmp_path / "a.png", image), "--face", "center")
    assert identify_name(cli, COLLINS) == "Eileen"


def test_match_with_other_photos_takes_precedence_over_face_size(cli, tmp_path):
    image = make_scene(crop_head("Eileen", 120), crop_head("Grace", 220))
    assert cli("enroll", "Eileen", save_image(tmp_path / "pair.png", image), COLLINS).exit_code == 0
    assert get_photo_counts(cli) == {"Eileen": 2}
    assert identify_name(cli, HOPPER) is None


def test_video_of_one_person_enrolls_several_samples(cli):
    assert cli("enroll", "Caller", TALKING_HEAD).exit_code == 0
    assert 1 < get_photo_counts(cli)["Caller"] <= 5


def test_dominance_sums_all_tracks_of_a_person(cli, tmp_path):
    small_head = crop_head("Eileen", 80)
    video_path = write_clip(
        tmp_path / "a.mp4", (2, "Grace"), (2,), (1, small_head, "Grace"), (1, None, "Grace")
    )
    assert cli("enroll", "Grace", video_path).exit_code == 0
    assert (identify_name(cli, HOPPER), identify_name(cli, COLLINS)) == ("Grace", None)


def test_video_of_two_people_lists_the_flags_that_select_each(cli, tmp_path):
    video_path = write_clip(
        tmp_path / "a.mp4", (1, "Grace"), (1, "Grace", "Eileen"), (1, None, "Eileen")
    )
    result = cli("enroll", "Someone", video_path)
    assert result.exit_code == 1 and get_photo_counts(cli) == {}
    choices = re.findall(r"(--at) ([\d.]+) (--box=[-\d,]+)", result.stderr)
    for name, choice in zip("ab", choices, strict=True):
        assert cli("enroll", name, video_path, *choice).exit_code == 0
    assert {identify_name(cli, HOPPER), identify_name(cli, COLLINS)} == {"a", "b"}
    assert "ends before 90 s" in cli("enroll", "c", video_path, "--at", "1:30").stderr
