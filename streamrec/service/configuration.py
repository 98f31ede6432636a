"""The configuration file: cameras, alert rules, and the server's and the clips' settings."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path

from streamrec.capture.cameras import Camera
from streamrec.capture.urls import is_url
from streamrec.core.clip_options import ClipOptions
from streamrec.errors import UsageError
from streamrec.outputs.alerts import AlertRule, parse_alert_table
from streamrec.service.camera_table import normalize_label, parse_camera_table
from streamrec.service.server_settings import ServerSettings, parse_server_table
from streamrec.service.toml_tables import (
    Table,
    is_list_of,
    parse_toml,
    parse_values,
    prefix_errors,
    quote_key,
    read_toml_text,
)

_CLIP_TYPES_BY_KEY = {"enabled": bool} | {option.name: float for option in fields(ClipOptions)}


@dataclass(frozen=True)
class Configuration:
    cameras: Sequence[Camera] = ()
    """The enabled cameras."""
    alert_rules: Sequence[AlertRule] = ()
    server: ServerSettings = field(default_factory=ServerSettings)
    clips: ClipOptions | None = None
    """None disables clips."""


def read_configuration(path: str | os.PathLike[str]) -> Configuration:
    """Read a TOML file. A `UsageError` names the line, or the table and the key."""
    return parse_configuration(read_toml_text(Path(path)), Path(path))


def read_cameras(path: str | os.PathLike[str]) -> list[Camera]:
    """Return the enabled cameras of a configuration file, which must have at least one."""
    configuration = read_configuration(path)
    check_has_camera(configuration, path)
    return list(configuration.cameras)


def check_has_camera(configuration: Configuration, path: str | os.PathLike[str]) -> None:
    if not configuration.cameras:
        raise UsageError(f"{path} has no camera that is enabled; add a [[camera]] table.")


def parse_configuration(text: str, path: Path) -> Configuration:
    """Parse the content of the file `path`, to which the paths in it are relative."""
    document = parse_toml(text, path)
    if unknown_keys := sorted(document.keys() - {"camera", "alert", "server", "clips"}):
        raise UsageError(
            f"{path} must contain only [[camera]], [[alert]], [server] and [clips] tables; "
            f"{quote_key(unknown_keys[0])} is outside such a table."
        )
    cameras, labels = _parse_cameras(_get_table_array(document, "camera", path), path)
    rules = []
    for table_number, table in enumerate(_get_table_array(document, "alert", path), 1):
        with prefix_errors(f"{path}, alert {table_number}"):
            rules.append(_parse_rule(table, labels))
    with prefix_errors(f"{path}, [server]"):
        server = parse_server_table(_get_table(document, "server"), path.parent)
    with prefix_errors(f"{path}, [clips]"):
        clips = _parse_clip_table(_get_table(document, "clips")) if "clips" in document else None
    return Configuration(cameras, tuple(rules), server, clips)


def _get_table_array(document: Table, key: str, path: Path) -> list[Table]:
    tables: list[Table] = document.get(key, [])
    if not is_list_of(dict, tables):
        raise UsageError(f"{path} must contain one [[{key}]] table per {key}, in double brackets.")
    return tables


def _get_table(document: Table, key: str) -> Table:
    if not isinstance(table := document.get(key, {}), dict):
        raise UsageError(f"`{key}` must be one table, in single brackets.")
    return table


def _parse_cameras(tables: list[Table], path: Path) -> tuple[tuple[Camera, ...], list[str]]:
    """Return the enabled cameras, and the labels of all cameras."""
    cameras, labels = [], []
    for table_number, table in enumerate(tables, 1):
        with prefix_errors(f"{path}, camera {table_number}"):
            camera = parse_camera_table(table, path.parent)
        labels.append(camera.display_label)
        if table.get("enabled", True):
            cameras.append(camera)
    for label, count in Counter(camera.label for camera in cameras).items():
        if label and count > 1:
            raise UsageError(f"{path} has {count} cameras labelled {label!r}; use unique labels.")
    return tuple(cameras), labels


def _parse_rule(table: Table, camera_labels: Sequence[str]) -> AlertRule:
    if any(map(is_url, table)):  # the error for an unknown key would quote it
        raise UsageError("A URL must be the value of `notify`, `webhooks` or `mqtt`, not a key.")
    rule = parse_alert_table(table)
    rule = replace(rule, cameras=tuple(map(normalize_label, rule.cameras)))
    for label in rule.cameras:
        # A file without cameras applies to sources that the caller supplies.
        if camera_labels and label not in camera_labels:
            raise UsageError(
                f"`cameras` contains {quote_key(label)}, which is not a camera's label; the "
                f"labels are {', '.join(map(repr, camera_labels))}."
            )
    return rule


def _parse_clip_table(table: Table) -> ClipOptions | None:
    values = parse_values(table, _CLIP_TYPES_BY_KEY)
    is_enabled = values.pop("enabled", True)
    options = ClipOptions(**values)
    return options if is_enabled else None
