"""The `enroll` command: adding people to the gallery."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from streamrec.capture.cameras import Camera, parse_resolution
from streamrec.capture.urls import is_url
from streamrec.cli.errors import format_error, print_error
from streamrec.cli.formatting import format_count
from streamrec.cli.options import (
    DEFAULT_SETTINGS,
    BoxOption,
    DatabaseOption,
    ExistingOption,
    FaceOption,
    JsonOption,
    ResolutionOption,
    SettingsOptions,
    open_recognizer,
    parse_box,
)
from streamrec.cli.printing import print_json, print_message, show_progress
from streamrec.cli.sources import CertificateOption
from streamrec.core.names import normalize_name
from streamrec.enrolment.options import Enrolment, EnrolmentOptions, Guidance
from streamrec.errors import OutputError, SourceError, UsageError
from streamrec.values import Match


def enroll_people(
    name: Annotated[str | None, Argument(metavar="NAME", help="The person's name.")] = None,
    sources: Annotated[
        list[str] | None,
        Argument(metavar="SOURCE", help="Photos, directories, a video or a camera index."),
    ] = None,
    roster_directory: Annotated[
        Path | None,
        Option("--folder", metavar="DIR", help="Everyone in DIR/<name>/* or DIR/<name>.jpg."),
    ] = None,
    csv_path: Annotated[
        Path | None,
        Option("--csv", metavar="FILE", help="Everyone in a CSV file of name and path."),
    ] = None,
    face: FaceOption = None,
    box: BoxOption = None,
    video_offset: Annotated[
        str | None,
        Option("--at", metavar="SECONDS", help="Use the frame at this offset, as 83.5 or 1:23.5."),
    ] = None,
    force: Annotated[
        bool,
        Option("--force", help="Accept a face that is too small, blurred or someone else's."),
    ] = False,
    existing: ExistingOption = None,
    resolution: ResolutionOption = None,
    certificate_sha256: CertificateOption = None,
    preview: Annotated[bool, Option(help="Show a camera's video in a window.")] = True,
    database_path: DatabaseOption = None,
    as_json: JsonOption = False,
    settings: SettingsOptions = DEFAULT_SETTINGS,
) -> None:
    """Add a person, or more faces of an enrolled person.

    With a camera, prompts guide the person through three poses. Each rejected source is reported
    with its cause, and the others are enrolled.

    \b
    Example:
      streamrec enroll "Ada Lovelace" ada-1.jpg more-photos/
      streamrec enroll Ada 0
      streamrec enroll Ada party.mp4 --at 1:23 --box 410,120,90,90
      streamrec enroll --folder staff/
    """
    options = EnrolmentOptions(
        face=face,
        box=None if box is None else parse_box(box),
        at_s=None if video_offset is None else _parse_offset(video_offset),
        force=force,
        existing=existing,
        resolution=None if resolution is None else parse_resolution(resolution),
    )
    person_sources = [
        Camera(source, certificate_sha256=certificate_sha256)
        if certificate_sha256 and is_url(source)
        else source
        for source in sources or ()
    ]
    roster, roster_errors = _load_roster(name, person_sources, roster_directory, csv_path)
    for error in roster_errors:
        print_error(error)
    results = []
    with (
        open_recognizer(database_path, settings, create=True) as recognizer,
        _open_guidance_display(preview) as on_guidance,
        show_progress("Enrolling", enabled=len(roster) > 1) as set_progress,
    ):
        for result in recognizer.enroll_all(roster, **vars(options) | {"on_guidance": on_guidance}):
            _print_result(result, as_json)
            results.append(result)
            set_progress(len(results) / len(roster))
    refused_count = len(roster_errors) + sum(len(result.refused) for result in results)
    if len(roster) > 1 and not as_json:
        people = format_count(sum(result.added > 0 for result in results), "person", "people")
        photos = format_count(sum(result.added for result in results), "photo")
        refusals = f"; {refused_count:,} refused" if refused_count else ""
        print(f"Added {photos} of {people}{refusals}.")
    raise typer.Exit(1 if refused_count else 0)


def _load_roster(
    name: str | None, sources: list[str | Camera], directory: Path | None, csv_path: Path | None
) -> tuple[Mapping[str, Sequence[str | Path | Camera]], list[SourceError]]:
    """Return the sources by person name, and the errors from reading the roster."""
    if name is not None and sources and not (directory or csv_path):
        return {normalize_name(name): sources}, []
    from streamrec.enrolment.rosters import read_csv_roster, read_directory_roster

    if name is None and directory and not csv_path:
        roster = read_directory_roster(directory)
    elif name is None and csv_path and not directory:
        roster = read_csv_roster(csv_path)
    else:
        raise UsageError(
            "Pass exactly one of: NAME followed by photos, a video or a camera index (0 is the "
            "first); --folder DIR; --csv FILE."
        )
    return roster.people, roster.errors


def _print_result(result: Enrolment, as_json: bool) -> None:
    for error in result.refused:
        print_error(error)
    if as_json:
        fields = vars(result) | {"refused": list(map(format_error, result.refused))}
        del fields["photo_ids"]  # `photos` lists them
        print_json([fields])
    elif result.added or result.duplicates:
        summary = f"{result.name}: {format_count(result.added, 'photo')} added"
        if result.duplicates:
            summary += f", {result.duplicates} enrolled already"
        if result.found:
            summary += f"; found in {format_count(result.found, 'past sighting')}"
        print(summary, flush=True)


@contextmanager
def _open_guidance_display(preview: bool) -> Iterator[Callable[[Guidance], None]]:
    """Yield an `on_guidance` callback that prints each new prompt.

    With `preview`, it also draws the prompt on a mirrored frame, if a window can be opened.
    """
    last_prompt, window = "", None

    def show_guidance(guidance: Guidance) -> None:
        nonlocal last_prompt, window
        from streamrec.outputs.video.overlay import annotate_frame
        from streamrec.outputs.video.window import PreviewWindow

        if preview and not last_prompt:
            try:
                window = stack.enter_context(PreviewWindow("streamrec enroll"))
            except OutputError:
                print_message("Cannot open a window; continuing with no preview.")
        if guidance.prompt != last_prompt:
            last_prompt = guidance.prompt
            print_message(f"{last_prompt}.")
        if window:
            mirrored_image, box = guidance.image[:, ::-1].copy(), guidance.box
            box = box and box._replace(x=mirrored_image.shape[1] - box.x - box.w)
            faces = [(box, Match("you", None, None, ""))] if box else []
            if not window.show_frame(annotate_frame(mirrored_image, faces, last_prompt)):
                raise typer.Abort

    with ExitStack() as stack:
        yield show_guidance


def _parse_offset(text: str) -> float:
    """Convert `[[hours:]minutes:]seconds` to seconds."""
    if not re.fullmatch(r"(\d+:){0,2}\d+(\.\d+)?s?", text):
        raise UsageError(
            f"--at must be an offset into the video, such as 83.5 or 1:23.5, not {text}."
        )
    fields = reversed(text.removesuffix("s").split(":"))
    return float(sum(float(field) * 60**index for index, field in enumerate(fields)))
