"""The Timeline view and the sighting dialog."""

import csv
from datetime import UTC, datetime

import av
import pytest
from playwright.sync_api import expect

from streamrec.store.runs import RunWriter
from tests.support import clips, scenes
from tests.support.browser import MARKUP_NAME, advance_to_next_poll, click_button, open_page
from tests.support.rows import enroll_person, get_person_ids, insert_sighting, make_snapshot
from tests.support.scenes import make_frames
from tests.support.waiting import wait_until
from tests.support.web import format_camera_table, run_service

_READ_FACE_SIDE_SCRIPT = """async (video) => {
  video.pause();
  await new Promise((resolve) => Object.assign(video, { onseeked: resolve, currentTime: 1.4 }));
  const context = new OffscreenCanvas(480, 240).getContext("2d");
  context.drawImage(video, 0, 0, 480, 240);
  const hasFace = (x) => context.getImageData(x, 110, 20, 20).data.some((value) => value < 90);
  return hasFace(110) ? "left" : hasFace(350) ? "right" : null;
}"""


def test_pagination_survives_reload_and_drops_forgotten_person(page, client, store, recognizer):
    enroll_person(store, "Grace")
    for name in ["Grace", *[None] * 64]:
        insert_sighting(store, name)
    open_page(page, client, "timeline")
    expect(page.locator(".row")).to_have_count(60)
    click_button(page, "Show earlier")
    expect(page.locator(".row")).to_have_count(65)
    page.reload()
    expect(page.locator(".row")).to_have_count(65)
    recognizer.forget("Grace")
    advance_to_next_poll(page)
    expect(page.locator(".row")).to_have_count(64)

    click_button(page, "Retention")
    page.get_by_label("named people").fill("90")
    page.keyboard.press("Enter")
    expect(page.get_by_text("periods are saved")).to_be_visible()
    assert recognizer.named_days == 90


def test_filters_and_export_select_the_same_rows(page, client, store, recognizer):
    enroll_person(store, MARKUP_NAME)
    insert_sighting(store, MARKUP_NAME, source="1", started_at=datetime(2026, 3, 1, 20, tzinfo=UTC))
    insert_sighting(store, source="camera 1")
    now = datetime.now(UTC)
    writer = RunWriter(store, "1", live=True)
    writer.save_snapshot(
        make_snapshot(0, MARKUP_NAME), get_person_ids(store), in_view=True, times=(now, now)
    )
    open_page(page, client, "timeline")
    rows = page.locator("button.row b")
    page.get_by_label("Where").select_option(label="1")
    expect(rows).to_have_text([MARKUP_NAME] * 2)
    page.get_by_label("Who").select_option(label=MARKUP_NAME)
    page.reload()
    expect(page.locator("button .row-time")).to_contain_text(["In view", "05:00"])
    with page.expect_download() as download:
        click_button(page, "Export CSV")
    lines = download.value.path().read_text("utf-8-sig").splitlines()
    in_view_row, ended_row = csv.DictReader(lines)
    assert in_view_row["name"] == MARKUP_NAME
    assert datetime.fromisoformat(ended_row["started_at"]).timetuple()[:4] == (2026, 3, 2, 5)

    to_input = page.get_by_label("To", exact=True)
    to_input.fill("2020-01-01")
    expect(page.get_by_text("Nobody matches")).to_be_visible()
    to_input.press("Backspace")
    assert to_input.evaluate("input => input.validity.badInput")
    expect(rows).to_have_count(2)
    page.get_by_label("Where").select_option(label="camera 1")
    expect(page.get_by_text("Nobody matches")).to_be_visible()

    writer.end_run(complete=True)
    recognizer.forget(MARKUP_NAME)
    click_button(page, "Export CSV")
    expect(page.locator(".toast")).to_contain_text(MARKUP_NAME)
    expect(page.locator(".toast")).not_to_contain_text("streamrec")


def test_recordings_are_told_apart_and_play_the_sighting(page, client, recognizer, tmp_path):
    front_path, back_path = (tmp_path / name / "door.mp4" for name in ("front", "back"))
    for path in (front_path, back_path):
        path.parent.mkdir()
    list(recognizer.watch(scenes.write_clip(front_path, (5, None), (1, "Grace"))))
    list(recognizer.watch(scenes.write_clip(back_path, (1, "Eileen"))))
    back_path.rename(tmp_path / "moved.mp4")
    images = [frame.image for frame in make_frames((3, None), (1, None, "Eileen"))]
    times_s = [index / 6 for index in range(len(images))]
    avi_path = clips.write_clip(tmp_path / "old.avi", times_s, images=images, codec="mpeg4")
    offset_times_s = [60 + time_s for time_s in times_s]
    segment_path = clips.write_clip(tmp_path / "segment.mp4", offset_times_s, images=images)
    with av.open(segment_path) as container:
        assert container.start_time / av.time_base == pytest.approx(60)
    for path in (avi_path, segment_path):
        list(recognizer.watch(path))

    open_page(page, client, "timeline")
    expect(page.get_by_label("Where").locator("option")).to_have_text(
        ["Everywhere", "segment.mp4", "old.avi", "back/door.mp4", "front/door.mp4"]
    )
    video = page.locator("video")
    page.get_by_role("button", name="front/door.mp4").click()
    expect(video).to_have_js_property("videoWidth", 480)
    assert video.evaluate("video => video.currentTime") > 3.5
    page.keyboard.press("Escape")
    for file_name in ("old.avi", "segment.mp4"):
        page.get_by_role("button", name=file_name).click()
        expect(page.get_by_text("an excerpt from 0:0")).to_be_visible()
        expect(video).to_have_js_property("videoWidth", 480)
        assert video.evaluate(_READ_FACE_SIDE_SCRIPT) == "right"
        page.keyboard.press("Escape")
    page.get_by_role("button", name="back/door.mp4").click()
    expect(page.get_by_role("dialog")).to_contain_text("was moved")
    expect(page.get_by_role("dialog")).to_contain_text(str(back_path))


def test_live_sighting_plays_its_clip_once_it_is_stored(
    page, recognizer, camera, configuration_path
):
    configuration_path.write_text(format_camera_table(camera, "door") + "[clips]\n")
    camera.image = scenes.make_scene("Grace")
    with run_service(recognizer, configuration_path) as client:
        open_page(page, client, "timeline")
        page.get_by_role("button", name="In view").click()
        expect(page.get_by_role("dialog")).to_contain_text("Still in view")
        (sighting,) = recognizer.sightings()
        response = client.post(f"/api/sightings/{sighting.id}/clip/link")
        assert response.status_code == 404 and "unfinished" in response.json()["error"]
        camera.image = None
        clip_path = wait_until(lambda: recognizer.find_clip(sighting.id))
        advance_to_next_poll(page)
        expect(page.locator("video")).to_have_js_property("videoWidth", 480)
        page.keyboard.press("Escape")
        page.locator("button.row").click()
        expect(page.locator("video")).to_have_js_property("videoWidth", 480)
        expect(page.locator("video")).not_to_have_js_property("currentTime", 0)
        with page.expect_download() as download:
            page.get_by_role("link", name="Download the clip").click()
        assert download.value.path().read_bytes() == clip_path.read_bytes()
