from playwright.sync_api import expect

from streamrec.capture.video import open_video
from tests.support.browser import PHONE_VIEWPORT, check_layout, click_button, open_page
from tests.support.scenes import crop_head, write_clip


def test_video_is_redacted_downloaded_and_deleted(page, client, recognizer, tmp_path):
    recognizer.enroll("Grace <b>", [crop_head("Grace")])
    open_page(page, client, "redact")
    page.get_by_label("Grace <b>").check()
    source = write_clip(tmp_path / "door.mp4", (0.5, "Grace", "Eileen"))
    page.locator("input[type=file]").set_input_files(source)
    expect(page.get_by_text("Visible: Grace <b>.")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    with open_video(download.value.path()) as video:
        assert all(frame.image[100:140, 340:380].max() < 16 for frame in video)
    page.set_viewport_size(PHONE_VIEWPORT)
    check_layout(page)
    click_button(page, "Delete")
    expect(page.locator(".redaction")).to_have_count(0)
    assert client.get("/api/redactions").json() == []
