"""JSON serialization of result types. The keys are a public interface."""

from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any

from streamrec.values import (
    Box,
    Candidate,
    Comparison,
    DeliveryResult,
    DestinationStatus,
    DetectedFace,
    EnrolledPhoto,
    Event,
    Face,
    Found,
    ModelFile,
    Naming,
    Outage,
    Person,
    RedactedFace,
    Sighting,
    Stranger,
    Unsearched,
)

_FACE_FIELDS = ("source", "box", "name", "candidate", "score", "descriptor")
FIELDS: dict[type, tuple[str, ...]] = {
    Face: _FACE_FIELDS,
    Candidate: ("name", "score"),
    DetectedFace: ("box", "confidence", "landmarks", "embedding", "model_id"),
    Comparison: ("same", "score", "threshold", "box_a", "box_b"),
    Sighting: (
        "id",
        *_FACE_FIELDS,
        "frame",
        "start_s",
        "end_s",
        "started_at",
        "ended_at",
        "logged_at",
        "stranger",
    ),
    Outage: ("source", "started_at", "ended_at", "reason"),
    RedactedFace: ("hidden", "name", "score", "box", "frame", "start_s", "end_s"),
    Unsearched: ("source", "sighting_count", "first_at", "last_at", "is_recording"),
    Person: ("name", "photos"),
    Naming: ("name", "photos", "naming", "sightings", "found"),
    Stranger: (
        "id",
        "sightings",
        "first_at",
        "last_at",
        "sources",
        "best_sighting",
        "dismissed",
        "start_s",
    ),
    ModelFile: ("name", "role", "licence", "size_bytes", "path", "present"),
    EnrolledPhoto: ("id", "source", "enrolled_at", "naming"),
    DestinationStatus: ("destination", "kind", "last_delivered_at", "last_error", "pending_count"),
    DeliveryResult: ("destination", "kind", "delivered", "error"),
}


def record(value: object, timezone: tzinfo | None = None) -> dict[str, Any]:
    """Return a result as a JSON-serializable dictionary, with its times in `timezone` if given."""
    if isinstance(value, Event):
        return {"event": value.kind} | record(value.sighting, timezone)
    if isinstance(value, Found):
        return {
            "sighting": record(value.sighting, timezone),
            "score": _serialize_field(value.score),
        }
    fields = {
        field: _serialize_field(getattr(value, field), timezone) for field in FIELDS[type(value)]
    }
    if isinstance(value, DetectedFace):
        fields["embedding"] = value.embedding.astype(float).round(6).tolist()
    elif isinstance(value, Face) and value.candidates is not None:
        fields["candidates"] = list(map(record, value.candidates))
    return fields


def _serialize_field(value: object, timezone: tzinfo | None = None) -> object:
    if isinstance(value, datetime):
        return (value.astimezone(timezone) if timezone else value).isoformat(
            timespec="milliseconds"
        )
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, Box):
        return list(map(int, value))
    if isinstance(value, tuple):
        return list(map(_serialize_field, value))
    return round(value, 4) if isinstance(value, float) else value
