"""The `log` command: queries of the sighting log."""

import heapq
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain, islice
from typing import Annotated

import typer
from typer import Option

from streamrec.cli.formatting import (
    SIGHTING_HEADINGS,
    format_count,
    format_outage_cells,
    format_sighting_cells,
)
from streamrec.cli.log_filters import FilterOptions
from streamrec.cli.option_groups import NO_OPTIONS
from streamrec.cli.options import (
    CsvOption,
    DatabaseOption,
    JsonOption,
    LimitOption,
    check_output_format,
    open_recognizer,
)
from streamrec.cli.printing import TablePrinter, print_chunks, print_csv, print_json, print_message
from streamrec.cli.sighting_outputs import NO_OUTPUTS, OutputOptions
from streamrec.errors import UsageError
from streamrec.outputs.spreadsheet import iter_sightings_csv
from streamrec.records import FIELDS, record
from streamrec.values import Outage, Sighting

_OUTAGE_FILTERS = {"source", "since", "until"}


def show_log(
    filters: FilterOptions = NO_OPTIONS,
    limit: LimitOption = None,
    outages_only: Annotated[
        bool, Option("--outages", help="List only when cameras were down or not being watched.")
    ] = False,
    outputs: OutputOptions = NO_OUTPUTS,
    as_csv: CsvOption = False,
    database_path: DatabaseOption = None,
    as_json: JsonOption = False,
) -> None:
    """List who was seen when, oldest first.

    The table also shows who is still in view, and when a camera was down or not being watched.

    \b
    Example:
      streamrec log --name Ada --since 7d
      streamrec log --since yesterday --until yesterday --csv > sightings.csv
      streamrec log --source door.mp4 --clips clips/ --subtitles door.srt
    """
    check_output_format(as_json, as_csv)
    if outages_only and (outputs.is_requested or filters.keys() - _OUTAGE_FILTERS):
        raise UsageError(
            "--outages cannot be combined with --name, --unknown, --stranger, --id, --clips or "
            "--subtitles."
        )
    with open_recognizer(database_path) as recognizer:
        outages = recognizer.outages(**{key: filters.get(key) for key in _OUTAGE_FILTERS})
        if outages_only:
            _print_outages(outages[-limit:] if limit else outages, as_json, as_csv)
            return
        sightings = recognizer.sightings(**filters, newest_first=limit is not None)
        if as_json or as_csv or outputs.is_requested:
            sightings = (sighting for sighting in sightings if not sighting.in_view)
        if limit:
            latest_sightings = list(islice(sightings, limit))[::-1]
            if len(latest_sightings) == limit:
                cutoff = _get_start_time(latest_sightings[0])
                outages = [
                    outage for outage in outages if not outage.ended_at or outage.ended_at > cutoff
                ]
            sightings = iter(latest_sightings)
        selected_sightings = outputs.collect_sightings(sightings)
        _print_sightings(chain(selected_sightings, sightings), outages, as_json, as_csv)
        is_complete = outputs.write_files(recognizer, selected_sightings)
    raise typer.Exit(0 if is_complete else 1)


def _print_sightings(
    sightings: Iterator[Sighting], outages: list[Outage], as_json: bool, as_csv: bool
) -> None:
    if as_json:
        print_json(map(record, sightings))
    elif as_csv:
        print_chunks(iter_sightings_csv(sightings))
    else:
        table = TablePrinter(*SIGHTING_HEADINGS)
        entries: Iterable[Sighting | Outage] = heapq.merge(outages, sightings, key=_get_start_time)
        table.print_rows(map(_format_entry_cells, entries))
        if table.row_count == len(outages):
            print_message("No sightings.")
    if outages and (as_json or as_csv):
        print_message(
            f"Cameras had {format_count(len(outages), 'outage')} in this period; "
            "see `log --outages`."
        )


def _print_outages(outages: list[Outage], as_json: bool, as_csv: bool) -> None:
    if as_json:
        print_json(map(record, outages))
    elif as_csv:
        print_csv(FIELDS[Outage], map(record, outages))
    elif outages:
        TablePrinter("TIME", "FOR", "CAUSE", "SOURCE").print_rows(map(format_outage_cells, outages))
    else:
        print_message("No outages.")


def _get_start_time(entry: Sighting | Outage) -> datetime:
    return entry.started_at if isinstance(entry, Outage) else entry.started_at or entry.logged_at


def _format_entry_cells(entry: Sighting | Outage) -> list[str]:
    if isinstance(entry, Sighting):
        return format_sighting_cells(entry)
    started_at, duration, reason, source = format_outage_cells(entry)
    return ["", started_at, duration, "(no video)", "", "", f"{source}: {reason}"]
