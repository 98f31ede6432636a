"""The methods of `Recognizer` that cluster strangers, and assign or reject names."""

from collections.abc import Sequence

from streamrec.core.names import normalize_name
from streamrec.recognizer.base import RecognizerBase
from streamrec.store import log, strangers
from streamrec.values import Naming, NamingSample, Sighting, Stranger


class ReviewMethods(RecognizerBase):
    def strangers(
        self, *, limit: int | None = None, offset: int = 0, dismissed: bool = False
    ) -> list[Stranger]:
        """Cluster new unnamed sightings, then return the strangers, most recently seen first."""
        self.run_maintenance()
        self.group_strangers()
        return strangers.list_strangers(self.store, limit, offset, dismissed)

    def stranger(self, stranger: int) -> Stranger:
        return strangers.get_stranger(self.store, stranger)

    def group_strangers(self) -> int:
        """Assign each new ended, unnamed sighting to a stranger. Return the number assigned."""
        if not strangers.has_ungrouped_sightings(self.store):
            return 0
        engine = self._get_engine()
        from streamrec.review.clustering import cluster_sightings

        with self._clustering_lock:
            return cluster_sightings(engine)

    def name(
        self, stranger: int, name: str, *, existing: bool | None = None, force: bool = False
    ) -> Naming:
        """Enroll a stranger's best samples as `name`, and name that person's past sightings.

        `existing` and `force` are as in `EnrolmentOptions`.
        """
        name = normalize_name(name)
        self.stranger(stranger)  # raises NotFoundError before the models are loaded
        engine = self._get_engine()
        from streamrec.review.naming import name_target

        return name_target(engine, stranger, name, existing=existing, force=force)

    def name_sighting(
        self, sighting: int, name: str, *, existing: bool | None = None, force: bool = False
    ) -> Naming:
        """Do what `name` does for one unnamed sighting, which can still be in view."""
        name, engine = normalize_name(name), self._get_engine()
        from streamrec.review.naming import SightingTarget, name_target

        return name_target(engine, SightingTarget(sighting), name, existing=existing, force=force)

    def preview_naming(self, stranger: int) -> list[NamingSample]:
        """Return the faces that `name` would enroll."""
        engine = self._get_engine()
        from streamrec.review.naming import preview_naming

        return preview_naming(engine, stranger)

    def preview_sighting_naming(self, sighting: int) -> list[NamingSample]:
        """Return the faces that `name_sighting` would enroll."""
        engine = self._get_engine()
        from streamrec.review.naming import SightingTarget, preview_naming

        return preview_naming(engine, SightingTarget(sighting))

    def undo_naming(self, naming: int) -> None:
        """Remove the photos and names that the naming with the id `naming` added."""
        engine = self._get_engine()
        from streamrec.review.revisions import undo_naming

        undo_naming(engine, naming)

    def reject(self, sighting: int, *, force: bool = False) -> Sighting:
        """Remove an incorrect name from a sighting, and suppress it for that face from now on.

        `force` allows removing the person's last photos, if they came from this sighting.
        """
        log.get_sighting(self.store, sighting)  # raises NotFoundError before the models are loaded
        engine = self._get_engine()
        from streamrec.review.revisions import reject_name

        reject_name(engine, sighting, force=force)
        return log.get_sighting(self.store, sighting)

    def merge(self, stranger: int | Sequence[int], into: int) -> Stranger:
        """Move all sightings of one or more strangers to the stranger `into`, atomically."""
        return strangers.merge_strangers(self.store, stranger, into)

    def split(self, sightings: Sequence[int]) -> Stranger:
        """Move some of one stranger's sightings to a new stranger."""
        return strangers.split_stranger(self.store, sightings)

    def dismiss(self, stranger: int | Sequence[int], *, undo: bool = False) -> None:
        """Omit strangers from `strangers()`, also after new sightings. The log is unchanged."""
        strangers.set_dismissed(self.store, stranger, not undo)
