"""Identification of recordings by content, and what is stored about each one."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamrec.core.names import format_path
from streamrec.errors import SourceError
from streamrec.store.columns import SELECT_IDS, bind_ids
from streamrec.store.database import Store
from streamrec.store.log import get_sighting

if TYPE_CHECKING:
    from sqlite3 import Row

    from sqlite_utils import Database

_BLOCK_COUNT = 64
_BLOCK_SIZE_BYTES = 16_384
_HEAD_SIZE_BYTES = 4096
_MAX_PREFIX_CANDIDATES = 8  # bounds the work if many files have an identical head


@dataclass(frozen=True)
class RecordingFile:
    """A recording as of one moment. The file may have grown since."""

    path: Path
    """Absolute, because Dask workers have their own working directories."""
    size_bytes: int
    fingerprint: str

    def is_unchanged(self) -> bool:
        """Return whether the file still starts with this content."""
        return compute_fingerprint(self.path, self.size_bytes) == self.fingerprint


@dataclass(frozen=True)
class LoggedRecording:
    """A recording or photo as the log has it. The file may have moved or changed since."""

    path: Path
    size_bytes: int | None
    """None if the file was last read in format 1."""
    fingerprint: str
    options: Mapping[str, Any] = field(compare=False)

    def find_problem(self) -> str | None:
        """Return a message that says why `path` no longer has the logged content, if so."""
        cause = "moved or deleted"
        if self.path.is_file():
            cause = "modified or made unreadable"
            with suppress(SourceError):
                if compute_fingerprint(self.path, self.size_bytes) == self.fingerprint:
                    return None
        return f"The recording {self.path} has been {cause} since it was logged."


def compute_fingerprint(path: Path, size_bytes: int | None = None) -> str:
    """Hash the size, and 1 MiB at regular offsets, of the file or of its first `size_bytes`."""
    try:
        size_bytes = path.stat().st_size if size_bytes is None else size_bytes
        block_size = min(size_bytes, _BLOCK_SIZE_BYTES)
        digest = hashlib.sha256(str(size_bytes).encode())
        with path.open("rb") as file:
            for block_index in range(_BLOCK_COUNT):
                file.seek((size_bytes - block_size) * block_index // (_BLOCK_COUNT - 1))
                digest.update(file.read(block_size))
    except OSError as error:
        raise _make_read_error(path, error) from error
    return digest.hexdigest()[:32]


def read_recording_file(path: Path) -> RecordingFile:
    try:
        size_bytes = path.stat().st_size
    except OSError as error:
        raise _make_read_error(path, error) from error
    return RecordingFile(path.resolve(), size_bytes, compute_fingerprint(path, size_bytes))


def register_recording(store: Store, path: Path) -> RecordingFile:
    """Store the file's identity. If it has grown, it inherits the rows of its earlier content."""
    file = read_recording_file(path)
    with store.read_transaction() as db:
        query = "SELECT size_bytes FROM recordings WHERE fingerprint = ?"
        row = db.execute(query, [file.fingerprint]).fetchone()
    if row and row["size_bytes"] is not None:
        return file
    head_digest = compute_fingerprint(path, _HEAD_SIZE_BYTES)
    prefix = None if row else _find_prefix_recording(store, file, head_digest)
    parameters = {
        "old": prefix and prefix["fingerprint"],
        "new": file.fingerprint,
        "size": file.size_bytes,
        "head": head_digest,
    }
    with store.write_transaction() as db:
        if prefix and prefix["path"]:
            _move_recording_rows(db, parameters)
        elif prefix:
            _copy_recording_rows(db, parameters)
        db.execute(
            """INSERT INTO recordings (fingerprint, size_bytes, head_digest)
            VALUES (:new, :size, :head)
            ON CONFLICT DO UPDATE SET size_bytes = :size, head_digest = :head""",
            parameters,
        )
    return file


def load_options(store: Store, fingerprint: str) -> dict[str, Any]:
    """Return the options with which a registered recording was last processed."""
    with store.read_transaction() as db:
        query = "SELECT label, options FROM recordings WHERE fingerprint = ?"
        row = db.execute(query, [fingerprint]).fetchone()
    return _decode_options(row) if row else {}


def save_options(store: Store, fingerprint: str, options: dict[str, Any]) -> None:
    """Replace a recording's options. Its earlier runs no longer match any plan."""
    other_options = {key: value for key, value in options.items() if key != "label"}
    with store.write_transaction() as db:
        db.execute(
            "UPDATE recordings SET label = ?, options = ? WHERE fingerprint = ?",
            [options.get("label"), json.dumps(other_options), fingerprint],
        )
        db.execute("UPDATE runs SET plan = NULL WHERE fingerprint = ?", [fingerprint])


def load_recordings(store: Store, sighting_ids: Iterable[int]) -> dict[int, LoggedRecording]:
    """Return the recording of each of the sightings that has one, keyed by the sighting's id."""
    with store.read_transaction() as db:
        rows = db.execute(
            f"""SELECT s.id, path, recordings.* FROM sightings s
            CROSS JOIN runs ON runs.id = s.run_id JOIN recordings USING (fingerprint)
            WHERE s.id IN ({SELECT_IDS})""",
            bind_ids(sighting_ids),
        ).fetchall()
    return {
        row["id"]: LoggedRecording(
            Path(row["path"]), row["size_bytes"], row["fingerprint"], _decode_options(row)
        )
        for row in rows
    }


def load_recording(store: Store, sighting_id: int) -> LoggedRecording | None:
    """Return a sighting's recording, even if its file is missing; None for another source."""
    get_sighting(store, sighting_id)  # raises NotFoundError
    return load_recordings(store, [sighting_id]).get(sighting_id)


def get_recording_path(store: Store, sighting_id: int) -> Path | None:
    """Return the stored path of a sighting's recording, whether or not the file still exists."""
    recording = load_recording(store, sighting_id)
    return recording.path if recording else None


def find_recording(store: Store, sighting_id: int) -> Path | None:
    """Return the path of a sighting's recording, or None if it is missing or has changed."""
    recording = load_recording(store, sighting_id)
    return recording.path if recording and not recording.find_problem() else None


def _decode_options(row: Row) -> dict[str, Any]:
    options: dict[str, Any] = json.loads(row["options"])
    return options | ({"label": row["label"]} if row["label"] else {})


def _move_recording_rows(db: Database, parameters: dict[str, Any]) -> None:
    """Give all rows of the fingerprint `old` to `new`, unless `new` is already registered."""
    if db.execute(
        """UPDATE OR IGNORE recordings SET fingerprint = :new, is_complete = 0
        WHERE fingerprint = :old""",
        parameters,
    ).rowcount:
        # Without a plan the run is not resumed: segments depend on the recording's duration.
        db.execute(
            """UPDATE runs SET fingerprint = :new, plan = NULL,
                status = iif(status = 'complete', 'stopped', status)
            WHERE fingerprint = :old""",
            parameters,
        )


def _copy_recording_rows(db: Database, parameters: dict[str, Any]) -> None:
    """Copy the rows of `old`, which has no run: its run was erased, or has not started yet.

    Without a run its path is unknown, so it may be another file, such as the first part of `new`.
    """
    columns_by_table = {
        "recordings": "label, options, keep_faces",
        "tombstones": "start_s, end_s, x, y, w, h, was_alone, max_person_id",
        "alert_positions": "receiver, run_id, start_s",
    }
    for table, columns in columns_by_table.items():
        db.execute(
            f"""INSERT OR IGNORE INTO {table} (fingerprint, {columns})
            SELECT :new, {columns} FROM {table} WHERE fingerprint = :old""",
            parameters,
        )


def _find_prefix_recording(store: Store, file: RecordingFile, head_digest: str) -> Row | None:
    """Return `fingerprint` and `path` of what `file` may have been when it was shorter."""
    with store.read_transaction() as db:
        rows: list[Row] = db.execute(
            """SELECT fingerprint, size_bytes,
                (SELECT path FROM runs WHERE fingerprint = recordings.fingerprint AND shown) AS path
            FROM recordings WHERE head_digest = ? AND size_bytes < ?
            ORDER BY path IS ? DESC, rowid DESC LIMIT ?""",
            [head_digest, file.size_bytes, format_path(file.path), _MAX_PREFIX_CANDIDATES],
        ).fetchall()
    for row in rows:
        fingerprint, size_bytes, path = row
        # A shorter copy that exists at another path is a recording of its own.
        is_same_file = path in (None, format_path(file.path)) or not Path(path).exists()
        if is_same_file and compute_fingerprint(file.path, size_bytes) == fingerprint:
            return row
    return None


def _make_read_error(path: Path, error: OSError) -> SourceError:
    return SourceError(f"{path} cannot be read: {error.strerror}.")
