"""The `redact` command: a copy of a recording or an image with the faces hidden."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from streamrec.cli.errors import print_error
from streamrec.cli.formatting import format_count
from streamrec.cli.notices import MODEL_CALLBACKS
from streamrec.cli.options import (
    DEFAULT_SETTINGS,
    DatabaseOption,
    JsonOption,
    SettingsOptions,
    open_recognizer,
)
from streamrec.cli.printing import TablePrinter, print_json, print_message, show_progress
from streamrec.core.output_files import check_output_path
from streamrec.core.settings import NO_EMBEDDER
from streamrec.records import record
from streamrec.redaction.results import Redaction
from streamrec.values import RedactedFace


def redact_faces(
    source: Annotated[str, Argument(metavar="FILE", help="A recording or an image.")],
    output_path: Annotated[
        Path,
        Option("--output", metavar="FILE", help="The new file: .mp4, .mov, .mkv, or an image."),
    ],
    kept_names: Annotated[
        list[str] | None,
        Option("--keep", metavar="NAME", help="An enrolled person who stays visible. Repeatable."),
    ] = None,
    sheet_path: Annotated[
        Path | None,
        Option(
            "--contact-sheet",
            metavar="FILE",
            help="Also write an image with the visible faces and 40 frames of the output.",
        ),
    ] = None,
    rotate: Annotated[
        int,
        Option("--rotate", metavar="DEGREES", help="Rotate clockwise first: 90, 180 or 270."),
    ] = 0,
    database_path: DatabaseOption = None,
    as_json: JsonOption = False,
    settings: SettingsOptions = DEFAULT_SETTINGS,
) -> None:
    """Copy a recording or an image, with every face hidden except those of the kept people.

    The copy has the timing and audio of the source, and none of its metadata.

    \b
    Example:
      streamrec redact door.mp4 --output public.mp4 --keep Ada --contact-sheet check.jpg
    """
    check_output_path(output_path)  # before any model is loaded
    with ExitStack() as exit_stack:
        if kept_names:
            recognizer = exit_stack.enter_context(open_recognizer(database_path, settings))
            write_copy = partial(recognizer.redact_file, keep=kept_names)
        else:  # neither a database nor an embedder is needed
            from streamrec.embedding.choice import resolve_models
            from streamrec.redaction.files import redact_file

            settings = resolve_models(
                replace(settings, embedder=NO_EMBEDDER), None, MODEL_CALLBACKS
            )
            write_copy = partial(redact_file, settings=settings)
        redaction = write_copy(
            source,
            output_path,
            contact_sheet=sheet_path,
            rotate=rotate,
            on_progress=exit_stack.enter_context(show_progress("Redacting")),
        )
    if as_json:
        print_json(map(record, redaction.faces))
    else:
        table = TablePrinter("FROM", "TO", "RESULT", "NAME", "SCORE", "BOX")
        table.print_rows(map(_format_face_cells, redaction.faces))
    _print_summary(redaction)
    raise typer.Exit(1 if redaction.error else 0)


def _format_face_cells(face: RedactedFace) -> list[str]:
    return [
        f"{face.start_s:.2f} s",
        f"{face.end_s:.2f} s",
        "hidden" if face.hidden else "visible",
        face.name or "",
        "" if face.score is None else f"{face.score:.2f}",
        ",".join(map(str, face.box)),
    ]


def _print_summary(redaction: Redaction) -> None:
    hidden_count = sum(face.hidden for face in redaction.faces)
    print_message(
        f"Wrote {redaction.output}: {format_count(hidden_count, 'appearance')} of a face hidden, "
        f"{len(redaction.faces) - hidden_count:,} left visible. Check it before you share it."
    )
    if not redaction.faces:
        print_message("No face was found. If the recording is on its side, pass --rotate.")
    for name in redaction.missing_names:
        print_message(f"{name} was not recognised with certainty, and is visible nowhere.")
    if redaction.error:
        print_error(redaction.error)
