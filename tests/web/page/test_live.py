"""The Live view."""

from playwright.sync_api import expect

import streamrec
from tests.support.browser import (
    PHONE_VIEWPORT,
    check_layout,
    click_button,
    open_page,
    open_route,
    submit_name,
)
from tests.support.samples import HOPPER
from tests.support.scenes import make_scene, write_clip
from tests.support.web import run_server


def test_more_cameras_than_connections_render_and_report_outages(page, recognizer, camera):
    recognizer.enroll("Grace", HOPPER)
    page.set_viewport_size({"width": 1280, "height": 1400})
    cameras = [streamrec.Camera(camera.url, f"door {index}") for index in range(7)]
    with run_server(recognizer, *cameras) as client:
        open_page(page, client)
        expect(page.locator(".preview img:visible")).to_have_count(7)
        camera.image = make_scene("Grace")
        expect(page.locator(".row b").first).to_have_text("Grace")
        open_route(page, "timeline")
        requested_urls = []
        page.on("request", lambda request: requested_urls.append(request.url))
        camera.image = None
        expect(page.get_by_text("No video from door")).to_have_count(7)
        assert not [url for url in requested_urls if "/picture" in url]
    expect(page.get_by_text("is not responding")).to_be_visible()


def test_tiles_follow_restart_and_failed_source_is_retried(page, recognizer, camera, tmp_path):
    page.set_viewport_size(PHONE_VIEWPORT)
    camera.image = make_scene("Grace")
    with run_server(recognizer, streamrec.Camera(camera.url, "door")) as client:
        open_page(page, client, "live")
        page.get_by_role("button", name="In view").click()
        click_button(page, "Name…")
        submit_name(page, "Grace")
        expect(page.locator("figcaption .names")).to_have_text("Grace")
        camera.image = None
        expect(page.get_by_role("button", name="Retry now")).to_be_visible()
        check_layout(page)

    path = tmp_path / "yard.mp4"
    path.write_bytes(b"not a video")
    with run_server(recognizer, path, port=client.base_url.port):
        expect(page.locator("figcaption b")).to_have_text(["yard.mp4"])
        expect(page.locator("figcaption .badge")).to_have_text("Failed")
        path.unlink()
        write_clip(path, (1, None))
        click_button(page, "Retry now")
        expect(page.locator("figcaption .badge")).to_have_text("Finished")
