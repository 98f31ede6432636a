"""The search for a person's unnamed sightings, for an erasure plan."""

from streamrec.capture.images import ImageSource
from streamrec.enrolment.options import EnrolmentOptions
from streamrec.enrolment.similarity import FaceVectors
from streamrec.recognition.engine import Engine
from streamrec.review.search import TemplateSearch, extract_query_templates
from streamrec.store import erasure_plans
from streamrec.store.erasure_plans import ErasurePlan
from streamrec.values import Templates

_ERASURE_FPIR_FACTOR = 0.1
"""A false match is erased irreversibly. One that passes only the threshold of `search` is kept."""


def plan_by_face(
    engine: Engine, name: str | None, photo: ImageSource | None, options: EnrolmentOptions
) -> ErasurePlan:
    """Plan to erase `name` or whomever `photo` shows, with the unnamed sightings that match."""
    templates = []
    if photo is not None:
        templates.append(extract_query_templates(engine, photo, options))
        name = _identify_person(engine, templates[0])
    if name is not None:
        templates += engine.load_templates(name)
    if not templates:
        return erasure_plans.plan_person(engine.store, name)
    search = TemplateSearch(engine, templates)
    match_ids = search.find_matches(_ERASURE_FPIR_FACTOR).keys()
    found_ids = erasure_plans.add_cluster_members(engine.store, match_ids)
    weak_ids = search.find_matches(excluded_ids=found_ids).keys()
    return erasure_plans.plan_person(engine.store, name, found_ids, weak_ids)


def _identify_person(engine: Engine, templates: Templates) -> str | None:
    fpir = _ERASURE_FPIR_FACTOR * engine.settings.false_name_rate
    matcher = engine.create_rejection_aware_matcher(engine.get_snapshot().gallery, fpir)
    probe = FaceVectors.from_templates(templates, band=0, quality=1).to_probe()
    return matcher.match_probe(probe, []).name
