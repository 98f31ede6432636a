from tests.support.browser import open_page

_COUNT_OVERFLOWS_SCRIPT = """elements => elements.filter((element) =>
    element.scrollWidth > element.clientWidth || element.getBoundingClientRect().right > innerWidth
).length"""


def test_header_fits_at_the_smallest_width_of_each_layout(page, client):
    open_page(page, client, "attendance")
    for width_px in (320, 513, 801, 961, 1153):
        page.set_viewport_size({"width": width_px, "height": 640})
        elements = page.locator("header, nav, nav a, #sign-out")
        assert elements.evaluate_all(_COUNT_OVERFLOWS_SCRIPT) == 0, width_px
