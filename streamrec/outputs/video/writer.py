"""Writing browser-compatible H.264 files, with the source's timing and audio."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Self

from streamrec.outputs.video.encoder import VideoEncoder, convert_to_yuv, move_index_to_front

# isort: split
import av  # after the encoder, which imports cv2 first

from streamrec.errors import OutputError, UsageError
from streamrec.values import Image

logger = logging.getLogger(__name__)

_FORMATS_BY_SUFFIX = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska"}


def check_video_suffix(path: Path) -> None:
    if path.suffix.lower() not in _FORMATS_BY_SUFFIX:
        raise UsageError(f"The output's name must end in .mp4, .mov or .mkv: {path} does not.")


class VideoWriter:
    """A new video file. Use it inside `with`, which finalizes the file even after an exception.

    The first frame sets the size. If no frame is written, the file is deleted. The audio is copied
    from the recording `audio_source`, if given, whose time `audio_start_s` becomes time 0. If the
    process is killed, the file plays up to about the last second.
    """

    def __init__(
        self, path: Path, audio_source: Path | None = None, audio_start_s: float = 0
    ) -> None:
        check_video_suffix(path)
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            raise OutputError(f"{path} already exists; remove it or choose another name.") from None
        except OSError as error:
            raise OutputError(f"{path} cannot be created: {error.strerror}.") from None
        self._path = path
        self._audio_source, self._audio_start_s = audio_source, audio_start_s
        self._format_name = _FORMATS_BY_SUFFIX[path.suffix.lower()]
        self._last_frame: av.VideoFrame | None = None
        self._encoder: VideoEncoder | None = None
        # KeyboardInterrupt is raised only on the main thread, so it cannot interrupt a write here.
        self._executor = ThreadPoolExecutor(1, "video-writer")
        self._pending_task: Future[None] | None = None
        self._is_closed = False

    def write_frame(self, image: Image, time_s: float) -> None:
        """Append a BGR frame, which is displayed from `time_s` until the next frame."""
        frame = self._last_frame = convert_to_yuv(image, self._last_frame)
        self._wait_for_pending_task()
        self._pending_task = self._executor.submit(self._encode_frame, frame, time_s)

    def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        final_task = self._executor.submit(self._finalize_file)
        self._executor.shutdown()
        self._wait_for_pending_task()
        self._pending_task = final_task
        self._wait_for_pending_task()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _wait_for_pending_task(self) -> None:
        try:
            if self._pending_task:
                self._pending_task.result()
        except (av.FFmpegError, OSError) as error:
            raise OutputError(f"{self._path} cannot be written: {error.strerror}.") from None

    def _encode_frame(self, frame: av.VideoFrame, time_s: float) -> None:
        if self._encoder is None:
            self._encoder = VideoEncoder(
                self._path, self._format_name, frame, self._audio_source, self._audio_start_s
            )
        self._encoder.append_frame(frame, time_s)

    def _finalize_file(self) -> None:
        if self._encoder is None:
            self._path.unlink(missing_ok=True)
            return
        self._encoder.close()
        try:
            if self._format_name != "matroska":
                move_index_to_front(self._path, self._format_name)
        except (av.FFmpegError, OSError) as error:  # the file is complete nevertheless
            logger.warning("The output's index stays at its end: %s", error.strerror)
