"""The result of a search. This module imports no numeric library."""

from collections.abc import Iterable

from streamrec.errors import StreamrecError
from streamrec.values import Found, Unsearched


class SearchResults(list[Found]):
    """The matching sightings, newest first, and what the search could not cover."""

    def __init__(self, matches: Iterable[Found], unsearched: list[Unsearched]) -> None:
        super().__init__(matches)
        self.unsearched = unsearched
        """The parts of the filtered log whose faces have expired."""
        self.refused: list[StreamrecError] = []
        """The error of each photo that was not used."""
