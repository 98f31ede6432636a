"""The `prune` command."""

from typing import Annotated, Literal

from typer import Option

from streamrec.cli.formatting import format_count
from streamrec.cli.options import (
    TIME_FORMATS_HELP,
    DatabaseOption,
    JsonOption,
    open_recognizer,
)
from streamrec.cli.printing import print_json
from streamrec.core.settings import DEFAULT_STRANGER_DAYS
from streamrec.errors import UsageError


def prune_database(
    before: Annotated[
        str | None,
        Option(
            metavar="TIME",
            help=f"Remove sightings and outages that ended before TIME: {TIME_FORMATS_HELP}.",
        ),
    ] = None,
    stranger_days: Annotated[
        int | None,
        Option(
            metavar="DAYS",
            help="Set the retention period of strangers' faces. "
            f"A new database has {DEFAULT_STRANGER_DAYS}.",
        ),
    ] = None,
    named_days: Annotated[
        str | None,
        Option(
            metavar="DAYS|forever",
            help="Set the retention period of the faces in named sightings. By default, forever.",
        ),
    ] = None,
    keep_faces: Annotated[
        bool | None,
        Option(
            "--keep-faces/--no-keep-faces",
            help="Exempt the faces in all logged recordings from expiry, or end every exemption.",
            show_default=False,
        ),
    ] = None,
    database_path: DatabaseOption = None,
    as_json: JsonOption = False,
) -> None:
    """Remove old history and shrink the database.

    Without --before, no row of the log is removed. Enrolled people are never removed.

    \b
    Example:
      streamrec prune --before 90d
      streamrec prune --stranger-days 7 --named-days 30
    """
    named_period = _parse_named_days(named_days)
    with open_recognizer(database_path) as recognizer:
        pruned = recognizer.prune(
            before=before,
            stranger_days=stranger_days,
            named_days=named_period,
            keep_faces=keep_faces,
        )
        retention_days, named_retention_days = recognizer.stranger_days, recognizer.named_days
        kept_count = recognizer.kept_recording_count
    if as_json:
        periods = {"stranger_days": retention_days, "named_days": named_retention_days}
        print_json([vars(pruned) | periods | {"kept_recording_count": kept_count}])
        return
    print(
        f"Removed {format_count(pruned.sightings, 'sighting')}, and the faces of "
        f"{pruned.faces:,} more. Strangers' faces are kept for "
        f"{format_count(retention_days, 'day')}."
    )
    if named_retention_days is not None:
        print(
            "The faces in named sightings are kept for "
            f"{format_count(named_retention_days, 'day')}."
        )
    if kept_count:
        print(
            f"The faces in {format_count(kept_count, 'recording')} do not expire; "
            "--no-keep-faces ends that."
        )


def _parse_named_days(text: str | None) -> int | Literal["forever"] | None:
    if text is None:
        return None
    if text == "forever":
        return "forever"
    try:
        return int(text)
    except ValueError:
        raise UsageError(
            f"--named-days must be a number of days or `forever`, not {text!r}."
        ) from None
