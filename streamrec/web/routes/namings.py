"""Routes that enrol a stranger or one unnamed sighting, preview that, and undo it."""

from collections.abc import Iterable

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from streamrec.values import Naming, NamingSample
from streamrec.web.dependencies import CONCURRENCY_LIMIT, RecognizerDependency
from streamrec.web.images import encode_data_url
from streamrec.web.responses import create_record_response
from streamrec.web.schemas import IdPath, NamedPerson, create_record_model

router = APIRouter(prefix="/api", tags=["Naming"], dependencies=CONCURRENCY_LIMIT)


class Preview(BaseModel):
    sighting: int
    crop: str = Field(description="The face as a JPEG data URL.")


@router.get("/strangers/{id}/preview")
def preview_stranger_naming(id: IdPath, recognizer: RecognizerDependency) -> list[Preview]:
    """List the faces that naming this stranger would enroll."""
    return _create_previews(recognizer.preview_naming(id))


@router.post("/strangers/{id}/name", response_model=create_record_model(Naming))
def name_stranger(id: IdPath, body: NamedPerson, recognizer: RecognizerDependency) -> Response:
    """Enroll a stranger and name their past sightings. An existing `name` adds to that person."""
    naming = recognizer.name(id, body.name, existing=body.existing, force=body.force)
    return create_record_response(naming)


@router.get("/sightings/{id}/preview")
def preview_sighting_naming(id: IdPath, recognizer: RecognizerDependency) -> list[Preview]:
    """List the faces that naming this sighting would enroll."""
    return _create_previews(recognizer.preview_sighting_naming(id))


@router.post("/sightings/{id}/name", response_model=create_record_model(Naming))
def name_sighting(id: IdPath, body: NamedPerson, recognizer: RecognizerDependency) -> Response:
    """Enroll the face of one unnamed sighting, which may still be in view."""
    naming = recognizer.name_sighting(id, body.name, existing=body.existing, force=body.force)
    return create_record_response(naming)


@router.post("/namings/{id}/undo", status_code=204)
def undo_naming(id: IdPath, recognizer: RecognizerDependency) -> None:
    """Remove the photos that a naming enrolled, and the name from the sightings that it named."""
    recognizer.undo_naming(id)


def _create_previews(samples: Iterable[NamingSample]) -> list[Preview]:
    return [
        Preview(sighting=sample.sighting, crop=encode_data_url(sample.crop)) for sample in samples
    ]
