"""Request parameters and response models that several routers share."""

from functools import cache
from typing import Annotated, Any, Literal, get_type_hints

from fastapi import Form, Path, Query
from pydantic import BaseModel, ConfigDict, Field, create_model

from streamrec.enrolment.options import FaceChoice
from streamrec.errors import UsageError
from streamrec.records import FIELDS
from streamrec.values import Box

MAX_ID = 2**63 - 1
EXISTING_DESCRIPTION = (
    "true: the person must be enrolled, or the status is 404. false: the name must be free, or "
    "the status is 409. By default, both are accepted."
)
_BOX_PATTERN = r"^(-?[0-9]{1,6},){2}[1-9][0-9]{0,5},[1-9][0-9]{0,5}$"

# FastAPI and pydantic inspect these aliases, so they are not `type` statements.
RemedyField = Literal["force", "box", "existing", "reload"]
IdPath = Annotated[int, Path(ge=0, le=MAX_ID)]
IdField = Annotated[int, Field(ge=0, le=MAX_ID)]
LimitQuery = Annotated[int | None, Query(ge=1, le=10**9)]
NameQuery = Annotated[
    str, Query(description="A query parameter, because a name may contain any character.")
]
FaceChoiceForm = Annotated[
    FaceChoice | None, Form(description="The face to select if the photo has several.")
]
BoxForm = Annotated[
    str | None, Form(pattern=_BOX_PATTERN, description="x,y,w,h of the face to select, in pixels.")
]


class RequestBody(BaseModel):
    """The base class of JSON request bodies. An unknown key is an error."""

    model_config = ConfigDict(extra="forbid")


class Named(RequestBody):
    name: str


class NamedPerson(Named):
    existing: bool | None = Field(None, description=EXISTING_DESCRIPTION)
    force: bool = Field(False, description="Skip the checks of the face's quality and identity.")


class Choice(BaseModel):
    box: Box
    crop: str = Field(description="The face as a JPEG data URL.")


class Problem(BaseModel):
    error: str = Field(description="A message that can be shown to a user.")
    remedy: RemedyField | None = Field(
        default=None, description="The request field that can resolve the error, or `reload`."
    )
    choices: list[Choice] = Field(default=[], description="The faces that `box` can select.")
    name: str | None = Field(default=None, description="The enrolled spelling of a taken name.")


class Refusal(Problem):
    photo: str


class Link(BaseModel):
    url: str = Field(description="A signed path that is valid for one hour without the token.")


@cache
def create_record_model(value_type: type) -> Any:
    """Return the pydantic model of `record(value)` for a value of `value_type`."""
    type_hints = get_type_hints(value_type)
    fields: dict[str, Any] = {field: type_hints[field] for field in FIELDS[value_type]}
    return create_model(value_type.__name__, **fields)


def create_list_model(value_type: type) -> Any:
    """Return the response model of an array of `value_type` records."""
    return list[create_record_model(value_type)]  # type: ignore[misc]


def parse_box(box: BoxForm, face: FaceChoiceForm) -> Box | None:
    """Parse the `box` form field, which is mutually exclusive with `face`."""
    if box and face:
        raise UsageError("The fields 'face' and 'box' cannot be used together.")
    return Box(*map(int, box.split(","))) if box else None
