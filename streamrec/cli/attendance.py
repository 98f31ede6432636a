"""The `attendance` command."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated

from typer import Option

from streamrec.cli.formatting import EMPTY_GALLERY_MESSAGE, format_count, format_duration
from streamrec.cli.log_filters import NamesOption, SourcesOption, UntilOption
from streamrec.cli.options import (
    TIME_FORMATS_HELP,
    CsvOption,
    DatabaseOption,
    JsonOption,
    check_output_format,
    open_recognizer,
)
from streamrec.cli.printing import print_chunks, print_message, show_progress
from streamrec.core.progress import ProgressCallback
from streamrec.outputs.attendance import iter_attendance_csv, iter_attendance_json
from streamrec.store.attendance import AttendanceDay, AttendanceReport


def show_attendance(
    since: Annotated[
        str | None,
        Option(metavar="TIME", help=f"The start time: {TIME_FORMATS_HELP}. By default, today."),
    ] = None,
    until: UntilOption = None,
    names: NamesOption = None,
    sources: SourcesOption = None,
    timezone: Annotated[
        str | None,
        Option(metavar="ZONE", help="The zone of the days and times. By default, the system's."),
    ] = None,
    as_csv: CsvOption = False,
    database_path: DatabaseOption = None,
    as_json: JsonOption = False,
) -> None:
    """List when each enrolled person was first and last seen on each day.

    Absent people are included, and so is the time for which a camera had no video.

    \b
    Example:
      streamrec attendance
      streamrec attendance --since 2027-03-01 --until 2027-03-31 --csv > march.csv
    """
    check_output_format(as_json, as_csv)
    with open_recognizer(database_path) as recognizer:
        report = recognizer.list_attendance(
            since=since, until=until, name=names, source=sources, timezone=timezone
        )
        with show_progress("Attendance", enabled=not sys.stdout.isatty()) as set_progress:
            days = _track_days(report, set_progress)
            if as_json:
                chunks = iter_attendance_json(report.names, days)
                print_chunks("\n".join([*lines, ""]) for lines in chunks)
            elif as_csv:
                print_chunks(iter_attendance_csv(report.names, days))
            elif report.names:
                print_chunks(_iter_table_chunks(report.names, days))
    _print_coverage(report)


def _track_days(report: AttendanceReport, on_progress: ProgressCallback) -> Iterator[AttendanceDay]:
    for day_count, day in enumerate(report.iter_days(), 1):
        yield day
        on_progress(day_count / len(report.dates))


def _iter_table_chunks(names: Sequence[str], days: Iterable[AttendanceDay]) -> Iterator[str]:
    """Yield the heading and each day. `TablePrinter` measures every cell, which is too slow."""
    from rich.cells import cell_len, set_cell_size

    width = max(map(cell_len, ["NAME", *names]))
    cells = [set_cell_size(name, width) for name in names]
    yield f"DATE        {'NAME':{width}}  FIRST     LAST      SIGHTINGS  OUTAGE\n"
    for day in days:
        date = str(day.date)
        suffix = f"  {format_duration(day.outage_s)}\n" if day.outage_s else "\n"
        status = day.unseen_status
        yield "".join(
            f"{date}  {cell}  {first[11:19]}  {last[11:19]}  {count:9}{suffix}"
            if first and last
            else f"{date}  {cell}  {status:28}0{suffix}"
            for cell, (first, last, count) in zip(cells, day.entries, strict=True)
        )


def _print_coverage(report: AttendanceReport) -> None:
    """Print each reason why a row without sightings may not be an absence."""
    if not report.names:
        print_message(EMPTY_GALLERY_MESSAGE)
    for source, outage_s in report.sum_outages_by_source().items():
        print_message(
            f"{source} had no video for {format_duration(outage_s)} of this period; "
            "see `log --outages`."
        )
    if report.first_logged_date is None:
        print_message("The log has no sighting with a date, so it shows nobody's absence.")
    elif report.dates and report.dates[0] < report.first_logged_date:
        print_message(f"The log starts on {report.first_logged_date}; earlier days have no data.")
    if count := report.undated_recording_count:
        print_message(
            f"Omitted {format_count(count, 'recording')} without a start time; "
            "set one with `watch FILE --start TIME`."
        )
