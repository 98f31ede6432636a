"""The hours and weekdays in which a rule applies."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Self

from streamrec.core.times import parse_timezone
from streamrec.errors import UsageError

_WEEKDAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MINUTES_PER_DAY = 24 * 60
_TIME_PATTERN = r"([01]?\d|2[0-3]|24(?=:00)):([0-5]\d)"


@dataclass(frozen=True)
class Schedule:
    """A daily interval of wall-clock time. It belongs to the weekday on which it starts."""

    start_minute: int
    duration_minutes: int
    weekday_indices: frozenset[int]
    timezone: tzinfo | None

    @classmethod
    def from_text(cls, hours: str | None, weekdays: Sequence[str], timezone: str | None) -> Self:
        start_minute, end_minute = (0, _MINUTES_PER_DAY) if hours is None else _parse_hours(hours)
        return cls(
            start_minute,
            (end_minute - start_minute) % _MINUTES_PER_DAY or _MINUTES_PER_DAY,
            frozenset(map(_parse_weekday, weekdays or _WEEKDAY_NAMES)),
            None if timezone is None else parse_timezone(timezone),
        )

    def includes_time(self, time: datetime) -> bool:
        local_time = time.astimezone(self.timezone)
        day_offset, elapsed_minutes = divmod(
            60 * local_time.hour + local_time.minute - self.start_minute, _MINUTES_PER_DAY
        )
        start_weekday = (local_time.weekday() + day_offset) % len(_WEEKDAY_NAMES)
        return elapsed_minutes < self.duration_minutes and start_weekday in self.weekday_indices


def _parse_hours(hours: str) -> tuple[int, int]:
    if match := re.fullmatch(f"{_TIME_PATTERN} ?- ?{_TIME_PATTERN}", hours):
        start, end = (60 * int(match[group]) + int(match[group + 1]) for group in (1, 3))
        if start != end and start < _MINUTES_PER_DAY:
            return start, end
    raise UsageError(f'`hours` must be two different times such as "22:00-06:00", not {hours!r}.')


def _parse_weekday(weekday: str) -> int:
    for index, name in enumerate(_WEEKDAY_NAMES):
        if weekday.lower() in (name, name[:3]):
            return index
    raise UsageError(f'`weekdays` must contain days such as "mon" or "Monday", not {weekday!r}.')
