"""The Search view."""

from pathlib import Path
from zipfile import ZipFile

from playwright.sync_api import expect

from tests.support.browser import (
    PHONE_VIEWPORT,
    check_layout,
    click_button,
    open_page,
    open_route,
    submit_name,
)
from tests.support.review import watch_people
from tests.support.samples import HOPPER
from tests.support.scenes import crop_head, make_scene, save_image, write_clip
from tests.support.web import TOKEN, create_two_strangers, encode_jpeg


def test_results_survive_naming_and_back_but_not_sign_out(page, client, recognizer):
    create_two_strangers(recognizer)
    page.set_viewport_size(PHONE_VIEWPORT)
    open_page(page, client, "search")
    data_transfer = page.evaluate_handle(
        """bytes => { const data = new DataTransfer();
            data.items.add(new File([new Uint8Array(bytes)], "a.jpg")); return data }""",
        list(encode_jpeg(make_scene("Grace", "Eileen"))),
    )
    page.locator(".drop-zone").dispatch_event("drop", {"dataTransfer": data_transfer})
    click_button(page, "Face 1 from the left")
    rows = page.locator(".row b")
    rows.first.click()
    click_button(page, "Name…")
    submit_name(page, "Grace")
    expect(rows).to_have_text(["Grace", "Grace"])
    check_layout(page)
    rows.first.click()
    page.get_by_role("link", name="Show person").click()
    expect(page.locator("h1")).to_have_text("Grace")
    page.go_back()
    expect(page.get_by_text("This looks like Grace")).to_be_visible()
    expect(rows).to_have_text(["Grace", "Grace"])

    click_button(page, "Sign out")
    page.get_by_label("Link or token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Timeline")
    page.get_by_role("link", name="Search").click()
    expect(page.locator("h1")).to_have_text("Search by photo")
    expect(page.locator(".results")).to_be_empty()


def test_archive_search_with_expired_faces_filters_and_downloads(
    page, client, recognizer, tmp_path
):
    watch_people(recognizer, "Grace", source="yard")
    recognizer.prune(stranger_days=0)
    recognizer.prune(stranger_days=30)
    list(recognizer.watch(write_clip(tmp_path / "door.mp4", (1, "Grace", "Eileen"))))
    open_page(page, client, "search")
    second_photo = save_image(tmp_path / "grace.png", crop_head("Grace"))
    page.locator("input[type=file]").set_input_files([HOPPER, second_photo])
    expect(page.get_by_text("Searched with 2 photos")).to_be_visible()
    expect(page.locator(".notice")).to_contain_text("yard: 1 sighting")
    page.get_by_label("Where").select_option(label="door.mp4")
    expect(page.locator(".notice")).to_have_count(0)

    click_button(page, "Export clips")
    with page.expect_download() as download:
        click_button(page, "Download")
    with ZipFile(download.value.path()) as file:
        assert [Path(name).suffix for name in file.namelist()] == [".mp4", ".csv"]
    page.locator(".row").click()
    with page.expect_download() as download:
        click_button(page, "SRT subtitles")
    assert download.value.suggested_filename == "door.srt"
    assert "(unknown) x2" in download.value.path().read_text()

    click_button(page, "Close")
    open_route(page, "timeline")
    click_button(page, "Retention")
    page.get_by_label("Faces in recordings").select_option("true")
    click_button(page, "Save")
    expect(page.get_by_text("The retention periods are saved.")).to_be_visible()
    assert recognizer.kept_recording_count == 1
