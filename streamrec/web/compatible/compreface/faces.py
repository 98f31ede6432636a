"""The routes for examples of subjects, which are enrolled photos."""

import math
from typing import Annotated, Any
from uuid import UUID

from fastapi import APIRouter, Depends, Response
from pydantic import Field

from streamrec.core.names import normalize_name
from streamrec.errors import NotFoundError
from streamrec.recognizer import Recognizer
from streamrec.web.compatible.compreface.fields import (
    IMAGE_DEPENDENCIES,
    ImageField,
    SubjectFields,
    require_fields,
)
from streamrec.web.compatible.compreface.image_ids import find_photo, format_image_id, require_photo
from streamrec.web.dependencies import RecognizerDependency
from streamrec.web.parameters import validate_parameter_names
from streamrec.web.schemas import RequestBody

router = APIRouter(prefix="/recognition/faces")


class _ExampleFields(SubjectFields):
    file: ImageField
    det_prob_threshold: float = Field(0, ge=0, le=1)
    """The enrolment checks replace it."""


class _SubjectFilter(RequestBody):
    subject: str | None = None


class _PageFields(_SubjectFilter):
    page: int = Field(0, ge=0)
    size: int = Field(20, ge=1)


@router.post("", status_code=201, dependencies=IMAGE_DEPENDENCIES)
def add_example(
    fields: Annotated[_ExampleFields, require_fields(_ExampleFields)],
    recognizer: RecognizerDependency,
) -> dict[str, str]:
    result = recognizer.enroll(fields.subject, fields.file)
    return _format_example(result.photo_ids[0], result.name)


@router.get("")
def list_examples(
    fields: Annotated[_PageFields, require_fields(_PageFields)], recognizer: RecognizerDependency
) -> dict[str, Any]:
    subject = fields.subject and normalize_name(fields.subject)
    photos = [
        (photo_id, name)
        for photo_id, name in recognizer.list_photo_owners().items()
        if not subject or name == subject
    ]
    start = fields.page * fields.size
    return {
        "faces": [_format_example(*photo) for photo in photos[start : start + fields.size]],
        "page_number": fields.page,
        "page_size": fields.size,
        "total_pages": math.ceil(len(photos) / fields.size),
        "total_elements": len(photos),
    }


@router.delete("")
def delete_subject_examples(
    fields: Annotated[_SubjectFilter, require_fields(_SubjectFilter)],
    recognizer: RecognizerDependency,
) -> dict[str, int]:
    """Delete the photos of one person, or of everyone. The people and their sightings remain."""
    if fields.subject is None:
        names = [person.name for person in recognizer.people()]
        return {"deleted": sum(map(recognizer.remove_all_photos, names))}
    try:
        return {"deleted": recognizer.remove_all_photos(fields.subject)}
    except NotFoundError:
        return {"deleted": 0}


@router.post("/delete", dependencies=[Depends(validate_parameter_names)])
def delete_examples(
    image_ids: list[UUID], recognizer: RecognizerDependency
) -> list[dict[str, str]]:
    photos = (find_photo(recognizer, image_id) for image_id in image_ids)
    return [_remove_photo(recognizer, *photo) for photo in photos if photo]


@router.delete("/{image_id}", dependencies=[require_fields()])
def delete_example(image_id: UUID, recognizer: RecognizerDependency) -> dict[str, str]:
    return _remove_photo(recognizer, *require_photo(recognizer, image_id))


@router.get("/{image_id}/img", dependencies=[require_fields()])
def download_example(image_id: UUID, recognizer: RecognizerDependency) -> Response:
    """Return the face crop as JPEG, or an empty body for an unknown id, as CompreFace does."""
    photo = find_photo(recognizer, image_id)
    return Response(recognizer.photo(photo[0]) if photo else b"", media_type="image/jpeg")


def _remove_photo(recognizer: Recognizer, photo_id: int, name: str) -> dict[str, str]:
    if recognizer.person(name).photos > 1:
        recognizer.remove_photo(photo_id)
    else:
        recognizer.remove_all_photos(name)
    return _format_example(photo_id, name)


def _format_example(photo_id: int, name: str) -> dict[str, str]:
    return {"image_id": format_image_id(photo_id), "subject": name}
