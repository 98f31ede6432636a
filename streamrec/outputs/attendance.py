"""The attendance report as CSV and JSON, in one chunk per day.

A report can have a million rows, so each name is escaped once, and no row becomes a dictionary.
"""

import json
from collections.abc import Iterable, Iterator, Sequence

from streamrec.outputs.spreadsheet import format_csv_cell, iter_csv_chunks
from streamrec.store.attendance import Attendance, AttendanceDay


def iter_attendance_csv(names: Sequence[str], days: Iterable[AttendanceDay]) -> Iterator[str]:
    yield from iter_csv_chunks(Attendance._fields, [])
    cells = list(map(format_csv_cell, names))
    for day in days:
        date, outage_s, status = str(day.date), str(day.outage_s), day.unseen_status
        yield "".join(
            f"{cell},{date},{first},{last},{count},{outage_s},present\n"
            if count
            else f"{cell},{date},,,0,{outage_s},{status}\n"
            for cell, (first, last, count) in zip(cells, day.entries, strict=True)
        )


def iter_attendance_json(
    names: Sequence[str], days: Iterable[AttendanceDay]
) -> Iterator[list[str]]:
    """Yield the JSON objects of each day. A name has no control character to escape."""
    prefixes = [f'{{"name": {json.dumps(name, ensure_ascii=False)}, "date": ' for name in names]
    for day in days:
        date, suffix = f'"{day.date}"', f'"outage_s": {day.outage_s}, "status": '
        status = day.unseen_status
        yield [
            f'{prefix}{date}, "first_seen_at": "{first}", "last_seen_at": "{last}", '
            f'"sighting_count": {count}, {suffix}"present"}}'
            if count
            else f'{prefix}{date}, "first_seen_at": null, "last_seen_at": null, '
            f'"sighting_count": 0, {suffix}"{status}"}}'
            for prefix, (first, last, count) in zip(prefixes, day.entries, strict=True)
        ]
