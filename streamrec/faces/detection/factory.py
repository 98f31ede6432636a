"""Selection of a face detector."""

from pathlib import Path

from streamrec.faces.detection import FaceDetector
from streamrec.faces.detection.blazeface import BlazeFaceDetector
from streamrec.faces.detection.tiles import PHOTO_TILING, VIDEO_TILING
from streamrec.values import MapFunction


def create_detector(
    yunet_path: Path | None,
    *,
    is_video: bool = False,
    map_function: MapFunction = map,
    min_confidence: float | None = None,
    device: str = "cpu",
) -> FaceDetector:
    """Return YuNet if `yunet_path` is given, and otherwise the bundled BlazeFace.

    `min_confidence` overrides the confidence that a face needs in a scan of a whole image.
    `device` applies to YuNet only.
    """
    if yunet_path is None:
        tiling = VIDEO_TILING if is_video else PHOTO_TILING
        tiling = tiling._replace(accept_confidence=min_confidence or tiling.accept_confidence)
        return BlazeFaceDetector(tiling, map_function)
    # The built-in configuration does not load ONNX Runtime.
    from streamrec.faces.detection.yunet import YuNetDetector

    return YuNetDetector(yunet_path, map_function, min_confidence, device)
