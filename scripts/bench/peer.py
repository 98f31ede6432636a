"""The baseline implementation: OpenCV's YuNet and SFace, configured as in video recorders.

python -m scripts.bench.peer MODELS GALLERY enroll|identify|watch PATH

MODELS is a directory written by `prepare_models`. This module does not import streamrec, which
would add to its startup time.
"""

import json
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np

ANALYSIS_FPS = 5
MAX_EMBEDDINGS_PER_TRACK = 12
MIN_SIDE_PX, MAX_SIDE_PX = 250, 800
_MIN_DETECTION_SCORE = 0.7
_COSINE_THRESHOLD = 0.363  # OpenCV's published value
_TRACK_TIMEOUT_S = 1.0


def prepare_models(yunet_path: Path, sface_path: Path, output_directory: Path) -> Path:
    """Copy both models, removing the weights from SFace's graph inputs, which OpenCV rejects."""
    import onnx

    shutil.copyfile(yunet_path, output_directory / "yunet.onnx")
    model = onnx.load(sface_path)
    while len(model.graph.input) > 1:  # the image is the first input
        model.graph.input.pop()
    onnx.save(model, output_directory / "sface.onnx")
    return output_directory


@dataclass
class _Track:
    start_s: float
    end_s: float
    position: np.ndarray
    widest_detection: dict[str, Any]
    embeddings: list[np.ndarray] = field(default_factory=list)


class PeerRecognizer:
    """Each detection is a YuNet output row: x, y, width, height, five landmarks and a score."""

    def __init__(self, model_directory: Path, gallery_path: Path) -> None:
        yunet, sface = (str(model_directory / f"{name}.onnx") for name in ("yunet", "sface"))
        self._detector = cv2.FaceDetectorYN.create(yunet, "", (1, 1), _MIN_DETECTION_SCORE)
        self._embedder = cv2.FaceRecognizerSF.create(sface, "")
        self._gallery_path = gallery_path
        self._gallery = dict(np.load(gallery_path)) if gallery_path.exists() else {}

    def enroll_directory(self, directory: Path) -> None:
        sums: dict[str, np.ndarray] = {}
        for path in sorted(directory.glob("*/*")):
            image, _ = _read_resized_image(path)
            if faces := self._detect_faces(image):
                center = np.array(image.shape[1::-1]) / 2
                distances = [np.hypot(*(face[:2] + face[2:4] / 2 - center)) for face in faces]
                embedding = self._compute_embedding(image, faces[np.argmin(distances)])
                sums[path.parent.name] = embedding + sums.get(path.parent.name, 0)
        means = [_l2_normalize(total) for total in sums.values()]
        np.savez(self._gallery_path, names=list(sums), means=means)
        for name in sums:
            print(json.dumps({"name": name}))

    def identify_directory(self, directory: Path) -> None:
        for path in sorted(directory.glob("*/*")):
            image, scale = _read_resized_image(path)
            for face in self._detect_faces(image):
                embedding = self._compute_embedding(image, face)
                self._print_match([embedding], box=(face[:4] / scale).tolist())

    def watch_video(self, path: Path) -> None:
        capture = cv2.VideoCapture(str(path))
        fps = capture.get(cv2.CAP_PROP_FPS)
        stride = max(1, round(fps / ANALYSIS_FPS))
        tracks: list[_Track] = []
        for frame_index, _ in enumerate(iter(capture.grab, False)):
            if frame_index % stride == 0:
                tracks = self._expire_tracks(tracks, frame_index / fps)
                self._update_tracks(tracks, capture.retrieve()[1], frame_index, frame_index / fps)
        self._expire_tracks(tracks, np.inf)

    def _update_tracks(
        self, tracks: list[_Track], image: np.ndarray, frame_index: int, time_s: float
    ) -> None:
        unassigned = list(tracks)
        for face in self._detect_faces(image):
            detection = {"frame": frame_index, "box": face[:4].tolist()}
            distances = [np.hypot(*(track.position - face[:2])) for track in unassigned]
            if distances and min(distances) < face[2]:
                track = unassigned.pop(np.argmin(distances))
                track.end_s, track.position = time_s, face[:2]
            else:
                tracks.append(track := _Track(time_s, time_s, face[:2], detection))
            if len(track.embeddings) < MAX_EMBEDDINGS_PER_TRACK:
                track.embeddings.append(self._compute_embedding(image, face))
                track.widest_detection = max(
                    track.widest_detection, detection, key=lambda item: item["box"][2]
                )

    def _expire_tracks(self, tracks: list[_Track], time_s: float) -> list[_Track]:
        """Print each timed-out track that has several embeddings, and return the active tracks."""
        for track in tracks:
            if time_s - track.end_s > _TRACK_TIMEOUT_S and len(track.embeddings) > 1:
                times = {"start_s": track.start_s, "end_s": track.end_s}
                self._print_match(track.embeddings, **times, **track.widest_detection)
        return [track for track in tracks if time_s - track.end_s <= _TRACK_TIMEOUT_S]

    def _detect_faces(self, image: np.ndarray) -> list[np.ndarray]:
        self._detector.setInputSize((image.shape[1], image.shape[0]))
        _, rows = self._detector.detect(image)
        return [] if rows is None else [*rows]

    def _compute_embedding(self, image: np.ndarray, face: np.ndarray) -> np.ndarray:
        return _l2_normalize(self._embedder.feature(self._embedder.alignCrop(image, face))[0])

    def _print_match(self, embeddings: list[np.ndarray], **fields: object) -> None:
        cosines = self._gallery["means"] @ _l2_normalize(np.sum(embeddings, axis=0))
        is_match = cosines.max() >= _COSINE_THRESHOLD
        name = str(self._gallery["names"][cosines.argmax()]) if is_match else None
        print(json.dumps(fields | {"name": name}))


def _l2_normalize(vector: np.ndarray) -> np.ndarray:
    return vector / np.linalg.norm(vector)


def _read_resized_image(path: Path) -> tuple[np.ndarray, float]:
    """Return the image with its longer side clamped to suit YuNet, and the scale factor."""
    image = cv2.imread(str(path))
    side_px = max(image.shape)
    scale = min(max(side_px, MIN_SIDE_PX), MAX_SIDE_PX) / side_px
    interpolation = cv2.INTER_AREA if scale <= 1 else cv2.INTER_CUBIC
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=interpolation), scale


def main() -> None:
    model_directory, gallery_path, subcommand, path = sys.argv[1:]
    recognizer = PeerRecognizer(Path(model_directory), Path(gallery_path))
    subcommands = {
        "enroll": recognizer.enroll_directory,
        "identify": recognizer.identify_directory,
        "watch": recognizer.watch_video,
    }
    subcommands[subcommand](Path(path))


if __name__ == "__main__":
    main()
