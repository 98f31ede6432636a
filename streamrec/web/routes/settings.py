"""Routes for the retention periods and the downloadable models."""

from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from streamrec.embedding import choice
from streamrec.store.retention import MAX_RETENTION_DAYS
from streamrec.values import ModelFile
from streamrec.web.dependencies import RecognizerDependency
from streamrec.web.responses import create_list_response
from streamrec.web.schemas import RequestBody, create_list_model

router = APIRouter(prefix="/api", tags=["Settings"])

_Days = Annotated[int, Field(ge=0, le=MAX_RETENTION_DAYS, strict=True)]


class Retention(BaseModel):
    stranger_days: int = Field(description="Days for which unnamed sightings keep their faces.")
    named_days: int | None = Field(description="The same for named sightings; null is unlimited.")
    kept_recording_count: int = Field(description="The recordings whose faces do not expire.")


class RetentionUpdate(RequestBody):
    stranger_days: _Days | None = None
    named_days: _Days | None = Field(None, description="null is unlimited; omit it for no change.")
    keep_faces: bool | None = Field(
        None, description="Exempt all logged recordings from expiry, or end every exemption."
    )


@router.get("/retention")
def get_retention(recognizer: RecognizerDependency) -> Retention:
    """Return the retention periods of the sightings' face crops."""
    return Retention(
        stranger_days=recognizer.stranger_days,
        named_days=recognizer.named_days,
        kept_recording_count=recognizer.kept_recording_count,
    )


@router.patch("/retention")
def update_retention(body: RetentionUpdate, recognizer: RecognizerDependency) -> Retention:
    """Set the given periods, and erase the face crops that are older. The log's rows remain."""
    is_unlimited = "named_days" in body.model_fields_set and body.named_days is None
    recognizer.prune(
        stranger_days=body.stranger_days,
        named_days="forever" if is_unlimited else body.named_days,
        keep_faces=body.keep_faces,
    )
    return get_retention(recognizer)


@router.get("/models", response_model=create_list_model(ModelFile))
def list_models(recognizer: RecognizerDependency) -> Response:
    """List the downloadable models, as `models --json` does. This downloads nothing."""
    return create_list_response(choice.list_models(recognizer.settings))
