"""Routes for data requests and backups."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from fastapi import APIRouter, File, Form, Request, Response, UploadFile
from fastapi.responses import JSONResponse
from pydantic import Field, create_model

from streamrec.core.output_files import make_file_stem
from streamrec.errors import EnrolmentError
from streamrec.recognizer import Recognizer
from streamrec.store import erasure
from streamrec.values import Sighting
from streamrec.web.dependencies import (
    CONCURRENCY_LIMIT,
    AccessControlDependency,
    RecognizerDependency,
)
from streamrec.web.errors import create_library_error_response
from streamrec.web.responses import DownloadResponse, create_link, declare_media_type
from streamrec.web.schemas import (
    BoxForm,
    FaceChoiceForm,
    IdField,
    Link,
    NameQuery,
    RequestBody,
    create_list_model,
    parse_box,
)

router = APIRouter(prefix="/api", tags=["Personal data"])

_CHUNK_BYTES = 2**20
_BACKUP_MEDIA_TYPE = "application/vnd.sqlite3"
_PlanModel: Any = create_model(
    "ErasurePlan",
    name=str | None,
    photos=int,
    sightings=create_list_model(Sighting),
    matches=create_list_model(Sighting),
    kept=create_list_model(Sighting),
    clips=int,
    unsearched=int,
    digest=str,
)


class ErasureConfirmation(RequestBody):
    digest: str = Field(description="The plan's `digest`.")
    name: str | None = Field(None, description="The plan's `name`.")
    sightings: list[IdField] = Field([], description="The plan's; may be omitted with a `name`.")
    matches: list[IdField] = Field([], description="Those of the plan's `matches` to erase.")


@router.post("/erasures/plan", response_model=_PlanModel, dependencies=CONCURRENCY_LIMIT)
def plan_erasure(
    recognizer: RecognizerDependency,
    name: Annotated[str | None, Form()] = None,
    stranger: Annotated[int | None, Form()] = None,
    sighting: Annotated[list[int] | None, Form(description="May be repeated.")] = None,
    photo: Annotated[UploadFile | None, File()] = None,
    face: FaceChoiceForm = None,
    box: BoxForm = None,
    named_only: Annotated[bool, Form(description="Do not search for unnamed sightings.")] = False,
) -> Response:
    """List what `forget --dry-run` does, for one of `name`, `stranger`, `sighting` and `photo`."""
    content = photo.file.read() if photo else None
    try:
        plan = recognizer.plan_erasure(
            name,
            stranger=stranger,
            sighting=sighting,
            photo=content,
            face=face,
            box=parse_box(box, face),
            named_only=named_only,
        )
    except EnrolmentError as error:
        return create_library_error_response(error, content)
    return JSONResponse(plan.to_record())


@router.post("/erasures", status_code=204)
def confirm_erasure(body: ErasureConfirmation, recognizer: RecognizerDependency) -> None:
    """Permanently erase what a plan lists. If that has changed, erase nothing and return 409."""
    erasure.erase_confirmed(recognizer.store, body.name, body.sightings, body.matches, body.digest)


@router.get("/people/export", **declare_media_type("application/zip"))
def export_person(name: NameQuery, recognizer: RecognizerDependency) -> Response:
    """Stream the ZIP file of `export`."""
    chunks = recognizer.create_export(name).iter_chunks()
    return DownloadResponse(chunks, f"{make_file_stem(name)}.zip", "application/zip")


@router.post("/people/export/link")
def create_person_export_link(
    request: Request,
    name: NameQuery,
    recognizer: RecognizerDependency,
    access_control: AccessControlDependency,
) -> Link:
    """Return a signed URL of a person's export, for a browser download."""
    recognizer.person(name)  # A browser does not display the error of a download.
    return create_link(request, access_control)


@router.get("/backup", dependencies=CONCURRENCY_LIMIT, **declare_media_type(_BACKUP_MEDIA_TYPE))
def download_backup(recognizer: RecognizerDependency) -> Response:
    """Stream the file of `backup`. It needs as much free space as the database takes."""
    return DownloadResponse(_iter_backup_chunks(recognizer), "faces-backup.db", _BACKUP_MEDIA_TYPE)


@router.post("/backup/link")
def create_backup_link(request: Request, access_control: AccessControlDependency) -> Link:
    """Return a signed URL of a backup, for a browser download."""
    return create_link(request, access_control)


def _iter_backup_chunks(recognizer: Recognizer) -> Iterator[bytes]:
    """Use the database's directory: the system's temporary one may be on an unencrypted disk."""
    with TemporaryDirectory(prefix=".streamrec-", dir=recognizer.store.path.parent) as directory:
        recognizer.create_backup(path := Path(directory, "backup.db"))
        with path.open("rb") as file:
            yield from iter(partial(file.read, _CHUNK_BYTES), b"")
