"""The recent arrival alerts, which suppress further alerts for the same person or stranger."""

from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from streamrec.store import alert_queries
from streamrec.store.database import Store
from streamrec.values import Sighting

_MAX_ARRIVAL_COUNT = 1000
"""Per source and channel."""
_MAX_COMPARED_COUNT = 200
"""A face is compared with this many of the latest strangers."""


@dataclass(frozen=True)
class Arrival:
    sighting_id: int
    source: str
    person_id: int | None
    time_s: float

    @classmethod
    def from_sighting(cls, sighting: Sighting, person_id: int | None) -> Self:
        # `start_s` restarts from 0 when a camera is reconfigured.
        time_s = sighting.started_at.timestamp() if sighting.started_at else sighting.start_s
        return cls(sighting.id, sighting.source, person_id, time_s)


class ArrivalHistory:
    """Keyed by channel and not by rule, so that it stays valid when the rules are replaced."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._arrivals = defaultdict[tuple[str, str], deque[Arrival]](
            lambda: deque(maxlen=_MAX_ARRIVAL_COUNT)
        )

    def add_arrival(self, channel_key: str, arrival: Arrival) -> None:
        self._arrivals[channel_key, arrival.source].append(arrival)

    def is_in_cooldown(
        self,
        channel_key: str,
        arrival: Arrival,
        cooldown_s: float,
        matches_face: Callable[[tuple[int, ...]], bool],
    ) -> bool:
        """Return whether the same person was announced within `cooldown_s` of `arrival`.

        A sighting whose name has changed since its alert does not count. For a stranger,
        `matches_face` receives the ids of the sightings of recently announced strangers.
        """
        recent_ids = [
            other.sighting_id
            for other in self._arrivals[channel_key, arrival.source]
            if other.person_id == arrival.person_id
            and other.sighting_id != arrival.sighting_id
            and abs(other.time_s - arrival.time_s) < cooldown_s
        ][-_MAX_COMPARED_COUNT:]
        if not recent_ids:
            return False
        statuses = alert_queries.get_sighting_statuses(self._store, recent_ids)
        valid_ids = [key for key in statuses if statuses[key].person_id == arrival.person_id]
        if arrival.person_id is not None:
            return bool(valid_ids)
        # A face that was in view at the same time is another person.
        current = alert_queries.get_sighting_statuses(self._store, [arrival.sighting_id])
        return matches_face(
            tuple(
                key
                for key in valid_ids
                if not any(map(statuses[key].overlaps_status, current.values()))
            )
        )
