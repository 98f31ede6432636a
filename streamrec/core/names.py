"""Conversion of person names and file paths to text that can be stored and displayed."""

import os
import re
import unicodedata

from streamrec.errors import UsageError

MAX_NAME_LENGTH = 200
UNKNOWN_LABEL = "(unknown)"
"""The text that tables show in place of the name of an unidentified face."""

_RESERVED_KEY_PATTERN = re.compile(r"\((unknown|stranger\d*)\)")
_BLANK_GLYPH_PATTERN = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u2800\ufe00-\ufe0f]")
"""Characters outside the category Cf that render as nothing, such as the Hangul fillers."""
_ASCII_PUNCTUATION = str.maketrans("\u2018\u2019\u02bc\u2010\u2013\u2014", "'''---")
"""Word processors and phone keyboards replace apostrophes and hyphens."""


def format_path(path: str | os.PathLike[str]) -> str:
    """Return `path` with invalid UTF-8 replaced, since SQLite and terminals reject such bytes."""
    return os.fspath(path).encode(errors="surrogateescape").decode(errors="replace")


def normalize_name(name: str) -> str:
    """Validate `name` and return it in NFC, so that composed and decomposed accents are equal."""
    name = unicodedata.normalize("NFC", name).replace("\N{NO-BREAK SPACE}", " ").strip()
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise UsageError(f"A name must have 1 to {MAX_NAME_LENGTH} characters, not {len(name)}.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise UsageError(f"The name {name!r} contains a line break or other unprintable character.")
    return name


def validate_new_name(name: str) -> str:
    """Normalize the name of a new person, and refuse one that cannot be told from no name.

    Lookups use `normalize_name`, so that an enrolled person with such a name can be renamed.
    """
    name = normalize_name(name)
    if not (key := compute_name_key(name)):
        raise UsageError(f"The name {name!r} has no visible character.")
    if _RESERVED_KEY_PATTERN.fullmatch(key):
        raise UsageError(f"The name {name!r} is reserved for faces that are not identified.")
    return name


def compute_name_key(name: str) -> str:
    """Return a key that ignores case, spacing, typographic variants and invisible characters."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())
    return "".join(
        character
        for character in _BLANK_GLYPH_PATTERN.sub("", folded).translate(_ASCII_PUNCTUATION)
        if not character.isspace() and unicodedata.category(character) != "Cf"
    )
