"""The wall-clock time at which a recording starts, from its metadata or its file name."""

import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path
from typing import NamedTuple

from streamrec.core.names import format_path
from streamrec.core.times import parse_timezone

MIN_YEAR = 1981
"""A clock that was never set starts in 1904, 1970 or 1980."""
MAX_YEAR = 2099

_MAX_RECORDING_DURATION = timedelta(days=1)
_YEAR = r"(?P<year>19[89]\d|20\d\d)"
_TIME = (
    r"(?:\ at\ |_at_|\ ?-\ ?|[-_\ T.]{0,2})"
    # A one-digit hour needs separators, as in "9.30.00 AM".
    r"(?P<hour>\d\d|\d(?=[.:]\d\d[.:]))(?P<separator>[-_.:h]?)(?P<minute>\d\d)"
    r"(?:(?:(?P=separator)|m)(?P<second>\d\d)(?:[.,]?\d{3}|\.\d+)?)?(?!\d)"
    r"(?:[\s_]?(?P<meridiem>[AP]M)(?![a-z]))?"
    r"(?P<zone>Z(?![a-z])|[-_\ ]?UTC(?![-+]\d)|\+[01]\d:?[0-5]\d(?!\d))?"
)
_YEAR_FIRST_DATE = rf"(?<!\d){_YEAR}[-_.:/]?(?P<month>[01]\d)[-_.:/]?(?P<day>[0-3]\d)"
_YEAR_LAST_DATE = rf"(?<!\d)(?P<day>[0-3]\d)[-_.]?(?P<month>[0-3]\d)[-_.]?{_YEAR}"
_YEAR_FIRST_PATTERN = re.compile(_YEAR_FIRST_DATE + _TIME, re.IGNORECASE)
_YEAR_LAST_PATTERN = re.compile(_YEAR_LAST_DATE + _TIME, re.IGNORECASE)
_INCOMPLETE_PATTERNS = {
    rf"{_YEAR_FIRST_DATE}(?!\d)": "has a date without a valid time",
    r"(?<!\d)\d\d([-_.]?)[0-3]\d\1\d\d[-_ T]?[0-2]\d([-_.:]?)[0-5]\d\2[0-5]\d(?!\d)": (
        "has a two-digit year, so the order of year, month and day is unknown"
    ),
    r"(?<![\da-z])1[4-9]\d{8}(\d{3})?(?![\da-z])": "has a number that may or may not be Unix time",
}


class StartTimeWarning(UserWarning):
    """A recording indicates its start time, but ambiguously."""


class ClockReading(NamedTuple):
    """A time as a recorder wrote it."""

    time: datetime
    """Naive if the recorder stated no zone."""
    origin: str


@dataclass(frozen=True)
class StartTime:
    at: datetime | None
    origin: str
    """Where `at` was found, such as "the DAV header", or why it is None."""
    warning: str | None = None
    """A message for the user if the time is ambiguous."""

    def warn_if_ambiguous(self) -> None:
        if self.warning:
            warnings.warn(self.warning, StartTimeWarning, stacklevel=1)


def parse_tag_time(text: str) -> datetime | None:
    """Return the time in a metadata tag, or the earliest of several that FFmpeg has joined."""
    times = []
    for part in map(str.strip, text.split(";")):
        if ":" in part:  # a date alone is not a start time
            with suppress(ValueError):
                times.append(datetime.fromisoformat(re.sub(r"^(\d{4}):(\d\d):", r"\1-\2-", part)))
    valid_times = [time for time in times if MIN_YEAR <= time.year <= MAX_YEAR]
    return min(valid_times, key=datetime.timestamp, default=None)


def resolve_start_time(path: Path, reading: ClockReading | None, timezone: str | None) -> StartTime:
    """Interpret `reading`, or else the name of `path`.

    `timezone` applies to a time without a zone, which is otherwise local, and to one in UTC.
    """
    zone = None if timezone is None else parse_timezone(timezone)
    try:
        if reading := reading or _parse_file_name(path.stem):
            return StartTime(_apply_timezone(reading, zone), reading.origin)
    except _AmbiguousTimeError as error:
        warning = (
            f"The start time of {format_path(path)} is unknown, because {error}. "
            "Its sightings have only offsets unless you set its start time."
        )
        return StartTime(None, str(error), warning)
    return StartTime(None, "neither the metadata nor the file name has a time")


class _AmbiguousTimeError(Exception):
    pass


def _apply_timezone(reading: ClockReading, zone: tzinfo | None) -> datetime:
    time = reading.time
    if time.utcoffset() or (time.tzinfo and zone is None):
        return time
    first_s, second_s = (time.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
    if first_s != second_s:
        raise _AmbiguousTimeError(
            f"{time:%Y-%m-%d %H:%M:%S} in {reading.origin} is "
            f"{'repeated' if first_s < second_s else 'skipped'} by daylight saving time"
        )
    return datetime.fromtimestamp(first_s, UTC).astimezone(zone)


def _parse_file_name(name: str) -> ClockReading | None:
    times = list(_iter_valid_times(_YEAR_FIRST_PATTERN, name, "month", "day"))
    if not times:
        day_first = list(_iter_valid_times(_YEAR_LAST_PATTERN, name, "month", "day"))
        month_first = list(_iter_valid_times(_YEAR_LAST_PATTERN, name, "day", "month"))
        if day_first and month_first and day_first[0] != month_first[0]:
            raise _AmbiguousTimeError("the file name does not show which number is the month")
        times = day_first or month_first
    if not times:
        for pattern, problem in _INCOMPLETE_PATTERNS.items():
            if re.search(pattern, name):
                raise _AmbiguousTimeError(f"the file name {problem}")
        return None
    # Recorders name an export by its start and its end.
    duration = times[-1].replace(tzinfo=None) - times[0].replace(tzinfo=None)
    if not timedelta(0) <= duration <= _MAX_RECORDING_DURATION:
        raise _AmbiguousTimeError("the file name has several times that are not a start and an end")
    is_utc = name.startswith("PXL_")  # Google's camera app
    return ClockReading(times[0].replace(tzinfo=UTC) if is_utc else times[0], "the file name")


def _iter_valid_times(
    pattern: re.Pattern[str], name: str, month_group: str, day_group: str
) -> Iterator[datetime]:
    for match in pattern.finditer(name):
        if not (match["second"] or match["separator"] in (":", "h", "-", ".")):
            continue  # four digits after a date are as likely a sequence number
        hour, zone = int(match["hour"]), match["zone"] or ""
        if match["meridiem"]:
            hour = hour % 12 + (12 if match["meridiem"].upper() == "PM" else 0)
        with suppress(ValueError):
            yield datetime.fromisoformat(
                f"{match['year']}-{match[month_group]}-{match[day_group]}T{hour:02}:"
                f"{match['minute']}:{match['second'] or '00'}"
                f"{zone if zone.startswith('+') else zone and 'Z'}"
            )
