"""The `[[camera]]` table of the configuration file."""

import unicodedata
from datetime import datetime
from pathlib import Path
from typing import Any

from streamrec.capture.cameras import Camera, parse_resolution
from streamrec.capture.urls import is_url, redact_url
from streamrec.core.times import parse_time, parse_timezone
from streamrec.errors import UsageError
from streamrec.service.toml_tables import Table, check_keys, is_list_of, prefix_errors, resolve_path
from streamrec.values import Box

_PLAIN_KEYS = ("rotate", "aspect_ratio", "timezone", "poll_interval_s", "certificate_sha256")
"""These are passed to `Camera` unchanged, which validates them."""
_CAMERA_KEYS = ("source", "label", "ignore", "resolution", "start", "enabled", *_PLAIN_KEYS)


def parse_camera_table(table: Table, base_directory: Path) -> Camera:
    """Return the camera in `table`, whether or not it is enabled."""
    check_keys(table, _CAMERA_KEYS)
    source, label, regions = table.get("source"), table.get("label"), table.get("ignore", [])
    if not isinstance(source, str | int) or isinstance(source, bool) or source == "":
        raise UsageError("`source` must be a camera's number, or a URL or path in quotes.")
    with prefix_errors("`source`"):
        if is_url(str(source)):
            redact_url(str(source))  # validates it
        elif isinstance(source, str) and not source.isdecimal():
            source = resolve_path(source, base_directory)
    if label is not None and not (isinstance(label, str) and label.strip()):
        raise UsageError("`label` must be a non-empty string in quotes.")
    if not isinstance(table.get("enabled", True), bool):
        raise UsageError("`enabled` must be true or false, without quotes.")
    if not (is_list_of(list, regions) and all(map(_is_region, regions))):
        raise UsageError(
            "`ignore` must be a list of regions, as in [[x, y, width, height]], in whole pixels "
            "and with a positive width and height."
        )
    return Camera(
        source,
        label and normalize_label(label),
        tuple(Box(*region) for region in regions),
        parse_resolution(str(table["resolution"])) if "resolution" in table else None,
        _parse_start(table["start"], table.get("timezone")) if "start" in table else None,
        **{key: table[key] for key in _PLAIN_KEYS if key in table},
    )


def normalize_label(label: str) -> str:
    return unicodedata.normalize("NFC", label).replace("\N{NO-BREAK SPACE}", " ").strip()


def _parse_start(start: object, timezone: object) -> datetime:
    """Parse `start`. Without an offset it is in the camera's `timezone`, if that is set."""
    zone = None if timezone is None else parse_timezone(str(timezone))
    with prefix_errors("`start`"):
        return parse_time(str(start), timezone=zone)


def _is_region(values: list[Any]) -> bool:
    return is_list_of(int, values) and len(values) == 4 and min(values[2:]) > 0
