"""The commands that give and remove names: `name`, `unname` and `reject`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from streamrec.cli.formatting import format_count
from streamrec.cli.options import (
    DEFAULT_SETTINGS,
    DatabaseOption,
    ExistingOption,
    JsonOption,
    SettingsOptions,
    open_recognizer,
)
from streamrec.cli.printing import print_json, print_message
from streamrec.cli.thumbnails import save_thumbnails
from streamrec.errors import UsageError
from streamrec.records import record
from streamrec.values import NamingSample


def name_stranger(
    target_id: Annotated[int, Argument(metavar="STRANGER", help="An ID from `strangers`.")],
    name: Annotated[str | None, Argument(metavar="NAME", help="A new or an enrolled name.")] = None,
    is_sighting: Annotated[
        bool, Option("--sighting", help="The ID is from `log`: an unnamed sighting, also in view.")
    ] = False,
    preview_directory: Annotated[
        Path | None,
        Option("--preview", metavar="DIR", help="Only save the faces that would be enrolled."),
    ] = None,
    existing: ExistingOption = None,
    force: Annotated[
        bool, Option("--force", help="Accept a face that fails the enrolment checks.")
    ] = False,
    database_path: DatabaseOption = None,
    as_json: JsonOption = False,
    settings: SettingsOptions = DEFAULT_SETTINGS,
) -> None:
    """Enrol a stranger, and name their past sightings.

    \b
    Example:
      streamrec name 12 --preview faces/
      streamrec name 12 "Ada Lovelace"
    """
    if name is None and not preview_directory:
        raise UsageError("Pass a NAME after the ID, or --preview DIR.")
    with open_recognizer(database_path, settings) as recognizer:
        if name is None or preview_directory:
            assert preview_directory
            preview = (
                recognizer.preview_sighting_naming if is_sighting else recognizer.preview_naming
            )
            _save_preview(preview(target_id), preview_directory, as_json)
            return
        name_target = recognizer.name_sighting if is_sighting else recognizer.name
        naming = name_target(target_id, name, existing=existing, force=force)
    if as_json:
        print_json([record(naming)])
        return
    print(
        f"{'Sighting' if is_sighting else 'Stranger'} {target_id} is now {naming.name}, who has "
        f"{format_count(naming.photos, 'photo')}; "
        f"{format_count(naming.sightings, 'sighting')} named"
        + (f", and {naming.found:,} more found" if naming.found else "")
        + f". To undo this, run `streamrec unname {naming.naming}`."
    )


def undo_naming(
    naming_id: Annotated[int, Argument(metavar="NAMING", help="The ID that `name` printed.")],
    database_path: DatabaseOption = None,
    as_json: JsonOption = False,
    settings: SettingsOptions = DEFAULT_SETTINGS,
) -> None:
    """Undo `name`: remove the faces that it enrolled, and restore the stranger.

    \b
    Example:
      streamrec unname 3
    """
    with open_recognizer(database_path, settings) as recognizer:
        recognizer.undo_naming(naming_id)
    if as_json:
        print_json([{"naming": naming_id}])
    else:
        print(f"Naming {naming_id} is undone.")


def reject_name(
    sighting_id: Annotated[int, Argument(metavar="SIGHTING", help="An ID from `log`.")],
    force: Annotated[
        bool, Option("--force", help="Proceed even if this removes the person's last photos.")
    ] = False,
    database_path: DatabaseOption = None,
    as_json: JsonOption = False,
    settings: SettingsOptions = DEFAULT_SETTINGS,
) -> None:
    """Remove a wrong name from a sighting, and prevent that false match in future.

    \b
    Example:
      streamrec reject 481
    """
    with open_recognizer(database_path, settings) as recognizer:
        rejected_name = recognizer.sighting(sighting_id).name or ""
        corrected_sighting = recognizer.reject(sighting_id, force=force)
        person = recognizer.person(rejected_name)
    if as_json:
        print_json([record(corrected_sighting)])
    else:
        print(f"Sighting {sighting_id} is not {rejected_name}.")
    if not person.photos:
        print_message(
            f"{rejected_name} has no photo left, and will not be identified until one is enrolled."
        )


def _save_preview(samples: list[NamingSample], directory: Path, as_json: bool) -> None:
    samples_by_stem = {
        f"{sample.sighting}-{number}": sample for number, sample in enumerate(samples, 1)
    }
    paths = save_thumbnails(
        directory, ((stem, sample.crop) for stem, sample in samples_by_stem.items())
    )
    if as_json:
        print_json(
            {"sighting": sample.sighting, "path": str(path)}
            for sample, path in zip(samples, paths, strict=True)
        )
    else:
        print_message(
            f"Saved {format_count(len(paths), 'face')} in {directory}. Nobody was enrolled."
        )
