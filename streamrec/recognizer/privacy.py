"""The methods of `Recognizer` that export, expire and erase stored data."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from streamrec.core.progress import ProgressCallback, ignore_progress
from streamrec.core.times import TimeArgument, resolve_time
from streamrec.enrolment.options import EnrolmentOptions, FaceChoice
from streamrec.recognizer.review import ReviewMethods
from streamrec.review import erasure_subjects
from streamrec.store import backup, erasure, people, retention
from streamrec.store.erasure_plans import ErasurePlan
from streamrec.values import Box, PathArgument

if TYPE_CHECKING:
    from streamrec.capture.images import ImageSource
    from streamrec.review.export import ExportSummary, PersonExport


class PrivacyMethods(ReviewMethods):
    def forget(self, name: str) -> None:
        """Erase a person and their sightings from the database file and its write-ahead log."""
        erasure.forget_person(self.store, name)

    def plan_erasure(
        self,
        name: str | None = None,
        *,
        stranger: int | None = None,
        sighting: int | Sequence[int] | None = None,
        photo: ImageSource | None = None,
        face: FaceChoice | None = None,
        box: Box | None = None,
        named_only: bool = False,
    ) -> ErasurePlan:
        """List what erasing a person, a stranger, sightings or the face in `photo` would delete.

        For `name` and `photo`, the plan includes the unnamed sightings that match the face.
        """
        self.run_maintenance()
        return erasure_subjects.plan_erasure(
            self.store,
            self._get_engine,
            self.group_strangers,
            name=name,
            stranger=stranger,
            sighting=sighting,
            photo=photo,
            options=EnrolmentOptions(face=face, box=box),
            named_only=named_only,
        )

    def erase_plan(self, plan: ErasurePlan) -> None:
        """Erase exactly what `plan` lists. If that has changed, raise `StalePlanError`."""
        erasure.erase_plan(self.store, plan)

    def export_person(
        self, name: str, output: PathArgument, *, on_progress: ProgressCallback = ignore_progress
    ) -> ExportSummary:
        """Write all that is stored of a person to the new ZIP file `output`."""
        return self.create_export(name).write_file(Path(output), on_progress)

    def create_export(self, name: str) -> PersonExport:
        """Return the unwritten archive of `export_person`, whose `iter_chunks` streams it."""
        self.run_maintenance()
        people.get_person(self.store, name)  # raises NotFoundError before the models are loaded
        engine = self._get_engine()
        from streamrec.review.export import PersonExport

        return PersonExport(engine, name)

    def create_backup(
        self, output: PathArgument, *, on_progress: ProgressCallback = ignore_progress
    ) -> int:
        """Copy the database, also while in use, to the new file `output`. Return its byte count."""
        self.run_maintenance()
        return backup.create_backup(self.store, Path(output), on_progress)

    @property
    def stranger_days(self) -> int:
        """The database's retention period for strangers' face samples, in days."""
        return retention.get_stranger_days(self.store)

    @property
    def named_days(self) -> int | None:
        """The retention period for the face samples of named sightings, or None for no limit."""
        return retention.get_named_days(self.store)

    @property
    def kept_recording_count(self) -> int:
        """The number of recordings whose faces are exempt from expiry."""
        return retention.count_kept_recordings(self.store)

    def prune(
        self,
        *,
        before: TimeArgument = None,
        stranger_days: int | None = None,
        named_days: int | Literal["forever"] | None = None,
        keep_faces: bool | None = None,
    ) -> retention.Pruned:
        """Delete the log up to `before`, set the given retention periods, and shrink the file.

        `keep_faces` exempts all logged recordings from expiry, or ends every exemption.
        """
        cutoff = resolve_time(before)
        if named_days is not None:
            retention.set_named_days(self.store, None if named_days == "forever" else named_days)
        if stranger_days is not None:
            retention.set_stranger_days(self.store, stranger_days)
        if keep_faces is not None:
            retention.set_keep_faces(self.store, keep_faces)
        return retention.prune_log(self.store, cutoff)
