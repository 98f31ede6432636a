"""Routes for the log: sightings, their thumbnails, outages and sources."""

import json
from itertools import batched, islice
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import JSONResponse

from streamrec.core.names import format_path
from streamrec.records import record
from streamrec.store.recordings import get_recording_path
from streamrec.values import Outage, Sighting
from streamrec.web.dependencies import RecognizerDependency
from streamrec.web.log_filters import LogQueryDependency, SourceQuery, TimeQuery
from streamrec.web.responses import (
    create_array_stream,
    create_list_response,
    create_record_response,
    declare_media_type,
)
from streamrec.web.schemas import (
    MAX_ID,
    IdPath,
    LimitQuery,
    create_list_model,
    create_record_model,
)

router = APIRouter(prefix="/api", tags=["Timeline"])

_RECORDS_PER_CHUNK = 500


@router.get("/sightings", response_model=create_list_model(Sighting))
def list_sightings(
    recognizer: RecognizerDependency,
    query: LogQueryDependency,
    limit: LimitQuery = None,
    after: Annotated[
        int | None, Query(ge=0, le=MAX_ID, description="The last id of the previous page.")
    ] = None,
) -> Response:
    """Stream the records of `log --json` as one array, oldest first. `in_view` adds that field."""
    timezone = query.parse_timezone()
    records = (
        record(sighting, timezone) | ({"in_view": sighting.in_view} if query.in_view else {})
        for sighting in query.query_sightings(recognizer, after)
    )
    batches = batched(islice(records, limit), _RECORDS_PER_CHUNK, strict=False)
    return create_array_stream(json.dumps(batch, ensure_ascii=False)[1:-1] for batch in batches)


@router.get("/sightings/{id}", response_model=create_record_model(Sighting))
def get_sighting(id: IdPath, recognizer: RecognizerDependency) -> Response:
    """Return one sighting, with `in_view`, `has_clip`, `recording_path` and `recorded`."""
    sighting, path = recognizer.sighting(id), get_recording_path(recognizer.store, id)
    extra_fields = {
        "in_view": sighting.in_view,
        "has_clip": bool(recognizer.find_clip(id)),
        "recorded": bool(recognizer.recording(id)),
        "recording_path": path and format_path(path),
    }
    return JSONResponse(record(sighting) | extra_fields)


@router.post("/sightings/{id}/reject", response_model=create_record_model(Sighting))
def reject_sighting(
    id: IdPath,
    recognizer: RecognizerDependency,
    force: Annotated[bool, Query(description="Allow removing the person's last photos.")] = False,
) -> Response:
    """Remove an incorrect name from a sighting, and prevent the same false match in future."""
    return create_record_response(recognizer.reject(id, force=force))


@router.get(
    "/sightings/{id}/thumbnail", name="sighting_thumbnail", **declare_media_type("image/jpeg")
)
def get_thumbnail(id: IdPath, recognizer: RecognizerDependency) -> Response:
    """Return the sighting's best face crop, or 204 if it has expired."""
    jpeg = recognizer.thumbnail(id)
    return Response(jpeg, media_type="image/jpeg") if jpeg else Response(status_code=204)


@router.get("/outages", response_model=create_list_model(Outage))
def list_outages(
    recognizer: RecognizerDependency,
    source: SourceQuery = None,
    since: TimeQuery = None,
    until: TimeQuery = None,
    limit: LimitQuery = None,
) -> Response:
    """List when cameras were down or not watched, oldest first. `limit` keeps the latest."""
    outages = recognizer.outages(source=source, since=since, until=until)
    return create_list_response(outages[-(limit or 0) :])


@router.get("/sources")
def list_sources(recognizer: RecognizerDependency) -> list[str]:
    """List the cameras and recordings in the log, most recently watched first."""
    return recognizer.sources()
