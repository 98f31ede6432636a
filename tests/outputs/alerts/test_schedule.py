from datetime import datetime

import pytest

from streamrec.outputs.alerts.schedule import Schedule


@pytest.mark.parametrize(
    ("utc_time", "expected"),
    [
        ("2027-03-27T04:00", False),  # Saturday morning belongs to Friday's interval
        ("2027-03-27T20:59", False),
        ("2027-03-27T21:00", True),
        ("2027-03-28T03:59", True),  # daylight saving time has started
        ("2027-03-28T04:00", False),
        ("2027-03-28T21:00", False),
        ("2027-10-31T04:59", True),  # daylight saving time has ended
        ("2027-10-31T05:00", False),
    ],
)
def test_hours_cross_midnight_and_follow_daylight_saving(utc_time, expected):
    schedule = Schedule.from_text("22:00-06:00", ["Saturday"], "Europe/Berlin")
    assert schedule.includes_time(datetime.fromisoformat(f"{utc_time}Z")) is expected
