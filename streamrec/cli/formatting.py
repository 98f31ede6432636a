"""Formatting of counts, times, matches, sightings and outages for tables and messages."""

from datetime import datetime

from streamrec.values import Match, Outage, Sighting

EMPTY_GALLERY_MESSAGE = "Nobody is enrolled yet; add someone with `streamrec enroll NAME PHOTO`."
MATCH_HEADINGS = ("NAME".ljust(16), "SCORE", "DESCRIPTOR".ljust(15))
SIGHTING_HEADINGS = ("ID".ljust(5), "TIME".ljust(19), "FOR".ljust(8), *MATCH_HEADINGS, "SOURCE")


def format_match_cells(match: Match) -> list[str]:
    """Return the cells for `MATCH_HEADINGS`."""
    score = "" if match.score is None else f"{match.score:.2f}"
    stranger_id = isinstance(match, Sighting) and match.stranger
    return [
        match.name or (f"(stranger {stranger_id})" if stranger_id else "(unknown)"),
        score,
        match.descriptor,
    ]


def format_sighting_cells(sighting: Sighting) -> list[str]:
    """Return the cells for `SIGHTING_HEADINGS`.

    TIME is the wall-clock time if known, and otherwise the offset into the recording.
    """
    minutes, deciseconds = divmod(round(sighting.start_s * 10), 600)
    offset = f"{minutes // 60}:{minutes % 60:02}:{deciseconds / 10:04.1f}"
    return [
        str(sighting.id),
        format_timestamp(sighting.started_at) if sighting.started_at else offset,
        "in view" if sighting.in_view else format_duration(sighting.end_s - sighting.start_s),
        *format_match_cells(sighting),
        sighting.source,
    ]


def format_outage_cells(outage: Outage) -> list[str]:
    """Return the start time, duration, reason and source."""
    duration = "ongoing"
    if outage.ended_at:
        duration = format_duration((outage.ended_at - outage.started_at).total_seconds())
    return [format_timestamp(outage.started_at), duration, outage.reason, outage.source]


def format_outage_message(outage: Outage) -> str:
    started_at, duration, reason, source = format_outage_cells(outage)
    if outage.ended_at:
        return f"{format_timestamp(outage.ended_at)} {source} is back after {duration}."
    return f"{started_at} {source} is down: {reason}. Trying again."


def format_timestamp(timestamp: datetime) -> str:
    return f"{timestamp:%Y-%m-%d %H:%M:%S}"


def format_duration(duration_s: float) -> str:
    for unit, unit_s in (("d", 86_400), ("h", 3600), ("min", 60)):
        if duration_s >= 2 * unit_s:
            return f"{duration_s / unit_s:.1f} {unit}"
    return f"{duration_s:.1f} s"


def format_count(count: int, singular: str, plural: str = "") -> str:
    """Return `count` with its noun. `plural` defaults to `singular` plus "s"."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def format_size(size_bytes: int) -> str:
    return f"{size_bytes / 1e6:.1f} MB"
