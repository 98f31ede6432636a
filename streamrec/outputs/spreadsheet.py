"""CSV export for spreadsheets, generated in chunks so that memory use is constant."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import tzinfo
from itertools import batched
from typing import Any

from streamrec.core.text import replace_control_characters
from streamrec.records import FIELDS, record
from streamrec.values import Box, Found, Sighting

SIGHTING_COLUMNS = (*(field for field in FIELDS[Sighting] if field != "box"), *Box._fields)

_CHUNK_ROW_COUNT = 1000
_FORMULA_PREFIXES = ("=", "+", "-", "@")


def iter_csv_chunks(columns: Sequence[str], records: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    """Yield the header, then the `columns` of `records` in chunks of rows.

    The header starts with a byte order mark, which Excel requires to detect UTF-8.
    """
    yield "\ufeff" + _format_rows([columns])
    rows = ([_escape_cell(fields[column]) for column in columns] for fields in records)
    yield from map(_format_rows, batched(rows, _CHUNK_ROW_COUNT, strict=False))


def flatten_sighting(item: Sighting | Found, timezone: tzinfo | None = None) -> dict[str, Any]:
    """Return the values of `SIGHTING_COLUMNS`, and the `likeness` of a search result."""
    if isinstance(item, Found):
        return flatten_sighting(item.sighting, timezone) | {"likeness": round(item.score, 4)}
    return record(item, timezone) | item.box._asdict()


def iter_sightings_csv(
    sightings: Iterable[Sighting | Found],
    timezone: tzinfo | None = None,
    *,
    with_likeness: bool = False,
) -> Iterator[str]:
    """Yield `sightings` as CSV chunks, with `box` split into the columns x, y, w and h.

    Times are in `timezone`, by default the local one. `with_likeness` is for search results.
    """
    columns = (*SIGHTING_COLUMNS, "likeness") if with_likeness else SIGHTING_COLUMNS
    return iter_csv_chunks(columns, (flatten_sighting(item, timezone) for item in sightings))


def format_csv_cell(text: str) -> str:
    """Return the non-empty `text` as `iter_csv_chunks` writes it, for callers that repeat it."""
    return _format_rows([[_escape_cell(text)]]).removesuffix("\n")


def _format_rows(rows: Iterable[Sequence[object]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(rows)
    return buffer.getvalue()


def _escape_cell(value: object) -> object:
    """Make a string inert in a terminal, and in a spreadsheet, which evaluates formulas."""
    if not isinstance(value, str):
        return value
    text = replace_control_characters(value, allowed="\t\n")
    return f"'{text}" if text.lstrip().startswith(_FORMULA_PREFIXES) else text
