"""DeepStack's face API. `CompatibilityMiddleware` has already parsed each request's form."""

from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from typing import Annotated, Any, cast

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import JSONResponse
from pydantic import Field, TypeAdapter, ValidationError
from starlette.datastructures import FormData, UploadFile

from streamrec.capture.images import read_image
from streamrec.errors import (
    EnrolmentError,
    NoFaceError,
    NotFoundError,
    SourceError,
    StreamrecError,
)
from streamrec.values import Face
from streamrec.web.compatible.results import ProtocolError, compute_confidence, format_corners
from streamrec.web.dependencies import CONCURRENCY_LIMIT, RecognizerDependency
from streamrec.web.parameters import validate_parameter_names

PATH_PREFIX = "/v1/vision/face"

_NO_IMAGE_MESSAGE = "No valid image file found"
_CONFIDENCE_ADAPTER = TypeAdapter[float](Annotated[float, Field(le=1)])


def translate_error(status_code: int, problem: Mapping[str, Any]) -> ProtocolError | None:
    """Return DeepStack's form of a native error response, or None if `problem` has that form."""
    if "success" in problem:
        return None
    if status_code == 401:
        return _create_error("Incorrect api key", 401, "api_key must be the server's token.")
    return _create_error(problem["error"], 400 if status_code in (409, 422) else status_code)


def _create_error(message: str, status_code: int = 400, detail: str = "") -> ProtocolError:
    """`detail` is our own explanation, where DeepStack defines the text of `message`."""
    body = {"success": False, "error": message, "duration": 0}
    return ProtocolError(status_code, body | ({"detail": detail} if detail else {}))


def _create_response(**fields: object) -> Response:
    return JSONResponse({"success": True, **fields, "duration": 0})


async def _translate_image_errors() -> AsyncIterator[None]:
    try:
        yield
    except SourceError as error:
        raise _create_error("invalid image", detail=str(error)) from error


async def _get_form(request: Request) -> FormData:
    form = cast(FormData, request.state.form)
    for name in ("userid", "min_confidence"):
        _check_single_value(form, name)
    return form


def _check_single_value(form: FormData, name: str) -> None:
    if (count := len(form.getlist(name))) > 1:
        raise _create_error(f"The form field {name!r} accepts one value, but has {count}.")


_FormDependency = Annotated[FormData, Depends(_get_form)]

router = APIRouter(
    prefix=PATH_PREFIX,
    dependencies=[Depends(validate_parameter_names), Depends(_translate_image_errors)],
)


@router.post("", dependencies=CONCURRENCY_LIMIT)
def detect_faces(form: _FormDependency, recognizer: RecognizerDependency) -> Response:
    min_confidence, image = _parse_min_confidence(form), read_image(_read_image_field(form))
    predictions = [
        {"confidence": confidence, **format_corners(face.box, image.shape)}
        for face in recognizer.detect_faces(image, embed=False)
        if (confidence := compute_confidence(face.confidence)) >= min_confidence
    ]
    return _create_response(predictions=predictions)


@router.post("/recognize", dependencies=CONCURRENCY_LIMIT)
def recognize_faces(form: _FormDependency, recognizer: RecognizerDependency) -> Response:
    min_confidence, image = _parse_min_confidence(form), read_image(_read_image_field(form))
    predictions = [
        _format_identity(face, min_confidence) | format_corners(face.box, image.shape)
        for face in recognizer.identify(image)
    ]
    return _create_response(predictions=predictions)


@router.post("/register", dependencies=CONCURRENCY_LIMIT)
def register_face(form: _FormDependency, recognizer: RecognizerDependency) -> Response:
    photos, name = _read_all_images(form), _get_userid(form)
    try:
        result = recognizer.enroll(name, photos)
    except EnrolmentError as error:
        raise _select_refusal(error) from error
    is_new = recognizer.person(result.name).photos == result.added
    refusals = {"refused": list(map(str, result.refused))} if result.refused else {}
    return _create_response(message="face added" if is_new else "face updated", **refusals)


@router.post("/match", dependencies=CONCURRENCY_LIMIT)
def match_faces(form: _FormDependency, recognizer: RecognizerDependency) -> Response:
    photos = _read_all_images(form)
    if len(photos) == 1:
        raise _create_error("expected two image files, only one found")
    if len(photos) > 2:
        raise _create_error("only two images allowed")
    try:
        comparison = recognizer.compare_faces(photos[0], photos[1])
    except NoFaceError as error:  # DeepStack sets no error status here.
        raise _create_error("no face found", 200, str(error)) from error
    return _create_response(similarity=compute_confidence(comparison.score, comparison.same))


@router.post("/list")
def list_faces(recognizer: RecognizerDependency) -> Response:
    return _create_response(faces=[person.name for person in recognizer.people()])


@router.post("/delete")
def delete_face(form: _FormDependency, recognizer: RecognizerDependency) -> Response:
    with suppress(NotFoundError):
        recognizer.forget(_get_userid(form))
    return _create_response()


def _format_identity(face: Face, min_confidence: float) -> dict[str, Any]:
    if face.name and (confidence := compute_confidence(face.score or 0)) >= min_confidence:
        return {"confidence": confidence, "userid": face.name}
    return {"confidence": 0, "userid": "unknown"}


def _select_refusal(error: EnrolmentError) -> StreamrecError | ProtocolError:
    """Return the error that represents an enrolment in which every image was refused."""
    if error.remedy or not error.refusals:
        return error
    if all(isinstance(refusal, EnrolmentError) for refusal in error.refusals):
        return _create_error("no face detected")
    return error.refusals[0]


def _get_userid(form: FormData) -> str:
    if isinstance(userid := form.get("userid"), str) and userid:
        return userid
    raise _create_error("userid not specified")


def _parse_min_confidence(form: FormData) -> float:
    try:
        return _CONFIDENCE_ADAPTER.validate_python(form.get("min_confidence") or 0)
    except ValidationError:
        detail = "min_confidence must be a number of at most 1."
        raise _create_error("Invalid value for min_confidence", detail=detail) from None


def _read_image_field(form: FormData) -> bytes:
    _check_single_value(form, "image")
    if isinstance(upload := form.get("image"), UploadFile):
        return upload.file.read()
    raise _create_error(_NO_IMAGE_MESSAGE)


def _read_all_images(form: FormData) -> list[bytes]:
    """Return the content of every file. DeepStack accepts them under any field name."""
    uploads = [value for _, value in form.multi_items() if isinstance(value, UploadFile)]
    if not uploads:
        raise _create_error(_NO_IMAGE_MESSAGE)
    return [upload.file.read() for upload in uploads]
