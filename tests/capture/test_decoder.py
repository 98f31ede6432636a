import struct

import av
import pytest

from streamrec.capture.video import open_video
from tests.support.clips import (
    make_numbered_image,
    make_timestamps,
    read_h264_frames,
    read_image_number,
    write_clip,
)


def read_numbers(path):
    with open_video(path) as video:
        return [read_image_number(frame.image) for frame in video]


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.avi"])
@pytest.mark.parametrize("still_codec", ["mjpeg", "libx264"])
def test_still_as_first_stream_is_skipped(tmp_path, name, still_codec):
    still_image = make_numbered_image(99, 256, 192)
    still = write_clip(tmp_path / f"still-{name}", [0], images=[still_image], codec=still_codec)
    moving = write_clip(tmp_path / f"moving-{name}", make_timestamps(20), options={"bf": "0"})
    with av.open(still) as first, av.open(moving) as second, av.open(tmp_path / name, "w") as file:
        streams = [file.add_stream_from_template(s.streams[0]) for s in (first, second)]
        for source, stream in zip((first, second), streams, strict=True):
            for index, packet in enumerate(packet for packet in source.demux() if packet.size):
                if name == "a.avi":
                    packet.pts = packet.dts = index
                packet.stream = stream
                file.mux(packet)
    assert read_numbers(tmp_path / name) == list(range(20))
    assert read_numbers(still) == [99]


def test_hxvs_container_is_read(tmp_path):
    content = b"HXVS" + struct.pack("<III", 128, 96, 0)
    for index, (data, is_keyframe) in enumerate(read_h264_frames(tmp_path / "raw.h264")):
        content += b"HXVF" + struct.pack("<III", len(data), 40 * index, 2 - is_keyframe) + data
        content += b"HXAF" + struct.pack("<III", 324, 40 * index, 0) + b"\0\1\xa0\0" + bytes(320)
    (tmp_path / "a.264").write_bytes(content)
    assert read_numbers(tmp_path / "a.264") == list(range(30))
