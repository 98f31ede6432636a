"""Still images of any common format, as upright 8-bit BGR arrays.

Pillow decodes them because OpenCV cannot report an image's size before decoding it, silently pads
a truncated JPEG, and lets its codecs print to stderr.
"""

import ctypes
import io
import os
import warnings
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import PIL._imaging
import PIL.Image
import PIL.ImageOps
import pillow_heif
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as ExifTag
from PIL.Image import Transpose

from streamrec.capture.directories import list_files, require_nonempty_file
from streamrec.capture.start_time import ClockReading, parse_tag_time
from streamrec.capture.urls import is_remote_source
from streamrec.core.names import format_path
from streamrec.errors import SourceError, UsageError
from streamrec.values import Image

type ImageSource = str | os.PathLike[str] | bytes | Image | PIL.Image.Image
"""An image file's path, its content, a BGR or grayscale array, or a Pillow image."""

MAX_IMAGE_PIXELS = 250_000_000
"""Above the 200 megapixels of the largest phone cameras. Reading takes about 8 bytes per pixel."""

_SUFFIXES_BY_FORMAT = {
    "JPEG": ".jpg .jpeg .jpe .jfif .jif .mpo",
    "PNG": ".png .apng",
    "BMP": ".bmp .dib",
    "PPM": ".pbm .pgm .ppm .pnm",
    "GIF": ".gif",
    "HEIF": ".heic .heif .hif",
    "WEBP": ".webp",
    "TIFF": ".tif .tiff",
    "AVIF": ".avif",
}
_UNSUPPORTED_SUFFIXES = {
    *(".jxl", ".jp2", ".j2k", ".jpf", ".jpx", ".jxr", ".wdp", ".bpg", ".qoi", ".exr"),
    *(".psd", ".psb", ".xcf", ".tga", ".pcx", ".pict", ".pct", ".dds", ".ras", ".sgi"),
    *(".dng", ".cr2", ".cr3", ".crw", ".nef", ".nrw", ".arw", ".sr2", ".orf", ".rw2", ".raf"),
    *(".pef", ".srw", ".x3f", ".3fr", ".rwl", ".iiq"),
}
"""Listed in directories, so that these images are reported and not silently skipped."""
_IMAGE_SUFFIXES = {*" ".join(_SUFFIXES_BY_FORMAT.values()).split(), *_UNSUPPORTED_SUFFIXES}
_FORMAT_NAMES = "JPEG, PNG, HEIC, WebP, AVIF, TIFF, BMP, GIF or PGM"
_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_JPEG_FILLER = b"".join(b"\x55\xaa" * 64 + bytes([0xFF, 0xD0 + index % 8]) for index in range(9))
"""Arbitrary scan data, after each of the restart markers."""
_TRANSPOSE_BY_ORIENTATION = {
    2: Transpose.FLIP_LEFT_RIGHT,
    3: Transpose.ROTATE_180,
    4: Transpose.FLIP_TOP_BOTTOM,
    5: Transpose.TRANSPOSE,
    6: Transpose.ROTATE_270,
    7: Transpose.TRANSVERSE,
    8: Transpose.ROTATE_90,
}
_STRIP_ROW_COUNT = 256

pillow_heif.register_heif_opener()
# Pillow's own limit, which is global, would reject a 200-megapixel image.
if PIL.Image.MAX_IMAGE_PIXELS is not None:
    PIL.Image.MAX_IMAGE_PIXELS = max(PIL.Image.MAX_IMAGE_PIXELS, MAX_IMAGE_PIXELS)
# Pillow also warns about sizes that `read_image` rejects, and about corrupt, unused metadata.
warnings.filterwarnings("ignore", category=PIL.Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")
# libtiff prints the errors that Pillow also raises, and Pillow has no setting to disable that.
with suppress(AttributeError):  # the symbol is not exported where libtiff is linked statically
    ctypes.CDLL(PIL._imaging.__file__).TIFFSetErrorHandler(None)


def is_image_file(path: Path) -> bool:
    """Return whether `path` has the suffix of an image format, supported or not."""
    return path.suffix.lower() in _IMAGE_SUFFIXES


def is_still_image(path: Path) -> bool:
    """Return whether a batch reads `path` as one frame. A GIF can be animated."""
    return is_image_file(path) and path.suffix.lower() != ".gif"


def list_image_files(directory: Path) -> list[Path]:
    """Return the image files at any depth, sorted, without hidden and system files."""
    return list_files(directory, is_image_file)


def require_image_files(directory: Path) -> list[Path]:
    """Return `list_image_files(directory)`, or raise `SourceError` if that is empty."""
    if paths := list_image_files(directory):
        return paths
    raise SourceError(f"The directory {directory} contains no images.")


def get_image_label(source: ImageSource) -> str:
    """Return the `source` field for results and messages. It never contains a URL."""
    if isinstance(source, str | os.PathLike):
        return "address" if is_remote_source(source) else format_path(source)
    return "photo" if isinstance(source, bytes) else "array"


def load_image(source: ImageSource) -> Image:
    """Return any `ImageSource` as a contiguous (height, width, 3) uint8 BGR array."""
    if isinstance(source, bytes):
        return read_image(source)
    if isinstance(source, str | os.PathLike):
        if is_remote_source(source):
            raise SourceError("Images are read from files, not URLs; `watch` accepts streams.")
        return read_image(Path(source))
    if isinstance(source, PIL.Image.Image):
        return _convert_to_bgr(PIL.ImageOps.exif_transpose(source))
    image = np.asarray(source)
    if image.ndim == 2:
        image = np.dstack([image] * 3)
    if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
        raise UsageError(
            "An image must be a path, bytes, a Pillow image or a uint8 BGR array of shape "
            f"(height, width, 3), not {image.dtype} of shape {image.shape}."
        )
    return np.ascontiguousarray(image)


def read_image(source: Path | bytes) -> Image:
    """Decode an image file, or its content, to an upright (height, width, 3) uint8 BGR array."""
    label = "The image" if isinstance(source, bytes) else str(source)
    if not isinstance(source, bytes):
        require_nonempty_file(source)
        # By suffix, because Pillow would return the thumbnail of a camera raw file.
        if source.suffix.lower() in _UNSUPPORTED_SUFFIXES:
            raise SourceError(
                f"{label} has an unsupported image format; convert it to {_FORMAT_NAMES}."
            )
    elif not source:
        raise SourceError(f"{label} is empty.")
    try:
        return _decode_source(source)
    except PIL.Image.DecompressionBombError:
        raise SourceError(
            f"{label} has more than {MAX_IMAGE_PIXELS // 10**6} megapixels; scale it down first."
        ) from None
    except PIL.UnidentifiedImageError:
        raise SourceError(
            f"{label} is damaged, or has an unsupported format: it is not a {_FORMAT_NAMES}."
        ) from None
    except MemoryError:
        raise SourceError(
            f"{label} is too large for the available memory; scale it down first."
        ) from None
    except Exception as error:  # each decoder raises its own types, from EOFError to SyntaxError
        raise SourceError(f"{label} is truncated or damaged.") from error


def read_capture_time(path: Path) -> ClockReading | None:
    """Return the time at which a photo was taken according to its EXIF tags, if it has them."""
    try:
        with PIL.Image.open(path, formats=list(_SUFFIXES_BY_FORMAT)) as image:
            if image.format == "PNG" and "exif" not in image.info:
                return None  # Pillow would decode the image to search for later chunks
            tags = image.getexif().get_ifd(IFD.Exif)
    except Exception:  # each decoder raises its own types; `read_image` reports a damaged file
        return None
    text = str(tags.get(ExifTag.DateTimeOriginal, "")).strip("\0")
    offset = str(tags.get(ExifTag.OffsetTimeOriginal, "")).strip("\0")
    time = parse_tag_time(text + offset) or parse_tag_time(text)  # an unknown offset is "   :  "
    return ClockReading(time, "the EXIF tags") if time else None


def _decode_source(source: Path | bytes) -> Image:
    try:
        file = io.BytesIO(source) if isinstance(source, bytes) else source
        return _convert_to_bgr(_decode_image(file))
    except PIL.UnidentifiedImageError:
        raise
    except OSError:
        content = source if isinstance(source, bytes) else source.read_bytes()
        if not content.startswith(_JPEG_START):
            raise
    return _decode_unterminated_jpeg(content)


def _decode_unterminated_jpeg(content: bytes) -> Image:
    """Decode a JPEG that lacks only its end marker, or raise `EOFError` if scan data is missing.

    Given the marker, libjpeg pads an incomplete scan. The scan is complete if the pixels do not
    depend on data that is inserted before the marker.
    """

    def decode_with_suffix(suffix: bytes) -> Image:
        return _convert_to_bgr(_decode_image(io.BytesIO(content + suffix)))

    if content.endswith(bytes(8)):  # preallocated space, which would decode as scan data
        content = content.rstrip(b"\0") + b"\0"  # the last zero may belong to the scan
    content = content.removesuffix(b"\xff")  # half of the marker
    checksum = zlib.crc32(decode_with_suffix(_JPEG_FILLER + _JPEG_END).data)
    image = decode_with_suffix(_JPEG_END)
    if zlib.crc32(image.data) != checksum:
        raise EOFError
    return image


def _decode_image(file: Path | io.BytesIO) -> PIL.Image.Image:
    with PIL.Image.open(file, formats=list(_SUFFIXES_BY_FORMAT)) as image:
        if image.width * image.height > MAX_IMAGE_PIXELS:
            raise PIL.Image.DecompressionBombError
        image.load()  # first, because loading a TIFF applies and clears its orientation tag
        transpose = _TRANSPOSE_BY_ORIENTATION.get(image.getexif().get(ExifTag.Orientation, 1))
        return image if transpose is None else image.transpose(transpose)


def _convert_to_bgr(image: PIL.Image.Image) -> Image:
    """Convert in horizontal strips, because each step would otherwise copy the whole image."""
    bgr_image = np.empty((image.height, image.width, 3), np.uint8)
    for top in range(0, image.height, _STRIP_ROW_COUNT):
        rows = bgr_image[top : top + _STRIP_ROW_COUNT]
        strip = _convert_to_rgb(image.crop((0, top, image.width, top + len(rows))))
        rows[:] = np.frombuffer(strip.tobytes("raw", "BGR"), np.uint8).reshape(rows.shape)
    return bgr_image


def _convert_to_rgb(image: PIL.Image.Image) -> PIL.Image.Image:
    if image.mode.startswith("I"):  # 16-bit grayscale, which `convert` would clip, not scale
        image = PIL.Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:  # the color values of transparent pixels are arbitrary
        background = PIL.Image.new("RGBA", image.size, "white")
        image = PIL.Image.alpha_composite(background, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
