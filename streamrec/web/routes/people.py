"""Routes for the gallery: people and their enrolled photos."""

from typing import Annotated

from fastapi import APIRouter, File, Form, Response, UploadFile
from pydantic import BaseModel, Field

from streamrec.core.names import normalize_name
from streamrec.errors import ConflictError, NotFoundError
from streamrec.values import EnrolledPhoto, Person
from streamrec.web.dependencies import CONCURRENCY_LIMIT, RecognizerDependency
from streamrec.web.errors import create_problem
from streamrec.web.responses import create_list_response, create_record_response, declare_media_type
from streamrec.web.schemas import (
    EXISTING_DESCRIPTION,
    BoxForm,
    FaceChoiceForm,
    IdPath,
    Named,
    NameQuery,
    Refusal,
    create_list_model,
    create_record_model,
    parse_box,
)

router = APIRouter(prefix="/api", tags=["People"])


class PeopleMerge(Named):
    into: str = Field(description="The name that remains.")
    force: bool = Field(False, description="Merge even if the faces differ.")


class Enrolled(BaseModel):
    name: str
    added: int = 0
    duplicates: int = 0
    found: int = Field(default=0, description="Past unidentified sightings that got this name.")
    refused: list[Refusal] = []


@router.get("/people", response_model=create_list_model(Person))
def list_people(recognizer: RecognizerDependency) -> Response:
    """List the enrolled people, as `people --json` does."""
    return create_list_response(recognizer.people())


@router.post("/people", name="enroll", dependencies=CONCURRENCY_LIMIT)
def enroll_person(
    recognizer: RecognizerDependency,
    name: Annotated[str, Form()],
    photo: Annotated[list[UploadFile], File(description="One or more image files.")],
    face: FaceChoiceForm = None,
    box: BoxForm = None,
    force: Annotated[
        bool, Form(description="Accept a face that is small, blurred or another person's.")
    ] = False,
    existing: Annotated[bool | None, Form(description=EXISTING_DESCRIPTION)] = None,
) -> Enrolled:
    """Add a person, or add photos to a person. `refused` lists each rejected photo and why."""
    summary = Enrolled(name=normalize_name(name))
    selected_box = parse_box(box, face)
    for upload in photo:
        content = upload.file.read()  # Never a string: that would be opened as a path or URL.
        (result,) = recognizer.enroll_all(
            {summary.name: content}, face=face, box=selected_box, force=force, existing=existing
        )
        for error in result.refused:
            if isinstance(error, ConflictError | NotFoundError):  # About the name, not the photo.
                raise error
            problem = create_problem(error, content)
            summary.refused.append(Refusal(photo=upload.filename or "", **dict(problem)))
        if result.added or result.duplicates:
            # A later photo must not re-create a person who is forgotten during this request.
            summary.name, existing = result.name, True
        summary.added += result.added
        summary.duplicates += result.duplicates
        summary.found += result.found
    return summary


@router.post(
    "/people/merge", response_model=create_record_model(Person), dependencies=CONCURRENCY_LIMIT
)
def merge_people(body: PeopleMerge, recognizer: RecognizerDependency) -> Response:
    """Move the photos and sightings of `name` to the person `into`, and remove `name`."""
    return create_record_response(recognizer.merge_people(body.name, body.into, force=body.force))


@router.patch("/people", name="rename", response_model=create_record_model(Person))
def rename_person(name: NameQuery, body: Named, recognizer: RecognizerDependency) -> Response:
    """Rename a person in the gallery and in the log."""
    recognizer.rename(name, body.name)
    return create_record_response(recognizer.person(body.name))


@router.delete("/people", name="forget", status_code=204)
def forget_person(name: NameQuery, recognizer: RecognizerDependency) -> None:
    """Permanently delete a person, their photos and their sightings."""
    recognizer.forget(name)


@router.get("/people/portrait", name="portrait", **declare_media_type("image/jpeg"))
def get_portrait(name: NameQuery, recognizer: RecognizerDependency) -> Response:
    """Return a person's first enrolled face crop, or 204 if there is none."""
    if photos := recognizer.photos(name):
        return get_photo(photos[0].id, recognizer)
    return Response(status_code=204)


@router.get("/photos", response_model=create_list_model(EnrolledPhoto))
def list_photos(name: NameQuery, recognizer: RecognizerDependency) -> Response:
    """List a person's enrolled photos."""
    return create_list_response(recognizer.photos(name))


@router.get("/photos/{id}", **declare_media_type("image/jpeg"))
def get_photo(id: IdPath, recognizer: RecognizerDependency) -> Response:
    """Return the face crop of an enrolled photo."""
    return Response(recognizer.photo(id), media_type="image/jpeg")


@router.delete("/photos/{id}", status_code=204)
def remove_photo(id: IdPath, recognizer: RecognizerDependency) -> None:
    """Remove a photo, and the name from the sightings that only this photo matched."""
    recognizer.remove_photo(id)
