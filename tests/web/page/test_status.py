"""The Status view, the ignore zone editor, and views that follow the configuration file."""

import pytest
from playwright.sync_api import expect

from streamrec.service.configuration import read_configuration
from tests.support.browser import (
    MARKUP_NAME,
    PHONE_VIEWPORT,
    advance_to_next_poll,
    check_layout,
    click_button,
    drag_pointer,
    open_page,
    open_route,
)
from tests.support.rtsp import PASSWORD
from tests.support.scenes import make_scene
from tests.support.waiting import wait_until
from tests.support.web import format_camera_table, get_camera_state, run_service


@pytest.mark.parametrize("pointer_type", ["mouse", "touch"])
def test_zones_are_drawn_moved_resized_deleted_and_saved(
    page, recognizer, camera, configuration_path, pointer_type
):
    if pointer_type == "touch":
        page.set_viewport_size(PHONE_VIEWPORT)
    configuration_path.write_text(format_camera_table(camera, "door", "ignore = [[0, 0, 48, 48]]"))
    with run_service(recognizer, configuration_path) as client:
        wait_until(lambda: get_camera_state(client) == "up")
        open_page(page, client, "status")
        click_button(page, "Ignore zones…")
        surface, zones = page.locator(".zone-surface"), page.locator(".zone")
        drag_pointer(page, pointer_type, surface, (0.9, 0.1), (0.9, 0.1))  # A click draws nothing.
        drag_pointer(page, pointer_type, surface, (0.5, 0.6), (0.25, 0.2))
        expect(zones).to_have_count(2)
        drag_pointer(page, pointer_type, surface, (0.3, 0.3), (0.4, 0.99))  # Stops at the edge.
        drag_pointer(page, pointer_type, surface, (0.6, 0.99), (0.8, 0.89))  # The resize handle.
        drag_pointer(page, pointer_type, surface, (0.05, 0.1), (0.05, 0.1))
        click_button(page, "Delete zone")
        expect(zones).to_have_count(1)
        check_layout(page)
        click_button(page, "Save")
        expect(page.get_by_text("The ignore zones are saved")).to_be_visible()
    (zone,) = read_configuration(configuration_path).cameras[0].ignore
    assert zone == pytest.approx((0.35 * 480, 0.6 * 240, 0.45 * 480, 0.3 * 240), abs=4)


def test_rules_deliveries_and_reloaded_configuration_are_shown(
    page, recognizer, camera, configuration_path, webhook_server
):
    door_table = format_camera_table(camera, "door")
    alert_tables = f"""
        [[alert]]
        name = "{MARKUP_NAME}"
        webhooks = ["{webhook_server.url}"]
        people = ["strangers"]
        hours = "22:00-06:00"
        [[alert]]
        webhooks = ["{webhook_server.url}"]
        """
    configuration_path.write_text(door_table + alert_tables)
    page.set_viewport_size(PHONE_VIEWPORT)
    with run_service(recognizer, configuration_path) as client:
        open_page(page, client, "status")
        rules = page.get_by_role("region", name="Alert rules")
        expect(rules.locator("b")).to_have_text([MARKUP_NAME, "Rule 2"])
        expect(rules).to_contain_text("22:00\N{EN DASH}06:00")
        destinations = page.get_by_role("region", name="Destinations")
        expect(destinations).to_contain_text("No delivery")
        webhook_server.status_code = 500
        click_button(page, "Send test alert")
        expect(destinations.get_by_role("status")).to_contain_text("500")
        webhook_server.status_code = 200
        click_button(page, "Send test alert")
        expect(destinations).to_contain_text("The test alert was delivered")
        assert len(webhook_server.alerts) == 1
        camera.image = make_scene("Grace")
        wait_until(lambda: client.get("/api/alerts/destinations").json()[0]["last_delivered_at"])
        advance_to_next_poll(page)
        expect(destinations).to_contain_text("Last delivery: Today")
        assert PASSWORD not in page.content()
        check_layout(page)

        click_button(page, "Ignore zones…")
        click_button(page, "Add zone")
        page.keyboard.press("ArrowRight")
        page.keyboard.press("Shift+ArrowDown")
        expect(page.get_by_label("Zone of 120 by 65 pixels at 185, 90")).to_be_focused()
        configuration_path.write_text(door_table + "colour = 1\n")
        click_button(page, "Save")
        expect(page.locator("dialog .notice")).to_contain_text("colour")
        click_button(page, "Cancel")
        expect(page.locator(".configuration-error")).to_contain_text("colour")

        open_route(page, "live")
        expect(page.locator(".configuration-error")).to_contain_text("colour")
        expect(page.locator("figcaption b")).to_have_text(["door"])
        configuration_path.write_text(format_camera_table(camera, "yard"))
        expect(page.locator("figcaption b")).to_have_text(["yard"])
        expect(page.locator(".preview img")).to_be_visible()
        expect(page.locator(".configuration-error")).to_be_hidden()
