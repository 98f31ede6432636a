"""The methods of `Recognizer` that enroll, list and correct people."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from streamrec.core.dependencies import translate_import_errors
from streamrec.core.names import normalize_name
from streamrec.enrolment.options import Enrolment, EnrolmentOptions
from streamrec.errors import EnrolmentError
from streamrec.recognizer.base import RecognizerBase
from streamrec.store import people
from streamrec.values import EnrolledPhoto, Frame, Lost, Person

if TYPE_CHECKING:
    from streamrec.enrolment.enroller import EnrolmentSources


class GalleryMethods(RecognizerBase):
    def enroll(self, name: str, sources: EnrolmentSources, **options: Any) -> Enrolment:
        """Add a person, or more faces of one, from images, directories, recordings or a camera.

        `options` are the fields of `EnrolmentOptions`. The result lists the sources that failed;
        if all of them fail, `EnrolmentError` is raised.
        """
        return _require_success(self.enroll_all({normalize_name(name): sources}, **options))

    def enroll_all(
        self, roster: Mapping[str, EnrolmentSources], **options: Any
    ) -> Iterator[Enrolment]:
        """Enroll many people on all cores. Each is stored atomically, then yielded, in order."""
        enrolment_options, engine = EnrolmentOptions(**options), self._get_engine()
        with translate_import_errors():
            from streamrec.enrolment.enroller import Enroller
            from streamrec.review.search import name_past_sightings
        results = Enroller(engine, enrolment_options).enroll_roster(roster.items())
        return name_past_sightings(engine, results)

    def enroll_guided(
        self, name: str, frames: Iterable[Frame | Lost], label: str, **options: Any
    ) -> Enrolment:
        """Run guided enrolment on live `frames`. `label` names the camera in error messages."""
        name = normalize_name(name)
        enrolment_options, engine = EnrolmentOptions(**options), self._get_engine()
        with translate_import_errors():
            from streamrec.enrolment.enroller import Enroller
            from streamrec.review.search import name_past_sightings
        result = Enroller(engine, enrolment_options).enroll_frames(name, frames, label)
        return _require_success(name_past_sightings(engine, iter([result])))

    def people(self) -> list[Person]:
        return people.list_people(self.store)

    def person(self, name: str) -> Person:
        return people.get_person(self.store, name)

    def create_person(self, name: str) -> Person:
        """Add a person who has no photo yet."""
        return people.create_person(self.store, name)

    def photos(self, name: str) -> list[EnrolledPhoto]:
        return people.list_photos(self.store, name)

    def photo(self, photo: int) -> bytes:
        """Return the face crop of an enrolled photo as JPEG."""
        return people.get_photo_crop(self.store, photo)

    def get_photo_owner(self, photo: int) -> str:
        """Return the name of an enrolled photo's person."""
        return people.get_photo_owner(self.store, photo)

    def list_photo_owners(self) -> dict[int, str]:
        """Return the name of each enrolled photo's person by photo id, oldest first."""
        return {photo_id: name for photo_id, name, _ in people.list_all_photos(self.store)}

    def remove_all_photos(self, name: str) -> int:
        """Delete a person's photos, and return their count. The person and the log remain."""
        return people.remove_all_photos(self.store, name)

    def remove_photo(self, photo: int) -> int:
        """Delete an enrolled photo, and return the number of sightings that lose their name.

        Raise `UsageError` if it is the person's only photo.
        """
        engine = self._get_engine()
        from streamrec.review.revisions import remove_photo

        return remove_photo(engine, photo)

    def merge_people(self, name: str, into: str, *, force: bool = False) -> Person:
        """Move the photos and sightings of `name` to `into`. `force` skips the face comparison."""
        engine = self._get_engine()
        from streamrec.review.revisions import merge_people

        return merge_people(engine, name, into, force=force)

    def rename(self, old: str, new: str) -> None:
        """Rename a person, in the gallery and in the log."""
        people.rename_person(self.store, old, new)


def _require_success(results: Iterable[Enrolment]) -> Enrolment:
    """Return the only result, or raise its refusals as one error if no source was usable."""
    (result,) = results
    if not (result.added or result.duplicates):
        raise EnrolmentError.from_refusals(result.refused)
    return result
