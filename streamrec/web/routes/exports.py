"""Routes that export the filtered log as CSV, subtitles or clips."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response

from streamrec.outputs.clip_index import DEFAULT_MARGIN_S
from streamrec.outputs.spreadsheet import iter_sightings_csv
from streamrec.outputs.subtitles import format_subtitles
from streamrec.outputs.video.clip_export import ClipExport
from streamrec.web.dependencies import AccessControlDependency, RecognizerDependency
from streamrec.web.log_filters import LogQueryDependency
from streamrec.web.responses import DownloadResponse, create_link, declare_media_type
from streamrec.web.schemas import Link

router = APIRouter(prefix="/api", tags=["Timeline"])


def _prepare_clip_export(
    recognizer: RecognizerDependency,
    query: LogQueryDependency,
    margin_s: Annotated[
        float, Query(description="The video before and after each sighting.")
    ] = DEFAULT_MARGIN_S,
) -> ClipExport:
    sightings = query.query_sightings(recognizer)
    return ClipExport(recognizer.store, sightings, margin_s, query.parse_timezone())


@router.get("/sightings.csv", **declare_media_type("text/csv"))
def export_sightings(recognizer: RecognizerDependency, query: LogQueryDependency) -> Response:
    """Stream the output of `log --csv`."""
    chunks = iter_sightings_csv(query.query_sightings(recognizer), query.parse_timezone())
    return DownloadResponse(chunks, "sightings.csv", "text/csv")


@router.post("/sightings.csv/link", name="link_to_export")
def create_export_link(
    request: Request,
    recognizer: RecognizerDependency,
    access_control: AccessControlDependency,
    query: LogQueryDependency,
) -> Link:
    """Return a signed URL of the CSV export, for a browser download."""
    query.query_sightings(recognizer)  # A browser does not display the error of a download.
    return create_link(request, access_control)


@router.get("/sightings.srt", **declare_media_type("application/x-subrip"))
def export_srt(recognizer: RecognizerDependency, query: LogQueryDependency) -> Response:
    """Return the names in one recording as SRT subtitles."""
    text = format_subtitles(recognizer.store, query.query_sightings(recognizer), "srt")
    return Response(text, media_type="application/x-subrip; charset=utf-8")


@router.get("/sightings.vtt", **declare_media_type("text/vtt"))
def export_vtt(recognizer: RecognizerDependency, query: LogQueryDependency) -> Response:
    """Return the names in one recording as WebVTT subtitles."""
    text = format_subtitles(recognizer.store, query.query_sightings(recognizer), "vtt")
    return Response(text, media_type="text/vtt")


@router.get("/clips.zip", **declare_media_type("application/zip"))
def export_clips(clip_export: Annotated[ClipExport, Depends(_prepare_clip_export)]) -> Response:
    """Stream the files of `log --clips`. The column `error` of index.csv reports failures."""
    return DownloadResponse(clip_export.iter_zip_chunks(), "clips.zip", "application/zip")


@router.post("/clips.zip/link", dependencies=[Depends(_prepare_clip_export)])
def create_clips_link(request: Request, access_control: AccessControlDependency) -> Link:
    """Return a signed URL of the ZIP file of clips, for a browser download."""
    return create_link(request, access_control)
