"""Conversion between values and database columns."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime
from sqlite3 import Row
from typing import TYPE_CHECKING, Any

from streamrec.errors import StoreError
from streamrec.values import Box, FaceSample

if TYPE_CHECKING:
    from sqlite_utils import Database

SELECT_IDS = "SELECT value FROM json_each(:ids)"
"""The subquery for the parameter of `bind_ids`, which has no limit on the number of ids."""

_JPEG_QUALITY = 97  # templates rebuilt from a stored crop must nearly equal the originals


def encode_time(time: datetime | None = None) -> str:
    """Return `time` (default: now) as fixed-width UTC text, which sorts chronologically."""
    return (time or datetime.now(UTC)).astimezone(UTC).isoformat(timespec="milliseconds")


def decode_time(text: str) -> datetime:
    """Return a stored time in the local time zone."""
    return datetime.fromisoformat(text).astimezone()


def insert_row(db: Database, table: str, row: dict[str, Any]) -> int:
    """Insert `row` and return its id, without the schema introspection of `Table.insert`."""
    placeholders = ", ".join(f":{column}" for column in row)
    cursor = db.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({placeholders})", row)
    assert cursor.lastrowid is not None
    return cursor.lastrowid


def bind_ids(ids: Iterable[int]) -> dict[str, str]:
    """Return the parameters of a statement that contains `SELECT_IDS`."""
    return {"ids": json.dumps(list(ids))}


def sanitize_row_id(row_id: int) -> int:
    """Return `row_id`, or 0 (which matches no row) if it is outside SQLite's range of ids."""
    return row_id if 0 < row_id < 2**63 else 0


def encode_location(sample: FaceSample) -> dict[str, int]:
    """Return the columns `frame`, `x`, `y`, `w` and `h`."""
    box_columns = {column: int(value) for column, value in sample.box._asdict().items()}
    return {"frame": int(sample.frame_index)} | box_columns


def decode_box(row: Row) -> Box:
    return Box(row["x"], row["y"], row["w"], row["h"])


def encode_sample(sample: FaceSample) -> dict[str, Any]:
    """Return the columns that the tables `photos` and `shots` have in common."""
    import cv2

    _, jpeg = cv2.imencode(".jpg", sample.crop, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])
    return encode_location(sample) | {
        "quality": float(sample.quality),
        "landmarks": sample.landmarks.astype("<f4").tobytes(),
        "crop": jpeg.tobytes(),
    }


def decode_sample(row: Row) -> FaceSample:
    import cv2
    import numpy as np

    crop = cv2.imdecode(np.frombuffer(row["crop"], np.uint8), cv2.IMREAD_COLOR)
    if crop is None:
        raise StoreError("A face crop in the database is damaged; restore the file from a backup.")
    landmarks = np.frombuffer(row["landmarks"], "<f4").reshape(-1, 3).astype(np.float32)
    return FaceSample(
        np.asarray(crop, np.uint8), landmarks, decode_box(row), row["quality"], row["frame"]
    )
