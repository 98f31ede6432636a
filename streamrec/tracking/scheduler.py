"""Selection of the frames that are analyzed and scanned. It can run ahead of tracking."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from streamrec.faces.detection import Detection, FaceDetector
from streamrec.tracking.config import TrackerConfig
from streamrec.tracking.motion import Motion, compute_motion, is_new_slot
from streamrec.tracking.once_cell import OnceCell
from streamrec.values import Frame


class ScheduledFrame(NamedTuple):
    """A frame to analyze."""

    motion: Motion
    run_scan: Callable[[], list[Detection]] | None
    """Returns the faces of a regular scan, if one is due. Thread-safe; it scans only once."""
    is_final: bool = False
    """The stream ends or is interrupted after this frame."""


class FrameScheduler:
    """The owner of one stream's timeline. Not thread-safe."""

    def __init__(self, detector: FaceDetector, config: TrackerConfig) -> None:
        self._detector = detector
        self._config = config
        self._frame_interval_s = config.track_timeout_s
        self._last_frame: Frame | None = None
        self._motion: Motion | None = None

    def schedule_frame(self, frame: Frame) -> list[ScheduledFrame]:
        """Return `frame` if it is the first of its time slot.

        After a gap in the timestamps, it is preceded by the result of `finish_stream`.
        """
        scheduled_frames = []
        if self._last_frame:
            interval_s = frame.time_s - self._last_frame.time_s
            if self._is_gap(interval_s):
                scheduled_frames = self.finish_stream()
            self._frame_interval_s = interval_s
        self._last_frame = frame
        slot_s = 1 / self._config.analysis_fps
        if self._motion is None or is_new_slot(self._motion.frame.time_s, frame.time_s, slot_s):
            scheduled_frames.append(self._analyze_motion(frame))
        return scheduled_frames

    def finish_stream(self) -> list[ScheduledFrame]:
        """Return the last frame, if there is one. The next frame gets a full scan."""
        if self._last_frame is None:
            return []
        final_frame = self._analyze_motion(self._last_frame)._replace(is_final=True)
        self._motion = self._last_frame = None
        return [final_frame]

    def _analyze_motion(self, frame: Frame) -> ScheduledFrame:
        self._motion = motion = compute_motion(self._motion, frame, self._config)
        if not motion.is_scan_due:
            return ScheduledFrame(motion, None)
        scan = partial(self._detector.detect_faces, frame.image, motion.accumulated_cells)
        return ScheduledFrame(motion, partial(OnceCell[list[Detection]]().get_or_compute, scan))

    def _is_gap(self, interval_s: float) -> bool:
        config = self._config
        limit_s = max(config.gap_interval_ratio * self._frame_interval_s, config.track_timeout_s)
        return not 0 <= interval_s <= min(limit_s, config.max_frame_interval_s)
