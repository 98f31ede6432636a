from playwright.sync_api import expect

from tests.support.browser import PHONE_VIEWPORT, check_layout, click_button, open_page
from tests.support.samples import HOPPER
from tests.support.scenes import make_scene, save_image


def test_selected_faces_are_compared(page, client, tmp_path):
    page.set_viewport_size(PHONE_VIEWPORT)
    open_page(page, client, "search")
    page.get_by_role("link", name="Compare two photos").click()
    expect(page.locator("h1")).to_have_text("Compare two photos")
    first_input, second_input = page.locator("input[type=file]").all()
    first_input.set_input_files(HOPPER)
    group_path = save_image(tmp_path / "group.png", make_scene("Grace", "Eileen"))
    for face_number, expected_text in ((1, "The faces match"), (2, "The faces do not match")):
        second_input.set_input_files(group_path)
        click_button(page, f"Face {face_number} from the left")
        expect(page.locator("h2")).to_have_text(expected_text)
    check_layout(page)

    second_input.set_input_files(save_image(tmp_path / "empty.png", make_scene()))
    expect(page.get_by_text("empty.png: No face was found.")).to_be_visible()
    expect(page.locator("h2")).to_have_count(0)
    second_input.set_input_files({"name": "a.jpg", "mimeType": "image/jpeg", "buffer": b"text"})
    expect(page.locator(".notice")).to_contain_text("a.jpg")
    expect(page.get_by_text("No face was found.")).to_have_count(0)
