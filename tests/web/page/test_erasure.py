from zipfile import ZipFile

from playwright.sync_api import expect

import streamrec
from tests.cli.test_personal_data import list_sighting_ids, log_unnamed_match
from tests.support.browser import click_button, open_page, open_route
from tests.support.review import watch_people
from tests.support.scenes import make_scene, save_image


def test_person_is_exported_and_forgotten(page, client, recognizer, tmp_path):
    log_unnamed_match(recognizer)
    open_page(page, client, "person?name=Grace")
    with page.expect_download() as download:
        click_button(page, "Export data")
    with ZipFile(download.value.path()) as archive:
        assert "sightings/1-1.jpg" in archive.namelist()

    click_button(page, "Forget")
    page.get_by_label("Erase sighting 2").uncheck()
    watch_people(recognizer, "Grace")
    click_button(page, "Forget for good")
    expect(page.get_by_role("dialog")).to_contain_text("This erases 2 sightings")
    expect(page.get_by_role("dialog")).to_contain_text("nothing was erased")
    click_button(page, "Forget for good")
    expect(page.get_by_text("Grace is forgotten.")).to_be_visible()
    assert list_sighting_ids(recognizer) == [2, 3]

    expect(page.locator("h1")).to_have_text("People")
    group_path = save_image(tmp_path / "group.png", make_scene("Grace", "Eileen"))
    page.locator("input[type=file]").set_input_files(group_path)
    click_button(page, "Face 2 from the left")
    click_button(page, "Forget for good")
    expect(page.get_by_text("1 sighting erased.")).to_be_visible()
    assert list_sighting_ids(recognizer) == [2]


def test_stranger_and_sighting_are_erased_after_a_backup(page, client, recognizer, tmp_path):
    watch_people(recognizer, "Grace", "Eileen")
    open_page(page, client, "people")
    with page.expect_download() as download:
        click_button(page, "Back up")
    download.value.save_as(tmp_path / "backup.db")

    open_route(page, f"stranger?id={recognizer.strangers()[0].id}")
    click_button(page, "Forget")
    click_button(page, "Forget for good")
    expect(page.locator("h1")).to_have_text("Strangers")
    assert len(list_sighting_ids(recognizer)) == 1

    open_route(page, "timeline")
    page.locator("button.row").click()
    click_button(page, "Erase")
    click_button(page, "Forget for good")
    expect(page.locator("button.row, dialog")).to_have_count(0)
    assert list_sighting_ids(recognizer) == []
    with streamrec.open(tmp_path / "backup.db", create=False) as backup:
        assert len(list_sighting_ids(backup)) == 2
