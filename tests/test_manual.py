"""The manual: its Python examples run, and its links resolve."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import streamrec
from tests.support.receivers import WebhookServer
from tests.support.scenes import crop_head, make_scene, save_image, write_clip

ROOT = Path(__file__).parents[1]
PAGES = {
    str(path.relative_to(ROOT)): path.read_text("utf-8")
    for pattern in ("*.md", "docs/*.md", "models/*.md")
    for path in sorted(ROOT.glob(pattern))
}
EXAMPLE_PATTERN = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
# tests/comparison and tests/web/compatible run the examples of the two omitted pages.
EXAMPLE_PAGES = sorted(
    {page for page, text in PAGES.items() if EXAMPLE_PATTERN.search(text)}
    - {"docs/compare.md", "docs/double-take.md"}
)
REPLACEMENTS = {
    'mqtt="mqtt://localhost"': "webhooks=[webhook_url]",
    "events(0)": 'events("lobby.mp4")',
    "streamrec.open()": 'streamrec.open("faces.db")',
    "print(event)": "service.stop()",
    'batch("archive/",': 'batch("archive/", workers=1,',
    "start_s=60, end_s=120": "start_s=0.5, end_s=1",
}
"""Local, finite substitutes for a broker, a camera, the default database and long jobs."""


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    """The files that the examples name, and a database in which Ada is enrolled and sighted."""
    directory = tmp_path_factory.mktemp("manual")
    images = {
        "ada-1.jpg": crop_head("Grace"),
        "ada-2.jpg": crop_head("Grace", 200),
        "front.jpg": crop_head("Grace", 180),
        "side.jpg": crop_head("Grace", 140),
        "group.jpg": make_scene("Grace", "Eileen"),
    }
    for name, image in images.items():
        save_image(directory / name, image)
    video_path = write_clip(directory / "lobby.mp4", (1, "Grace", "Eileen"))
    (directory / "archive").mkdir()
    write_clip(directory / "archive/door.mp4", (1, "Grace"))
    for name in ("cameras.toml", "streamrec.toml"):
        (directory / name).write_text('[[camera]]\nsource = "lobby.mp4"\n')
    with streamrec.open(directory / "faces.db") as recognizer:
        recognizer.enroll("Ada", directory / "ada-1.jpg")
        list(recognizer.watch(video_path, start="1h"))
    return directory


@pytest.fixture
def webhook_url():
    server = WebhookServer().start_server()
    yield server.url
    server.stop_server()


@pytest.mark.parametrize("page", EXAMPLE_PAGES)
def test_python_examples_run(page, input_directory, webhook_url, tmp_path, monkeypatch, caplog):
    caplog.set_level("NOTSET", "streamrec")  # restored afterwards, since an example changes it
    monkeypatch.chdir(shutil.copytree(input_directory, tmp_path / "examples"))
    namespace = {
        "__name__": "__main__",
        "streamrec": streamrec,
        "webhook_url": webhook_url,
        "grey": np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8),
        "images": [make_scene("Grace")],
    }
    for code in EXAMPLE_PATTERN.findall(PAGES[page]):
        for text, replacement in REPLACEMENTS.items():
            code = code.replace(text, replacement)
        assert "://" not in code, "the example needs a local substitute for its URL"
        with streamrec.open("faces.db") as namespace["recognizer"]:
            exec(compile(code, f"<example in {page}>", "exec"), namespace)


def list_anchors(path):
    """Return the anchors that GitHub generates for the headings of a Markdown file."""
    headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_relative_links_resolve():
    broken_links = []
    for page, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", text):
            path = (ROOT / page).parent / target if target else ROOT / page
            if not path.exists() or (anchor and anchor not in list_anchors(path)):
                broken_links.append(f"{page}: {target}#{anchor}")
    assert not broken_links, "\n".join(broken_links)
