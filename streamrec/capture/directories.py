"""Finding the files of one kind in a folder."""

import os
from collections.abc import Callable
from pathlib import Path
from unicodedata import normalize

from streamrec.errors import SourceError

_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}


def is_junk(name: str) -> bool:
    """Whether a file or folder is hidden, or left by an operating system, a zip tool or a NAS."""
    return name.startswith(".") or name in _SYSTEM_FOLDERS


def files_under(folder: Path, wanted: Callable[[Path], bool]) -> list[Path]:
    """The wanted files at any depth, sorted. Links to folders are followed, each folder once."""

    def refuse(error: OSError) -> None:
        raise SourceError(f"The folder {error.filename} cannot be read: {error.strerror}.")

    found: list[Path] = []
    visited = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        real = Path(parent).resolve()
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not is_junk(name))
        found += filter(wanted, (Path(parent, name) for name in names if not is_junk(name)))
    return sorted(found)


def listed_path(folder: Path, cell: str) -> Path:
    """A path from a list in that folder, with its slashes and accents as the disk has them."""
    text = cell.replace("\\", "/")
    spellings = [folder / one for one in (text, normalize("NFC", text), normalize("NFD", text))]
    path = next(filter(os.path.exists, spellings), spellings[0])
    try:
        os.fsencode(path)
    except UnicodeEncodeError:
        raise SourceError(f"The locale cannot spell the path {cell}; set LC_ALL=C.UTF-8.") from None
    return path


def require_content(path: Path) -> None:
    """Refuses what is missing, empty or unreadable, and pipes, on which a read would hang."""
    try:
        if path.stat() and not path.is_file():
            raise SourceError(f"{path} is {'a folder' if path.is_dir() else 'not a plain file'}.")
        with path.open("rb", buffering=0) as file:
            if not file.read(1):
                raise SourceError(f"{path} is empty.")
    except FileNotFoundError:
        raise SourceError(f"{path} does not exist.") from None
    except OSError as error:
        raise SourceError(f"{path} cannot be read: {error.strerror}.") from None
