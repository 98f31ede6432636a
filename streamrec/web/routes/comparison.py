"""Routes that detect and compare faces without the gallery."""

from typing import Annotated

from fastapi import APIRouter, File, Form, Response, UploadFile
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from streamrec.core.settings import DEFAULT_FALSE_MATCH_RATE
from streamrec.errors import EnrolmentError, SourceError
from streamrec.values import Box, Comparison
from streamrec.web.dependencies import CONCURRENCY_LIMIT, RecognizerDependency
from streamrec.web.errors import create_problem
from streamrec.web.responses import create_list_response, create_record_response
from streamrec.web.schemas import BoxForm, FaceChoiceForm, Refusal, create_record_model, parse_box

router = APIRouter(prefix="/api", tags=["Photos"], dependencies=CONCURRENCY_LIMIT)


class DetectedFace(BaseModel):
    box: Box
    confidence: float = Field(description="The detector's confidence from 0 to 1.")
    landmarks: list[tuple[float, float]] = Field(description="Eyes, nose tip and mouth corners.")
    embedding: list[float] = Field(description="A unit vector, or empty if `embed` is false.")
    model_id: str = Field(description="Only embeddings with the same value are comparable.")


@router.post("/detect", response_model=list[DetectedFace])
def detect_faces(
    recognizer: RecognizerDependency,
    photo: UploadFile,
    embed: Annotated[bool, Form(description="Compute the embeddings.")] = True,
) -> Response:
    """Return the faces in one photo, largest first, as `detect --json` does."""
    return create_list_response(recognizer.detect_faces(photo.file.read(), embed=embed))


@router.post(
    "/compare", response_model=create_record_model(Comparison), responses={422: {"model": Refusal}}
)
def compare_faces(
    recognizer: RecognizerDependency,
    a: Annotated[UploadFile, File(description="The first image.")],
    b: Annotated[UploadFile, File(description="The second image.")],
    false_match_rate: Annotated[
        float, Form(description="The fraction of pairs of different people that may match.")
    ] = DEFAULT_FALSE_MATCH_RATE,
    face: FaceChoiceForm = None,
    box_a: BoxForm = None,
    box_b: BoxForm = None,
) -> Response:
    """Return whether two photos show one person. In an error, `photo` is `a` or `b`."""
    faces = []
    for parameter, upload, box in (("a", a, box_a), ("b", b, box_b)):
        content, region, label = upload.file.read(), parse_box(box, None), f"Image {parameter}"
        try:
            faces.append(recognizer.select_face(content, face=face, box=region, label=label))
        except (EnrolmentError, SourceError) as error:
            refusal = Refusal(photo=parameter, **dict(create_problem(error, content)))
            return JSONResponse(refusal.model_dump(exclude_defaults=True), 422)
    return create_record_response(
        recognizer.compare_faces(faces[0], faces[1], false_match_rate=false_match_rate)
    )
