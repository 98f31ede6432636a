"""Routes that hide the faces in an uploaded video or photo."""

from typing import Annotated, Any, Literal, cast

from fastapi import APIRouter, Depends, Form, Request, Response, UploadFile
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from streamrec.capture.geometry import Geometry
from streamrec.errors import NotFoundError
from streamrec.records import record
from streamrec.values import RedactedFace
from streamrec.web.access import AccessControl
from streamrec.web.dependencies import AccessControlDependency, RecognizerDependency
from streamrec.web.redaction_jobs import RedactionJob, RedactionQueue
from streamrec.web.responses import declare_media_type
from streamrec.web.schemas import create_list_model

router = APIRouter(prefix="/api/redactions", tags=["Redaction"])

_FaceList: Any = create_list_model(RedactedFace)


async def _get_queue(request: Request) -> RedactionQueue:
    return cast(RedactionQueue, request.app.state.redaction_queue)


_QueueDependency = Annotated[RedactionQueue, Depends(_get_queue)]


class RedactionStatus(BaseModel):
    id: str
    source: str = Field(description="The name of the uploaded file.")
    is_video: bool
    state: Literal["running", "done", "failed"]
    progress: float = Field(description="From 0 to 1. It is 0 while an earlier job runs.")
    error: str | None = Field(description="With `done`, the damage in a partly decodable video.")
    faces: _FaceList = Field(default=[], description="As `redact --json` prints them.")
    missing_names: list[str] = Field(default=[], description="Kept, but not recognised.")
    output_url: str | None = Field(default=None, description="Signed; it needs no token.")
    contact_sheet_url: str | None = None


@router.post("", name="start_redaction", status_code=202)
def start_redaction(
    recognizer: RecognizerDependency,
    queue: _QueueDependency,
    access_control: AccessControlDependency,
    file: UploadFile,
    keep: Annotated[list[str] | None, Form(description="A person who stays visible.")] = None,
    rotate: Annotated[int, Form(description="Degrees clockwise: 0, 90, 180 or 270.")] = 0,
) -> RedactionStatus:
    """Start to hide every face in a video or photo, except those of the people in `keep`."""
    names = [recognizer.person(name).name for name in keep or ()]
    job = queue.submit_job(file.filename or "", file.file, names, Geometry(rotate).rotate)
    return _describe_job(job, access_control)


@router.get("", name="redactions")
def list_redactions(
    queue: _QueueDependency, access_control: AccessControlDependency
) -> list[RedactionStatus]:
    """List the redactions that have not expired, oldest first."""
    return [_describe_job(job, access_control) for job in queue.list_jobs()]


@router.get("/{id}", name="redaction")
def get_redaction(
    id: str, queue: _QueueDependency, access_control: AccessControlDependency
) -> RedactionStatus:
    """Return the progress or the result. A result expires after one hour."""
    return _describe_job(queue.get_job(id), access_control)


@router.delete("/{id}", name="delete_redaction", status_code=204)
def delete_redaction(id: str, queue: _QueueDependency) -> None:
    """Cancel a redaction, and delete its files from the server."""
    queue.delete_job(queue.get_job(id))


@router.get("/{id}/output", name="redaction_output", **declare_media_type("*/*"))
def get_output(id: str, queue: _QueueDependency) -> Response:
    """Return the redacted copy: an MP4, a JPEG, or a PNG for a PNG."""
    path = _require_done(queue.get_job(id)).output_path
    return FileResponse(path, filename=path.name)


@router.get("/{id}/contact-sheet", name="redaction_sheet", **declare_media_type("image/jpeg"))
def get_contact_sheet(id: str, queue: _QueueDependency) -> Response:
    """Return an overview of the copy: its visible faces, and evenly spaced frames."""
    return FileResponse(_require_done(queue.get_job(id)).sheet_path)


def _require_done(job: RedactionJob) -> RedactionJob:
    if job.result is None:
        raise NotFoundError(job.error or "The redaction has no output yet: it is still running.")
    return job


def _describe_job(job: RedactionJob, access_control: AccessControl) -> RedactionStatus:
    fields: dict[str, Any] = {"state": "failed" if job.is_finished else "running"}
    if job.is_finished and job.result:
        fields = {
            "state": "done",
            "faces": list(map(record, job.result.faces)),
            "missing_names": job.result.missing_names,
            "output_url": access_control.sign_url(f"{router.prefix}/{job.id}/output"),
            "contact_sheet_url": access_control.sign_url(f"{router.prefix}/{job.id}/contact-sheet"),
        }
    return RedactionStatus(
        id=job.id,
        source=job.file_name,
        is_video=job.is_video,
        progress=job.progress,
        error=job.error,
        **fields,
    )
