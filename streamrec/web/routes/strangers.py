"""Routes for reviewing strangers: the clusters of unidentified sightings."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from streamrec.values import Stranger
from streamrec.web.dependencies import RecognizerDependency
from streamrec.web.responses import create_list_response, create_record_response
from streamrec.web.schemas import (
    MAX_ID,
    IdField,
    IdPath,
    LimitQuery,
    RequestBody,
    create_list_model,
    create_record_model,
)

router = APIRouter(prefix="/api/strangers", tags=["Strangers"])

_IdList = Annotated[list[IdField], Field(min_length=1, max_length=10_000)]


class Merge(RequestBody):
    into: IdField


class BulkMerge(Merge):
    strangers: _IdList


class BulkDismissal(RequestBody):
    strangers: _IdList
    undo: bool = False


class Split(RequestBody):
    sightings: _IdList


@router.get("", response_model=create_list_model(Stranger))
def list_strangers(
    recognizer: RecognizerDependency,
    limit: LimitQuery = None,
    offset: Annotated[int, Query(ge=0, le=MAX_ID)] = 0,
    dismissed: Annotated[bool, Query(description="List only dismissed strangers.")] = False,
) -> Response:
    """List strangers, most recently seen first, as `strangers --json` does."""
    strangers = recognizer.strangers(limit=limit, offset=offset, dismissed=dismissed)
    return create_list_response(strangers)


@router.post("/split", response_model=create_record_model(Stranger))
def split_stranger(body: Split, recognizer: RecognizerDependency) -> Response:
    """Move `sightings` to a new stranger."""
    return create_record_response(recognizer.split(body.sightings))


@router.post("/merge", response_model=create_record_model(Stranger))
def merge_strangers(body: BulkMerge, recognizer: RecognizerDependency) -> Response:
    """Merge `strangers` into the stranger `into`. If one is missing, nothing changes."""
    return create_record_response(recognizer.merge(body.strangers, body.into))


@router.post("/dismiss", status_code=204)
def dismiss_strangers(body: BulkDismissal, recognizer: RecognizerDependency) -> None:
    """Hide `strangers` from the list. If one is missing, nothing changes."""
    recognizer.dismiss(body.strangers, undo=body.undo)


@router.get("/{id}", response_model=create_record_model(Stranger))
def get_stranger(id: IdPath, recognizer: RecognizerDependency) -> Response:
    """Return one stranger. `/api/sightings?stranger=` lists their sightings."""
    return create_record_response(recognizer.stranger(id))


@router.post("/{id}/merge", response_model=create_record_model(Stranger))
def merge_stranger(id: IdPath, body: Merge, recognizer: RecognizerDependency) -> Response:
    """Merge the stranger `id` into the stranger `into`."""
    return create_record_response(recognizer.merge(id, body.into))


@router.post("/{id}/dismiss", status_code=204)
def dismiss_stranger(id: IdPath, recognizer: RecognizerDependency, undo: bool = False) -> None:
    """Hide a stranger from the list. Their sightings remain in the log."""
    recognizer.dismiss(id, undo=undo)
