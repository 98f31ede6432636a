"""The attendance report: each enrolled person's first and last sighting per local day."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import cache
from sqlite3 import Row
from typing import Literal, NamedTuple

from streamrec.core.names import normalize_name
from streamrec.errors import UsageError
from streamrec.store import log, people
from streamrec.store.columns import encode_time
from streamrec.store.database import Store
from streamrec.values import Outage

MAX_DAY_COUNT = 3660
_RESOLUTION = timedelta(milliseconds=1)
_NOT_SEEN = None, None, 0


AttendanceStatus = Literal["present", "absent", "not seen", "no data"]


class Attendance(NamedTuple):
    """One person on one local day. A sighting that spans midnight counts for both days."""

    name: str
    date: date
    first_seen_at: datetime | None
    last_seen_at: datetime | None
    sighting_count: int
    outage_s: float
    """The time during which at least one of the selected cameras had no video."""
    status: AttendanceStatus


@dataclass(frozen=True)
class AttendanceDay:
    date: date
    outage_s: float
    is_logged: bool
    """False before the day of the log's first sighting, and in the future."""
    entries: list[tuple[str | None, str | None, int]]
    """Per name of the report: the first and last local time in ISO 8601, and the sighting count."""

    @property
    def unseen_status(self) -> AttendanceStatus:
        """The status of a person who has no sighting on this day."""
        return "not seen" if self.outage_s else "absent" if self.is_logged else "no data"


class AttendanceReport:
    """An iterable of `Attendance` rows, by date and then name. It reads one day at a time."""

    def __init__(self, store: Store, log_filter: log.LogFilter, timezone: tzinfo | None) -> None:
        """The period defaults to today, or to the day that `log_filter.until` ends."""
        self._store, self._timezone, self._now = store, timezone, datetime.now(UTC)
        today = self._get_date(self._now)
        until = log_filter.until or self._get_midnight(today + timedelta(1))
        since = log_filter.since or self._get_midnight(self._get_date(until - _RESOLUTION))
        self._since, self._until = since.astimezone(UTC), until.astimezone(UTC)
        log_filter = replace(log_filter, since=self._since, until=self._until)
        first_date = self._get_date(since)
        day_count = (self._get_date(self._until - _RESOLUTION) - first_date).days + 1
        if day_count > MAX_DAY_COUNT:
            raise UsageError(f"The period has {day_count} days, but the limit is {MAX_DAY_COUNT}.")
        self.dates = [first_date + timedelta(index) for index in range(day_count)]
        self.outages = log.list_outages(store, log_filter)
        with store.read_transaction() as db:
            for name in log_filter.names:
                people.require_person_id(db, name)
            names = set(map(normalize_name, log_filter.names))
            rows = db.execute("SELECT id, name FROM people ORDER BY name COLLATE NOCASE")
            self._name_by_id = {id_: name for id_, name in rows if not names or name in names}
            source_filter = log.LogFilter(sources=log_filter.sources)
            conditions, self._parameters = log.build_conditions(db, source_filter)
            self._source_condition = " AND ".join(conditions.values()) or "1"
            max_duration_s, first_at, undated_count = db.execute(
                f"""SELECT (SELECT max(end_s - start_s) FROM sightings),
                (SELECT at FROM log WHERE started_at IS NOT NULL AND {self._source_condition}
                    ORDER BY at LIMIT 1),
                (SELECT count(*) FROM runs WHERE shown AND (SELECT started_at IS NULL
                    AND {self._source_condition} FROM sightings WHERE run_id = runs.id LIMIT 1))""",
                self._parameters,
            ).fetchone()
        self._max_duration = timedelta(seconds=max_duration_s or 0, minutes=1)
        self.names: list[str] = list(self._name_by_id.values())
        self.first_logged_date: date | None = first_at and self._get_date(
            datetime.fromisoformat(first_at)
        )
        """The day of the first sighting of anyone at the selected sources."""
        self.undated_recording_count: int = undated_count
        """The number of recordings that are omitted because they have no start time."""

    def __iter__(self) -> Iterator[Attendance]:
        for day in self.iter_days():
            for name, (first, last, count) in zip(self.names, day.entries, strict=True):
                first_at = datetime.fromisoformat(first) if first else None
                last_at = datetime.fromisoformat(last) if last else None
                status = "present" if count else day.unseen_status
                yield Attendance(name, day.date, first_at, last_at, count, day.outage_s, status)

    def iter_days(self) -> Iterator[AttendanceDay]:
        """Yield the rows by day with their times as text, which is several times faster."""
        ongoing = self._select_ongoing(self._since - self._max_duration, self._since)
        outages_by_date = self._group_outages()
        for day in self.dates:
            start = max(self._since, self._get_midnight(day))
            end = min(self._until, self._get_midnight(day + timedelta(1)))
            start_text, last_text = encode_time(start), encode_time(end - _RESOLUTION)
            rows = self._select_sightings(
                "min(started_at), max(ended_at), count(*)", start, end, "GROUP BY +person_id"
            )
            totals = {person_id: (first, last, count) for person_id, first, last, count in rows}
            for person_id, ended_at in ongoing:
                _, last, count = totals.get(person_id, ("", "", 0))
                totals[person_id] = start_text, max(last, ended_at), count + 1
            localize_time = self._create_localizer(day, start, end)
            entries = dict.fromkeys(self._name_by_id, _NOT_SEEN) | {
                person_id: (localize_time(first), localize_time(min(last, last_text)), count)
                for person_id, (first, last, count) in totals.items()
                if person_id in self._name_by_id
            }
            is_logged = day >= (self.first_logged_date or date.max) and start <= self._now
            outage_s = self._sum_outages(outages_by_date[day], start, end)
            yield AttendanceDay(day, outage_s, is_logged or bool(totals), list(entries.values()))
            ongoing = [row for row in ongoing if row["ended_at"] > encode_time(end)]
            if any(row[2] > last_text for row in rows):
                ongoing += self._select_ongoing(start, end)

    def sum_outages_by_source(self) -> dict[str, float]:
        """Return the seconds without video in the whole period, per camera that has any."""
        outages_by_source = defaultdict(list)
        for outage in self.outages:
            outages_by_source[outage.source].append(outage)
        return {
            source: outage_s
            for source, outages in outages_by_source.items()
            if (outage_s := self._sum_outages(outages, self._since, self._until))
        }

    def _select_sightings(
        self, columns: str, start: datetime, end: datetime, clause: str
    ) -> list[Row]:
        """Select `person_id` and `columns` of the named sightings that start in [start, end)."""
        with self._store.read_transaction() as db:
            return db.execute(
                f"""SELECT person_id, {columns} FROM sightings INDEXED BY sightings_for_attendance
                WHERE person_id IS NOT NULL AND started_at >= :start AND started_at < :end
                AND run_id NOT IN (SELECT id FROM runs WHERE NOT shown)
                AND {self._source_condition} {clause}""",
                self._parameters | {"start": encode_time(start), "end": encode_time(end)},
            ).fetchall()

    def _select_ongoing(self, start: datetime, end: datetime) -> list[Row]:
        return self._select_sightings("ended_at", start, end, "AND ended_at > :end")

    def _group_outages(self) -> dict[date, list[Outage]]:
        outages_by_date = defaultdict(list)
        for outage in self.outages:
            day = self._get_date(max(outage.started_at, self._since))
            while day <= self._get_date(min(outage.ended_at or self._now, self._until)):
                outages_by_date[day].append(outage)
                day += timedelta(1)
        return outages_by_date

    def _sum_outages(self, outages: Iterable[Outage], start: datetime, end: datetime) -> float:
        """Return the seconds of [start, end) in the union of `outages`, sorted by start time."""
        total = timedelta()
        for outage in outages:
            start = max(start, outage.started_at)
            if (outage_end := min(outage.ended_at or self._now, end)) > start:
                total += outage_end - start
                start = outage_end
        return round(total.total_seconds(), 3)

    def _create_localizer(self, day: date, start: datetime, end: datetime) -> Callable[[str], str]:
        """Return a function from a stored time in [start, end) to local ISO 8601 text."""

        def convert_time(text: str) -> str:
            local_time = datetime.fromisoformat(text).astimezone(self._timezone)
            return local_time.isoformat(timespec="milliseconds")

        offset, last_offset = (
            convert_time(encode_time(instant))[23:] for instant in (start, end - _RESOLUTION)
        )
        if offset != last_offset:
            return convert_time
        # With a constant UTC offset, a lookup of hour and minute is five times as fast.
        prefix, local_minutes = f"{day}T", _build_minute_table(offset)
        return lambda text: f"{prefix}{local_minutes[text[11:16]]}{text[16:23]}{offset}"

    def _get_date(self, instant: datetime) -> date:
        return instant.astimezone(self._timezone).date()

    def _get_midnight(self, day: date) -> datetime:
        return datetime.fromtimestamp(
            datetime.combine(day, time(), self._timezone).timestamp(), UTC
        )


@cache
def _build_minute_table(offset: str) -> dict[str, str]:
    """Map each HH:MM in UTC to the HH:MM at `offset`, such as +05:30."""
    midnight = datetime.fromisoformat(f"2000-01-02T00:00{offset}")
    local_times = (midnight + timedelta(minutes=index) for index in range(24 * 60))
    return {f"{local.astimezone(UTC):%H:%M}": f"{local:%H:%M}" for local in local_times}
