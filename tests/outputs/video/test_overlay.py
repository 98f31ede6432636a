import shutil
import subprocess
import unicodedata

import numpy as np
import pytest

from streamrec.outputs.video.overlay import IDENTIFIED_COLOR, UNKNOWN_COLOR, annotate_frame
from streamrec.values import Box, Match

BOX = Box(100, 100, 40, 50)


def draw_face(name, box=BOX, size=(360, 640), caption=""):
    image = np.zeros((*size, 3), np.uint8)
    result = annotate_frame(image, [(box, Match(name, "Ada", 0.5, "scbp"))], caption)
    assert not image.any()
    return result


def count_pixels(image, color):
    return (image == color).all(axis=2).sum()


def test_identified_and_unknown_colors_differ_and_face_is_not_covered():
    for name, expected_color, other_color in (
        ("Ada", IDENTIFIED_COLOR, UNKNOWN_COLOR),
        (None, UNKNOWN_COLOR, IDENTIFIED_COLOR),
    ):
        image = draw_face(name)
        assert count_pixels(image, expected_color) > 200 and count_pixels(image, other_color) == 0
        assert tuple(image[125, 99]) == tuple(image[125, 140]) == expected_color
        assert not image[100:150, 100:140].any()


def has_font_for(language):
    command = ["fc-list", f":lang={language}"]
    return shutil.which("fc-list") and subprocess.run(command, capture_output=True).stdout


@pytest.mark.parametrize("characters", ["eéèëř", "ễịơ", "ЖЯд", "ΩΣλ", "李雷王", "さくサ", "김민수"])
def test_each_character_has_distinct_glyph(characters):
    if characters > "\u3000" and not (has_font_for("zh-cn") and has_font_for("ko")):
        pytest.skip("no Chinese, Japanese and Korean font is installed")
    placeholder = "?"  # drawn for a placeholder glyph
    assert (
        len({draw_face(character).tobytes() for character in characters + placeholder})
        == len(characters) + 1
    )


def test_nfc_and_nfd_text_render_identically():
    assert (draw_face("Zoë Núñez") == draw_face(unicodedata.normalize("NFD", "Zoë Núñez"))).all()


@pytest.mark.parametrize("box", [Box(0, 0, 40, 40), Box(620, 340, 40, 40), Box(-20, -20, 700, 400)])
def test_label_at_edge_is_clamped_into_frame(box):
    assert (
        count_pixels(draw_face("Ada", box), (255, 255, 255))
        == count_pixels(draw_face("Ada"), (255, 255, 255))
        > 0
    )


def test_font_size_scales_with_frame():
    assert count_pixels(draw_face("Ada", size=(2160, 3840)), IDENTIFIED_COLOR) > 5 * count_pixels(
        draw_face("Ada"), IDENTIFIED_COLOR
    )


def test_arbitrary_box_text_and_size_can_be_drawn():
    rng = np.random.default_rng(0)
    for text in ["", "x" * 5000, "a\nb\0c", "\udcff.mp4", "محمد", "🙂"] * 10:
        size = tuple(rng.integers(1, 200, 2))
        box = Box(*map(int, rng.integers(-100, 200, 2)), *map(int, rng.integers(0, 300, 2)))
        assert draw_face(text, box, size, caption=text).shape == (*size, 3)
