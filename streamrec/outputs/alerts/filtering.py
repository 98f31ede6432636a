"""Rules with their names resolved to person ids, which are stable across a rename."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from streamrec.outputs.alerts.rules import STRANGERS_KEYWORD, AlertRule
from streamrec.store.alert_names import resolve_alert_names
from streamrec.store.database import Store
from streamrec.values import Sighting


@dataclass(frozen=True)
class AlertFilter:
    """The conditions of `rule`. The person id None denotes strangers."""

    rule: AlertRule
    person_ids: frozenset[int | None] | None
    """None includes everyone."""
    excluded_ids: frozenset[int | None]
    unknown_names: Sequence[str]
    """The names in `rule` that denote nobody, as after `forget`."""

    @classmethod
    def from_rule(cls, store: Store, rule: AlertRule) -> Self:
        names = [name for name in (*rule.people, *rule.except_people) if name != STRANGERS_KEYWORD]
        ids_by_name = {STRANGERS_KEYWORD: None, **resolve_alert_names(store, names)}
        person_ids, excluded_ids = (
            frozenset(ids_by_name[name] for name in selected_names if name in ids_by_name)
            for selected_names in (rule.people, rule.except_people)
        )
        unknown_names = [name for name in names if name not in ids_by_name]
        return cls(rule, person_ids if rule.people else None, excluded_ids, unknown_names)

    def includes_person(self, person_id: int | None) -> bool:
        is_selected = self.person_ids is None or person_id in self.person_ids
        return is_selected and person_id not in self.excluded_ids

    def includes_source(self, source: str) -> bool:
        return not self.rule.cameras or source in self.rule.cameras

    def includes_sighting(self, sighting: Sighting, person_id: int | None) -> bool:
        return (
            self.includes_person(person_id)
            and self.includes_source(sighting.source)
            and self.rule.schedule.includes_time(sighting.started_at or sighting.logged_at)
        )


def format_unknown_name(name: str) -> str:
    return f"An alert rule names {name!r}, who is not enrolled; that name matches nobody."
