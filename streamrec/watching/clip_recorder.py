"""Deciding when each live sighting's clip is complete, and storing it on another thread."""

import logging
import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import av

from streamrec.capture.cameras import Camera
from streamrec.capture.geometry import DEFAULT_GEOMETRY
from streamrec.capture.video import Video
from streamrec.core.clip_options import OVERLAP_MARGIN_S, ClipOptions
from streamrec.errors import StoreError
from streamrec.outputs.video.packet_buffer import BufferedPacket, PacketBuffer, mux_packets
from streamrec.outputs.video.packet_sources import FrameEncoder, PacketCopier
from streamrec.store import clips
from streamrec.store.database import Store
from streamrec.values import Frame, TrackUpdate

logger = logging.getLogger(__name__)

POST_ROLL_S = 2.0
MAX_PENDING_CLIPS = 32
"""Per camera. Further clips are dropped while the disk or the write lock delays these."""

_MAX_REPORT_DELAY_S = 10.0  # from a sighting's start to its first update
_TRACK_HISTORY_S = 600.0  # longer than any clip


@dataclass
class _Track:
    sighting_id: int | None
    """None if the sighting has been erased."""
    start_s: float
    end_s: float
    in_view: bool
    needs_clip: bool


class ClipRecorder:
    """Keeps the clips of one live source. A failure sets `error`, and is never raised."""

    def __init__(self, store: Store, camera: Camera, video: Video, options: ClipOptions) -> None:
        self.error: str | None = None
        """Why the last clip was not stored."""
        self._store, self._options = store, options
        self._buffer = PacketBuffer(
            options.pre_roll_s + options.max_duration_s + _MAX_REPORT_DELAY_S
        )
        self._copier, self._encoder = PacketCopier(self._buffer), FrameEncoder(self._buffer)
        if camera.geometry == DEFAULT_GEOMETRY:  # copied packets would lack the correction
            video.set_packet_listener(self._copier.copy_packet)
        self._origin_s = math.inf  # the monotonic time of time_s = 0
        self._tracks: dict[tuple[int, int | None], _Track] = {}  # by track id and sighting id
        self._lock = threading.Lock()  # guards `_tracks`
        self._executor = ThreadPoolExecutor(1, "clips")
        self._pending_slots = threading.Semaphore(MAX_PENDING_CLIPS)

    def add_frame(self, frame: Frame) -> None:
        self._origin_s = min(self._origin_s, time.monotonic() - frame.time_s)
        if not self._copier.is_copying:
            try:
                self._encoder.encode_frame(frame, self._origin_s + frame.time_s)
            except av.FFmpegError as error:
                self._report_error(f"The video cannot be encoded ({type(error).__name__})")
        self._submit_due_clips(frame.time_s)

    def register_update(self, update: TrackUpdate, sighting_id: int | None) -> None:
        """Register a stored update; `sighting_id` is None for an erased track. Thread-safe."""
        snapshot, in_view = update.snapshot, update.kind != "left"
        with self._lock:
            for (track_id, _), earlier in self._tracks.items():
                if track_id == snapshot.track_id:
                    earlier.in_view = False
            track = self._tracks.setdefault(
                (snapshot.track_id, sighting_id),
                _Track(sighting_id, snapshot.start_s, 0, in_view, sighting_id is not None),
            )
            track.end_s, track.in_view = snapshot.end_s, in_view

    def flush_clips(self) -> None:
        """Submit all remaining clips, because no further frame is expected."""
        self._submit_due_clips(math.inf)

    def close(self) -> None:
        """Store the clips of the open sightings, and wait for all pending clips."""
        self.flush_clips()
        self._executor.shutdown()

    def _submit_due_clips(self, now_s: float) -> None:
        with self._lock:
            for key, track in list(self._tracks.items()):
                end_s = track.start_s + self._options.max_duration_s
                if not track.in_view:
                    end_s = min(end_s, track.end_s + POST_ROLL_S)
                if track.needs_clip and now_s >= end_s:
                    track.needs_clip = False
                    self._submit_clip(track, end_s)
                elif not track.in_view and track.end_s + _TRACK_HISTORY_S < now_s < math.inf:
                    del self._tracks[key]

    def _submit_clip(self, track: _Track, end_s: float) -> None:
        packets = self._buffer.select_packets(
            self._origin_s + track.start_s, self._origin_s + end_s, self._options.pre_roll_s
        )
        if not packets:
            self._report_error("No keyframe of the sighting is buffered")
        elif self._pending_slots.acquire(blocking=False):
            self._executor.submit(self._save_clip, track, packets)
        else:
            self._report_error(f"More than {MAX_PENDING_CLIPS} clips are waiting to be written")

    def _save_clip(self, track: _Track, packets: list[BufferedPacket]) -> None:
        start_s, end_s = (packets[index].received_s - self._origin_s for index in (0, -1))
        try:
            with self._lock:
                visible_ids = [
                    other.sighting_id
                    for other in self._tracks.values()
                    if other.start_s - OVERLAP_MARGIN_S <= end_s
                    and (other.in_view or other.end_s + OVERLAP_MARGIN_S >= start_s)
                ]
            if track.sighting_id and None not in visible_ids:
                sighting_ids = set(filter(None, visible_ids))
                content = clips.ClipContent(
                    track.sighting_id, start_s, end_s, sighting_ids, mux_packets(packets)
                )
                clips.save_clip(self._store, content, self._options)
                self.error = None
        except (OSError, av.FFmpegError) as error:
            self._report_error(error.strerror or type(error).__name__)
        except StoreError:  # its message has a path, which can contain a name
            self._report_error("The database or the clip directory cannot be written")
        finally:
            self._pending_slots.release()

    def _report_error(self, reason: str) -> None:
        if reason != self.error:
            logger.warning("A clip was not stored: %s", reason)
        self.error = reason
