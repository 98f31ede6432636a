"""Routes for guided enrolment at a camera."""

import itertools
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, UploadFile
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from streamrec.capture.images import read_image
from streamrec.errors import NotFoundError, UsageError
from streamrec.store import people
from streamrec.web.dependencies import CONCURRENCY_LIMIT, RecognizerDependency, RegistryDependency
from streamrec.web.enrolment_session import EnrolmentSession, Progress
from streamrec.web.schemas import IdPath, NamedPerson

router = APIRouter(prefix="/api/enrolments", tags=["Enrolling at a camera"])

MAX_ACTIVE_SESSIONS = 8
_MAX_FINISHED_SESSIONS = 100
_session_ids = itertools.count(1)


class Start(NamedPerson):
    camera: int | None = Field(
        None, description="The id of a server camera. Omit it to upload frames instead."
    )


async def _get_session(id: IdPath, request: Request) -> EnrolmentSession:
    sessions: dict[int, EnrolmentSession] = request.app.state.enrolment_sessions
    if id not in sessions:
        raise NotFoundError(f"No enrolment has the id {id}.")
    return sessions[id]


SessionDependency = Annotated[EnrolmentSession, Depends(_get_session)]


@router.post("", status_code=201)
async def start_enrolment(
    body: Start, recognizer: RecognizerDependency, registry: RegistryDependency, request: Request
) -> Progress:
    """Start a guided enrolment like `enroll NAME 0`. Poll it or upload frames until `done`."""
    body.name = await run_in_threadpool(
        people.resolve_name, recognizer.store, body.name, body.existing, force=body.force
    )
    watcher = None
    if body.camera is not None:
        status = registry.get_status(body.camera)
        if not status.live or status.state != "up":
            raise UsageError(f"Source {status.source} is not delivering live frames.")
        watcher = registry.get_watcher(body.camera)
    # No lock is needed: the dictionary is modified only on the event loop.
    sessions: dict[int, EnrolmentSession] = request.app.state.enrolment_sessions
    finished_ids = [session_id for session_id, session in sessions.items() if session.progress.done]
    if len(sessions) - len(finished_ids) >= MAX_ACTIVE_SESSIONS:
        raise HTTPException(429, f"At most {MAX_ACTIVE_SESSIONS} enrolments can run concurrently.")
    for session_id in finished_ids[:-_MAX_FINISHED_SESSIONS]:
        del sessions[session_id]
    session_id = next(_session_ids)
    sessions[session_id] = EnrolmentSession(session_id, recognizer, body, watcher)
    return sessions[session_id].progress


@router.get("/{id}", name="enrolment_progress")
def get_enrolment_progress(session: SessionDependency) -> Progress:
    """Return the prompt to display. At a server camera, each request captures one frame."""
    return session.poll_progress()


@router.post("/{id}/frames", name="send_frame", dependencies=CONCURRENCY_LIMIT)
def upload_frame(session: SessionDependency, photo: UploadFile) -> Progress:
    """Upload the next frame of the client's camera. It must not be mirrored."""
    session.submit_frame(read_image(photo.file.read()))
    return session.poll_progress()


@router.delete("/{id}", status_code=204)
def cancel_enrolment(session: SessionDependency) -> None:
    """Cancel the enrolment without adding a photo."""
    session.cancel_enrolment()
