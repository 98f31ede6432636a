import numpy as np
import pytest

from streamrec.capture.video import open_video
from streamrec.errors import UsageError
from streamrec.values import Frame
from tests.support.clips import make_numbered_image, read_image_number


def test_plain_arrays_are_timed_at_30_fps_and_last_frame_is_kept():
    with open_video((make_numbered_image(n) for n in range(33)), fps=2) as video:
        assert (video.label, video.live, video.path) == ("frames", False, None)
        actual = [(frame.index, frame.time_s, read_image_number(frame.image)) for frame in video]
    assert actual == [(0, 0, 0), (15, 0.5, 15), (30, 1, 30), (32, 32 / 30, 32)]


def test_frames_keep_their_index_and_time():
    frames = [Frame(make_numbered_image(n), 10 * n, 2.0 * n) for n in range(5)]
    actual = [(frame.index, frame.time_s) for frame in open_video(frames, start_s=2, end_s=6)]
    assert actual == [(10, 2), (20, 4)]


def test_reused_buffer_does_not_modify_earlier_frames():
    def generate_images():
        buffer = make_numbered_image(0)
        for number in range(4):
            buffer[:] = make_numbered_image(number)
            yield buffer

    assert [read_image_number(frame.image) for frame in list(open_video(generate_images()))] == [
        0,
        1,
        2,
        3,
    ]


def test_stop_ends_infinite_iterable():
    video = open_video(iter(lambda: Frame(make_numbered_image(0), 0, 0), None))
    assert [video.stop() for _ in video] == [None]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([make_numbered_image(0).astype(np.float32)], "not float32"),
        ([make_numbered_image(0)[..., 0]], r"shape \(96, 128\)"),
        ([make_numbered_image(0)[:0]], r"shape \(0, 128, 3\)"),
        (make_numbered_image(0), r"shape \(128, 3\)"),
        (["a.jpg"], "not str"),
        (
            [Frame(make_numbered_image(0), 0, 1), Frame(make_numbered_image(1), 1, 0.5)],
            "never decreases",
        ),
        ([Frame(make_numbered_image(0), 0, float("nan"))], "never decreases"),
        (1.5, "not float"),
    ],
)
def test_invalid_frames_are_rejected(source, message):
    with pytest.raises(UsageError, match=message):
        list(open_video(source))
