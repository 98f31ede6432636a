"""A request's fields. CompreFace merges the query string with a form or a JSON object."""

import base64
from collections import Counter
from typing import Annotated, Any

from fastapi import Depends, Request
from pydantic import BeforeValidator, TypeAdapter, ValidationError
from starlette.datastructures import UploadFile

from streamrec.web.body_limits import MAX_UPLOAD_FILES
from streamrec.web.compatible.compreface.errors import ErrorCode, create_error
from streamrec.web.compatible.results import ProtocolError
from streamrec.web.dependencies import CONCURRENCY_LIMIT
from streamrec.web.schemas import RequestBody

_JSON_OBJECT_ADAPTER = TypeAdapter(dict[str, Any])


def _read_image_content(value: object) -> object:
    if isinstance(value, UploadFile):
        return value.file.read()
    return base64.b64decode(value) if isinstance(value, str) else value


ImageField = Annotated[bytes, BeforeValidator(_read_image_content)]
"""An uploaded file, or its content in base64."""


class SubjectFields(RequestBody):
    subject: str


async def _read_fields(request: Request) -> dict[str, Any]:
    items: list[tuple[str, Any]] = [*request.query_params.multi_items()]
    if not request.headers.get("content-type", "").startswith("application/json"):
        items += (await request.form(max_files=MAX_UPLOAD_FILES)).multi_items()
    elif body := await request.body():
        try:
            items += _JSON_OBJECT_ADAPTER.validate_json(body).items()
        except ValidationError:
            message = "The request body must be a JSON object."
            raise create_error(ErrorCode.INCORRECT_ARGUMENT, message) from None
    for name, count in Counter(name for name, _ in items).items():
        if count > 1:
            message = f"The field {name!r} accepts one value, but has {count}."
            raise create_error(ErrorCode.INCORRECT_ARGUMENT, message)
    return dict(items)


IMAGE_DEPENDENCIES = [Depends(_read_fields), *CONCURRENCY_LIMIT]
"""For routes that decode images. A slow upload must not hold the semaphore."""


def require_fields(model: type[RequestBody] = RequestBody) -> Any:
    """Return a dependency that validates the fields as `model`. The default accepts no field."""

    async def validate_fields(fields: Annotated[dict[str, Any], Depends(_read_fields)]) -> Any:
        try:
            return model.model_validate(fields)
        except ValidationError as error:
            raise _convert_validation_error(error) from None

    return Depends(validate_fields)


def _convert_validation_error(error: ValidationError) -> ProtocolError:
    details = error.errors()[0]
    name, code = details["loc"][0], ErrorCode.INCORRECT_ARGUMENT
    if details["type"] == "missing":
        is_parameter = name in SubjectFields.model_fields
        code = (
            ErrorCode.MISSING_REQUEST_PARAMETER if is_parameter else ErrorCode.MISSING_REQUEST_PART
        )
    return create_error(code, f"The field {name!r} is invalid: {details['msg']}.")
