"""The `forget` command: listing, confirmation and erasure."""

import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from streamrec.cli.formatting import (
    SIGHTING_HEADINGS,
    format_count,
    format_sighting_cells,
)
from streamrec.cli.options import (
    DEFAULT_SETTINGS,
    BoxOption,
    DatabaseOption,
    FaceOption,
    JsonOption,
    SettingsOptions,
    open_recognizer,
    parse_box,
)
from streamrec.cli.printing import TablePrinter, print_json, print_message
from streamrec.cli.thumbnails import save_thumbnails
from streamrec.errors import SetupError, StalePlanError, UsageError
from streamrec.store.erasure_plans import ErasurePlan
from streamrec.values import Sighting

if TYPE_CHECKING:
    from streamrec.recognizer import Recognizer

_MAX_ATTEMPT_COUNT = 5


def forget_subject(
    name: Annotated[str | None, Argument(metavar="[NAME]")] = None,
    stranger_id: Annotated[
        int | None, Option("--stranger", metavar="ID", help="Erase this ID from `strangers`.")
    ] = None,
    sighting_ids: Annotated[
        list[int] | None,
        Option("--sighting", metavar="ID", help="Erase this ID from `log`. May be repeated."),
    ] = None,
    photo: Annotated[
        str | None,
        Option(metavar="FILE", help="Erase whoever matches this photo, enrolled or not."),
    ] = None,
    face: FaceOption = None,
    box: BoxOption = None,
    named_only: Annotated[
        bool, Option("--named-only", help="Do not search for unnamed sightings of NAME.")
    ] = False,
    excluded_ids: Annotated[
        list[int] | None,
        Option("--exclude", metavar="ID", help="Keep this unnamed match. May be repeated."),
    ] = None,
    thumbnail_directory: Annotated[
        Path | None,
        Option("--faces", metavar="DIR", help="Save each listed face as DIR/<id>.jpg."),
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only list what would be erased.")] = False,
    skip_confirmation: Annotated[
        bool, Option("--yes", "-y", help="Confirm all that is listed, without a prompt.")
    ] = False,
    database_path: DatabaseOption = None,
    as_json: JsonOption = False,
    settings: SettingsOptions = DEFAULT_SETTINGS,
) -> None:
    """Permanently erase a person, a stranger, sightings, or whoever matches a photo.

    The unnamed sightings that match NAME or the photo are listed, and erased too on confirmation.

    \b
    Example:
      streamrec forget Ada --dry-run --faces check/
      streamrec forget --photo visitor.jpg
      streamrec forget --stranger 12 --yes
    """
    # An erasure must not start a download, which an existing script would not expect.
    with open_recognizer(database_path, replace(settings, offline=True)) as recognizer:

        def create_plan(*, named_only: bool) -> ErasurePlan:
            return recognizer.plan_erasure(
                name,
                stranger=stranger_id,
                sighting=sighting_ids or None,
                photo=photo,
                face=face,
                box=parse_box(box) if box else None,
                named_only=named_only,
            ).exclude_matches(excluded_ids or ())

        def show_plan() -> ErasurePlan:
            try:
                plan = create_plan(named_only=named_only)
            except SetupError as error:
                if name is None:
                    raise
                print_message(f"{error} Unnamed sightings were not searched; use `forget --photo`.")
                plan = create_plan(named_only=True)
            if thumbnail_directory:
                ids = [sighting.id for sighting in plan.sightings + plan.matches + plan.kept]
                save_thumbnails(thumbnail_directory, ((n, recognizer.thumbnail(n)) for n in ids))
            with redirect_stdout(sys.stdout if dry_run and not as_json else sys.stderr):
                _print_plan(plan, list_named=dry_run)
            return plan

        plan = show_plan() if dry_run else _erase_subject(recognizer, show_plan, skip_confirmation)
    if as_json:
        print_json([plan.to_record() | {"erased": not (dry_run or plan.is_empty)}])
    elif dry_run or plan.is_empty:
        print_message("Nothing was erased.")
    elif plan.name:
        print(f"{plan.name} is forgotten.")
    else:
        print(f"Erased {format_count(len(plan.sightings + plan.matches), 'sighting')}.")


def _erase_subject(
    recognizer: Recognizer, show_plan: Callable[[], ErasurePlan], skip_confirmation: bool
) -> ErasurePlan:
    """Show, confirm and erase. Start again if the data changes before it is erased."""
    for _ in range(_MAX_ATTEMPT_COUNT):
        plan = show_plan()
        if plan.is_empty:
            return plan
        if not skip_confirmation:
            plan = _confirm_plan(plan)
        try:
            recognizer.erase_plan(plan)
        except StalePlanError as error:
            print_message(str(error))
        else:
            return plan
    raise StalePlanError(
        f"The data changed {_MAX_ATTEMPT_COUNT} times; stop the cameras and retry."
    )


def _confirm_plan(plan: ErasurePlan) -> ErasurePlan:
    """Return the confirmed part of `plan`. A person's unnamed matches have a separate prompt."""
    if not _read_confirmation(f"Erase {plan.name}?" if plan.name else "Erase these sightings?"):
        raise typer.Abort
    if plan.name and plan.matches:
        prompt = f"Also erase {format_count(len(plan.matches), 'unnamed sighting')}?"
        # A script that pipes one "y" has confirmed only the person.
        if not _read_confirmation(prompt, is_required=False):
            print_message("The unnamed sightings are kept.")
            return plan.exclude_matches(match.id for match in plan.matches)
    return plan


def _read_confirmation(prompt: str, *, is_required: bool = True) -> bool:
    print(f"{prompt} [y/N] ", end="", file=sys.stderr, flush=True)
    response = sys.stdin.readline()
    if is_required and not response:
        raise UsageError("No response on stdin, so nothing was erased; --yes skips the prompt.")
    return response.strip().lower() in ("y", "yes")


def _print_plan(plan: ErasurePlan, *, list_named: bool) -> None:
    if plan.is_empty and not plan.kept:
        print("Nobody matches.")
    if plan.name or plan.sightings:
        items = [
            plan.name,
            format_count(len(plan.sightings), "sighting"),
            plan.photos and format_count(plan.photos, "enrolled photo"),
        ]
        print(f"To erase: {', '.join(item for item in items if item)}.")
        _print_sightings("", plan.sightings if list_named or not plan.name else ())
    _print_sightings("To erase, as unnamed matches, which can show someone else:", plan.matches)
    _print_sightings(
        "Kept, as weak matches or attributed to someone else; `forget --sighting ID` erases one:",
        plan.kept,
    )
    if plan.clips:
        print(f"Also deleted: {format_count(plan.clips, 'clip')} of the same cameras and times.")
    if plan.unsearched:
        sightings = format_count(plan.unsearched, "unnamed sighting")
        print(f"Not searched: {sightings} whose faces have expired.")


def _print_sightings(title: str, sightings: Sequence[Sighting]) -> None:
    if title and sightings:
        print(title)
    TablePrinter(*SIGHTING_HEADINGS).print_rows(map(format_sighting_cells, sightings))
