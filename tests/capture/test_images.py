import io
import os
import struct
import subprocess
import sys
import zlib

import numpy as np
import PIL.Image
import pytest

from streamrec.capture.images import MAX_IMAGE_PIXELS, list_image_files, read_image
from streamrec.errors import SourceError
from tests.support.samples import HOPPER

PORTRAIT = PIL.Image.open(HOPPER).resize((256, 300))
EXPECTED_BGR = np.asarray(PORTRAIT)[..., ::-1]
EXPECTED_GRAY = np.asarray(PORTRAIT.convert("L"))
SUFFIXES = [".jpg", ".png", ".webp", ".tiff", ".bmp", ".ppm", ".heic", ".avif", ".gif"]

# How a camera stores an upright image under each EXIF orientation.
STORED_TRANSFORMS = {
    1: lambda image: image,
    2: np.fliplr,
    3: lambda image: np.rot90(image, 2),
    4: np.flipud,
    5: lambda image: image.swapaxes(0, 1),
    6: np.rot90,
    7: lambda image: np.rot90(image, 2).swapaxes(0, 1),
    8: lambda image: np.rot90(image, -1),
}


def assert_images_close(image, expected):
    assert image.shape == EXPECTED_BGR.shape
    assert image.dtype == np.uint8 and image.flags.c_contiguous and image.flags.writeable
    assert np.abs(image.astype(int) - expected).mean() < 8


@pytest.fixture(scope="module")
def sample_paths(tmp_path_factory):
    directory = tmp_path_factory.mktemp("formats")
    for suffix in SUFFIXES:
        PORTRAIT.save(directory / f"photo{suffix}", speed=10, enc_params={"preset": "ultrafast"})
    return {suffix: directory / f"photo{suffix}" for suffix in SUFFIXES}


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_format_is_read_from_file_and_bytes(sample_paths, suffix):
    assert_images_close(read_image(sample_paths[suffix]), EXPECTED_BGR)
    assert_images_close(read_image(sample_paths[suffix].read_bytes()), EXPECTED_BGR)


@pytest.mark.parametrize(
    ("suffix", "orientation"),
    [(".JPG", n) for n in STORED_TRANSFORMS]
    + [(s, 6) for s in (".png", ".webp", ".tiff", ".heic", ".avif")],
)
def test_exif_orientation_is_applied(tmp_path, suffix, orientation):
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    path = tmp_path / f'Zoë "李" 100%{suffix}'
    stored = PIL.Image.fromarray(STORED_TRANSFORMS[orientation](np.asarray(PORTRAIT)))
    stored.save(path, exif=exif.tobytes(), speed=10, enc_params={"preset": "ultrafast"})
    assert_images_close(read_image(path), EXPECTED_BGR)


@pytest.mark.parametrize(("mode", "name"), [("RGBA", "a.png"), ("P", "a.png"), ("CMYK", "a.jpg")])
def test_color_modes_are_converted_to_bgr(tmp_path, mode, name):
    PORTRAIT.convert(mode, palette=PIL.Image.Palette.ADAPTIVE).save(tmp_path / name)
    assert_images_close(read_image(tmp_path / name), EXPECTED_BGR)


@pytest.mark.parametrize(
    ("bit_depth", "name"), [(8, "a.jpg"), (8, "a.pgm"), (16, "a.png"), (16, "a.pgm"), (16, "a.tif")]
)
def test_grayscale_is_read_at_8_and_16_bits(tmp_path, bit_depth, name):
    PIL.Image.fromarray(
        EXPECTED_GRAY if bit_depth == 8 else EXPECTED_GRAY.astype(np.uint16) * 257
    ).save(tmp_path / name)
    assert_images_close(read_image(tmp_path / name), EXPECTED_GRAY[..., None])


def encode_png(width, height, bit_depth, rows):
    def encode_chunk(chunk_type, data):
        return (
            struct.pack(">I", len(data))
            + chunk_type
            + data
            + struct.pack(">I", zlib.crc32(chunk_type + data))
        )

    header = struct.pack(">IIBBBBB", width, height, bit_depth, 2, 0, 0, 0)
    body = (
        encode_chunk(b"IHDR", header)
        + encode_chunk(b"IDAT", zlib.compress(rows))
        + encode_chunk(b"IEND", b"")
    )
    return b"\x89PNG\r\n\x1a\n" + body


def test_color_is_read_at_16_bits():
    pixels = (np.asarray(PORTRAIT).astype(int) * 257).astype(">u2")
    rows = b"".join(b"\0" + row.tobytes() for row in pixels)
    assert_images_close(read_image(encode_png(256, 300, 16, rows)), EXPECTED_BGR)


def test_transparent_pixels_become_white(tmp_path):
    PIL.Image.new("RGBA", (4, 4), (9, 9, 9, 0)).save(tmp_path / "a.png")
    assert (read_image(tmp_path / "a.png") == 255).all()


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")  # pytest resets the filter that hides it
def test_corrupt_exif_is_ignored(capfd):
    file = io.BytesIO()
    PORTRAIT.save(file, "JPEG", exif=b"Exif\0\0II*\0\x08\0\0\0\xff\xff" + b"\x07" * 9)
    assert_images_close(read_image(file.getvalue()), EXPECTED_BGR)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_truncated_image_error_names_the_file(sample_paths, tmp_path, suffix, capfd):
    content = sample_paths[suffix].read_bytes()
    path = tmp_path / f"half{suffix}"
    path.write_bytes(content[: len(content) // 2])
    with pytest.raises(SourceError, match=f"half{suffix} is (truncated or )?damaged"):
        read_image(path)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_random_corruption_decodes_or_raises_without_stderr_output(sample_paths, suffix, capfd):
    rng = np.random.default_rng(0)
    for _ in range(8):
        content = np.fromfile(sample_paths[suffix], np.uint8)
        content[rng.integers(40, len(content), 5)] = rng.integers(0, 256, 5)
        try:
            assert read_image(content.tobytes()).shape[2] == 3
        except SourceError as error:
            assert str(error).startswith("The image")
    assert capfd.readouterr().err == ""


@pytest.mark.skipif(sys.platform == "win32", reason="libtiff's error handler cannot be set there")
def test_corrupt_compressed_tiff_raises_without_stderr_output(capfd):
    file = io.BytesIO()
    PORTRAIT.save(file, "TIFF", compression="tiff_lzw")
    file.getbuffer()[5000:6000] = b"\xff" * 1000
    with pytest.raises(SourceError, match="damaged"):
        read_image(file.getvalue())
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_jpeg_without_end_marker_is_read_only_if_its_scan_is_complete(options):
    file = io.BytesIO()
    PORTRAIT.save(file, "JPEG", **options)
    content = file.getvalue()
    for unterminated in (content[:-1], content[:-2], content[:-2] + bytes(500)):
        assert np.array_equal(read_image(unterminated), read_image(content))
    half = content[: len(content) // 2]
    restart_interval = content[: content.rfind(b"\xff\xd3")] if b"\xff\xd3" in content else half
    for truncated in (content[:-40], half, half + bytes(len(content)), restart_interval):
        with pytest.raises(SourceError, match="truncated"):
            read_image(truncated)


@pytest.mark.parametrize("name", ["b.jxl", "b.JP2", "b.dng", "b.psd"])
def test_unsupported_format_is_listed_and_reported(tmp_path, name):
    PORTRAIT.save(tmp_path / name, "TIFF")  # as the thumbnail of a camera raw file
    assert list_image_files(tmp_path) == [tmp_path / name]
    with pytest.raises(SourceError, match=f"{name} has an unsupported image format"):
        read_image(tmp_path / name)


def test_invalid_file_error_names_path_and_cause(tmp_path):
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "notes.jpg").write_text("not an image")
    (tmp_path / "directory.jpg").mkdir()
    os.mkfifo(tmp_path / "pipe.jpg")
    messages = {
        "empty": "is empty",
        "notes": "is not a JPEG",
        "directory": "is a directory",
        "pipe": "is not a regular file",
        "missing": "does not exist",
    }
    for name, message in messages.items():
        with pytest.raises(SourceError, match=f"{name}.jpg .*{message}"):
            read_image(tmp_path / f"{name}.jpg")
    with pytest.raises(SourceError, match="empty"):
        read_image(b"")


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_oversized_image_is_rejected_from_header(tmp_path):
    assert MAX_IMAGE_PIXELS > 16320 * 12240
    for side_px in (16_000, 60_000):
        (tmp_path / f"{side_px}.png").write_bytes(encode_png(side_px, side_px, 8, bytes(10**7)))
    script = """
import pathlib, sys
from streamrec.capture.images import SourceError, list_image_files, read_image
for path in list_image_files(pathlib.Path(sys.argv[1])):
    try:
        read_image(path)
    except SourceError as error:
        print(error)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
    process = subprocess.run(
        [sys.executable, "-c", script, tmp_path], capture_output=True, text=True
    )
    assert process.stdout.count("more than 250 megapixels") == 2
    assert int(process.stdout.split()[-1]) < 150_000
    assert process.stderr == ""


def test_listing_omits_hidden_and_system_files(tmp_path):
    expected = ["Ada/1.JPG", "Ada/old/2.heic", "李 雷.png"]
    ignored = [
        ".DS_Store",
        "Ada/._1.JPG",
        "Thumbs.db",
        "notes.txt",
        "__MACOSX/a.jpg",
        ".cache/b.jpg",
    ]
    for name in ignored + expected:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "Ada/loop").symlink_to(tmp_path)
    assert list_image_files(tmp_path) == [tmp_path / name for name in expected]
    with pytest.raises(SourceError, match="missing cannot be read"):
        list_image_files(tmp_path / "missing")
