import random
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from streamrec.errors import NotFoundError, UsageError
from streamrec.store.runs import RunWriter
from tests.support.rows import enroll_person, get_person_ids, insert_sighting, make_snapshot

parse_time = datetime.fromisoformat


def insert_outage(store, source, start, end):
    writer = RunWriter(store, source, live=False)
    writer.begin_outage(start, "connection refused")
    if end:
        writer.end_outage(end)
    writer.end_run(complete=True)


def test_sighting_across_midnight_counts_for_both_days(recognizer, berlin_timezone):
    enroll_person(recognizer.store, "Ada")
    for started_at, duration_s in (("2027-03-01T23:50", 1200), ("2027-03-02T23:59", 60)):
        started_at = parse_time(started_at).astimezone()
        insert_sighting(recognizer.store, "Ada", started_at=started_at, duration_s=duration_s)
    rows = list(recognizer.list_attendance(since="2027-03-01", until="2027-03-03"))
    assert [row[2:5] for row in rows] == [
        (parse_time("2027-03-01T23:50+01:00"), parse_time("2027-03-01T23:59:59.999+01:00"), 1),
        (parse_time("2027-03-02T00:00+01:00"), parse_time("2027-03-02T23:59:59.999+01:00"), 2),
        (None, None, 0),
    ]


@pytest.mark.parametrize(
    ("zone_name", "transition_date"),
    [
        ("Europe/Berlin", "2026-03-29"),
        ("Europe/Berlin", "2026-10-25"),
        ("America/Santiago", "2026-09-06"),  # skips midnight
        ("America/Havana", "2026-11-01"),  # repeats midnight
        ("Australia/Lord_Howe", "2026-10-04"),  # shifts by 30 minutes
        ("Asia/Kathmandu", "2026-06-01"),
    ],
)
def test_report_equals_a_count_of_minutes(recognizer, zone_name, transition_date):
    store, zone, rng = recognizer.store, ZoneInfo(zone_name), random.Random(zone_name)
    origin = parse_time(transition_date).replace(tzinfo=UTC) - timedelta(3)
    minutes = [origin + timedelta(minutes=index) for index in range(9 * 1440)]
    local_dates = {minute: minute.astimezone(zone).date() for minute in minutes}

    def draw_interval():
        index = rng.randrange(6 * 1440)
        return minutes[index : index + rng.choice([1, 30, 400, 3000])]

    sightings = [(rng.choice(["Ada", "bob"]), draw_interval()) for _ in range(16)]
    outages = [draw_interval() for _ in range(5)]
    for seed, name in enumerate(["bob", "Cy", "Ada"]):
        enroll_person(store, name, seed)
    for name, interval in sightings:
        insert_sighting(store, name, started_at=interval[0], duration_s=60 * len(interval) - 1)
    for index, interval in enumerate(outages):
        insert_outage(store, f"camera {index}", interval[0], interval[-1] + timedelta(minutes=1))

    dates = [date.fromisoformat(transition_date) + timedelta(offset) for offset in (-1, 0, 1)]
    expected = []
    for day in dates:
        outage_s = 60 * sum(local_dates[minute] == day for minute in set().union(*outages))
        for name in ("Ada", "bob", "Cy"):
            parts = [
                part
                for other_name, interval in sightings
                if other_name == name
                and (part := [minute for minute in interval if local_dates[minute] == day])
            ]
            limits = [limit(set().union(*parts)) for limit in (min, max) if parts]
            times = [minute.astimezone(zone).isoformat() for minute in limits]
            expected.append((name, day, times, len(parts), outage_s))
    report = recognizer.list_attendance(since=str(dates[0]), until=str(day), timezone=zone_name)
    assert [
        (
            *row[:2],
            [time.replace(second=0, microsecond=0).isoformat() for time in row[2:4] if time],
            *row[4:6],
        )
        for row in report
    ] == expected


def test_outage_covers_a_25_hour_day_and_no_future_time(recognizer):
    enroll_person(recognizer.store, "Ada")
    insert_outage(recognizer.store, "door", parse_time("2026-10-01T00:00Z"), None)
    for day, expected_s in (("2026-10-25", 25 * 3600), ("2126-10-25", 0)):
        (row,) = recognizer.list_attendance(until=day, timezone="Europe/Berlin")
        assert (str(row.date), row.outage_s) == (day, expected_s)


def test_status_distinguishes_absence_from_missing_data(recognizer):
    enroll_person(store := recognizer.store, "Ada")
    insert_sighting(store, "Ada", started_at=parse_time("2026-05-04T08:00Z"))
    insert_outage(store, "door", parse_time("2026-05-06T08:00Z"), parse_time("2026-05-06T09:00Z"))
    report = recognizer.list_attendance(since="2026-05-03", until="2026-05-06", timezone="UTC")
    assert [row.status for row in report] == ["no data", "present", "absent", "not seen"]
    assert [row.status for row in recognizer.list_attendance(until="2126-05-04")] == ["no data"]


def test_filters_select_people_sources_and_hours(recognizer):
    store, started_at = recognizer.store, parse_time("2026-05-04T08:00Z")
    enroll_person(store, "Ada", 0)
    enroll_person(store, "Bob", 1)
    for hours, source in enumerate(["door", "door", "yard"]):
        insert_sighting(store, "Ada", started_at=started_at + timedelta(hours=hours), source=source)
    insert_outage(store, "yard", started_at, started_at + timedelta(hours=1))
    period = {"since": "2026-05-04 08:30", "until": "2026-05-04", "timezone": "UTC"}
    assert [row[4:6] for row in recognizer.list_attendance(**period)] == [(2, 1800), (0, 1800)]
    (row,) = recognizer.list_attendance(name="Ada", source="door", **period)
    assert (row.first_seen_at.hour, row.sighting_count, row.outage_s) == (9, 1, 0)


def test_undated_recordings_and_hidden_runs_are_omitted(recognizer, tmp_path):
    store, now = recognizer.store, datetime.now(UTC)
    enroll_person(store, "Ada")
    insert_sighting(store, "Ada")
    (path := tmp_path / "door.mp4").write_bytes(b"video")
    for complete in (True, False):
        writer = RunWriter(store, "door.mp4", live=False, path=path)
        snapshot = make_snapshot(0, "Ada")
        writer.save_snapshot(snapshot, get_person_ids(store), in_view=False, times=(now, now))
        writer.end_run(complete=complete)
    report = recognizer.list_attendance(since="1d")
    assert (sum(row.sighting_count for row in report), report.undated_recording_count) == (1, 1)


@pytest.mark.parametrize(
    ("arguments", "error_type"),
    [
        ({"since": "1990-01-01"}, UsageError),
        ({"since": "2026-02-02", "until": "2026-01-01"}, UsageError),
        ({"timezone": "Mars"}, UsageError),
        ({"name": "Ada"}, NotFoundError),
        ({"source": "door"}, NotFoundError),
    ],
)
def test_invalid_filter_is_refused_before_iteration(recognizer, arguments, error_type):
    with pytest.raises(error_type):
        recognizer.list_attendance(**arguments)
