"""The images that are attached to alerts."""

from streamrec.values import Image

_MAX_FRAME_SIDE_PX = 1280
_JPEG_QUALITY = 80


def encode_frame(image: Image) -> bytes:
    """Return `image` as a JPEG with sides of at most `_MAX_FRAME_SIDE_PX`."""
    import cv2

    from streamrec.outputs.video.scaling import downscale_image

    image = downscale_image(image, _MAX_FRAME_SIDE_PX)
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()
