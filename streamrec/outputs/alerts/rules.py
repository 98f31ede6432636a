"""An alert rule, and its parsing from an `[[alert]]` table."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from streamrec.core.names import normalize_name
from streamrec.errors import UsageError
from streamrec.outputs.alerts.address import Address, parse_addresses
from streamrec.outputs.alerts.schedule import Schedule

STRANGERS_KEYWORD = "strangers"
_PICTURE_KINDS = ("face", "frame", "none")
_LIST_FIELDS = ("webhooks", "notify", "people", "except_people", "cameras", "weekdays")
_TEXT_FIELDS = ("name", "mqtt", "hours", "timezone", "picture")
_KEY_ALIASES = {"except": "except_people", "webhook": "webhooks"}


@dataclass(frozen=True, kw_only=True)
class AlertRule:
    """Which arrivals are sent to which destinations. An empty condition matches everything."""

    name: str = ""
    webhooks: Sequence[str] = field(default=(), repr=False)
    mqtt: str | None = field(default=None, repr=False)
    notify: Sequence[str] = field(default=(), repr=False)
    """Apprise URLs. A rule without any destination uses those of its `AlertPlan`."""
    people: Sequence[str] = ()
    """Enrolled names and the keyword "strangers"."""
    except_people: Sequence[str] = ()
    cameras: Sequence[str] = ()
    """Values of `Sighting.source`."""
    hours: str | None = None
    """An interval such as "22:00-06:00", which excludes its end."""
    weekdays: Sequence[str] = ()
    timezone: str | None = None
    """The zone of `hours` and `weekdays`; by default the system's."""
    cooldown_s: float = 60
    picture: str | None = None
    """`face`, `frame` or `none`. The default is `face` for `notify`, and otherwise `none`."""

    def __post_init__(self) -> None:
        for name in _LIST_FIELDS:
            value = getattr(self, name)
            items = [value] if isinstance(value, str) else value
            if not isinstance(items, Sequence) or not all(isinstance(x, str) for x in items):
                raise UsageError(f"`{name}` must be a string or a list of strings.")
            object.__setattr__(self, name, tuple(items))
        for name in _TEXT_FIELDS:
            if not isinstance(getattr(self, name), str | None):
                raise UsageError(f"`{name}` must be a string.")
        cooldown_s = self.cooldown_s
        is_number = isinstance(cooldown_s, int | float) and not isinstance(cooldown_s, bool)
        if not (is_number and cooldown_s >= 0):  # also rejects NaN
            raise UsageError(f"`cooldown_s` must be 0 seconds or more, not {cooldown_s!r}.")
        if self.picture not in (None, *_PICTURE_KINDS):
            raise UsageError(f"`picture` must be face, frame or none, not {self.picture!r}.")
        for name in (*self.people, *self.except_people):
            normalize_name(name)  # validates it
        _ = self.schedule, self.addresses  # parsing validates them

    @cached_property
    def schedule(self) -> Schedule:
        return Schedule.from_text(self.hours, self.weekdays, self.timezone)

    @cached_property
    def addresses(self) -> list[Address]:
        return parse_addresses(self.webhooks, self.mqtt, self.notify)

    def build_description(self) -> dict[str, Any]:
        """Return the rule without credentials. An infinite `cooldown_s` becomes None."""
        return {
            "name": self.name,
            "people": list(self.people),
            "except_people": list(self.except_people),
            "cameras": list(self.cameras),
            "hours": self.hours,
            "weekdays": list(self.weekdays),
            "timezone": self.timezone,
            "cooldown_s": self.cooldown_s if math.isfinite(self.cooldown_s) else None,
            "picture": self.picture,
            "destinations": [address.label for address in self.addresses],
        }

    def get_picture_kind(self, address: Address) -> str:
        return self.picture or ("face" if address.kind == "notify" else "none")


def parse_alert_table(table: Mapping[str, Any]) -> AlertRule:
    """Return the rule of one `[[alert]]` table. A `UsageError` names the invalid key."""
    arguments: dict[str, Any] = {}
    known_keys = (*_LIST_FIELDS, *_TEXT_FIELDS, "cooldown_s")
    for key, value in table.items():
        name = _KEY_ALIASES.get(key, key)
        if name not in known_keys:
            raise UsageError(f"`{key}` is not a key of a rule; use {', '.join(known_keys)}.")
        if name in arguments:
            raise UsageError(f"`{key}` repeats a key that is given under another name.")
        arguments[name] = value
    return AlertRule(**arguments)
