"""Conversion of exceptions to JSON error responses."""

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from streamrec.capture.images import read_image
from streamrec.errors import (
    ConflictError,
    EnrolmentError,
    NotFoundError,
    SourceError,
    StalePlanError,
    StreamrecError,
    UsageError,
)
from streamrec.web.images import encode_face_data_url
from streamrec.web.schemas import Choice, Problem, RemedyField

INTERNAL_ERROR_MESSAGE = "An internal error occurred; see the server's output for details."

_MODELS_ADVICE = "Install the models on the server, then restart it."
_STATUS_BY_ERROR_TYPE = {
    UsageError: 400,
    NotFoundError: 404,
    ConflictError: 409,  # Precedes its base class.
    StalePlanError: 409,
    SourceError: 422,
    EnrolmentError: 422,
}


def create_error_response(
    status_code: int, message: str, remedy: RemedyField | None = None
) -> JSONResponse:
    return _create_problem_response(status_code, Problem(error=message, remedy=remedy))


def create_library_error_response(
    error: StreamrecError, photo: bytes | None = None
) -> JSONResponse:
    status_codes = (
        status_code
        for error_type, status_code in _STATUS_BY_ERROR_TYPE.items()
        if isinstance(error, error_type)
    )
    return _create_problem_response(next(status_codes, 500), create_problem(error, photo))


def create_problem(error: StreamrecError, photo: bytes | None = None) -> Problem:
    """Describe `error`. Its face choices are cropped from `photo`, the upload that caused it."""
    problem = Problem(
        error=f"{error} {_MODELS_ADVICE}" if error.remedy == "models" else str(error),
        remedy=_get_remedy_field(error),
        name=error.name if isinstance(error, ConflictError) else None,
    )
    if photo and error.choices:
        image = read_image(photo)
        problem.choices = [
            Choice(box=choice.box, crop=encode_face_data_url(image, choice.box))
            for choice in error.choices
        ]
    return problem


def _create_problem_response(status_code: int, problem: Problem) -> JSONResponse:
    headers = {"WWW-Authenticate": "Bearer"} if status_code == 401 else None
    return JSONResponse(problem.model_dump(exclude_defaults=True), status_code, headers)


def _get_remedy_field(error: StreamrecError) -> RemedyField | None:
    """Return the request field for `error.remedy`, or None if the REST API has no such field."""
    match error.remedy:
        case "force" | "box" | "existing" as field:
            return field
        case _:
            return None


def register_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(StreamrecError)
    def handle_library_error(_request: Request, error: StreamrecError) -> JSONResponse:
        return create_library_error_response(error)

    @app.exception_handler(HTTPException)
    def handle_http_error(_request: Request, error: HTTPException) -> JSONResponse:
        response = create_error_response(error.status_code, f"{error.detail.rstrip('.')}.")
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(RequestValidationError)
    def handle_validation_error(_request: Request, error: RequestValidationError) -> JSONResponse:
        first_error = error.errors()[0]
        field = [part for part in first_error["loc"] if isinstance(part, str)][-1]
        reason = first_error["msg"].rstrip(".")
        message = f"The request's {field!r} is invalid: {reason[0].lower()}{reason[1:]}."
        return create_error_response(400, message)

    @app.exception_handler(Exception)
    def handle_unexpected_error(_request: Request, _error: Exception) -> JSONResponse:
        return create_error_response(500, INTERNAL_ERROR_MESSAGE)
