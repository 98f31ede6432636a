"""Rejection of unknown and repeated request parameters, which FastAPI would ignore."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args, get_origin

from fastapi import Request, params
from fastapi.dependencies.models import Dependant
from fastapi.dependencies.utils import get_flat_params

from streamrec.errors import UsageError

_MAX_QUOTED_LENGTH = 80


async def validate_parameter_names(request: Request) -> None:
    """Check the query string and the form against the parameters that the route declares."""
    dependant = request.scope["route"].dependant
    query_types = {
        field.alias: field.field_info.annotation
        for field in get_flat_params(dependant)
        if isinstance(field.field_info, params.Query)
    }
    _validate_names("query parameter", request.query_params.multi_items(), query_types)
    form_types = {
        field.alias: field.field_info.annotation
        for field in _iter_body_fields(dependant)
        if isinstance(field.field_info, params.Form)
    }
    if form_types:
        form = await request.form()  # FastAPI has already parsed and cached it.
        _validate_names("form field", form.multi_items(), form_types)


def _iter_body_fields(dependant: Dependant) -> Iterator[Any]:
    """Yield the body parameters of a route, including those that its dependencies declare."""
    yield from dependant.body_params
    for dependency in dependant.dependencies:
        yield from _iter_body_fields(dependency)


def _validate_names(
    kind: str, items: Sequence[tuple[str, object]], type_by_name: Mapping[str, Any]
) -> None:
    for name, count in Counter(name for name, _ in items).items():
        if name not in type_by_name:
            accepted_names = ", ".join(sorted(type_by_name)) or "none"
            raise UsageError(
                f"The {kind} {name[:_MAX_QUOTED_LENGTH]!r} is unknown; this route accepts "
                f"{accepted_names}."
            )
        if count > 1 and not _is_list_type(type_by_name[name]):
            raise UsageError(f"The {kind} {name!r} accepts one value, but has {count}.")


def _is_list_type(annotation: Any) -> bool:
    """Return whether `annotation` is `list[T]` or a union that contains it."""
    return any(get_origin(member) is list for member in (annotation, *get_args(annotation)))
