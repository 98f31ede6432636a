"""Changes to the configuration file that preserve its comments, layout and permissions."""

import codecs
import errno
import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import cast

import tomlkit
from tomlkit.exceptions import ParseError
from tomlkit.items import InlineTable, Item, Table

from streamrec.errors import OutputError, UsageError
from streamrec.values import Box

_TABLE_START_PATTERN = re.compile(
    r"""^(?=[ \t]*\[\[?[ \t]*["']?(?:camera|alert|server|clips)["']?[ \t]*\])""", re.MULTILINE
)


def replace_ignore_zones(text: str, camera_index: int, zones: Sequence[Box]) -> str:
    """Return `text` with new `ignore` zones for a camera. The index counts enabled cameras."""
    # Each table is parsed separately, because tomlkit moves all [[camera]] tables together.
    try:
        sections = [tomlkit.parse(section) for section in _TABLE_START_PATTERN.split(text)]
    except ParseError:
        raise UsageError(
            "The ignore zones cannot be saved, because a multi-line string in the configuration "
            "file contains a table header."
        ) from None
    tables = [table for section in sections for table in section.get("camera", ())]
    enabled_tables = [table for table in tables if table.get("enabled", True)]
    _set_regions(enabled_tables[camera_index], [list(zone) for zone in zones])
    new_text = "".join(map(tomlkit.dumps, sections))
    return re.sub(r"\r?\n", "\r\n", new_text) if "\r\n" in text else new_text


def _set_regions(table: Table | InlineTable, regions: list[list[int]]) -> None:
    if "ignore" in table:
        # Editing the array in place preserves the comments on the zones that remain.
        array = table["ignore"]
        for index in reversed(range(len(array))):
            if array[index] not in regions:
                del array[index]
        array.extend([region for region in regions if region not in array])
    elif isinstance(table, InlineTable):
        table["ignore"] = regions
    else:
        # An appended key would follow the comments that introduce the next table.
        trivia = cast(Item, table.item("source")).trivia
        trivia.trail = f"\n{trivia.indent}ignore = {regions}{trivia.trail}"


def write_atomically(path: Path, text: str) -> None:
    """Replace the content of the file that `path` resolves to, keeping its BOM, owner and mode."""
    target_path = path.resolve()
    try:
        if not os.access(target_path, os.W_OK):  # a rename would ignore the file's mode
            raise PermissionError(errno.EACCES, "the file is read-only")
        has_bom = target_path.read_bytes().startswith(codecs.BOM_UTF8)
        with NamedTemporaryFile(
            dir=target_path.parent, prefix=".streamrec-", delete_on_close=False
        ) as file:
            file.write(text.encode("utf-8-sig" if has_bom else "utf-8"))
            file.flush()
            os.fsync(file.fileno())
            file.close()
            if sys.platform != "win32":
                status = target_path.stat()
                os.chown(file.name, status.st_uid, status.st_gid)
            shutil.copystat(target_path, file.name)  # includes a Linux ACL
            os.utime(file.name)
            Path(file.name).replace(target_path)
    except OSError as error:
        raise OutputError(
            f"{path} cannot be written: {error.strerror}. The user who runs streamrec must own "
            "the file, and have write access to it and to its directory."
        ) from None
