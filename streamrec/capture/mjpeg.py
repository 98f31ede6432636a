"""Splitting Motion JPEG into images, by JPEG's own markers.

Cameras misspell or omit the boundary, `Content-Type` and `Content-Length` of the parts, so all
bytes between images are ignored. An image is complete at its end marker, without waiting for the
next part.
"""

import re
from collections.abc import Iterable, Iterator

from streamrec.capture.live import OutageError

JPEG_SIGNATURE = b"\xff\xd8\xff"
MAX_IMAGE_BYTES = 64 * 2**20

_START_MARKER, _END_MARKER = b"\xff\xd8", b"\xff\xd9"
# In entropy-coded data, 0xFF is followed only by 0x00 or a restart marker (0xD0 to 0xD7).
_MARKER_PATTERN = re.compile(rb"\xff[\xc0-\xcf\xd8-\xfe]")


def split_jpeg_images(chunks: Iterable[bytes]) -> Iterator[bytes | None]:
    """Yield each image, and None after each chunk, so that the caller can time out or stop."""
    buffer, position = bytearray(), 0  # `position` is 0 between images, else where the scan resumes
    for chunk in chunks:
        buffer += chunk
        while True:
            if not position:
                if (start := buffer.find(JPEG_SIGNATURE)) < 0:
                    del buffer[: 1 - len(JPEG_SIGNATURE)]
                    break
                del buffer[:start]
                position = len(_START_MARKER)
            position, is_complete = _scan_image(buffer, position)
            if not is_complete:
                break
            yield bytes(buffer[:position])
            del buffer[:position]
            position = 0
        check_image_size(len(buffer))
        yield None


def check_image_size(size_bytes: int) -> None:
    if size_bytes > MAX_IMAGE_BYTES:
        raise OutageError(f"an image is above the limit of {MAX_IMAGE_BYTES // 2**20} MB")


def _scan_image(buffer: bytearray, position: int) -> tuple[int, bool]:
    """Return the image's end and True, or the position at which to resume and False."""
    while marker := _MARKER_PATTERN.search(buffer, position):
        if marker[0] == _END_MARKER:
            return marker.end(), True
        if marker[0] == _START_MARKER:  # the next image begins, so this one lacks its end marker
            return marker.start(), True
        length_field = buffer[marker.end() : marker.end() + 2]
        if len(length_field) < 2:
            return marker.start(), False
        # Skip the segment, which may contain a thumbnail with its own markers.
        position = marker.end() + int.from_bytes(length_field)
    return max(position, len(buffer) - 1), False
