from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamrec.core.times import parse_time, parse_timezone
from streamrec.errors import UsageError

NOW = datetime(2027, 3, 28, 10, tzinfo=UTC)  # noon in Berlin on the first day of summer time


@pytest.mark.parametrize(
    ("text", "expected_utc"),
    [
        ("now", "2027-03-28 10:00"),
        ("90m", "2027-03-28 08:30"),
        ("1d", "2027-03-27 10:00"),
        ("1d 1.5h", "2027-03-27 08:30"),
        ("today", "2027-03-27 23:00"),
        ("Yesterday", "2027-03-26 23:00"),
        ("2027-07-01", "2027-06-30 22:00"),
        ("2027-01-01 09:30", "2027-01-01 08:30"),
        ("1:30", "2027-03-28 00:30"),
        ("03:30", "2027-03-28 01:30"),
        ("2027-10-31T02:30+01:00", "2027-10-31 01:30"),
        ("2027-10-31T02:30:00Z", "2027-10-31 02:30"),
    ],
)
def test_supported_formats_are_parsed(berlin_timezone, text, expected_utc):
    assert parse_time(text, now=NOW) == datetime.fromisoformat(expected_utc + "Z")


@pytest.mark.parametrize(("day", "hours"), [("2027-03-28", 23), ("2027-10-31", 25)])
def test_date_interval_follows_clock_transitions(berlin_timezone, day, hours):
    assert (parse_time(day, end_of_day=True) - parse_time(day)).total_seconds() == hours * 3600


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("2027-10-31 02:30", r"is ambiguous.*02:30:00\+02:00 or .*02:30:00\+01:00"),
        ("2027-03-28 02:30", "does not exist"),
        *((text, "not a time") for text in ("01/02/2027", "", "7", "1:", "3M", "9" * 30 + "d")),
    ],
)
def test_ambiguous_or_invalid_text_is_rejected(berlin_timezone, text, expected_message):
    with pytest.raises(UsageError, match=expected_message):
        parse_time(text)


@settings(derandomize=True, deadline=None, database=None)
@given(st.text("0123456789-:T+ .dhZ") | st.datetimes().map(str))
def test_any_text_returns_a_time_or_raises_usage_error(text):
    try:
        assert parse_time(text).tzinfo is UTC
    except UsageError as error:
        assert str(error).endswith(".")


def test_local_times_use_the_given_timezone():
    berlin = parse_timezone("Europe/Berlin")
    assert parse_time("2027-07-01", timezone=berlin) == parse_time("2027-06-30T22:00Z")
    assert parse_time("2027-01-01 09:00", timezone=berlin) == parse_time("2027-01-01T08:00Z")
    with pytest.raises(UsageError, match="ambiguous"):
        parse_time("2027-10-31 02:30", timezone=berlin)
    with pytest.raises(UsageError, match="timezone"):
        parse_timezone("Berlin")


@pytest.mark.parametrize(
    ("day", "expected"),
    [("2026-03-08", "2026-03-08T05:00:00+00:00"), ("2026-11-01", "2026-11-01T04:00:00+00:00")],
)
def test_day_starts_at_its_first_instant_if_midnight_is_skipped_or_repeated(day, expected):
    assert parse_time(day, timezone=ZoneInfo("America/Havana")).isoformat() == expected
