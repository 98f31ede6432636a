"""Rendering a line of text, in any script, to a small image.

OpenCV's built-in font covers Latin, Cyrillic, Arabic and Hebrew, and draws "?" for other scripts.
"""

import os
import shutil
import subprocess
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.resources import files
from pathlib import Path
from threading import Lock

import cv2
import numpy as np

from streamrec.values import Image

type Color = tuple[int, int, int]
"""Blue, green and red, each from 0 to 255."""

_FONT_WEIGHT = 500
_FONT_LOCK = Lock()  # a font object stores its current size, and each camera has its own thread
_MAC_AND_WINDOWS_FONTS = (
    "/System/Library/Fonts/Supplemental/Arial Unicode.ttf",
    "$WINDIR/Fonts/msyh.ttc",
    "$WINDIR/Fonts/malgun.ttf",
    "$WINDIR/Fonts/Nirmala.ttf",
    "$WINDIR/Fonts/LeelawUI.ttf",
)
_PRIVATE_USE_CHARACTER = "\U0010fffd"


@lru_cache(maxsize=256)  # the same few names are drawn on every frame
def render_label(text: str, size_px: int, foreground: Color, background: Color) -> Image:
    """Return `text` on a padded rectangle. The array is cached: do not modify it."""
    # OpenCV cannot handle control characters, or the surrogates in an undecodable file name.
    text = "".join(
        character if character.isprintable() else " "
        for character in unicodedata.normalize("NFC", text)
    )
    with _FONT_LOCK:
        font = _select_font(frozenset(character for character in text if not character.isascii()))
        return _draw_text(text, font, size_px, foreground, background)


def _draw_text(
    text: str, font: cv2.FontFace, size_px: int, foreground: Color, background: Color
) -> Image:
    padding_px = round(0.4 * size_px)
    origin = (padding_px, round(1.1 * size_px))
    width_px = cv2.getTextSize((0, 0), text, origin, font, size_px, _FONT_WEIGHT)[2]
    image = np.full((round(1.5 * size_px), width_px + 2 * padding_px, 3), background, np.uint8)
    cv2.putText(image, text, origin, foreground, font, size_px, _FONT_WEIGHT)
    return image


@lru_cache(maxsize=256)
def _select_font(characters: frozenset[str]) -> cv2.FontFace:
    """Return the first font with glyphs for all `characters`, or else the one with the most."""
    missing_counts = {}
    for name in _iter_font_names(characters):
        font = _load_font(name)
        missing_counts[name] = sum(_is_glyph_missing(font, character) for character in characters)
        if not missing_counts[name]:
            break
    return _load_font(min(missing_counts, key=missing_counts.__getitem__))


def _iter_font_names(characters: frozenset[str]) -> Iterator[str]:
    yield "sans"
    yield str(files("matplotlib") / "mpl-data/fonts/ttf/DejaVuSans-Bold.ttf")  # Greek, Vietnamese
    # A font for Chinese, Japanese and Korean is too large to bundle, so use a system font.
    paths = [os.path.expandvars(path) for path in _MAC_AND_WINDOWS_FONTS]
    if shutil.which("fc-match"):
        charset = " ".join(f"{ord(character):x}" for character in sorted(characters))
        command = ["fc-match", "-f", "%{file}", f"sans-serif:bold:charset={charset}"]
        paths.append(subprocess.run(command, capture_output=True).stdout.decode(errors="replace"))
    yield from (path for path in paths if Path(path).is_file())


@cache
def _load_font(name: str) -> cv2.FontFace:
    return cv2.FontFace(name)


def _is_glyph_missing(font: cv2.FontFace, character: str) -> bool:
    """Compare the rendering with that of a character in no font; OpenCV has no glyph query."""
    actual, placeholder = (
        _draw_text(text, font, 12, (255, 255, 255), (0, 0, 0))
        for text in (character, _PRIVATE_USE_CHARACTER)
    )
    return np.array_equal(actual, placeholder)
