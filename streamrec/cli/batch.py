"""The `batch` command: parallel processing of archived recordings."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from streamrec.batch.options import BatchOptions
from streamrec.cli.errors import print_error
from streamrec.cli.formatting import format_count, format_duration
from streamrec.cli.monitoring import EventPrinter
from streamrec.cli.options import (
    DEFAULT_SETTINGS,
    DatabaseOption,
    JsonOption,
    SettingsOptions,
    StartOption,
    open_recognizer,
)
from streamrec.cli.printing import TablePrinter, print_message, show_progress
from streamrec.cli.signals import handle_stop_signals
from streamrec.cli.sources import AspectRatioOption, RotateOption, TimezoneOption
from streamrec.values import Event, Sighting

if TYPE_CHECKING:
    from streamrec.batch.job import Batch


def process_recordings(
    paths: Annotated[
        list[str], Argument(metavar="PATH", help="Recordings, photos, or directories of them.")
    ],
    worker_count: Annotated[
        int | None,
        Option("--workers", metavar="N", help="Processes to start. By default, one per core."),
    ] = None,
    scheduler_address: Annotated[
        str | None,
        Option("--scheduler", metavar="ADDRESS", help="Use this Dask scheduler's workers instead."),
    ] = None,
    reprocess: Annotated[
        bool,
        Option(
            "--again",
            help="Reprocess files whose faces have expired, or that were logged with a different "
            "gallery or settings.",
        ),
    ] = False,
    keep_faces: Annotated[
        bool | None,
        Option(
            "--keep-faces/--no-keep-faces",
            help="Keep these files searchable: their faces do not expire, and expired ones are "
            "rebuilt. The database stores this setting.",
            show_default=False,
        ),
    ] = None,
    segment_duration_s: Annotated[
        float,
        Option("--part", metavar="SECONDS", help="The approximate duration of each segment."),
    ] = BatchOptions.part_s,
    start: StartOption = None,
    timezone: TimezoneOption = None,
    rotate: RotateOption = None,
    aspect_ratio: AspectRatioOption = None,
    database_path: DatabaseOption = None,
    as_json: JsonOption = False,
    settings: SettingsOptions = DEFAULT_SETTINGS,
) -> None:
    """Log many recordings and photos, on all cores or a cluster.

    Files that are already in the log are skipped, even if they have moved. An interrupted run
    resumes.

    \b
    Example:
      streamrec batch archive/ --keep-faces
      streamrec batch /mnt/archive --scheduler tls://scheduler:8786 --json
    """
    options = vars(
        BatchOptions(
            worker_count,
            scheduler_address,
            reprocess,
            segment_duration_s,
            timezone=timezone,
            rotate=rotate,
            aspect_ratio=aspect_ratio,
            start=start,
            keep_faces=keep_faces,
        )
    )
    printer = EventPrinter(as_json)
    try:
        with (
            handle_stop_signals(_raise_keyboard_interrupt),
            open_recognizer(database_path, settings, create=True) as recognizer,
            show_progress("Reading") as set_progress,
            recognizer.batch(paths, **options | {"on_progress": set_progress}) as job,
        ):
            for result in job:
                if isinstance(result, Sighting):
                    printer.print_event(Event("left", result))
                else:
                    print_error(result.error)
            _print_summary(job, as_json, reprocess)
            if keep_faces is None and (expiring_count := job.count_expiring_sightings()):
                print_message(
                    f"The faces of {format_count(expiring_count, 'sighting')} expire (strangers' "
                    f"after {format_count(recognizer.stranger_days, 'day')}), and `search` then "
                    "misses them. Add --keep-faces to keep this archive searchable."
                )
    except KeyboardInterrupt:
        print_message("Stopped. The same command resumes from here.")
        raise typer.Exit(1) from None
    raise typer.Exit(1 if job.failed else 0)


def _raise_keyboard_interrupt() -> None:
    raise KeyboardInterrupt


def _print_summary(job: Batch, as_json: bool, reprocess: bool) -> None:
    totals = job.totals()
    if as_json:  # stdout contains only sightings
        for total in totals:
            print_message(
                f"{total.name or '(unknown)'}: {format_count(total.sightings, 'sighting')}, "
                f"{format_duration(total.seconds)} "
                f"in {format_count(total.recordings, 'recording')}."
            )
    elif totals:
        print()
        TablePrinter("NAME", "SIGHTINGS", "IN VIEW", "RECORDINGS").print_rows(
            [
                total.name or "(unknown)",
                str(total.sightings),
                format_duration(total.seconds),
                str(total.recordings),
            ]
            for total in totals
        )
    summary = f"{format_count(job.finished, 'recording')} read"
    if job.skipped:
        summary += f", {job.skipped:,} in the log already" + ("" if reprocess else " (see --again)")
    if job.failed:
        summary += f", {job.failed:,} failed"
    print_message(f"{summary}.")
