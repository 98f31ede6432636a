"""Face recognition in streaming video.

with streamrec.open("faces.db") as recognizer:
    recognizer.enroll("Ada", ["ada-1.jpg", "ada-2.jpg"])
    for sighting in recognizer.watch("lobby.mp4"):
        print(sighting.start_s, sighting.name)
"""

import logging

from streamrec.api import (
    compare_faces,
    detect_faces,
    download_models,
    list_models,
    open,
    read_cameras,
    read_configuration,
)
from streamrec.capture.cameras import Camera, Failure
from streamrec.core.clip_options import ClipOptions
from streamrec.core.models import ModelCallbacks
from streamrec.errors import ConflictError, NoFaceError, StalePlanError, StreamrecError
from streamrec.values import (
    Box,
    Candidate,
    Comparison,
    DetectedFace,
    Event,
    Face,
    Found,
    Frame,
    ModelFile,
    Naming,
    NamingSample,
    Outage,
    Person,
    RedactedFace,
    Sighting,
    Stranger,
    Unsearched,
)

__all__ = [
    "Box",
    "Camera",
    "Candidate",
    "ClipOptions",
    "Comparison",
    "ConflictError",
    "DetectedFace",
    "Event",
    "Face",
    "Failure",
    "Found",
    "Frame",
    "ModelCallbacks",
    "ModelFile",
    "Naming",
    "NamingSample",
    "NoFaceError",
    "Outage",
    "Person",
    "RedactedFace",
    "Sighting",
    "StalePlanError",
    "Stranger",
    "StreamrecError",
    "Unsearched",
    "compare_faces",
    "detect_faces",
    "download_models",
    "list_models",
    "open",
    "read_cameras",
    "read_configuration",
]

logging.getLogger(__name__).addHandler(logging.NullHandler())
