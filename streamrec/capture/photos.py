"""A photo in an archive, as the single frame of a recording."""

from pathlib import Path

from streamrec.capture.conversion import FrameConverter
from streamrec.capture.geometry import DEFAULT_GEOMETRY, Geometry
from streamrec.capture.images import read_image
from streamrec.values import Image


def read_photo(path: Path, geometry: Geometry) -> Image:
    """Return the (height, width, 3) BGR image at `path`, rotated and stretched by `geometry`."""
    image = read_image(path)
    if geometry == DEFAULT_GEOMETRY:
        return image
    return FrameConverter(str(path), geometry).convert_array(image)
