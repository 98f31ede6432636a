"""Routes for playing the recording or the stored clip of a sighting."""

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse
from pydantic import Field

from streamrec.capture.container import read_metadata
from streamrec.capture.images import is_still_image
from streamrec.core.names import format_path
from streamrec.errors import NotFoundError
from streamrec.outputs.video.clips import encode_clip, encode_photo, get_geometry
from streamrec.recognizer import Recognizer
from streamrec.store.recordings import LoggedRecording, load_recording
from streamrec.web.dependencies import (
    CONCURRENCY_LIMIT,
    AccessControlDependency,
    RecognizerDependency,
)
from streamrec.web.responses import declare_media_type
from streamrec.web.schemas import IdPath, Link

router = APIRouter(prefix="/api/sightings/{id}", tags=["Timeline"])

_MEDIA_TYPE_BY_SUFFIX = {".webm": "video/webm", ".mkv": "video/webm", ".ogv": "video/ogg"}


class RecordingLink(Link):
    first_timestamp_s: float = Field(description="The file's timestamp at which `start_s` is 0.")
    is_photo: bool


@router.get(
    "/recording",
    name="sighting_recording",
    dependencies=CONCURRENCY_LIMIT,
    **declare_media_type("video/*"),
)
def get_recording(id: IdPath, recognizer: RecognizerDependency) -> Response:
    """Return the sighting's whole video file, with range request support, or its photo as JPEG."""
    recording = _require_recording(recognizer, id)
    path = recording.path
    if is_still_image(path):
        return Response(encode_photo(recording), media_type="image/jpeg")
    # Send a video media type for every suffix. Players detect the format from the content.
    media_type = _MEDIA_TYPE_BY_SUFFIX.get(path.suffix.lower(), "video/mp4")
    return FileResponse(path, media_type=media_type, filename=format_path(path.name))


@router.post("/recording/link", name="link_to_recording")
def create_recording_link(
    id: IdPath, recognizer: RecognizerDependency, access_control: AccessControlDependency
) -> RecordingLink:
    """Return a signed URL of the recording, for a browser's video or image element."""
    path = _require_recording(recognizer, id).path
    is_photo = is_still_image(path)
    return RecordingLink(
        url=access_control.sign_url(f"/api/sightings/{id}/recording"),
        first_timestamp_s=0 if is_photo else read_metadata(path).container_start_s,
        is_photo=is_photo,
    )


@router.get(
    "/clip", name="sighting_clip", dependencies=CONCURRENCY_LIMIT, **declare_media_type("video/mp4")
)
def get_clip(id: IdPath, recognizer: RecognizerDependency) -> Response:
    """Return a live sighting's stored clip, or at most ten seconds of a recording, as H.264."""
    if clip_path := recognizer.find_clip(id):
        return FileResponse(clip_path, media_type="video/mp4")
    recording = _require_clip_source(recognizer, id)
    clip = encode_clip(recording.path, recognizer.sighting(id), get_geometry(recording))
    return Response(clip, media_type="video/mp4")


@router.post("/clip/link", name="link_to_clip")
def create_clip_link(
    id: IdPath, recognizer: RecognizerDependency, access_control: AccessControlDependency
) -> Link:
    """Return a signed URL of the clip, for a browser's video element."""
    if not recognizer.find_clip(id):
        _require_clip_source(recognizer, id)
    return Link(url=access_control.sign_url(f"/api/sightings/{id}/clip"))


def _require_clip_source(recognizer: Recognizer, sighting_id: int) -> LoggedRecording:
    """Return the recording from which to cut the clip of a sighting that has no stored clip."""
    recording = _require_recording(
        recognizer, sighting_id, "has no clip: it is unfinished, has expired or was not kept"
    )
    if is_still_image(recording.path):
        raise NotFoundError(f"Sighting {sighting_id} has no clip: its source is a photo.")
    return recording


def _require_recording(
    recognizer: Recognizer,
    sighting_id: int,
    missing_reason: str = "has no recording: its source was not a file",
) -> LoggedRecording:
    recording = load_recording(recognizer.store, sighting_id)
    if recording is None:
        raise NotFoundError(f"Sighting {sighting_id} {missing_reason}.")
    if problem := recording.find_problem():
        raise NotFoundError(problem)
    return recording
