"""The destinations of annotated frames in `watch`: preview windows and a video file."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from streamrec.capture.cameras import Camera
from streamrec.outputs.video.overlay import annotate_frame
from streamrec.outputs.video.window import PreviewWindow
from streamrec.watching.watcher import FrameResult, Watcher

_MAX_PLAYBACK_DELAY_S = 1.0  # longer timestamp gaps are skipped, which bounds Ctrl-C latency


class FrameOutputs:
    """Opens the windows and the file on construction, so a failure precedes any sighting."""

    def __init__(self, cameras: Sequence[Camera], show: bool, output_path: Path | None) -> None:
        self._windows: list[PreviewWindow] = []
        self._displayed_results: dict[PreviewWindow, FrameResult] = {}
        self._playback_origins_s: dict[str, float] = {}  # monotonic time of `time_s` 0, by source
        self._writer = None
        self.has_windows = show
        self.on_view = self._handle_frame if show or output_path else None
        """The callback for every frame, or None if no output needs frames."""
        with ExitStack() as stack:
            for camera_number, camera in enumerate(cameras if show else (), 1):
                title = f"streamrec {camera_number}" + (f": {camera.label}" if camera.label else "")
                self._windows.append(stack.enter_context(PreviewWindow(title)))
            if output_path:
                from streamrec.outputs.video.writer import VideoWriter

                self._writer = stack.enter_context(VideoWriter(output_path, cameras[0].file_path))
            self._exit_stack = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._exit_stack.close()

    def _handle_frame(self, result: FrameResult) -> None:
        """Write and pace one frame. Called for every frame, on its source's thread."""
        frame = result.frame
        if self._writer:
            self._writer.write_frame(annotate_frame(frame.image, result.faces), frame.time_s)
        if self._windows and not frame.captured_at:
            self._throttle_playback(result)

    def refresh_windows(self, watchers: Sequence[Watcher]) -> bool:
        """Show each source's latest frame, and return whether all windows are still open.

        Call this on the main thread.
        """
        for window, watcher in zip(self._windows, watchers, strict=False):
            result = watcher.view
            if result and result is not self._displayed_results.get(window):
                self._displayed_results[window] = result
                window.show_frame(annotate_frame(result.frame.image, result.faces, result.source))
        return all(window.poll_events() for window in self._windows)

    def _throttle_playback(self, result: FrameResult) -> None:
        """Sleep so that a recording is displayed no faster than real time."""
        origin_s = time.monotonic() - result.frame.time_s
        delay_s = self._playback_origins_s.setdefault(result.source, origin_s) - origin_s
        if abs(delay_s) > _MAX_PLAYBACK_DELAY_S:
            self._playback_origins_s[result.source] = origin_s
        elif delay_s > 0:
            time.sleep(delay_s)
