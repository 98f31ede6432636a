"""The source labels of recordings."""

from pathlib import PurePath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlite_utils import Database


def is_path_label(label: str, path: str) -> bool:
    """Return whether `label` is a spelling of `path`, as opposed to a label that a user chose."""
    return PurePath(label).name == PurePath(path).name


def disambiguate_label(db: Database, label: str, path: str, fingerprint: str) -> str:
    """Return the label for a recording. Files that share a relative path get absolute paths."""
    if label == path or not is_path_label(label, path):
        return label
    rows = db.execute(
        "SELECT id, path, fingerprint FROM runs WHERE source = ? AND path IS NOT NULL", [label]
    ).fetchall()
    if not any(row["path"] != path and row["fingerprint"] != fingerprint for row in rows):
        return label
    for row in rows:
        db.execute("UPDATE runs SET source = :path WHERE id = :id", dict(row))
        db.execute("UPDATE sightings SET source = :path WHERE run_id = :id", dict(row))
    return path
