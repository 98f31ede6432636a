"""The view that enrols a person from photos or a camera."""

import re

import cv2
from playwright.sync_api import expect

import streamrec
from tests.support.browser import PHONE_VIEWPORT, check_layout, click_button, open_page
from tests.support.samples import COLLINS, HOPPER
from tests.support.scenes import crop_head, make_scene, save_image
from tests.support.waiting import wait_until
from tests.support.web import POSE_IMAGES, get_camera_state, run_server


def test_face_choice_corrected_name_override_and_pending_refusals(
    page, client, recognizer, tmp_path
):
    page.set_viewport_size(PHONE_VIEWPORT)
    open_page(page, client, "add")
    page.get_by_label("Name").fill("Garce")
    group_image = make_scene(crop_head("Grace", 120), crop_head("Eileen", 230))
    photos = [
        save_image(tmp_path / "group.jpg", group_image),
        save_image(tmp_path / "empty.jpg", make_scene()),
        save_image(tmp_path / "soft.jpg", cv2.GaussianBlur(make_scene("Grace"), (0, 0), 4)),
    ]
    page.locator("input[multiple]").set_input_files(photos)
    expected_errors = [re.compile(pattern) for pattern in ("2 faces", "No face", "too blurred")]
    expect(page.locator(".upload-results li")).to_have_text(expected_errors)
    expect(page.locator("main")).not_to_contain_text(re.compile("--|force"))
    check_layout(page)
    page.get_by_label("Name").fill("Grace")
    click_button(page, "Face 1 from the left")
    click_button(page, "Done")
    expect(page.locator("dialog li")).to_have_text(expected_errors[1:])
    click_button(page, "Cancel")
    click_button(page, "Add it anyway")
    expect(page.get_by_role("heading", name="2 photos")).to_be_visible()
    click_button(page, "Done")
    click_button(page, "Leave anyway")
    expect(page.locator("article b")).to_have_text(["Grace"])
    assert recognizer.identify(HOPPER)[0].name == "Grace"


def test_taken_or_similar_name_needs_a_decision(page, client, recognizer):
    recognizer.enroll("Grace Hopper", make_scene("Grace"))
    page.add_init_script("delete Navigator.prototype.mediaDevices")
    open_page(page, client, "add")
    name_input, last_line = page.get_by_label("Name"), page.locator(".upload-results li").last
    name_input.fill("Grace Hopper")
    with page.expect_file_chooser() as chooser:
        click_button(page, "Take a photo")
    assert chooser.value.element.get_attribute("capture") == "user"
    chooser.value.set_files(COLLINS)
    expect(last_line).to_contain_text("Grace Hopper is already in People")
    name_input.fill("Eileen")
    click_button(page, "Use the new name")
    expect(last_line).to_contain_text("Added to Eileen")

    name_input.fill("grace  hopper")
    page.locator("input[multiple]").set_input_files(HOPPER)
    click_button(page, "Add to Grace Hopper")
    expect(last_line).to_contain_text("Added to Grace Hopper")
    photo_counts = {person.name: person.photos for person in recognizer.people()}
    assert photo_counts == {"Eileen": 1, "Grace Hopper": 2}


def test_guided_enrolment_checks_name_and_is_cancelled_by_reload(page, recognizer, camera):
    recognizer.enroll("Eileen", COLLINS)
    with run_server(recognizer, streamrec.Camera(camera.url, "door")) as client:
        wait_until(lambda: get_camera_state(client) == "up")
        open_page(page, client, "add")
        page.get_by_label("Name").fill("eileen")
        click_button(page, "Use door")
        expect(page.locator(".upload-results li")).to_contain_text("Eileen is already in People")
        page.get_by_label("Name").fill("Sam")
        with page.expect_request(re.compile(r"/enrolments/\d+")) as poll_request:
            click_button(page, "Use the new name")
        page.reload()
        expect(page.locator("h1")).to_have_text("Add a person")
        camera.image = POSE_IMAGES[0]
        progress = client.get(poll_request.value.url).json()
        assert (progress["done"], progress["added"]) == (True, 0)
    assert [person.name for person in recognizer.people()] == ["Eileen"]


def test_guided_enrolment_with_device_camera(page, client, recognizer):
    open_page(page, client, "add")
    page.get_by_label("Name").fill("Sam")
    page.get_by_role("button", name="this device").click()
    expect(page.get_by_text("to your left")).to_be_visible()
    expect(page.get_by_text("3 photos added")).to_be_visible()
    assert recognizer.person("Sam").photos == 3
