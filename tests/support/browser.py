"""Actions and checks for the browser tests of the page."""

from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.support.web import TOKEN

MARKUP_NAME = "<img src=x onerror=alert(1)> a/#&"
PHONE_VIEWPORT = {"width": 320, "height": 640}
_POLL_INTERVAL_MS = 5001

_LIST_BROKEN_WORDS_SCRIPT = """() => {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  const range = new Range();
  const brokenWords = [];
  for (let node; (node = walker.nextNode());) {
    for (const match of node.data.matchAll(/(?<!\\S)\\p{L}{2,16}(?!\\S)/gu)) {
      range.setStart(node, match.index);
      range.setEnd(node, match.index + match[0].length);
      const lineTops = new Set([...range.getClientRects()].map(({ top }) => top));
      if (lineTops.size > 1) brokenWords.push(match[0]);
    }
  }
  return brokenWords;
}"""


def open_page(page, client, route=None):
    """Sign in, and open `route`, such as `person?name=Grace`."""
    page.goto(f"{client.base_url}/#token={TOKEN}")
    expect(page.locator("h1")).to_be_visible()
    if route:
        open_route(page, route)


def open_route(page, route):
    """Navigate to `route` and wait until its view is rendered."""
    page.evaluate(
        """route => new Promise((resolve) => {
            if (location.hash === `#/${route}`) return resolve();
            addEventListener("hashchange", () => resolve(), { once: true });
            location.hash = `#/${route}`;
        })""",
        route,
    )
    expect(page.locator("main")).not_to_have_attribute("aria-busy", "true")


def click_button(scope, name):
    """Click the last button with the label `name`, which is in the topmost dialog if it has one."""
    scope.get_by_role("button", name=name, exact=True).last.click()


def submit_name(page, name):
    page.get_by_role("dialog").get_by_label("Name", exact=True).fill(name)
    page.keyboard.press("Enter")


def drag_pointer(page, pointer_type, locator, start, end):
    """Drag a "mouse" or "touch" pointer between two points, in fractions of `locator`'s box."""
    box = locator.bounding_box()
    start_point, end_point = (
        {"x": box["x"] + x * box["width"], "y": box["y"] + y * box["height"]}
        for x, y in (start, end)
    )
    if pointer_type == "mouse":
        page.mouse.move(**start_point)
        page.mouse.down()
        page.mouse.move(**end_point, steps=2)
        page.mouse.up()
        return
    session = page.context.new_cdp_session(page)  # Playwright's touchscreen can only tap.
    for event_type, points in (
        ("touchStart", [start_point]),
        ("touchMove", [end_point]),
        ("touchEnd", []),
    ):
        session.send("Input.dispatchTouchEvent", {"type": event_type, "touchPoints": points})
    session.detach()


def suspend_polling(page):
    """Stop the timers of a page that is not open yet, so that its views become stale."""
    page.clock.pause_at(datetime.now(UTC) + timedelta(hours=1))


def advance_to_next_poll(page):
    """Skip the interval after which a view reloads changes that sent no event."""
    page.clock.fast_forward(_POLL_INTERVAL_MS)


def check_layout(page):
    """Assert that nothing overflows the viewport's width, and that no word spans two lines."""
    width_px = page.evaluate("document.documentElement.scrollWidth")
    assert width_px == page.viewport_size["width"], f"The content is {width_px} px wide."
    broken_words = page.evaluate(_LIST_BROKEN_WORDS_SCRIPT)
    assert not broken_words, f"These words span two lines: {broken_words}"
