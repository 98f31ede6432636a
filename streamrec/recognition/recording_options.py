"""The options of a recording, which the database keeps for when it is processed again."""

from dataclasses import replace
from typing import Any

from streamrec.capture.cameras import Camera
from streamrec.store import recordings
from streamrec.store.columns import decode_time, encode_time
from streamrec.store.database import Store
from streamrec.values import Box

_OPTION_NAMES = ("label", "start", "ignore", "rotate", "aspect_ratio", "timezone")
_DEFAULT_CAMERA = Camera(0)


def merge_stored_options(store: Store, fingerprint: str, camera: Camera) -> Camera:
    """Store the options that `camera` sets, and return it with the stored values of the others."""
    stored_options = recordings.load_options(store, fingerprint)
    options = dict(stored_options)
    if camera.timezone is not None:  # a stored start time would take precedence over it
        options.pop("start", None)
    options |= _encode_options(camera)
    if options != stored_options:
        recordings.save_options(store, fingerprint, options)
    if "start" in options:
        options["start"] = decode_time(options["start"])
    if "ignore" in options:
        options["ignore"] = tuple(Box(*box) for box in options["ignore"])
    return replace(camera, **options)


def _encode_options(camera: Camera) -> dict[str, Any]:
    """Return the options that differ from their defaults, as JSON values."""
    options = {name: getattr(camera, name) for name in _OPTION_NAMES} | {
        "start": camera.start and encode_time(camera.start),
        "ignore": [list(map(int, box)) for box in camera.ignore] or (),
    }
    return {
        name: value for name, value in options.items() if value != getattr(_DEFAULT_CAMERA, name)
    }
