from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from streamrec.capture.conversion import FrameConverter, StreamFormat
from streamrec.capture.geometry import Geometry
from streamrec.capture.images import read_image
from streamrec.capture.video import open_video
from streamrec.errors import UsageError
from tests.support.clips import make_numbered_image, make_timestamps, write_clip
from tests.support.samples import HOPPER

UPRIGHT = make_numbered_image(37)


def read_images(path, **options):
    with open_video(path, **options) as video:
        return [frame.image for frame in video]


def assert_images_close(image, expected):
    assert image.shape == expected.shape
    assert image.flags.c_contiguous and image.flags.writeable
    assert np.abs(image.astype(int) - expected).mean() < 6


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("flip", [False, True])
def test_display_matrix_and_rotate_are_combined(tmp_path, degrees, flip):
    path = write_clip(tmp_path / "a.mov", [0], images=[UPRIGHT], rotation=degrees, flip=flip)
    displayed = np.rot90(UPRIGHT, degrees // 90)[:, :: -1 if flip else 1]
    for rotate in (0, 90, 180, 270, -90):
        (image,) = read_images(path, geometry=Geometry(rotate))
        assert_images_close(image, np.rot90(displayed, -rotate // 90))


@pytest.mark.parametrize("pixel_format", ["yuvj422p", "yuv420p10le", "nv12", "gbrp", "bgr24"])
@pytest.mark.parametrize("rotate", [0, 90, 180])
def test_pixel_formats_keep_their_colors(pixel_format, rotate):
    frame = av.VideoFrame.from_ndarray(UPRIGHT, "bgr24").reformat(format=pixel_format)
    image = FrameConverter("a", Geometry(rotate)).convert_frame(frame, StreamFormat("h264"))
    assert_images_close(image, np.rot90(UPRIGHT, -rotate // 90))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi"])
@pytest.mark.parametrize(("size", "ratio"), [((64, 96), Fraction(2)), ((128, 48), Fraction(1, 2))])
def test_non_square_pixels_are_stretched(tmp_path, name, size, ratio):
    images, attributes = [make_numbered_image(37, *size)] * 10, {"sample_aspect_ratio": ratio}
    path = write_clip(
        tmp_path / name, make_timestamps(10), images=images, codec_attributes=attributes
    )
    assert_images_close(read_images(path)[0], UPRIGHT)
    assert_images_close(read_images(path, geometry=Geometry(270))[0], np.rot90(UPRIGHT))
    assert read_images(path, geometry=Geometry(aspect_ratio="2:1"))[0].shape[1] in (128, 192)


def test_container_pixel_aspect_ratio_overrides_bitstream(tmp_path):
    images, attributes = [make_numbered_image(37, 64, 96)], {"sample_aspect_ratio": Fraction(3, 2)}
    path = write_clip(tmp_path / "a.mp4", [0], images=images, codec_attributes=attributes)
    path.write_bytes(path.read_bytes().replace(b"pasp\0\0\0\3", b"pasp\0\0\0\4"))
    assert_images_close(read_images(path)[0], UPRIGHT)


@pytest.mark.parametrize("aspect_ratio", ["4:3", "4/3", "1.333", 4 / 3])
def test_aspect_ratio_corrects_untagged_file_and_arrays(tmp_path, aspect_ratio):
    images, geometry = [make_numbered_image(37, 64, 96)], Geometry(90, aspect_ratio)
    for source in (write_clip(tmp_path / "a.mp4", [0], images=images), images):
        assert_images_close(read_images(source, geometry=geometry)[0], np.rot90(UPRIGHT, -1))


@pytest.mark.parametrize(
    "arguments",
    [(45,), ("90",), (90.0,), (360,), (0, "16:0"), (0, "wide"), (0, "100:1"), (0, True), (0, -1)],
)
def test_invalid_geometry_is_rejected(arguments):
    with pytest.raises(UsageError, match=r"^(rotate|aspect_ratio) must be"):
        Geometry(*arguments)


def test_each_part_keeps_its_size_and_pixel_aspect_ratio(tmp_path):
    path, content = tmp_path / "a.ts", b""
    for width, height, ratio in [(64, 96, 2), (160, 90, 1), (96, 128, 1)]:
        images = [make_numbered_image(index, width, height) for index in range(10)]
        attributes = {"sample_aspect_ratio": Fraction(ratio)}
        write_clip(path, make_timestamps(10), images=images, codec_attributes=attributes)
        content += path.read_bytes()
    path.write_bytes(content)
    expected_sizes = [(96, 128)] * 10 + [(90, 160)] * 10 + [(128, 96)] * 10
    assert [image.shape[:2] for image in read_images(path)] == expected_sizes


@pytest.mark.parametrize("attribute", ["colorspace", "color_trc", "color_primaries", "color_range"])
@pytest.mark.parametrize("rotate", [0, 180])
def test_every_color_tag_is_converted(attribute, rotate):
    converter = FrameConverter("a", Geometry(rotate))
    for value in range(3 if attribute == "color_range" else 23):
        frame = av.VideoFrame.from_ndarray(UPRIGHT, "bgr24").reformat(format="yuv420p")
        setattr(frame, attribute, value)
        image = np.rot90(converter.convert_frame(frame, StreamFormat("h264")), rotate // 90)
        assert image[10, 5].min() > 220 and image[10, 20].max() < 30 and image[80, 10, 2] > 200


def test_pq_is_mapped_to_sdr_brightness(tmp_path):
    # The PQ values of 18% gray (26 cd/m2) and of reference white (203 cd/m2), from ITU-R BT.2408.
    images = [np.full((64, 64, 3), round(255 * value), np.uint8) for value in (0.38, 0.58)]
    attributes = {"pix_fmt": "yuv420p10le", "color_trc": 16, "color_primaries": 9, "colorspace": 9}
    path = write_clip(tmp_path / "a.mp4", [0, 1], images=images, codec_attributes=attributes)
    assert [image.mean() for image in read_images(path)] == pytest.approx([110, 228], abs=10)


@pytest.mark.parametrize("options", [{"x264-params": "bff=1"}, {}], ids=["tagged", "untagged"])
def test_interlaced_motion_is_deinterlaced(tmp_path, options):
    portrait = cv2.resize(read_image(HOPPER), (256, 288), interpolation=cv2.INTER_AREA)
    fields = [np.roll(portrait, 6 * index, axis=1) for index in range(60)]
    second_row = 0 if options else 1
    images = [field.copy() for field in fields[::2]]
    for image, field in zip(images, fields[1::2], strict=True):
        image[second_row::2] = field[second_row::2]
    path = write_clip(tmp_path / "a.mp4", make_timestamps(30), images=images, options=options)
    with open_video(path) as video:
        decoded = [frame.image for frame in video]
        assert video.properties.is_interlaced
    for image, woven, field in list(zip(decoded, images, fields[::2], strict=True))[1:]:
        assert cv2.norm(image, field) < 0.6 * cv2.norm(woven, field)
    assert np.array_equal(read_images(path, fps=5, start_s=0.6)[0], decoded[15])


def test_properties_describe_the_displayed_video(tmp_path):
    images = [cv2.resize(read_image(HOPPER), (256, 288))] * 3
    path = write_clip(tmp_path / "a.mp4", make_timestamps(3), images=images, rotation=-90)
    with open_video(path) as video:
        list(video)
        assert vars(video.properties) == {
            "codec": "h264",
            "width": 288,
            "height": 256,
            "fps": 25,
            "orientation": "rotated 90 degrees clockwise",
            "pixel_aspect_ratio": 1,
            "is_interlaced": False,
        }
