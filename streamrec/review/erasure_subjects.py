"""The choice of an erasure plan for a subject. Only a search for a face loads the models."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from streamrec.core.dependencies import translate_import_errors
from streamrec.enrolment.options import EnrolmentOptions
from streamrec.errors import UsageError
from streamrec.store import erasure_plans, log, people
from streamrec.store.database import Store
from streamrec.store.erasure_plans import ErasurePlan

if TYPE_CHECKING:
    from streamrec.capture.images import ImageSource
    from streamrec.recognition.engine import Engine


def plan_erasure(
    store: Store,
    get_engine: Callable[[], Engine],
    group_strangers: Callable[[], object],
    *,
    name: str | None,
    stranger: int | None,
    sighting: int | Sequence[int] | None,
    photo: ImageSource | None,
    options: EnrolmentOptions,
    named_only: bool,
) -> ErasurePlan:
    if sum(subject is not None for subject in (name, stranger, sighting, photo)) != 1:
        raise UsageError("Specify exactly one of a name, a stranger, sightings and a photo.")
    if photo is None and (options.face or options.box):
        raise UsageError("A face or a box can be selected only in a photo.")
    if name is None and named_only:
        raise UsageError("Only the erasure of a name can be limited to named data.")
    if sighting is not None:
        sighting_ids = [sighting] if isinstance(sighting, int) else sighting
        return erasure_plans.plan_sightings(store, sighting_ids)
    if stranger is not None:
        group_strangers()
        return erasure_plans.plan_stranger(store, stranger)
    if name is not None:
        name = people.get_person(store, name).name
    if named_only:
        return erasure_plans.plan_person(store, name)
    if photo is None and not log.has_unnamed_faces(store):
        plan = erasure_plans.plan_person(store, name)
    else:
        engine = get_engine()
        with translate_import_errors():
            from streamrec.review.erasure import plan_by_face
        plan = plan_by_face(engine, name, photo, options)
    gaps = log.list_unsearched(store, log.LogFilter(unknown=True))
    return replace(plan, unsearched=sum(gap.sighting_count for gap in gaps))
