"""The query parameters that select sightings, shared by the list, the search and the exports."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import tzinfo
from itertools import chain, islice
from typing import Annotated, Any

from fastapi import Depends, Query
from pydantic import Field

from streamrec.core.times import parse_timezone, resolve_time
from streamrec.recognizer import Recognizer
from streamrec.values import Sighting
from streamrec.web.schemas import MAX_ID, IdField

_MAX_FILTER_VALUES = 1000

NamesQuery = Annotated[
    list[str] | None, Query(max_length=_MAX_FILTER_VALUES, description="May be repeated.")
]
SourceQuery = Annotated[
    list[Annotated[str, Field(max_length=4096, pattern=r"^[^\x00]*$")]] | None,
    Query(
        max_length=_MAX_FILTER_VALUES,
        description="A camera, a recording or a directory. May be repeated.",
    ),
]
TimeQuery = Annotated[
    str | None, Query(description="An ISO 8601 date or time, or a duration before now such as 2h.")
]


@dataclass
class Filters:
    name: NamesQuery = None
    unknown: Annotated[bool, Query(description="Only strangers.")] = False
    stranger: Annotated[int | None, Query(ge=0, le=MAX_ID)] = None
    source: SourceQuery = None
    since: TimeQuery = None
    until: TimeQuery = None
    id: Annotated[
        list[IdField] | None,
        Query(max_length=_MAX_FILTER_VALUES, description="A sighting. May be repeated."),
    ] = None
    timezone: Annotated[
        str | None,
        Query(description="The zone of the returned times, and of times without a UTC offset."),
    ] = None

    def parse_timezone(self) -> tzinfo | None:
        return None if self.timezone is None else parse_timezone(self.timezone)

    def build_arguments(self) -> dict[str, Any]:
        """Return the filters as keyword arguments of `Recognizer.sightings`."""
        timezone = self.parse_timezone()
        return {
            "name": self.name,
            "unknown": self.unknown,
            "stranger": self.stranger,
            "source": self.source,
            "since": resolve_time(self.since, timezone=timezone),
            "until": resolve_time(self.until, end_of_day=True, timezone=timezone),
            "ids": self.id,
        }


@dataclass
class LogQuery(Filters):
    """The filters, and the parameters that apply only to listing the log."""

    newest_first: bool = False
    in_view: Annotated[bool, Query(description="Include ongoing sightings.")] = False

    def query_sightings(
        self, recognizer: Recognizer, after: int | None = None
    ) -> Iterator[Sighting]:
        """Start the query now, so that an invalid filter raises before the status code is sent."""
        sightings = recognizer.sightings(
            **self.build_arguments(), newest_first=self.newest_first, after=after
        )
        prefetched = chain(list(islice(sightings, 1)), sightings)
        return (sighting for sighting in prefetched if self.in_view or not sighting.in_view)


FiltersDependency = Annotated[Filters, Depends()]
LogQueryDependency = Annotated[LogQuery, Depends()]
