"""Conversion of sighting events to queued alerts."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from streamrec.errors import NotFoundError
from streamrec.outputs.alerts.cooldown import Arrival, ArrivalHistory
from streamrec.outputs.alerts.filtering import AlertFilter
from streamrec.outputs.alerts.pictures import encode_frame
from streamrec.store import alert_queries, outbox, people
from streamrec.store.database import Store
from streamrec.values import Event, Observation, Sighting, SightingEvidence

logger = logging.getLogger(__name__)


@dataclass
class _SightingState:
    sighting: Sighting
    evidence: SightingEvidence | None
    observation: Observation | None = None
    is_resolved: bool = False
    person_id: int | None = None
    """Valid if `is_resolved`. None denotes a stranger."""
    is_dismissed: bool = False
    announced_keys: set[str] = field(default_factory=set)
    is_suppressed: bool = False
    """Whether a cooldown applies to its name. The cooldown ends if its cause loses that name."""
    face_matches: dict[tuple[int, ...], bool] = field(default_factory=dict)


class AlertProducer:
    """Writes alerts to the outbox, with exactly one departure per arrival.

    Other threads may only assign `filters` and `stranger_delay_s`, and call `is_present`.
    """

    def __init__(self, store: Store) -> None:
        self.filters: Sequence[AlertFilter] = ()
        self.stranger_delay_s = 0.0
        self.dropped_count = 0
        """The number of alerts evicted from a full outbox."""
        self._store = store
        self._history = ArrivalHistory(store)
        self._states: dict[int, _SightingState] = {}  # open sightings, by id

    def handle_event(self, event: Event) -> None:
        sighting = event.sighting
        state = self._states.setdefault(sighting.id, _SightingState(sighting, event.evidence))
        if event.kind == "left":
            del self._states[sighting.id]
        self._read_observations(state)
        if sighting.name or not state.is_resolved or event.kind == "left":
            state.sighting = sighting
        if sighting.name:
            try:
                self._resolve_identity(state, people.get_person_id(self._store, sighting.name))
            except NotFoundError:
                # A concurrent rename or deletion: the sighting keeps its previous identity.
                logger.info("The name on sighting %d is no longer enrolled", sighting.id)
        elif event.kind == "left":
            self._resolve_identity(state, None)
        if event.kind == "left":
            outbox.enqueue_departure(self._store, sighting)

    def poll_open_sightings(self) -> bool:
        """Enqueue the arrivals that have become due without an event.

        Return False if no sighting was pending, which only an event can change.
        """
        pending = [
            state for state in self._states.values() if not state.is_resolved or state.is_suppressed
        ]
        if not pending:
            return False
        statuses = alert_queries.get_sighting_statuses(self._store, list(self._states))
        for state in pending:
            self._read_observations(state)
            status = statuses.get(state.sighting.id)
            if status is None:  # erased, so it gets no `left` event
                del self._states[state.sighting.id]
            elif status.in_view and status.person_id == state.person_id:
                is_due = status.duration_s >= self.stranger_delay_s
                if state.is_suppressed or is_due:
                    self._resolve_identity(state, state.person_id)
        return True

    def is_present(self, sighting_id: int, status: alert_queries.SightingStatus) -> bool:
        """Return whether an open sighting, of any process, counts for the occupancy sensors."""
        if status.person_id is not None:
            return True
        state = self._states.get(sighting_id)
        if state and state.is_resolved and state.person_id is None:
            return not state.is_dismissed
        return status.duration_s >= self.stranger_delay_s

    def _read_observations(self, state: _SightingState) -> None:
        """Resolve the sighting as a stranger at the first observation that excludes the gallery."""
        if state.evidence is None:
            return
        for observation in state.evidence.pop_observations():
            state.observation = observation
            if state.is_resolved or state.sighting.name:
                continue
            state.sighting = observation.sighting
            is_enabled = self.stranger_delay_s != float("inf") and any(
                alert_filter.includes_person(None) for alert_filter in self.filters
            )
            if (
                is_enabled
                and not state.sighting.name
                and state.evidence.excludes_gallery(observation)
            ):
                self._resolve_identity(state, None)

    def _resolve_identity(self, state: _SightingState, person_id: int | None) -> None:
        """Enqueue an arrival as `person_id`, after the departure of any previous identity."""
        if state.is_resolved and state.person_id != person_id:
            outbox.enqueue_departure(self._store, state.sighting)
            state.announced_keys.clear()
        elif state.is_resolved and not state.is_suppressed:
            return
        filters = [
            alert_filter
            for alert_filter in self.filters
            if alert_filter.includes_sighting(state.sighting, person_id)
        ]
        state.is_dismissed = person_id is None and self._matches_face(
            state, alert_queries.list_dismissed_sighting_ids(self._store) if filters else ()
        )
        state.is_resolved, state.person_id, state.is_suppressed = True, person_id, False
        if not state.is_dismissed:
            self._enqueue_arrival(state, filters)

    def _enqueue_arrival(self, state: _SightingState, filters: Sequence[AlertFilter]) -> None:
        """Enqueue at most one arrival per channel, for the first rule that is not in cooldown."""
        arrival = Arrival.from_sighting(state.sighting, state.person_id)
        matches_face, picture_kinds = partial(self._matches_face, state), {}
        for rule in (alert_filter.rule for alert_filter in filters):
            for address in rule.addresses:
                key = address.channel_key
                if key in state.announced_keys or key in picture_kinds:
                    continue
                if self._history.is_in_cooldown(key, arrival, rule.cooldown_s, matches_face):
                    state.is_suppressed = state.person_id is not None
                else:
                    picture_kinds[key] = rule.get_picture_kind(address)
        if not picture_kinds:
            return
        frame = state.evidence and state.evidence.frame
        frame_jpeg = (
            encode_frame(frame.image) if frame and "frame" in picture_kinds.values() else None
        )
        self.dropped_count += outbox.enqueue_arrival(
            self._store, picture_kinds, state.sighting, state.person_id, frame_jpeg
        )
        for key in picture_kinds:
            state.announced_keys.add(key)
            self._history.add_arrival(key, arrival)

    def _matches_face(self, state: _SightingState, sighting_ids: tuple[int, ...]) -> bool:
        if not (sighting_ids and state.evidence and state.observation):
            return False
        if sighting_ids not in state.face_matches:
            is_match = state.evidence.matches_sightings(state.observation, sighting_ids)
            state.face_matches[sighting_ids] = is_match
        return state.face_matches[sighting_ids]
