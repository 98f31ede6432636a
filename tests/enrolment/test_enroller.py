import cv2
import pytest

from streamrec.errors import ConflictError, EnrolmentError, NotFoundError
from streamrec.values import Frame
from tests.support.samples import COLLINS, HOPPER
from tests.support.scenes import crop_head, make_scene, save_image, write_clip


def test_blurred_face_and_impostor_need_force(recognizer):
    recognizer.enroll("Grace", HOPPER)
    images = [cv2.GaussianBlur(crop_head("Eileen", 200), (0, 0), 3.6), crop_head("Grace", 300)]
    result = recognizer.enroll("Eileen", [*images, crop_head("Eileen", 200)])
    blurred, impostor = result.refused
    assert (result.added, blurred.remedy, impostor.remedy) == (1, "force", "force")
    assert "face is too blurred" in str(blurred)
    assert "face matches Grace" in str(impostor)
    assert recognizer.enroll("Eileen", images, force=True).added == 2


def test_roster_cannot_enrol_one_face_under_two_names(recognizer):
    first, second = recognizer.enroll_all({"Grace": HOPPER, "Eileen": crop_head("Grace", 300)})
    assert (first.added, second.added) == (1, 0)
    assert "face matches Grace" in str(*second.refused)


def test_footage_of_another_person_is_refused_once(recognizer, tmp_path):
    list(recognizer.enroll_all({"Grace": HOPPER, "Eileen": COLLINS}))
    with pytest.raises(EnrolmentError, match="face matches Grace") as raised:
        recognizer.enroll("Eileen", write_clip(tmp_path / "a.mp4", (1, "Grace")))
    assert len(raised.value.refusals) == 1


def test_name_conflicts_are_reported_per_person(recognizer):
    roster = {"Grace H": HOPPER, "grace  h": crop_head("Grace"), "(unknown)": COLLINS}
    _, variant, reserved = recognizer.enroll_all(roster)
    assert variant.refused[0].name == "Grace H"
    assert "reserved" in str(*reserved.refused)
    assert recognizer.enroll("grace  h", crop_head("Grace"), existing=True).name == "Grace H"
    with pytest.raises(ConflictError):
        recognizer.enroll("Grace H", COLLINS, existing=False)
    with pytest.raises(NotFoundError):
        recognizer.enroll("Eileen", COLLINS, existing=True)
    assert [(person.name, person.photos) for person in recognizer.people()] == [("Grace H", 2)]


def test_larger_face_of_a_group_photo_is_not_selected_without_a_choice(recognizer):
    group = make_scene(crop_head("Grace", 220), crop_head("Eileen", 120))
    with pytest.raises(EnrolmentError, match="2 faces") as raised:
        recognizer.enroll("Eileen", group)
    assert len(raised.value.choices) == 2
    assert recognizer.enroll("Eileen", [group, COLLINS]).added == 2
    assert [face.name for face in recognizer.identify(group)] == [None, "Eileen"]


def test_unsupported_image_in_a_directory_is_named(cli, tmp_path):
    save_image(tmp_path / "staff/Grace/1.jpg", crop_head("Grace"))
    for path in ("staff/Grace/2.jxl", "staff/Eileen.jxl"):
        (tmp_path / path).write_bytes(b"\xff\x0a" + bytes(100))
    result = cli("enroll", "--folder", tmp_path / "staff")
    assert (result.exit_code, result.stderr.count("unsupported image format")) == (1, 2)
    assert "2.jxl" in result.stderr
    assert "Grace: 1 photo added" in result.stdout


def test_ambiguous_image_lists_its_faces_from_left_to_right(recognizer):
    with pytest.raises(EnrolmentError, match="2 faces") as raised:
        recognizer.enroll("Eileen", [make_scene(), make_scene("Grace", "Eileen")])
    left, right = raised.value.choices
    assert raised.value.remedy == "box"
    assert left.box.x < right.box.x
    assert "--" not in str(raised.value)
    assert recognizer.enroll("Eileen", make_scene("Grace", "Eileen"), box=right.box).added == 1


def test_guided_enrolment_stores_its_label_and_refuses_an_impostor(recognizer):
    frames = [Frame(crop_head("Grace", 300), index, 5.0 * index) for index in range(12)]
    assert recognizer.enroll_guided("Grace", frames, "kiosk").added
    assert {photo.source for photo in recognizer.photos("Grace")} == {"kiosk"}
    with pytest.raises(EnrolmentError, match="kiosk: face matches Grace") as raised:
        recognizer.enroll_guided("Eileen", frames, "kiosk")
    assert raised.value.remedy == "force"
