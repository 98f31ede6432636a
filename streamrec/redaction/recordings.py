"""Redaction of a recording: one pass finds the faces, and a second pass writes the copy."""

from collections.abc import Generator, Sequence
from contextlib import closing
from math import inf
from pathlib import Path

from streamrec.capture.geometry import Geometry
from streamrec.capture.video import open_video
from streamrec.core.parallel import limit_library_threads, map_in_order
from streamrec.core.progress import ProgressCallback
from streamrec.errors import SourceError
from streamrec.faces.detection import FaceDetector
from streamrec.outputs.video.writer import VideoWriter
from streamrec.redaction.contact_sheet import ContactSheet
from streamrec.redaction.gallery import KeptGallery
from streamrec.redaction.masks import hide_faces, locate_faces
from streamrec.redaction.tracks import Track, TrackLinker
from streamrec.redaction.verification import IdentityVerifier
from streamrec.values import Frame

_ANALYSIS_FRACTION = 0.8
"""The share of the first pass in the progress."""


class RecordingRedactor:
    """Call `find_tracks`, then `write_copy`."""

    def __init__(self, path: Path, geometry: Geometry, on_progress: ProgressCallback) -> None:
        self._path, self._geometry, self._on_progress = path, geometry, on_progress
        self._file_version: tuple[int, int] | None = None
        self.frame_count = 0
        self.error: SourceError | None = None
        """The damage that ended or interrupted decoding."""

    def find_tracks(self, detector: FaceDetector, gallery: KeptGallery | None) -> list[Track]:
        """Scan the whole of every frame. Without a `gallery`, no face gets an exemption."""
        linker = TrackLinker()
        verifier = IdentityVerifier(gallery) if gallery else None
        with (
            closing(self._read_frames(0, _ANALYSIS_FRACTION)) as frames,
            closing(map_in_order(lambda f: (f, detector.detect_faces(f.image)), frames)) as results,
        ):
            for frame, detections in results:
                self.frame_count += 1
                links = linker.link_detections(frame, detections)
                if verifier:
                    verifier.process_frame(frame, links, linker.active_tracks)
        if self.error and not self.frame_count:
            raise self.error
        if verifier:
            verifier.finish_tracks()
        return linker.tracks

    def write_copy(self, output: Path, tracks: Sequence[Track], sheet: ContactSheet | None) -> None:
        with (
            limit_library_threads(),
            VideoWriter(output, audio_source=self._path) as writer,
            closing(self._read_frames(_ANALYSIS_FRACTION, 1)) as frames,
        ):
            for frame, positions in locate_faces(frames, tracks):
                hide_faces(frame.image, positions)
                writer.write_frame(frame.image, frame.time_s)
                if sheet:
                    sheet.add_frame(frame)

    def _read_frames(self, start_fraction: float, end_fraction: float) -> Generator[Frame]:
        with open_video(self._path, geometry=self._geometry) as video:
            self._check_file_version()
            try:
                for frame in video:
                    assert isinstance(frame, Frame)
                    fraction = min(frame.time_s / (video.duration_s or inf), 1)
                    self._on_progress(start_fraction + fraction * (end_fraction - start_fraction))
                    yield frame
            except SourceError as error:
                self.error = error
        self._check_file_version()

    def _check_file_version(self) -> None:
        """Refuse a file that changes, because the second pass would copy unscanned frames."""
        status = self._path.stat()
        version = status.st_size, status.st_mtime_ns
        if self._file_version not in (None, version):
            raise SourceError(
                f"{self._path} was modified during redaction; wait until it is complete."
            )
        self._file_version = version
