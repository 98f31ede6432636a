"""The People view and the view of one person."""

import re

from playwright.sync_api import expect

from tests.support.browser import (
    MARKUP_NAME,
    PHONE_VIEWPORT,
    advance_to_next_poll,
    check_layout,
    click_button,
    open_page,
    open_route,
    submit_name,
    suspend_polling,
)
from tests.support.review import get_stranger_id, watch_people
from tests.support.samples import COLLINS, HOPPER


def test_people_are_updated_merged_edited_and_forgotten(page, client, recognizer, monkeypatch):
    # The built-in configuration detects only some mismatches between single photos.
    monkeypatch.setattr("streamrec.review.revisions.is_mismatch", lambda *_: True)
    page.set_viewport_size(PHONE_VIEWPORT)
    recognizer.enroll("Eileen Schwarzenegger", COLLINS)
    open_page(page, client, "people")
    recognizer.enroll(MARKUP_NAME, HOPPER)
    advance_to_next_poll(page)
    expect(page.get_by_role("article")).to_have_count(2)
    check_layout(page)
    page.get_by_role("link", name=MARKUP_NAME).click()
    expect(page.get_by_text("Not seen yet")).to_be_visible()
    watch_people(recognizer, "Grace")
    advance_to_next_poll(page)
    expect(page.locator(".row b")).to_have_text([MARKUP_NAME])

    click_button(page, "Merge…")
    page.get_by_label("Merge into").fill("Eileen Schwarzenegger")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Merge anyway")).to_be_visible()
    check_layout(page)
    click_button(page, "Merge anyway")
    expect(page.get_by_role("heading", name="2 photos")).to_be_visible()
    expect(page.locator(".row b")).to_have_text(["Eileen Schwarzenegger"])
    check_layout(page)

    click_button(page, "Remove")
    click_button(page.get_by_role("dialog"), "Remove")
    expect(page.get_by_role("heading", name="1 photo")).to_be_visible()
    click_button(page, "Rename")
    submit_name(page, "Eileen")
    expect(page.locator("h1")).to_have_text("Eileen")
    assert recognizer.identify(COLLINS)[0].name == "Eileen"
    click_button(page, "Forget")
    click_button(page, "Forget for good")
    expect(page.get_by_text("Nobody has been added yet")).to_be_visible()


def test_stale_page_does_not_recreate_forgotten_person(page, client, recognizer):
    recognizer.enroll("Grace", HOPPER)
    suspend_polling(page)
    open_page(page, client, "person?name=Grace")
    recognizer.forget("Grace")
    page.locator("input[multiple]").set_input_files(HOPPER)
    expect(page.locator(".upload-results .rejected")).to_contain_text("Grace")
    assert recognizer.people() == []
    advance_to_next_poll(page)
    expect(page.locator("h1")).to_have_text("Person not found")
    open_route(page, "person")
    expect(page.locator("h1")).to_have_text("Person not found")


def test_rejection_warns_before_removing_last_photos(page, client, recognizer):
    (sighting,) = watch_people(recognizer, "Grace")
    recognizer.name(get_stranger_id(recognizer, sighting), "Grace")
    open_page(page, client, "person?name=Grace")
    page.locator(".row").click()
    click_button(page, "Wrong person")
    click_button(page, "Remove the name")
    expect(page.locator("dialog .notice")).to_contain_text("photo")
    expect(page.locator("dialog .notice")).not_to_contain_text(re.compile("--|force"))
    assert recognizer.sighting(sighting.id).name == "Grace"
    click_button(page, "Remove the name anyway")
    expect(page.get_by_text("The timeline is corrected")).to_be_visible()
    assert recognizer.sighting(sighting.id).name is None
