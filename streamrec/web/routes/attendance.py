"""Routes for the attendance report."""

from datetime import date, datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, Field

from streamrec.outputs.attendance import iter_attendance_csv, iter_attendance_json
from streamrec.store.attendance import AttendanceReport, AttendanceStatus
from streamrec.web.dependencies import AccessControlDependency, RecognizerDependency
from streamrec.web.log_filters import NamesQuery, SourceQuery, TimeQuery
from streamrec.web.responses import (
    DownloadResponse,
    create_array_stream,
    create_link,
    declare_media_type,
)
from streamrec.web.schemas import Link

router = APIRouter(prefix="/api", tags=["Attendance"])


class Attendance(BaseModel):
    name: str
    date: date
    first_seen_at: datetime | None
    last_seen_at: datetime | None
    sighting_count: int
    outage_s: float = Field(description="The time for which at least one camera had no video.")
    status: AttendanceStatus


class Coverage(BaseModel):
    outage_s_by_source: dict[str, float]
    first_logged_date: date | None = Field(description="Earlier days have no data.")
    undated_recording_count: int = Field(description="Omitted, because they have no start time.")


def _create_report(
    recognizer: RecognizerDependency,
    since: TimeQuery = None,
    until: TimeQuery = None,
    name: NamesQuery = None,
    source: SourceQuery = None,
    timezone: Annotated[str | None, Query(description="The zone of the days and times.")] = None,
) -> AttendanceReport:
    return recognizer.list_attendance(
        since=since, until=until, name=name, source=source, timezone=timezone
    )


_ReportDependency = Annotated[AttendanceReport, Depends(_create_report)]


@router.get("/attendance", response_model=list[Attendance])
def list_attendance(report: _ReportDependency) -> Response:
    """Stream the records of `attendance --json` as one array. The default period is today."""
    days = iter_attendance_json(report.names, report.iter_days())
    return create_array_stream(map(",".join, days))


@router.get("/attendance/coverage")
def get_coverage(report: _ReportDependency) -> Coverage:
    """Return the reasons why a row without sightings may not be an absence."""
    return Coverage(
        outage_s_by_source=report.sum_outages_by_source(),
        first_logged_date=report.first_logged_date,
        undated_recording_count=report.undated_recording_count,
    )


@router.get("/attendance.csv", **declare_media_type("text/csv"))
def export_attendance(report: _ReportDependency) -> Response:
    """Stream the output of `attendance --csv`."""
    chunks = iter_attendance_csv(report.names, report.iter_days())
    return DownloadResponse(chunks, "attendance.csv", "text/csv")


@router.post("/attendance.csv/link", dependencies=[Depends(_create_report)])
def create_attendance_link(request: Request, access_control: AccessControlDependency) -> Link:
    """Return a signed URL of the CSV file, for a browser download."""
    return create_link(request, access_control)
