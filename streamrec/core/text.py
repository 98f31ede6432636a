"""Sanitization of untrusted text, such as a file name, for output."""

import re

CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def replace_control_characters(text: str, *, allowed: str = "") -> str:
    """Replace each control character not in `allowed`, so that no escape sequence remains."""
    return CONTROL_CHARACTERS.sub(lambda match: match[0] if match[0] in allowed else "?", text)
