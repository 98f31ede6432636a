"""Images and clips that are composed from real faces, for end-to-end tests."""

import cv2
import numpy as np

from streamrec.capture.images import read_image
from streamrec.outputs.video.writer import VideoWriter
from streamrec.values import Frame
from tests.support.samples import COLLINS, HOPPER

FPS = 6
_HEAD_REGIONS = {"Grace": (HOPPER, 265, 220, 400), "Eileen": (COLLINS, 225, 120, 200)}


def crop_head(name, side_px=160):
    """Return a square image with a centered face of about half its width."""
    path, x, y, side = _HEAD_REGIONS[name]
    crop = cv2.getRectSubPix(read_image(path), (side, side), (x, y))
    return cv2.resize(crop, (side_px, side_px), interpolation=cv2.INTER_AREA)


def make_scene(left=None, right=None):
    """Return a 480x240 image. `left` and `right` are each a name, an image or None."""
    image = np.full((240, 480, 3), 120, np.uint8)
    for center_x, subject in ((120, left), (360, right)):
        if subject is not None:
            head = crop_head(subject) if isinstance(subject, str) else subject
            x, y = center_x - head.shape[1] // 2, 120 - len(head) // 2
            image[y : y + len(head), x : x + head.shape[1]] = head
    return image


def save_image(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, image)[1])
    return path


def make_frames(*segments):
    """Return frames at `FPS`. A segment is a duration in seconds, then `make_scene`'s arguments."""
    images = [
        image
        for duration_s, *subjects in segments
        for image in [make_scene(*subjects)] * round(duration_s * FPS)
    ]
    return [Frame(image, index, index / FPS) for index, image in enumerate(images)]


def write_clip(path, *segments):
    with VideoWriter(path) as writer:
        for frame in make_frames(*segments):
            writer.write_frame(frame.image, frame.time_s)
    return path
