"""JPEG encoding of live frames and face crops for the browser."""

import base64

import cv2

from streamrec.outputs.video.overlay import annotate_frame
from streamrec.outputs.video.scaling import downscale_image
from streamrec.values import Box, Image
from streamrec.watching.watcher import FrameResult

_MAX_CROP_SIDE_PX = 240
_JPEG_QUALITY = 82


def encode_live_frame(result: FrameResult, max_side_px: int, draw_names: bool) -> bytes:
    """Return the frame as JPEG. Names are drawn after downscaling, so that they stay legible."""
    image = downscale_image(result.frame.image, max_side_px)
    scale = image.shape[1] / result.frame.image.shape[1]
    faces = [(Box(*(round(scale * value) for value in box)), match) for box, match in result.faces]
    return _encode_jpeg(annotate_frame(image, faces) if draw_names else image)


def encode_face_data_url(image: Image, box: Box) -> str:
    """Return a JPEG data URL of the square of side `2 * box.w` that is centered on `box`."""
    x, y = map(round, box.center)
    crop = image[max(y - box.w, 0) : max(y + box.w, 1), max(x - box.w, 0) : max(x + box.w, 1)]
    return encode_data_url(_encode_jpeg(downscale_image(crop, _MAX_CROP_SIDE_PX)))


def encode_data_url(jpeg: bytes) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()


def _encode_jpeg(image: Image) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()
