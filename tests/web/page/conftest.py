import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.web import CHROMIUM_FLAGS, POSE_IMAGES, encode_jpeg

# Each context opens a window, for whose toolbar Chromium would start additional renderers.
_DISABLED_FEATURES = [
    "InitialWebUI",
    "PreloadTopChromeWebUI",
    "SpareRendererForSitePerProcess",
    "WebUIOmniboxAimPopup",
    "WebUIOmniboxFullPopup",
    "WebUIOmniboxPopup",
    "WebUIReloadButton",
]
# Shortens the refresh throttle, the reconnection delay and the retry spinner. Poll intervals and
# toast durations are unchanged.
_SHORTEN_DELAYS_SCRIPT = """{
  const setOriginalTimeout = setTimeout;
  globalThis.setTimeout = (callback, delayMs, ...parameters) =>
    setOriginalTimeout(callback, delayMs >= 700 && delayMs <= 2000 ? 150 : delayMs, ...parameters);
}"""


@pytest.fixture(scope="package")
def browser(tmp_path_factory):
    """The one Chromium process of the test session. Its camera plays `POSE_IMAGES`.

    The scope is not "session": Playwright runs an event loop on the main thread until it is
    closed, and `asyncio.run` would fail in later tests.
    """
    if not (chromium_path := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=30_000)
    video_path = tmp_path_factory.mktemp("browser") / "camera.mjpeg"
    video_path.write_bytes(b"".join(encode_jpeg(pose) * 30 for pose in POSE_IMAGES))
    flags = [
        *CHROMIUM_FLAGS,
        f"--disable-features={','.join(_DISABLED_FEATURES)}",
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-video-capture={video_path}",
    ]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium_path, args=flags) as chromium,
    ):
        yield chromium


@pytest.fixture
def page(browser):
    """A page that fails its test on a script error, a CSP violation or an external request.

    Its time zone is Asia/Tokyo, and its clock can be advanced.
    """
    errors = []

    def check_console_message(message):
        if "Content Sec" in message.text or "TypeError" in message.text:
            errors.append(message.text)

    def check_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "blob:", "data:")):
            errors.append(request.url)

    with browser.new_context(locale="en-GB", timezone_id="Asia/Tokyo") as context:
        context.clock.install()
        context.add_init_script(_SHORTEN_DELAYS_SCRIPT)
        context.on("weberror", lambda web_error: errors.append(web_error.error))
        context.on("console", check_console_message)
        context.on("request", check_request)
        yield context.new_page()
    assert errors == []
