"""CompreFace's error codes, and the conversion of our errors to them."""

from collections.abc import AsyncIterator, Mapping
from enum import IntEnum
from typing import Any

from streamrec.errors import (
    ConflictError,
    EnrolmentError,
    NoFaceError,
    NotFoundError,
    SourceError,
    StreamrecError,
    UsageError,
)
from streamrec.web.compatible.results import ProtocolError

PATH_PREFIX = "/api/v1/"


class ErrorCode(IntEnum):
    """From `CommonExceptionCode.java`."""

    UNDEFINED = 0
    MODEL_NOT_FOUND = 10
    UNAVAILABLE_FILE_EXTENSION = 21
    NO_FACES_FOUND = 28
    TOO_MANY_FACES = 31
    MISSING_REQUEST_PARAMETER = 33
    MISSING_REQUEST_PART = 34
    INCORRECT_ARGUMENT = 36
    FACES_SERVICE_EXCEPTION = 41
    SUBJECT_NOT_FOUND = 42
    SUBJECT_ALREADY_EXISTS = 43
    EMBEDDING_NOT_FOUND = 44


_CODE_BY_STATUS = {400: ErrorCode.INCORRECT_ARGUMENT, 500: ErrorCode.FACES_SERVICE_EXCEPTION}


def create_error(code: ErrorCode, message: object, status_code: int = 400) -> ProtocolError:
    return ProtocolError(status_code, {"message": str(message), "code": code})


def create_no_face_error() -> ProtocolError:
    return create_error(ErrorCode.NO_FACES_FOUND, "No face is found in the given image")


def translate_error(status_code: int, problem: Mapping[str, Any]) -> ProtocolError | None:
    """Return CompreFace's form of a native error response, or None if `problem` has that form."""
    if "code" in problem:
        return None
    if status_code == 401:
        return create_error(ErrorCode.MODEL_NOT_FOUND, "x-api-key must be the server's token.", 401)
    code = _CODE_BY_STATUS.get(status_code, ErrorCode.UNDEFINED)
    return create_error(code, problem["error"], status_code)


async def translate_library_errors() -> AsyncIterator[None]:
    try:
        yield
    except (EnrolmentError, NotFoundError, SourceError) as error:
        raise _convert_error(error) from error


def _convert_error(error: StreamrecError) -> ProtocolError:
    match error:
        case EnrolmentError(refusals=[refusal]):
            return _convert_error(refusal)
        case NotFoundError():
            return create_error(ErrorCode.SUBJECT_NOT_FOUND, error, 404)
        case ConflictError():
            return create_error(ErrorCode.SUBJECT_ALREADY_EXISTS, error)
        case StreamrecError(remedy="box"):
            return create_error(ErrorCode.TOO_MANY_FACES, error)
        case StreamrecError(remedy="force") | UsageError():
            return create_error(ErrorCode.INCORRECT_ARGUMENT, error)
        case NoFaceError() | EnrolmentError():  # the only refusal of an image without a remedy
            return create_no_face_error()
        case _:
            return create_error(ErrorCode.UNAVAILABLE_FILE_EXTENSION, error)
