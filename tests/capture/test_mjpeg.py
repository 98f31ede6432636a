import random

import cv2
import numpy as np
import pytest

from streamrec.capture import mjpeg
from streamrec.capture.live import OutageError
from tests.support.http_camera import encode_numbered_jpeg


def test_images_are_split_at_any_chunk_boundary():
    noise = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
    thumbnail = encode_numbered_jpeg(1)
    exif_segment = b"\xff\xe1" + (len(thumbnail) + 2).to_bytes(2) + thumbnail
    images = [
        cv2.imencode(".jpg", noise, [cv2.IMWRITE_JPEG_RST_INTERVAL, 1])[1].tobytes(),
        cv2.imencode(".jpg", noise, [cv2.IMWRITE_JPEG_PROGRESSIVE, 1])[1].tobytes(),
        thumbnail[:2] + exif_segment + thumbnail[2:],
    ]
    content = b"".join(b"--x\r\n\r\n" + image for image in images)
    generator = random.Random(0)
    for cut_count in (0, 5, 500, len(content) - 1):
        cuts = sorted(generator.sample(range(1, len(content)), cut_count))
        chunks = (content[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True))
        assert list(filter(None, mjpeg.split_jpeg_images(chunks))) == images


def test_image_without_end_marker_ends_at_the_next_image():
    images = [encode_numbered_jpeg(0)[:-2], encode_numbered_jpeg(1)]
    assert list(filter(None, mjpeg.split_jpeg_images(images))) == images


def test_image_above_size_limit_is_an_outage(monkeypatch):
    monkeypatch.setattr(mjpeg, "MAX_IMAGE_BYTES", 10_000)
    with pytest.raises(OutageError, match="above the limit"):
        list(mjpeg.split_jpeg_images([encode_numbered_jpeg(0)[:-2], bytes(10_000)]))
