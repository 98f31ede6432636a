"""Creation of output files, which never replace a file and appear only when complete."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from streamrec.core.names import format_path
from streamrec.errors import OutputError

MAX_STEM_BYTES = 100
"""Leaves room for an id, a time and a suffix within the usual limit of 255 bytes."""


def check_output_path(path: Path) -> None:
    """Raise `OutputError` if `path` exists, which includes every input and any symbolic link."""
    if os.path.lexists(path):
        raise OutputError(f"{path} already exists; remove it or choose another name.")


@contextmanager
def create_output_file(path: Path, *, private: bool = False) -> Iterator[Path]:
    """Yield a temporary path to write, and move its file to `path` if the block succeeds.

    The temporary path does not exist yet and has the file name of `path`. Its directory is deleted
    afterwards. `private` sets the mode 0600. An `OSError` is raised as `OutputError`.
    """
    check_output_path(path)
    try:
        with TemporaryDirectory(prefix=".streamrec-", dir=path.parent) as directory:
            temporary_path = Path(directory, path.name)
            yield temporary_path
            if private:
                temporary_path.chmod(0o600)
            with temporary_path.open("r+b") as file:
                os.fsync(file.fileno())
            # A rename would replace a file that another process has created since the check.
            path.touch(exist_ok=False)
            temporary_path.replace(path)
    except OSError as error:
        raise OutputError(f"{path} cannot be written: {error.strerror or error}.") from error


def make_file_stem(text: str) -> str:
    """Return `text` as one visible path component that is valid on Linux, macOS and Windows.

    Different texts can have the same stem, so add an id where names must be unique.
    """
    from pathvalidate import sanitize_filename

    stem = sanitize_filename(format_path(text), "_", max_len=MAX_STEM_BYTES)
    # A leading "." hides a file, and a leading "-" makes it an option of other programs.
    return re.sub(r"^[.-]|^$", "_", stem)
