"""Reading a TOML file, and checking the keys and value types of its tables.

No error quotes a value, because URLs and tokens are credentials.
"""

import os
import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from streamrec.capture.urls import is_url
from streamrec.errors import UsageError

MAX_FILE_BYTES = 2**20

type Table = dict[str, Any]

_TYPE_DESCRIPTIONS = {
    str: "a string in quotes",
    bool: "true or false, without quotes",
    int: "an integer without quotes",
    float: "a number without quotes",
    tuple: 'a string or a list of strings, as in ["a", "b"]',
}


def read_toml_text(path: Path) -> str:
    """Return the text of a UTF-8 file, without its BOM and with its line endings unchanged."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UsageError(f"{path} is over 1 MB, the size limit of a configuration file.")
        return path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line_number = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(
            f"{path} is not UTF-8 text (at line {line_number}); save it as UTF-8."
        ) from None


def parse_toml(text: str, path: Path) -> Table:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        # `str(error)` has no line number if the error is at the end of the document.
        location = f"at line {error.lineno}, column {error.colno}"
        raise UsageError(f"{path} is not valid TOML: {error.msg} ({location}).") from None
    except RecursionError, ValueError:
        raise UsageError(f"{path} has a value that is too long or too deeply nested.") from None


@contextmanager
def prefix_errors(location: str) -> Iterator[None]:
    """Prepend `location` to the message of a `UsageError`."""
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{location}: {error}") from None


def check_keys(table: Table, allowed_keys: Collection[str]) -> None:
    if unknown_keys := sorted(table.keys() - allowed_keys):
        raise UsageError(
            f"{quote_key(unknown_keys[0])} is not an option; the options are "
            f"{', '.join(allowed_keys)}."
        )


def parse_values(table: Table, types_by_key: Mapping[str, type]) -> Table:
    """Return the checked values of `table`. The type `tuple` denotes one or more strings."""
    check_keys(table, types_by_key)
    return {key: _parse_value(key, value, types_by_key[key]) for key, value in table.items()}


def resolve_path(text: str, base_directory: Path) -> Path:
    if "\0" in text:
        raise UsageError("A path must not contain a null character.")
    file_name = os.fsdecode(text.encode())  # an ASCII locale cannot encode it otherwise
    return base_directory / os.path.expanduser(file_name)  # noqa: PTH111, pathlib's may raise


def quote_key(key: str) -> str:
    return "a URL" if is_url(key) else repr(key)


def is_list_of(item_type: type, value: object) -> bool:
    return isinstance(value, list) and all(type(item) is item_type for item in value)


def _parse_value(key: str, value: Any, value_type: type) -> object:
    if value_type is tuple and (isinstance(value, str) or is_list_of(str, value)):
        return (value,) if isinstance(value, str) else tuple(value)
    if type(value) is value_type or (value_type is float and type(value) is int):
        return value
    raise UsageError(f"`{key}` must be {_TYPE_DESCRIPTIONS[value_type]}.")
