"""The Strangers view, the view of one stranger, and the naming dialog."""

import base64
import re

from playwright.sync_api import expect

import streamrec
from streamrec.enrolment.enroller import Enroller
from streamrec.enrolment.options import EnrolmentOptions
from streamrec.store.strangers import assign_strangers
from tests.support.browser import (
    PHONE_VIEWPORT,
    advance_to_next_poll,
    check_layout,
    click_button,
    open_page,
    open_route,
    submit_name,
)
from tests.support.rows import insert_sighting
from tests.support.samples import COLLINS, HOPPER
from tests.support.scenes import make_scene
from tests.support.web import create_two_strangers, run_server


def test_strangers_are_split_dismissed_restored_and_merged(page, client, recognizer):
    grace_id, eileen_id = create_two_strangers(recognizer)
    page.set_viewport_size(PHONE_VIEWPORT)
    open_page(page, client, "strangers?dismissed=false")
    cards = page.get_by_role("article")
    expect(page.locator("h1")).to_have_text("Strangers")
    expect(cards).to_contain_text(["at 0:00"] * 2)
    cards.filter(has_text="2 times").get_by_role("link").click()
    expect(page.get_by_text("split them off")).to_be_visible()
    page.get_by_role("checkbox").first.check()
    check_layout(page)
    click_button(page, "This is someone else")
    expect(cards).to_have_count(1)
    page.go_back()
    expect(cards).to_have_count(3)
    page.get_by_label(f"Select Stranger {eileen_id}").check()
    click_button(page, "Dismiss")
    expect(cards).to_have_count(2)
    for checkbox in page.get_by_role("checkbox").all():
        checkbox.check()
    check_layout(page)
    click_button(page, "Merge")
    click_button(page.get_by_role("dialog"), "Merge")
    expect(cards).to_have_count(1)

    open_route(page, f"stranger?id={eileen_id}")
    expect(page.get_by_text("Dismissed:")).to_be_visible()
    click_button(page, "Bring back")
    expect(page.get_by_role("button", name="Dismiss")).to_be_visible()
    assert {stranger.id for stranger in recognizer.strangers()} == {grace_id, eileen_id}
    for invalid_id in ("abc", "-1", "999", "9" * 30):
        open_route(page, f"stranger?id={invalid_id}")
        expect(page.locator("h1")).to_have_text("Stranger not found")


def test_naming_previews_faces_checks_the_name_and_is_undone(page, client, recognizer):
    grace_id, eileen_id = create_two_strangers(recognizer)
    open_page(page, client, "strangers")
    cards, dialog = page.get_by_role("article"), page.get_by_role("dialog")
    eileen_checkbox = page.get_by_label(f"Select Stranger {eileen_id}")
    eileen_checkbox.check()
    click_button(cards.filter(has_text=f"Stranger {grace_id}"), "Name…")
    expect(dialog).to_be_visible()
    data_urls = dialog.locator("img").evaluate_all("images => images.map(({ src }) => src)")
    assert [base64.b64decode(url.partition(",")[2]) for url in data_urls] == [
        sample.crop for sample in recognizer.preview_naming(grace_id)
    ]
    submit_name(page, "Grace")
    expect(cards).to_have_count(1)
    expect(eileen_checkbox).to_be_checked()
    assert recognizer.person("Grace").photos == len(data_urls)
    click_button(page, "Undo")
    expect(cards).to_have_count(2)
    assert recognizer.people() == []

    enroller = Enroller(recognizer._get_engine(), EnrolmentOptions())  # Names no past sighting.
    list(enroller.enroll_roster([("Eileen", COLLINS), ("Grace", HOPPER)]))
    click_button(cards.filter(has_text=f"Stranger {eileen_id}"), "Name…")
    submit_name(page, "grace")
    expect(dialog).to_contain_text("Grace is already in People")
    click_button(page, "Add to Grace")
    expect(dialog).to_contain_text("matches Eileen")
    expect(dialog).not_to_contain_text(re.compile("--|force"))
    assert recognizer.person("Grace").photos == 1
    click_button(page, "Save anyway")
    expect(page.get_by_text("Named Grace")).to_be_visible()
    open_route(page, "person?name=Grace")
    click_button(page, "Undo naming")
    click_button(page, "Undo the naming")
    expect(cards).to_have_count(2)
    assert recognizer.person("Grace").photos == 1


def test_arriving_stranger_is_listed_and_named_while_in_view(page, recognizer, camera):
    with run_server(recognizer, streamrec.Camera(camera.url, "door")) as client:
        open_page(page, client, "strangers")
        expect(page.get_by_text("No strangers")).to_be_visible()
        camera.image = make_scene("Grace")
        click_button(page.get_by_role("article").filter(has_text="In view"), "Name…")
        submit_name(page, "Grace")
        expect(page.get_by_text("No strangers")).to_be_visible()
    assert [sighting.name for sighting in recognizer.sightings()] == ["Grace"]


def test_list_updates_without_repeats_or_lost_selection(page, client, recognizer, store):
    def insert_stranger():
        return assign_strangers(store, {insert_sighting(store).id: -1})[-1]

    stranger_ids = [insert_stranger() for _ in range(62)]
    open_page(page, client, "strangers")
    titles = page.locator("article b")
    expect(titles).to_have_count(60)
    stranger_ids.append(insert_stranger())
    click_button(page, "Show more")
    expected_titles = [f"Stranger {stranger_id}" for stranger_id in reversed(stranger_ids)]
    expect(titles).to_have_text(expected_titles)
    page.get_by_role("checkbox").first.check()
    expected_titles.append(f"Stranger {insert_stranger()}")
    advance_to_next_poll(page)
    expect(titles).to_have_text(expected_titles)
    expect(page.get_by_role("checkbox").first).to_be_checked()
