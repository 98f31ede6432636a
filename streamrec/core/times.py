"""Parsing of user-supplied times."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo

from streamrec.errors import UsageError

type TimeArgument = datetime | str | None
"""A datetime (local time if naive), or text in a format that `parse_time` accepts."""

_SECONDS_PER_UNIT = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DURATION_TERM = re.compile(r"(\d+(?:\.\d+)?) ?([smhdw]) ?")
_DAY_OFFSETS = {"today": 0, "yesterday": 1}
_MIN_YEAR = 1901  # an earlier year is a typing error, and can overflow date arithmetic


def parse_timezone(text: str) -> tzinfo:
    """Return the zone for an IANA name such as Europe/Berlin, or an offset such as +01:00."""
    with suppress(ValueError, LookupError, OSError, TypeError):
        if re.fullmatch(r"[-+]\d\d(:?\d\d)?", text):
            return datetime.fromisoformat(f"2000-01-01T00:00{text}").tzinfo or UTC
        return ZoneInfo(text)
    raise UsageError(
        f"timezone must be a name such as Europe/Berlin or an offset such as +01:00, not {text!r}."
    )


def resolve_time(
    value: TimeArgument, *, end_of_day: bool = False, timezone: tzinfo | None = None
) -> datetime | None:
    """Parse `value` if it is text; otherwise return it, in `timezone` if it is naive."""
    if isinstance(value, str):
        return parse_time(value, end_of_day=end_of_day, timezone=timezone)
    return value and value.replace(tzinfo=value.tzinfo or timezone)


def parse_time(
    text: str,
    *,
    end_of_day: bool = False,
    now: datetime | None = None,
    timezone: tzinfo | None = None,
) -> datetime:
    """Parse a date, a local time, ISO 8601, or a duration before `now` such as `2h`, into UTC.

    A date without a time is the start of that day, or with `end_of_day` the start of the next.
    A duration is elapsed time: `1d` is 24 hours, also across a daylight saving time transition.
    Local times are in `timezone`, by default the system's.
    """
    now = now or datetime.now(UTC)
    try:
        parsed_time = _parse_text(text.strip(), end_of_day, now, timezone)
        if parsed_time.year >= _MIN_YEAR:
            return parsed_time.astimezone(UTC)
    except UsageError:
        raise
    except ValueError, OverflowError:
        pass
    raise UsageError(
        f"{text!r} is not a time; use a format such as 2027-03-14, '2027-03-14 09:30', 09:30, "
        "2027-03-14T09:30+01:00, yesterday, or a duration before now such as 90m, 2h or 7d."
    )


def _parse_text(text: str, end_of_day: bool, now: datetime, timezone: tzinfo | None) -> datetime:
    keyword, today = text.lower(), now.astimezone(timezone).date()
    if keyword == "now":
        return now
    if text and not _DURATION_TERM.sub("", text):
        duration_s = sum(
            float(count) * _SECONDS_PER_UNIT[unit] for count, unit in _DURATION_TERM.findall(text)
        )
        return now.astimezone(UTC) - timedelta(seconds=duration_s)
    if keyword in _DAY_OFFSETS or re.fullmatch(r"\d{4}-?\d\d-?\d\d", text):
        if keyword in _DAY_OFFSETS:
            day = today - timedelta(_DAY_OFFSETS[keyword])
        else:
            day = date.fromisoformat(text)
        midnight = datetime.combine(day + timedelta(end_of_day), time(), timezone)
        # A skipped midnight resolves to 01:00, and a repeated one to its first occurrence.
        return _compute_utc_candidates(midnight)[0]
    if re.match(r"\d\d?:", text):
        text = f"{today}T{text if text[1] != ':' else '0' + text}"
    parsed_time = datetime.fromisoformat(text)
    return parsed_time if parsed_time.tzinfo else _convert_to_utc(parsed_time, timezone)


def _compute_utc_candidates(local_time: datetime) -> list[datetime]:
    """Return the UTC times for `fold` 0 and 1. They differ only during a clock transition."""
    return [
        datetime.fromtimestamp(local_time.replace(fold=fold).timestamp(), UTC) for fold in (0, 1)
    ]


def _convert_to_utc(local_time: datetime, timezone: tzinfo | None) -> datetime:
    first, second = _compute_utc_candidates(local_time.replace(tzinfo=timezone))
    if first < second:
        raise UsageError(
            f"The local time {local_time} is ambiguous because the clocks were set back; use "
            f"{first.astimezone(timezone).isoformat()} or "
            f"{second.astimezone(timezone).isoformat()}."
        )
    if first > second:
        raise UsageError(
            f"The local time {local_time} does not exist because the clocks were set forward."
        )
    return first
