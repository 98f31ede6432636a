import struct
from datetime import datetime
from pathlib import Path

import pytest

from streamrec.capture.container import read_start_time
from streamrec.capture.start_time import StartTimeWarning, resolve_start_time
from streamrec.capture.video import open_video
from streamrec.errors import UsageError
from tests.support.clips import make_timestamps, read_h264_frames, write_clip

BERLIN = "Europe/Berlin"
EXPECTED = datetime.fromisoformat("2026-03-14T09:30:00+01:00")


@pytest.mark.parametrize(
    "stem",
    [
        "door_20260314_093000",
        "20260314093000",
        "VID_20260314_093000123",
        "20260314-093000-01",
        "2026-03-14T09-30-00",
        "2026-03-14 09.30.00",
        "2026_03_14_09_30_00",
        "2026_0314_093000_001F",
        "cam2-2026-03-14 09-30",
        "vlc-record-2026-03-14-09h30m00s",
        "Screen Recording 2026-03-14 at 9.30.00\u202fAM",
        "NVR_ch1_main_20260314093000_20260314094500",
        "192.168.1.64_01_20260314093000123",
        "14.03.2026 09.30.00",
        "03-14-2026_09-30-00",
        "2026-03-14T10:30:00+02:00",
    ],
)
def test_time_is_parsed_from_file_name(stem):
    start_time = resolve_start_time(Path(f"{stem}.mp4"), None, BERLIN)
    assert (start_time.at, start_time.origin) == (EXPECTED, "the file name")


@pytest.mark.parametrize("stem", ["20260314T083000Z", "PXL_20260314_083000000"])
def test_utc_in_file_name_is_not_local_time(stem):
    assert resolve_start_time(Path(f"{stem}.mp4"), None, None).at == EXPECTED


@pytest.mark.parametrize(
    ("stem", "cause"),
    [
        ("03-04-2026_09-30-00", "which number is the month"),
        ("03042026_093000", "which number is the month"),
        ("A260314_093000_094500", "two-digit year"),
        ("2026-03-14", "without a valid time"),
        ("20260314_0001", "without a valid time"),
        ("20260314_256100", "without a valid time"),
        ("20260314_093000 exported 20260501_120000", "several times"),
        ("door-1773477000", "Unix time"),
        ("20261025_023000", "repeated by daylight saving time"),
        ("20260329_023000", "skipped by daylight saving time"),
    ],
)
def test_ambiguous_name_gives_no_time_and_a_warning(tmp_path, stem, cause):
    path = write_clip(tmp_path / f"{stem}.mp4", [0])
    with pytest.warns(StartTimeWarning, match=f"{stem}.mp4 is unknown, because .*{cause}"):
        assert read_start_time(path, BERLIN).at is None


@pytest.mark.parametrize("stem", ["door", "IMG_2026", "00010000123000000", "1920x1080_30fps"])
def test_name_without_time_gives_no_warning(stem):
    start_time = resolve_start_time(Path(f"{stem}.mp4"), None, None)
    assert (start_time.at, start_time.warning) == (None, None)


@pytest.mark.parametrize(
    ("tags", "timezone"),
    [
        ({"creation_time": "2026-03-14T08:30:00Z"}, None),
        ({"creation_time": "2026-03-14T09:30:00Z"}, BERLIN),
        ({"creation_time": "2026-03-14T09:30:00Z"}, "+01:00"),
        ({"com.apple.quicktime.creationdate": "2026-03-14T09:30:00+0100"}, "Asia/Tokyo"),
        ({"date": "2026-03-14 09:30:00"}, BERLIN),
    ],
)
def test_tag_takes_precedence_over_file_name(tmp_path, tags, timezone):
    path, muxer_options = tmp_path / "20200101_000000.mp4", {"movflags": "use_metadata_tags"}
    write_clip(path, [0], metadata=tags, muxer_options=muxer_options)  # doubles creation_time
    with open_video(path, timezone=timezone) as video:
        assert video.recorded_at == EXPECTED
        assert video.start_time.origin == f"the {next(iter(tags))} tag"


def test_time_is_read_from_dav_header(tmp_path):
    content = b""
    for index, (data, is_keyframe) in enumerate(read_h264_frames(tmp_path / "raw.h264")):
        extension = bytes([0x80, 0, 128 // 8, 96 // 8, 0x81, 0, 8, 25]) if is_keyframe else b""
        size = 32 + len(extension) + len(data)
        date = 26 << 26 | 3 << 22 | 14 << 17 | 9 << 12 | 30 << 6 | index // 25
        fields = 0xFC + is_keyframe, index, size, date, 1000 + 40 * index, len(extension)
        content += b"DHAV" + struct.pack("<B3xIIIHBx", *fields) + extension + data
        content += b"dhav" + struct.pack("<I", size)
    (tmp_path / "a.dav").write_bytes(content)
    with open_video(tmp_path / "a.dav", timezone=BERLIN) as video:
        assert (video.recorded_at, video.start_time.origin) == (EXPECTED, "the DAV header")
        assert [frame.time_s for frame in video] == pytest.approx(make_timestamps(30))
    assert read_start_time(tmp_path / "a.dav").at == EXPECTED.replace(tzinfo=None).astimezone()


@pytest.mark.parametrize(
    "text", [b"SAT MAR 14 09:30:00 2026\n", b"2026/03/14 09:30:00", b"2026:03:14 09:30:00"]
)
def test_time_is_read_from_idit_chunk(tmp_path, text):
    path = write_clip(tmp_path / "a.avi", make_timestamps(3), codec="mjpeg")
    content = bytearray(path.read_bytes())
    offset = content.index(b"JUNK", content.index(b"INFO"))  # the chunk replaces some padding
    (padding_size,) = struct.unpack_from("<I", content, offset + 4)
    chunk = b"IDIT" + struct.pack("<I26s", 26, text)
    chunk += b"JUNK" + struct.pack("<I", padding_size - len(chunk))
    content[offset : offset + len(chunk)] = chunk
    path.write_bytes(content)
    start_time = read_start_time(path, BERLIN)
    assert (start_time.at, start_time.origin) == (EXPECTED, "the IDIT chunk")


@pytest.mark.parametrize("timezone", ["Mars/Olympus", "", "../x", "+25:00", "Europe"])
def test_invalid_timezone_is_rejected(timezone):
    with pytest.raises(UsageError, match=r"Europe/Berlin"):
        open_video("a.mp4", timezone=timezone)
