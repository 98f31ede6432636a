"""The `search` command: the sightings of the person in some photos."""

from collections.abc import Sequence
from typing import Annotated

import typer
from typer import Argument, Option

from streamrec.cli.errors import print_error
from streamrec.cli.formatting import (
    SIGHTING_HEADINGS,
    format_count,
    format_sighting_cells,
    format_timestamp,
)
from streamrec.cli.log_filters import FilterOptions
from streamrec.cli.option_groups import NO_OPTIONS
from streamrec.cli.options import (
    DEFAULT_SETTINGS,
    CsvOption,
    DatabaseOption,
    FaceOption,
    JsonOption,
    LimitOption,
    SettingsOptions,
    check_output_format,
    open_recognizer,
    parse_box,
)
from streamrec.cli.printing import TablePrinter, print_chunks, print_json, print_message
from streamrec.cli.sighting_outputs import NO_OUTPUTS, OutputOptions
from streamrec.outputs.spreadsheet import iter_sightings_csv
from streamrec.records import record
from streamrec.review.results import SearchResults
from streamrec.values import Unsearched

_MAX_LISTED_SOURCES = 10


def search_sightings(
    photo_paths: Annotated[
        list[str], Argument(metavar="PHOTO", help="Photos of the person, or a directory of them.")
    ],
    face: FaceOption = None,
    boxes: Annotated[
        list[str] | None,
        Option("--box", metavar="X,Y,W,H", help="Select the face in this region. One per photo."),
    ] = None,
    filters: FilterOptions = NO_OPTIONS,
    limit: LimitOption = None,
    outputs: OutputOptions = NO_OUTPUTS,
    as_csv: CsvOption = False,
    database_path: DatabaseOption = None,
    as_json: JsonOption = False,
    settings: SettingsOptions = DEFAULT_SETTINGS,
) -> None:
    """List the sightings of the person in photos, most recent first.

    The search covers sightings with and without a name, unless their faces have expired. It enrols
    nobody, and reads video only for --clips.

    \b
    Example:
      streamrec search visitor.jpg
      streamrec search front.jpg side.jpg --since 2027-03-01 --clips found/
    """
    check_output_format(as_json, as_csv)
    regions = list(map(parse_box, boxes)) if boxes else None
    with open_recognizer(database_path, settings) as recognizer:
        results = recognizer.search(photo_paths, face=face, box=regions, limit=limit, **filters)
        _print_results(results, as_json, as_csv)
        for error in results.refused:
            print_error(error)
        _print_unsearched(results.unsearched)
        is_complete = outputs.write_files(recognizer, results)
    raise typer.Exit(0 if is_complete and not results.refused else 1)


def _print_unsearched(parts: Sequence[Unsearched]) -> None:
    """Print which sightings a search could not cover, and how to make them searchable."""
    if not parts:
        return
    print_message(f"Not searched, because the faces have expired: {_format_parts(parts)}")
    for part in parts[:_MAX_LISTED_SOURCES]:
        print_message(f"  {part.source}: {_format_parts([part])}")
    if (omitted_count := len(parts) - _MAX_LISTED_SOURCES) > 0:
        print_message(f"  and {format_count(omitted_count, 'more source')}")
    if any(part.is_recording for part in parts):
        print_message("To rebuild the faces of recordings, run `streamrec batch PATH --again`.")


def _format_parts(parts: Sequence[Unsearched]) -> str:
    """Return the number of sightings in `parts`, and their interval if all have clock times."""
    text = format_count(sum(part.sighting_count for part in parts), "sighting")
    times = [time for part in parts for time in (part.first_at, part.last_at) if time]
    if len(times) < 2 * len(parts):
        return text
    return f"{text} from {format_timestamp(min(times))} to {format_timestamp(max(times))}"


def _print_results(results: SearchResults, as_json: bool, as_csv: bool) -> None:
    if as_json:
        print_json(
            record(result.sighting) | {"likeness": round(result.score, 4)} for result in results
        )
    elif as_csv:
        print_chunks(iter_sightings_csv(results, with_likeness=True))
    elif results:
        TablePrinter("LIKENESS", *SIGHTING_HEADINGS).print_rows(
            [f"{result.score:.2f}", *format_sighting_cells(result.sighting)] for result in results
        )
    elif results.unsearched:
        print_message("No match among the sightings that could be searched.")
    else:
        print_message("No sighting matches that face.")
