from datetime import UTC, datetime

from playwright.sync_api import expect

from tests.store.test_attendance import insert_outage
from tests.support.browser import MARKUP_NAME, PHONE_VIEWPORT, check_layout, click_button, open_page
from tests.support.rows import enroll_person, insert_sighting


def test_grid_shows_the_days_of_the_browser_zone(page, client, recognizer):
    store = recognizer.store
    enroll_person(store, MARKUP_NAME)
    insert_sighting(store, MARKUP_NAME, started_at=datetime(2026, 5, 1, 23, 30, tzinfo=UTC))
    insert_outage(store, "door", *(datetime(2026, 5, 4, hour, tzinfo=UTC) for hour in (1, 4)))
    page.set_viewport_size(PHONE_VIEWPORT)
    open_page(page, client, "attendance?from=2026-05-01&to=2026-06-02")
    cells = page.locator("tbody tr > *")
    expected = [MARKUP_NAME, "1", "No data", "08:3008:30", "Absent", "Not seen", *["Absent"] * 27]
    expect(cells).to_have_text(expected)
    expect(page.locator("th.outage")).to_contain_text("No video 3 h")
    check_layout(page)
    click_button(page, "Later days")
    expect(cells).to_have_text([MARKUP_NAME, "0", "Absent", "Absent"])
    with page.expect_download() as download:
        click_button(page, "Export CSV")
    assert len(download.value.path().read_text().splitlines()) == 1 + 33
