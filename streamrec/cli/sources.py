"""The options that describe video sources, and their conversion to `Camera` values."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any

from typer import Option

from streamrec.capture.cameras import Camera, parse_resolution
from streamrec.cli.option_groups import OptionGroup, select_given_options
from streamrec.core.times import parse_time, parse_timezone
from streamrec.errors import UsageError

TimezoneOption = Annotated[
    str | None,
    Option(
        "--timezone",
        metavar="ZONE",
        help="The zone of the recorder's clock, as Europe/Paris or +01:00, even if it claims UTC.",
    ),
]
RotateOption = Annotated[
    int | None,
    Option("--rotate", metavar="DEGREES", help="Rotate clockwise by 90, 180 or 270 degrees."),
]
AspectRatioOption = Annotated[
    str | None,
    Option("--aspect-ratio", metavar="W:H", help="The display ratio of the video, as 16:9."),
]
CertificateOption = Annotated[
    str | None,
    Option(
        "--certificate-sha256",
        metavar="HEX",
        help="Trust the camera's TLS certificate if it has this fingerprint.",
    ),
]


def _collect_camera_options(
    timezone: TimezoneOption = None,
    rotate: RotateOption = None,
    aspect_ratio: AspectRatioOption = None,
    poll_interval_s: Annotated[
        float | None,
        Option("--poll-interval-s", metavar="SECONDS", help="The period of a snapshot URL."),
    ] = None,
    certificate_sha256: CertificateOption = None,
) -> Mapping[str, Any]:
    """Return the options that were given, keyed by the field of `Camera`."""
    return select_given_options(
        timezone=timezone,
        rotate=rotate,
        aspect_ratio=aspect_ratio,
        poll_interval_s=poll_interval_s,
        certificate_sha256=certificate_sha256,
    )


CameraOptions = Annotated[Mapping[str, Any], OptionGroup(_collect_camera_options)]


def build_cameras(
    sources: Sequence[str],
    resolution: str | None,
    start: str | None,
    *,
    has_file: bool,
    timezone: str | None = None,
) -> list[Camera]:
    """Return a camera for each of the command line's `sources`.

    A `start` without a UTC offset is in `timezone`.
    """
    zone = None if timezone is None else parse_timezone(timezone)
    frame_size = None if resolution is None else parse_resolution(resolution)
    started_at = None if start is None else parse_time(start, timezone=zone)
    if started_at and (len(sources) != 1 or has_file):
        raise UsageError(
            "--start requires exactly one recording; for several, set `start` in a --config file."
        )
    return [Camera(source, resolution=frame_size, start=started_at) for source in sources]


def apply_camera_defaults(camera: Camera, options: Mapping[str, Any]) -> Camera:
    """Return `camera` with `options` in the fields that it does not set."""
    defaults = {field: value for field, value in options.items() if getattr(camera, field) is None}
    return replace(camera, **defaults)
