"""The review commands: listing and regrouping strangers."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from streamrec.cli.formatting import (
    format_count,
    format_timestamp,
)
from streamrec.cli.options import (
    DEFAULT_SETTINGS,
    DatabaseOption,
    JsonOption,
    LimitOption,
    SettingsOptions,
    open_recognizer,
)
from streamrec.cli.printing import TablePrinter, print_json, print_message
from streamrec.cli.thumbnails import save_thumbnails
from streamrec.records import record
from streamrec.values import Stranger

StrangerIdsArgument = Annotated[
    list[int], Argument(metavar="STRANGER", help="IDs from `strangers`.")
]

_MAX_LISTED_SOURCES = 3


def list_strangers(
    limit: LimitOption = None,
    dismissed: Annotated[
        bool, Option("--dismissed", help="List the dismissed strangers instead.")
    ] = False,
    thumbnail_directory: Annotated[
        Path | None,
        Option("--faces", metavar="DIR", help="Save each stranger's best face as DIR/<id>.jpg."),
    ] = None,
    database_path: DatabaseOption = None,
    as_json: JsonOption = False,
    settings: SettingsOptions = DEFAULT_SETTINGS,
) -> None:
    """List the unidentified people, most recent first.

    \b
    Example:
      streamrec strangers --faces to-name/
      streamrec log --stranger 12
    """
    with open_recognizer(database_path, settings) as recognizer:
        strangers = recognizer.strangers(limit=limit, dismissed=dismissed)
        if thumbnail_directory:
            jpegs = ((each.id, recognizer.thumbnail(each.best_sighting)) for each in strangers)
            save_thumbnails(thumbnail_directory, jpegs)
    if as_json:
        print_json(map(record, strangers))
    elif strangers:
        table = TablePrinter("ID", "SIGHTINGS", "FIRST", "LAST", "SOURCES")
        table.print_rows(map(_format_stranger_cells, strangers))
    else:
        print_message("No strangers.")


def merge_strangers(
    stranger_ids: StrangerIdsArgument,
    target_id: Annotated[int, Argument(metavar="INTO", help="The stranger whose ID is kept.")],
    database_path: DatabaseOption = None,
    as_json: JsonOption = False,
) -> None:
    """Merge strangers who are the same person.

    \b
    Example:
      streamrec merge 15 12
    """
    with open_recognizer(database_path) as recognizer:
        _print_stranger(recognizer.merge(stranger_ids, target_id), as_json)


def split_stranger(
    sighting_ids: Annotated[
        list[int], Argument(metavar="SIGHTING", help="IDs from `log --stranger`.")
    ],
    database_path: DatabaseOption = None,
    as_json: JsonOption = False,
) -> None:
    """Move sightings of a different person to a new stranger.

    \b
    Example:
      streamrec split 481 502
    """
    with open_recognizer(database_path) as recognizer:
        _print_stranger(recognizer.split(sighting_ids), as_json)


def dismiss_stranger(
    stranger_ids: StrangerIdsArgument,
    undo: Annotated[bool, Option("--undo", help="Restore the strangers to the list.")] = False,
    database_path: DatabaseOption = None,
    as_json: JsonOption = False,
) -> None:
    """Hide strangers from the list, even after new sightings.

    \b
    Example:
      streamrec dismiss 12
    """
    with open_recognizer(database_path) as recognizer:
        recognizer.dismiss(stranger_ids, undo=undo)
        strangers = list(map(recognizer.stranger, dict.fromkeys(stranger_ids)))
    if as_json:
        print_json(map(record, strangers))
    else:
        for stranger in strangers:
            print(f"Stranger {stranger.id} is {'listed again' if undo else 'dismissed'}.")


def _print_stranger(stranger: Stranger, as_json: bool) -> None:
    if as_json:
        print_json([record(stranger)])
    else:
        print(f"Stranger {stranger.id} has {format_count(stranger.sightings, 'sighting')}.")


def _format_stranger_cells(stranger: Stranger) -> list[str]:
    sources = ", ".join(stranger.sources[:_MAX_LISTED_SOURCES])
    omitted_count = len(stranger.sources) - _MAX_LISTED_SOURCES
    return [
        str(stranger.id),
        f"{stranger.sightings:9}",
        format_timestamp(stranger.first_at),
        format_timestamp(stranger.last_at),
        sources + (f" and {omitted_count} more" if omitted_count > 0 else ""),
    ]
