"""The gallery management commands: `people`, `photos`, `rename` and `merge-people`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from streamrec.cli.formatting import EMPTY_GALLERY_MESSAGE, format_count, format_timestamp
from streamrec.cli.options import (
    DEFAULT_SETTINGS,
    DatabaseOption,
    JsonOption,
    SettingsOptions,
    open_recognizer,
)
from streamrec.cli.printing import TablePrinter, print_json, print_message
from streamrec.cli.thumbnails import save_thumbnails
from streamrec.errors import NotFoundError
from streamrec.records import record


def list_people(database_path: DatabaseOption = None, as_json: JsonOption = False) -> None:
    """List the enrolled people.

    \b
    Example:
      streamrec people --json
    """
    with open_recognizer(database_path) as recognizer:
        people = recognizer.people()
    if as_json:
        print_json(map(record, people))
    elif people:
        rows = ([f"{person.photos:6}", person.name] for person in people)
        TablePrinter("PHOTOS", "NAME").print_rows(rows)
    else:
        print_message(EMPTY_GALLERY_MESSAGE)


def manage_photos(
    name: Annotated[str, Argument(metavar="NAME")],
    thumbnail_directory: Annotated[
        Path | None, Option("--faces", metavar="DIR", help="Save each face as DIR/<id>.jpg.")
    ] = None,
    photo_id: Annotated[
        int | None,
        Option(
            "--remove",
            metavar="ID",
            help="Remove this photo, and the name from the sightings that only it matches.",
        ),
    ] = None,
    database_path: DatabaseOption = None,
    as_json: JsonOption = False,
    settings: SettingsOptions = DEFAULT_SETTINGS,
) -> None:
    """List a person's enrolled photos, or remove one.

    \b
    Example:
      streamrec photos Ada --faces ada/
      streamrec photos Ada --remove 7
    """
    with open_recognizer(database_path, settings) as recognizer:
        if photo_id is not None:
            if photo_id not in [photo.id for photo in recognizer.photos(name)]:
                raise NotFoundError(f"{name} has no photo {photo_id}.")
            sightings = format_count(recognizer.remove_photo(photo_id), "sighting")
            print_message(f"Removed photo {photo_id}; {sightings} lost the name.")
        photos = recognizer.photos(name)
        if thumbnail_directory:
            save_thumbnails(
                thumbnail_directory, ((photo.id, recognizer.photo(photo.id)) for photo in photos)
            )
    if as_json:
        print_json(map(record, photos))
    else:
        TablePrinter("ID", "ENROLLED", "SOURCE").print_rows(
            [str(photo.id), format_timestamp(photo.enrolled_at), photo.source] for photo in photos
        )


def rename_person(
    old_name: Annotated[str, Argument(metavar="OLD")],
    new_name: Annotated[str, Argument(metavar="NEW")],
    database_path: DatabaseOption = None,
    as_json: JsonOption = False,
) -> None:
    """Change a person's name, in the log too.

    \b
    Example:
      streamrec rename Ada "Ada Lovelace"
    """
    with open_recognizer(database_path) as recognizer:
        recognizer.rename(old_name, new_name)
        person = recognizer.person(new_name)
    if as_json:
        print_json([record(person)])
    else:
        print(f"{old_name} is now {person.name}.")


def merge_people(
    name: Annotated[str, Argument(metavar="NAME")],
    target_name: Annotated[str, Argument(metavar="INTO", help="The name that is kept.")],
    force: Annotated[bool, Option("--force", help="Merge even if the faces differ.")] = False,
    database_path: DatabaseOption = None,
    as_json: JsonOption = False,
    settings: SettingsOptions = DEFAULT_SETTINGS,
) -> None:
    """Merge two entries of one person, with their photos and sightings.

    \b
    Example:
      streamrec merge-people Ada "Ada Lovelace"
    """
    with open_recognizer(database_path, settings) as recognizer:
        person = recognizer.merge_people(name, target_name, force=force)
    if as_json:
        print_json([record(person)])
    else:
        print(f"{name} is now {person.name}, who has {format_count(person.photos, 'photo')}.")
