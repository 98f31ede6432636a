"""Export of face crops to a directory."""

from collections.abc import Iterable
from pathlib import Path

from streamrec.cli.printing import print_message


def save_thumbnails(directory: Path, jpegs: Iterable[tuple[object, bytes | None]]) -> list[Path]:
    """Write each pair of stem and JPEG, if it has one, as `<stem>.jpg`, and return all paths.

    An existing file is not overwritten, because it may be the user's own.
    """
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    paths = []
    for stem, jpeg in jpegs:
        paths.append(path := directory / f"{stem}.jpg")
        if jpeg and not path.exists():
            path.write_bytes(jpeg)
        elif jpeg and path.read_bytes() != jpeg:
            print_message(f"{path} exists with different content, and was not overwritten.")
    return paths
