"""Signing in and out, and a page that stays open over a restart of the server."""

from playwright.sync_api import expect

from tests.support.browser import check_layout, click_button, open_page, suspend_polling
from tests.support.rows import enroll_person, insert_sighting
from tests.support.web import TOKEN, run_server


def test_sign_in_onboarding_and_reference_page(page, client):
    page.goto(str(client.base_url))
    page.get_by_label("Link or token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_text("not valid for this server")).to_be_visible()
    page.get_by_label("Link or token").fill(f"{client.base_url}/#token={TOKEN}")
    page.keyboard.press("Enter")
    expect(page.get_by_text("streamrec serve 0")).to_be_visible()
    assert TOKEN not in page.url and page.context.cookies() == []
    for width_px in (801, 1057):  # The narrowest widths of the two horizontal navigation bars.
        page.set_viewport_size({"width": width_px, "height": 700})
        check_layout(page)
    page.goto(f"{client.base_url}/docs")
    expect(page.get_by_text("/api/identify").first).to_be_visible()


def test_deep_link_outdated_link_and_sign_out_in_another_tab(page, client, store):
    enroll_person(store, "Grace")
    page.goto(f"{client.base_url}/#/person?name=Grace")
    page.get_by_label("Link or token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Grace")

    second_tab = page.context.new_page()
    second_tab.goto(f"{client.base_url}/#token=outdated")
    expect(second_tab.get_by_text("You are still signed in")).to_be_visible()
    expect(second_tab.locator("h1")).to_have_text("People")

    click_button(page, "Forget")
    click_button(second_tab, "Sign out")
    for tab in (page, second_tab):
        expect(tab.locator("h1")).to_have_text("Sign in")
        expect(tab.locator("body")).not_to_contain_text("Grace")

    page.goto(f"{client.base_url}/#token={TOKEN}")
    expect(page.locator("h1")).to_have_text("Grace")


def test_action_after_restart_reloads_page_and_is_not_executed(page, recognizer, store):
    enroll_person(store, "Grace")
    insert_sighting(store, "Grace")
    suspend_polling(page)
    with run_server(recognizer) as client:
        open_page(page, client, "timeline")
        page.locator(".row").click()
        click_button(page, "Wrong person")
    with run_server(recognizer, port=client.base_url.port):
        click_button(page, "Remove the name")
        expect(page.get_by_text("The server was restarted")).to_be_visible()
        expect(page.locator(".row b")).to_have_text(["Grace"])
