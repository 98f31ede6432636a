"""The `identify` command: face identification in images."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from streamrec.cli.errors import print_error
from streamrec.cli.formatting import MATCH_HEADINGS, format_match_cells
from streamrec.cli.options import (
    DEFAULT_SETTINGS,
    DatabaseOption,
    JsonOption,
    SettingsOptions,
    open_recognizer,
)
from streamrec.cli.printing import TablePrinter, print_json, show_progress
from streamrec.errors import SourceError
from streamrec.records import record
from streamrec.values import Face


def identify_faces(
    paths: Annotated[list[str], Argument(metavar="PATH", help="Images, or directories of images.")],
    top: Annotated[
        int | None, Option("--top", metavar="N", help="Also list the N nearest enrolled people.")
    ] = None,
    database_path: DatabaseOption = None,
    as_json: JsonOption = False,
    settings: SettingsOptions = DEFAULT_SETTINGS,
) -> None:
    """Identify the faces in images, without logging them.

    \b
    Example:
      streamrec identify group.jpg holiday/
    """
    with open_recognizer(database_path, settings) as recognizer:
        image_paths, has_failures = _expand_directories(paths)
        extra_headings = ["CANDIDATES"] if top else []
        table = TablePrinter(*MATCH_HEADINGS, "BOX".ljust(19), "SOURCE", *extra_headings)
        with show_progress("Identifying", enabled=len(image_paths) > 1) as set_progress:
            results = recognizer.identify_all(image_paths, top=top)
            for completed_count, result in enumerate(results, 1):
                if result.error:
                    print_error(result.error)
                    has_failures = True
                elif as_json:
                    print_json(map(record, result.faces))
                else:
                    empty_row = ["(no face)", "", "", "", result.source, *[""] * bool(top)]
                    table.print_rows(list(map(_format_row, result.faces)) or [empty_row])
                set_progress(completed_count / len(image_paths))
    raise typer.Exit(1 if has_failures else 0)


def _format_row(face: Face) -> list[str]:
    cells = [*format_match_cells(face), ",".join(map(str, face.box)), face.source]
    if face.candidates is not None:
        cells.append(", ".join(f"{other.name} {other.score:.2f}" for other in face.candidates))
    return cells


def _expand_directories(paths: list[str]) -> tuple[list[str | Path], bool]:
    """Return `paths` with each directory replaced by its images, and whether any failed."""
    from streamrec.capture.directories import is_directory
    from streamrec.capture.images import require_image_files

    image_paths: list[str | Path] = []
    has_failures = False
    for path in paths:
        try:
            image_paths += require_image_files(Path(path)) if is_directory(path) else [path]
        except SourceError as error:
            print_error(error)
            has_failures = True
    return image_paths, has_failures
