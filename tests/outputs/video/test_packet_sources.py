import io
import math

import av
import numpy as np
import pytest

from streamrec.outputs.video.packet_buffer import PacketBuffer, mux_packets
from streamrec.outputs.video.packet_sources import FrameEncoder, PacketCopier
from streamrec.values import Frame


def write_recording(path, codec="libx264", pixel_format="yuv420p"):
    """Write 20 frames at 10 fps, with B-frames."""
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 10, width=64, height=48, pix_fmt=pixel_format)
        for index in range(20):
            image = np.full((48, 64, 3), 100 + index, np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        container.mux(stream.encode())
    return path


def copy_recording(path, buffer):
    copier = PacketCopier(buffer)
    with av.open(path) as container:
        for packet in container.demux(video=0):
            copier.copy_packet(container.streams.video[0], packet)
    return copier


def decode_frames(file):
    with av.open(file) as container:
        return list(container.decode(video=0))


@pytest.mark.parametrize("suffix", ["ts", "flv", "mp4"])
def test_copied_clip_has_identical_frames(tmp_path, suffix):
    path, buffer = write_recording(tmp_path / f"a.{suffix}"), PacketBuffer(60)
    copy_recording(path, buffer)
    mp4 = mux_packets(buffer.select_packets(0, math.inf, 0))
    frames = decode_frames(io.BytesIO(mp4))
    assert mp4.index(b"moov") < mp4.index(b"mdat")
    assert [frame.time for frame in frames] == pytest.approx(np.arange(20) / 10)
    for frame, expected in zip(frames, decode_frames(path), strict=True):
        assert np.array_equal(frame.to_ndarray(), expected.to_ndarray())


@pytest.mark.parametrize("encoding", [("mpeg4", "yuv420p"), ("libx264", "yuv444p")])
def test_format_that_browsers_reject_is_not_copied(tmp_path, encoding):
    path = write_recording(tmp_path / "a.mp4", *encoding)
    assert not copy_recording(path, PacketBuffer(60)).is_copying


def test_encoded_clip_starts_at_the_keyframe_before_the_pre_roll():
    buffer = PacketBuffer(10)
    encoder, image = FrameEncoder(buffer), np.zeros((721, 1281, 3), np.uint8)
    for index in range(100):
        encoder.encode_frame(Frame(image, index, index / 5), index / 5)
    assert buffer.select_packets(0, math.inf, 0)[0].received_s == 8
    packets = buffer.select_packets(16, 18, pre_roll_s=3)
    frames = decode_frames(io.BytesIO(mux_packets(packets)))
    assert (packets[0].received_s, frames[-1].time, frames[-1].width) == (12, 6, 640)
