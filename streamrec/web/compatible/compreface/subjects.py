"""The routes for subjects, which are enrolled people."""

from typing import Annotated

from fastapi import APIRouter

from streamrec.errors import ConflictError
from streamrec.web.compatible.compreface.fields import SubjectFields, require_fields
from streamrec.web.dependencies import RecognizerDependency

router = APIRouter(prefix="/recognition/subjects")


class _RenameFields(SubjectFields):
    api_endpoint: str = ""
    """The Python SDK repeats the old name here."""


@router.get("", dependencies=[require_fields()])
def list_subjects(recognizer: RecognizerDependency) -> dict[str, list[str]]:
    return {"subjects": [person.name for person in recognizer.people()]}


@router.post("", status_code=201)
def add_subject(
    fields: Annotated[SubjectFields, require_fields(SubjectFields)],
    recognizer: RecognizerDependency,
) -> dict[str, str]:
    return {"subject": recognizer.create_person(fields.subject).name}


@router.put("/{name:path}")
def rename_subject(
    name: str,
    fields: Annotated[_RenameFields, require_fields(_RenameFields)],
    recognizer: RecognizerDependency,
) -> dict[str, bool]:
    """Rename a person, or merge them into the person who has the new name."""
    try:
        recognizer.rename(name, fields.subject)
    except ConflictError as error:
        recognizer.merge_people(name, error.name)
    return {"updated": True}


@router.delete("", dependencies=[require_fields()])
def delete_all_subjects(recognizer: RecognizerDependency) -> dict[str, int]:
    people = recognizer.people()
    for person in people:
        recognizer.forget(person.name)
    return {"deleted": len(people)}


@router.delete("/{name:path}", dependencies=[require_fields()])
def delete_subject(name: str, recognizer: RecognizerDependency) -> dict[str, str]:
    recognizer.forget(name)
    return {"subject": name}
