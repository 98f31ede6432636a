from datetime import UTC, datetime

import pytest

from streamrec import Box, Camera, read_cameras
from streamrec.errors import UsageError

CAMERA_TABLE = '[[camera]]\nsource = "rtsp://admin:secret@192.0.2.1/door"\n'


def read_camera_text(tmp_path, text):
    (path := tmp_path / "cameras.toml").write_text(text, encoding="utf-8")
    return read_cameras(path)


def test_all_options_are_parsed(tmp_path):
    cameras = read_camera_text(
        tmp_path,
        f'\ufeff{CAMERA_TABLE}label = "Tür"\nignore = [[0, 0, 20, 10]]\n'
        '[[camera]]\nsource = 1\nresolution = "1280x720"\n'
        "[[camera]]\nsource = 2\nenabled = false\n"
        '[[camera]]\nsource = "a.mp4"\nstart = 2027-03-14T09:30:00Z\n',
    )
    assert cameras == [
        Camera("rtsp://admin:secret@192.0.2.1/door", "Tür", (Box(0, 0, 20, 10),)),
        Camera(1, resolution=(1280, 720)),
        Camera(tmp_path / "a.mp4", start=datetime(2027, 3, 14, 9, 30, tzinfo=UTC)),
    ]
    assert "secret" not in repr(cameras)


def test_geometry_and_network_options_are_parsed(tmp_path):
    options = {
        "rotate": 90,
        "aspect_ratio": "16:9",
        "timezone": "Asia/Tokyo",
        "poll_interval_s": 0.5,
        "certificate_sha256": ":".join(["AB"] * 32),
    }
    lines = "".join(f"{key} = {value!r}\n" for key, value in options.items())
    cameras = read_camera_text(
        tmp_path, f"[[camera]]\nsource = 0\nstart = 2027-03-14T09:30:00\n{lines}"
    )
    assert cameras == [Camera(0, start=datetime(2027, 3, 14, 0, 30, tzinfo=UTC), **options)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CAMERA_TABLE + 'lable = "x"', "camera 1: 'lable' is not an option"),
        (CAMERA_TABLE + "ignore = [0, 0, 20, 10]", "list of regions"),
        (CAMERA_TABLE + "ignore = [[0, 0, 0.5, 0.5]]", "list of regions"),
        (CAMERA_TABLE + 'enabled = "no"', "true or false"),
        (CAMERA_TABLE + "resolution = 720", "such as 1280x720"),
        (CAMERA_TABLE + "rotate = 45", "camera 1: rotate must be"),
        (CAMERA_TABLE + 'aspect_ratio = "wide"', "camera 1: aspect_ratio must be"),
        (CAMERA_TABLE + 'timezone = "Mars"', "camera 1: .*Mars"),
        (CAMERA_TABLE + "poll_interval_s = 0", "camera 1: poll_interval_s must be"),
        (CAMERA_TABLE + "poll_interval_s = nan", "camera 1: poll_interval_s must be"),
        (CAMERA_TABLE + "certificate_sha256 = true", "camera 1: certificate_sha256 must be"),
        (CAMERA_TABLE + 'start = "soon"', "camera 1: `start`"),
        ("rotate = 90\n" + CAMERA_TABLE, "'rotate' is outside"),
        (CAMERA_TABLE + "enabled = false", "no camera that is enabled"),
        ((CAMERA_TABLE + 'label = "a"\n') * 2, "2 cameras labelled 'a'"),
        (f'{CAMERA_TABLE}label = "é a"\n{CAMERA_TABLE}label = "e\u0301\u00a0a"', "2 cameras"),
        (CAMERA_TABLE + "[[camera]]\n", "camera 2: `source` must be"),
        (CAMERA_TABLE.replace('"', ""), "not valid TOML.*line 2"),
        ("[[camera]]\nignore = [", "not valid TOML.*line 2"),
        (CAMERA_TABLE.replace("[[camera]]", "[camera]"), r"one \[\[camera\]\] table per camera"),
    ],
)
def test_invalid_file_is_reported_without_password(tmp_path, text, message):
    with pytest.raises(UsageError, match=message) as error:
        read_camera_text(tmp_path, text)
    assert "secret" not in str(error.value)
