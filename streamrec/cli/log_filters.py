"""The options that select sightings, shared by `log`, `search` and `attendance`."""

from collections.abc import Mapping
from typing import Annotated, Any

from typer import Option

from streamrec.cli.option_groups import OptionGroup, select_given_options
from streamrec.cli.options import TIME_FORMATS_HELP

NamesOption = Annotated[
    list[str] | None,
    Option("--name", metavar="NAME", help="Only this person. May be repeated."),
]
SourcesOption = Annotated[
    list[str] | None,
    Option(
        "--source",
        metavar="SOURCE",
        help="Only this camera, recording or directory. May be repeated.",
    ),
]
UntilOption = Annotated[
    str | None, Option(metavar="TIME", help="The end time. A date includes its whole day.")
]


def _collect_filters(
    names: NamesOption = None,
    unknown_only: Annotated[bool, Option("--unknown", help="Only strangers.")] = False,
    stranger_id: Annotated[
        int | None, Option("--stranger", metavar="ID", help="Only this ID from `strangers`.")
    ] = None,
    sources: SourcesOption = None,
    since: Annotated[
        str | None, Option(metavar="TIME", help=f"The start time: {TIME_FORMATS_HELP}.")
    ] = None,
    until: UntilOption = None,
    sighting_ids: Annotated[
        list[int] | None, Option("--id", metavar="ID", help="Only this sighting. May be repeated.")
    ] = None,
) -> Mapping[str, Any]:
    """Return the filters that were given, as keyword arguments of `Recognizer.sightings`."""
    return select_given_options(
        name=names or None,
        unknown=unknown_only or None,
        stranger=stranger_id,
        source=sources,
        since=since,
        until=until,
        ids=sighting_ids or None,
    )


FilterOptions = Annotated[Mapping[str, Any], OptionGroup(_collect_filters)]
