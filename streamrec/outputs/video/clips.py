"""Browser-compatible previews of a sighting's recording or photo, encoded in memory."""

import io
import logging
from pathlib import Path

import cv2

from streamrec.capture.geometry import DEFAULT_GEOMETRY, Geometry
from streamrec.capture.photos import read_photo
from streamrec.capture.video import open_video
from streamrec.errors import SourceError
from streamrec.outputs.video.encoder import VideoEncoder, convert_to_yuv
from streamrec.outputs.video.scaling import downscale_image
from streamrec.store.recordings import LoggedRecording
from streamrec.values import Frame, Sighting

logger = logging.getLogger(__name__)

CLIP_MARGIN_S = 1.0
"""The time included before and after the sighting."""
MAX_CLIP_DURATION_S = 10.0
_CLIP_FPS = 15
_MAX_CLIP_SIDE_PX = 960


def get_geometry(recording: LoggedRecording) -> Geometry:
    """Return the rotation and display ratio with which `recording` was logged."""
    return Geometry(recording.options.get("rotate", 0), recording.options.get("aspect_ratio"))


def encode_photo(recording: LoggedRecording) -> bytes:
    """Return a logged photo as an upright JPEG without metadata."""
    return cv2.imencode(".jpg", read_photo(recording.path, get_geometry(recording)))[1].tobytes()


def encode_clip(path: Path, sighting: Sighting, geometry: Geometry = DEFAULT_GEOMETRY) -> bytes:
    """Return the start of `sighting` in the recording at `path`, as an H.264 MP4 without audio."""
    start_s = max(sighting.start_s - CLIP_MARGIN_S, 0)
    end_s = min(sighting.end_s + CLIP_MARGIN_S, start_s + MAX_CLIP_DURATION_S)
    clip, encoder, yuv_frame = io.BytesIO(), None, None  # in memory, because it shows faces
    with open_video(path, fps=_CLIP_FPS, start_s=start_s, end_s=end_s, geometry=geometry) as video:
        try:
            for frame in video:
                if isinstance(frame, Frame):
                    image = downscale_image(frame.image, _MAX_CLIP_SIDE_PX)
                    yuv_frame = convert_to_yuv(image, yuv_frame)
                    encoder = encoder or VideoEncoder(clip, "mp4", yuv_frame)
                    encoder.append_frame(yuv_frame, frame.time_s - start_s)
        except SourceError:  # keep the frames that were decoded
            logger.info("The recording of sighting %d is truncated or damaged", sighting.id)
    if encoder is None:
        raise SourceError(f"The recording cannot be decoded at {start_s:.1f} s.")
    encoder.close()
    return clip.getvalue()
