"""Redaction of a still image."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import PIL.Image

from streamrec.capture.geometry import Geometry
from streamrec.capture.images import read_image
from streamrec.core.parallel import map_in_order
from streamrec.errors import OutputError, UsageError
from streamrec.faces.detection import Detection, FaceDetector
from streamrec.recognition.identification import identify_image
from streamrec.redaction.contact_sheet import ContactSheet
from streamrec.redaction.gallery import KeptGallery
from streamrec.redaction.masks import FacePosition, hide_faces
from streamrec.redaction.tracks import Exemption, Track, TrackPoint, is_near
from streamrec.values import Box, Frame, Image

_OUTPUT_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".heic", ".avif", ".tif", ".tiff", ".bmp")
_OUTPUT_QUALITY = 95
_TILE_PX, _TILE_OVERLAP_PX = 2000, 200
"""The detectors downscale a larger image, and would miss faces that are still recognizable."""
_MIN_ROTATED_CONFIDENCE = 0.7
_MAX_DUPLICATE_DISTANCE = 0.35


def check_image_suffix(path: Path) -> None:
    if path.suffix.lower() not in _OUTPUT_SUFFIXES:
        raise UsageError(
            f"The name of an output image must end in {', '.join(_OUTPUT_SUFFIXES)}: "
            f"{path} does not."
        )


def write_image(path: Path, image: Image) -> None:
    """Write only the pixels of a BGR `image`, in the format of the suffix of `path`."""
    try:
        PIL.Image.fromarray(image[..., ::-1]).save(path, quality=_OUTPUT_QUALITY)
    except ValueError as error:  # the image exceeds the format's size limit
        raise OutputError(f"{path.name} cannot be encoded: {error}.") from error


class ImageRedactor:
    """Has the interface of `RecordingRedactor`, for a single frame."""

    frame_count = 1
    error = None

    def __init__(self, path: Path, geometry: Geometry) -> None:
        image = np.ascontiguousarray(np.rot90(read_image(path), -geometry.rotate // 90))
        self._frame = Frame(image, 0, 0)

    def find_tracks(self, detector: FaceDetector, gallery: KeptGallery | None) -> list[Track]:
        """Return a track of one point for each face, in any orientation."""
        image = self._frame.image
        faces = list(_identify_kept_faces(image, gallery)) if gallery else []
        scans = map_in_order(lambda s: _detect_in_tile(detector, image, *s), _iter_scans(image))
        for detection in sorted((d for scan in scans for d in scan), key=lambda d: -d.confidence):
            if not any(is_near(detection, face, _MAX_DUPLICATE_DISTANCE) for face, _ in faces):
                faces.append((detection, None))
        return [
            Track(
                [TrackPoint.from_detection(self._frame, face)], {0: exemption} if exemption else {}
            )
            for face, exemption in faces
        ]

    def write_copy(self, output: Path, tracks: Sequence[Track], sheet: ContactSheet | None) -> None:
        positions = [FacePosition(t.points[0].to_detection(), t.exemptions.get(0)) for t in tracks]
        hide_faces(self._frame.image, positions)
        write_image(output, self._frame.image)
        if sheet:
            sheet.add_frame(self._frame)


def _identify_kept_faces(
    image: Image, gallery: KeptGallery
) -> Iterator[tuple[Detection, Exemption | None]]:
    for face in identify_image(gallery.engine, image, gallery.strict_matcher):
        if face.name is not None and face.name in gallery.names:
            detection = Detection(0, 0, 0, 0, confidence=1).fit_to_box(face.box, 0)
            yield detection, Exemption(face.name, face.score or 0)


def _iter_scans(image: Image) -> Iterator[tuple[Box, int]]:
    """Yield each region to scan, with its number of counterclockwise quarter turns."""
    height, width = image.shape[:2]
    tiles = [Box(0, 0, width, height)]
    if max(width, height) > _TILE_PX:
        xs, ys = (
            range(0, max(length - _TILE_OVERLAP_PX, 1), _TILE_PX - _TILE_OVERLAP_PX)
            for length in (width, height)
        )
        tiles += [Box(x, y, _TILE_PX, _TILE_PX) for y in ys for x in xs]
    return ((tile, turn_count) for tile in tiles for turn_count in range(4))


def _detect_in_tile(
    detector: FaceDetector, image: Image, tile: Box, turn_count: int
) -> list[Detection]:
    crop = image[tile.y : tile.y + tile.h, tile.x : tile.x + tile.w]
    rotated = np.ascontiguousarray(np.rot90(crop, turn_count))
    detections = []
    for face in detector.detect_faces(rotated):
        if turn_count and face.confidence < _MIN_ROTATED_CONFIDENCE:
            continue
        x, y, (height, width) = face.x, face.y, rotated.shape[:2]
        for _ in range(turn_count):
            x, y, width, height = height - y, x, height, width
        detections.append(Detection(tile.x + x, tile.y + y, face.side, 0, face.confidence))
    return detections
