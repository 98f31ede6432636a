"""The commands that copy stored data to a file: `export` and `backup`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from streamrec.cli.formatting import (
    format_count,
    format_size,
)
from streamrec.cli.options import (
    DEFAULT_SETTINGS,
    DatabaseOption,
    JsonOption,
    SettingsOptions,
    open_recognizer,
)
from streamrec.cli.printing import print_json, print_message, show_progress
from streamrec.core.names import format_path
from streamrec.core.output_files import check_output_path


def export_person(
    name: Annotated[str, Argument(metavar="NAME")],
    output_path: Annotated[
        Path, Option("--output", metavar="FILE", help="The ZIP file to create.")
    ],
    database_path: DatabaseOption = None,
    as_json: JsonOption = False,
    settings: SettingsOptions = DEFAULT_SETTINGS,
) -> None:
    """Write all that is stored of a person as JSON, CSV and JPEG files in a ZIP file.

    \b
    Example:
      streamrec export Ada --output ada.zip
    """
    check_output_path(output_path)
    with open_recognizer(database_path, settings) as recognizer:
        with show_progress("Exporting") as set_progress:
            summary = recognizer.export_person(name, output_path, on_progress=set_progress)
        clip_paths = list(filter(None, map(recognizer.find_clip, summary.withheld_clips)))
    if as_json:
        print_json([vars(summary) | {"output": format_path(output_path)}])
    else:
        photos = format_count(summary.photos, "photo")
        sightings = format_count(summary.sightings, "sighting")
        print(f"Exported {summary.name}, with {photos} and {sightings}.")
    if summary.withheld_faces:
        print_message(
            f"Omitted faces that do not resemble {summary.name}; check and `reject` these "
            f"sightings: {', '.join(map(str, summary.withheld_faces))}."
        )
    for path in clip_paths:
        print_message(f"Omitted the clip {path}, which can show other people; see `redact`.")


def create_backup(
    output_path: Annotated[Path, Argument(metavar="FILE", help="The database file to create.")],
    database_path: DatabaseOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a consistent copy of the database, also while it is in use.

    \b
    Example:
      streamrec backup faces-2027-03-14.db
    """
    with open_recognizer(database_path) as recognizer, show_progress("Copying") as set_progress:
        size_bytes = recognizer.create_backup(output_path, on_progress=set_progress)
    if as_json:
        print_json([{"output": format_path(output_path), "size_bytes": size_bytes}])
    else:
        print(f"Wrote a backup of {format_size(size_bytes)}.")
    print_message(f"{output_path} contains biometric data, which `forget` will not erase from it.")
