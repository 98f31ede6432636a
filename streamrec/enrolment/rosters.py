"""Rosters, which map names to files, read from a directory layout or a CSV file."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from streamrec.capture.directories import (
    is_ignored_name,
    require_nonempty_file,
    resolve_listed_path,
)
from streamrec.capture.images import is_image_file
from streamrec.capture.urls import is_url
from streamrec.core.names import compute_name_key, normalize_name
from streamrec.errors import SourceError, UsageError

MAX_ROSTER_BYTES = 100 * 2**20
_NAME_HEADERS = ("name", "full name", "person")
_PATH_HEADERS = ("path", "photo", "file", "filename", "file name", "image")
_ID_HEADER_PATTERN = re.compile(
    r"id|uu?id|badge|(person|personnel|user|employee|staff|student|member|customer|visitor|badge"
    r"|card) ?(id|number|no\.?|#)"
)
_HEADER_LINE_LIMIT = 50


@dataclass(frozen=True)
class Roster:
    people: dict[str, list[Path]]
    """The images, directories and recordings of each person."""
    errors: list[SourceError]
    """One error per invalid entry, which `people` omits."""


def read_directory_roster(directory: Path) -> Roster:
    """Read the entries `directory/<name>/*` and `directory/<name>.jpg`."""
    try:
        entries = sorted(entry for entry in directory.iterdir() if not is_ignored_name(entry.name))
    except OSError as error:
        raise SourceError(f"The directory {directory} cannot be read: {error.strerror}.") from None
    roster = Roster(defaultdict(list), [])
    for entry in entries:
        if entry.is_dir() or is_image_file(entry):
            _add_entry(roster, entry.name if entry.is_dir() else entry.stem, entry, str(entry))
    if not (roster.people or roster.errors):
        raise SourceError(f"The directory {directory} contains no images and no subdirectories.")
    return roster


def read_csv_roster(path: Path) -> Roster:
    """Read a table with a name and a path column. Paths are relative to the table's directory.

    If the table has an id column, a row is refused whose name already occurs with another id.
    """
    roster = Roster(defaultdict(list), [])
    first_ids: dict[str, tuple[str, int]] = {}
    for line_number, name, listed_path, person_id in _iter_rows(path, _read_text(path)):
        location = f"{path}, line {line_number}"
        first_id, first_line_number = person_id, line_number
        if person_id:
            entry = person_id, line_number
            first_id, first_line_number = first_ids.setdefault(compute_name_key(name), entry)
        if not (name and listed_path):
            roster.errors.append(SourceError(f"{location} has no {'path' if name else 'name'}."))
        elif is_url(listed_path) or "\0" in listed_path:
            roster.errors.append(SourceError(f"{location} must give the path of a file."))
        elif person_id != first_id:
            roster.errors.append(
                SourceError(
                    f"{location} gives {name!r} the id {person_id!r}, but line "
                    f"{first_line_number} gives {first_id!r}; two people need different names."
                )
            )
        else:
            _add_entry(roster, name, resolve_listed_path(path.parent, listed_path), location)
    if not (roster.people or roster.errors):
        raise SourceError(f"{path} has no rows below its header.")
    return roster


def _add_entry(roster: Roster, name: str, source: Path, location: str) -> None:
    try:
        name = normalize_name(name)
    except UsageError as error:
        roster.errors.append(SourceError(f"{location}: {error}"))
    else:
        roster.people[name].append(source)


def _read_text(path: Path) -> str:
    require_nonempty_file(path)
    if path.stat().st_size > MAX_ROSTER_BYTES:
        raise SourceError(f"{path} is over {MAX_ROSTER_BYTES // 2**20} MB; split it.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise SourceError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'.") from None


def _iter_rows(path: Path, text: str) -> Iterator[tuple[int, str, str, str]]:
    """Yield the line number, name, path and id of each row that has a name or a path."""
    lines = io.StringIO(text)
    try:
        header_line_number, delimiter, header = _read_header(path, lines)
        columns = [_find_column(header, names) for names in (_NAME_HEADERS, _PATH_HEADERS)]
        columns.append(_find_id_column(header))
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        for row in reader:
            cells = [cell.strip() for cell in row]
            line_number = header_line_number + reader.line_num
            if any(cells[len(header) :]):
                raise SourceError(
                    f"{path}, line {line_number} has more cells than the header; put quotes "
                    f"around any name or path that contains {delimiter!r}."
                )
            name, listed_path, person_id = (
                cells[index] if index < len(cells) else "" for index in columns
            )
            if name or listed_path:
                yield line_number, name, listed_path, person_id
    except csv.Error as error:
        raise SourceError(f"{path} is not a CSV table: {error}.") from None


def _read_header(path: Path, lines: io.StringIO) -> tuple[int, str, list[str]]:
    """Skip any title lines, and return the header's line number, delimiter and column names.

    The delimiter is the one that splits a line into both a name and a path heading.
    """
    for line_number, line in zip(range(1, _HEADER_LINE_LIMIT), lines, strict=False):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            header = [re.sub(r"[\s_]+", " ", cell).strip().lower() for cell in cells]
            if set(header) & set(_NAME_HEADERS) and set(header) & set(_PATH_HEADERS):
                return line_number, delimiter, header
    raise SourceError(f"{path} needs a header row with the columns 'name' and 'path'.")


def _find_column(header: list[str], names: tuple[str, ...]) -> int:
    return next(header.index(name) for name in names if name in header)


def _find_id_column(header: list[str]) -> int:
    """Return the index of the person id, or `len(header)`, where every row is empty.

    A specific heading takes precedence over `id`, which may number the rows.
    """
    headings = sorted(filter(_ID_HEADER_PATTERN.fullmatch, header), key="id".__eq__)
    return header.index(headings[0]) if headings else len(header)
