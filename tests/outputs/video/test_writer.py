import subprocess
import sys

import av
import numpy as np
import pytest

from streamrec.capture.video import open_video
from streamrec.errors import OutputError, UsageError
from streamrec.outputs.video.writer import VideoWriter
from tests.support.clips import make_numbered_image, make_timestamps, read_image_number, write_clip


def read_frames(path):
    with open_video(path) as video:
        return list(video)


def copy_video(source, path, end_s=None):
    with open_video(source, end_s=end_s) as video, VideoWriter(path, audio_source=source) as writer:
        for frame in video:
            writer.write_frame(frame.image, frame.time_s)
    return path


def measure_audio_times(path):
    """Return the times, from the file's start, of the first tone and the last audio frame."""
    with av.open(path) as file:
        assert file.streams.audio[0].cctx.codec.name == "aac"
        frames = list(file.decode(audio=0))
        origin_s = file.start_time / av.time_base
        first_tone_frame = next(frame for frame in frames if np.abs(frame.to_ndarray()).max() > 0.2)
        return first_tone_frame.time - origin_s, frames[-1].time - origin_s


def test_output_is_browser_compatible(tmp_path, capfd):
    path = tmp_path / "12:30 100%d 李.mp4"
    with VideoWriter(path) as writer:
        for number, time_s in enumerate(make_timestamps(50)):
            writer.write_frame(make_numbered_image(number, 129, 97), time_s)
    with av.open(f"file:{path}") as file:
        (stream,) = file.streams
        assert (stream.cctx.codec.name, stream.cctx.pix_fmt, stream.profile) == (
            "h264",
            "yuv420p",
            "High",
        )
        assert file.duration / av.time_base == pytest.approx(2, abs=0.002)
    content = path.read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")
    assert list(tmp_path.iterdir()) == [path]
    frames = read_frames(path)
    assert [read_image_number(frame.image) for frame in frames] == list(range(50))
    assert frames[0].image.shape == (98, 130, 3)
    assert frames[0].image[80, 10] == pytest.approx((0, 0, 255), abs=6)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv"])
def test_variable_and_duplicate_timestamps_are_kept(tmp_path, suffix):
    times_s = [0, 0.01, 0.5, 0.5, 0.5, 0.533, 7, 7.04]
    with VideoWriter(tmp_path / f"a{suffix}") as writer:
        for number, time_s in enumerate(times_s):
            writer.write_frame(make_numbered_image(number), time_s)
    frames = read_frames(tmp_path / f"a{suffix}")
    assert [frame.time_s for frame in frames] == pytest.approx(times_s, abs=0.003)


def test_gap_of_days_is_clamped_to_one_hour(tmp_path):
    with VideoWriter(tmp_path / "a.mp4") as writer:
        for time_s in (0, 1, 500_000, 500_001):
            writer.write_frame(make_numbered_image(0), time_s)
    assert [frame.time_s for frame in read_frames(tmp_path / "a.mp4")] == [0, 1, 3601, 3602]


@pytest.mark.parametrize(
    ("name", "codec", "start_s", "video_offset_s"),
    [
        ("a.mp4", "aac", 0, 0),
        ("a.mkv", "aac", 0, 0.5),
        ("a.ts", "aac", 100, 0),
        ("a.mov", "pcm_s16le", 0, 0),
        ("a.mkv", "libopus", 0, 0),
        ("a.avi", "mp3", 0, 0),
    ],
)
def test_audio_is_copied_in_sync(tmp_path, name, codec, start_s, video_offset_s):
    times_s = [start_s + video_offset_s + t for t in make_timestamps(50)]
    source = write_clip(tmp_path / name, times_s, audio=(codec, start_s, start_s + 4))
    output = copy_video(source, tmp_path / "out.mp4")
    assert measure_audio_times(output) == pytest.approx((1, 4), abs=0.07)
    expected_s = [frame.time_s for frame in read_frames(source)]
    assert [frame.time_s for frame in read_frames(output)] == pytest.approx(expected_s, abs=0.03)


def test_audio_ends_with_video_that_is_stopped_early(tmp_path):
    source = write_clip(tmp_path / "a.mp4", make_timestamps(100), audio=("aac", 0, 4))
    assert measure_audio_times(copy_video(source, tmp_path / "out.mp4", 2)) == pytest.approx(
        (1, 2), abs=0.07
    )


def test_source_without_audio_gives_output_without_audio(tmp_path):
    with av.open(
        copy_video(write_clip(tmp_path / "a.mp4", make_timestamps(5)), tmp_path / "out.mp4")
    ) as file:
        assert [stream.type for stream in file.streams] == ["video"]


def test_changed_frame_size_is_letterboxed(tmp_path):
    with VideoWriter(tmp_path / "a.mp4") as writer:
        writer.write_frame(make_numbered_image(1), 0)
        writer.write_frame(make_numbered_image(2, 640, 480), 1)
        writer.write_frame(np.full((200, 100, 3), 255, np.uint8), 2)
    first, second, third = (frame.image for frame in read_frames(tmp_path / "a.mp4"))
    assert (read_image_number(first), read_image_number(second)) == (1, 2)
    assert (third[48, :, 0] > 128).sum() == 48


def test_keyboard_interrupt_finalizes_file(tmp_path):
    with pytest.raises(KeyboardInterrupt), VideoWriter(tmp_path / "a.mp4") as writer:
        for number in range(30):
            writer.write_frame(make_numbered_image(number), number / 25)
        raise KeyboardInterrupt
    assert len(read_frames(tmp_path / "a.mp4")) == 30


@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")
@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv"])
def test_output_is_playable_after_sigkill(tmp_path, suffix):
    source = write_clip(tmp_path / "source.mp4", make_timestamps(150), audio=("aac", 0, 2))
    script = """
import os, pathlib, signal, sys
from streamrec.capture.video import open_video
from streamrec.outputs.video.writer import VideoWriter
source, output = map(pathlib.Path, sys.argv[1:])
writer = VideoWriter(output, source)
for frame in open_video(source):
    writer.write_frame(frame.image, frame.time_s)
os.kill(os.getpid(), signal.SIGKILL)
"""
    output = tmp_path / f"a{suffix}"
    assert subprocess.run([sys.executable, "-c", script, source, output]).returncode == -9
    numbers = [read_image_number(frame.image) for frame in read_frames(output)]
    assert len(numbers) >= 75
    assert numbers == list(range(len(numbers)))


def test_no_frame_leaves_no_file(tmp_path):
    with VideoWriter(tmp_path / "a.mp4"):
        pass
    assert list(tmp_path.iterdir()) == []


def test_invalid_paths_are_rejected_without_modifying_files(tmp_path):
    (tmp_path / "a.mp4").write_text("existing")
    with pytest.raises(OutputError, match="already exists"):
        VideoWriter(tmp_path / "a.mp4", audio_source=tmp_path / "a.mp4")
    with pytest.raises(OutputError, match="cannot be created: No such file"):
        VideoWriter(tmp_path / "missing" / "a.mp4")
    with pytest.raises(UsageError, match=r"must end in \.mp4"):
        VideoWriter(tmp_path / "a.webm")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["existing"]


@pytest.mark.skipif(sys.platform == "win32", reason="uses the POSIX file size limit")
def test_full_disk_raises_output_error(tmp_path):
    script = """
import pathlib, resource, numpy as np
from streamrec.outputs.video.writer import OutputError, VideoWriter
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
try:
    with VideoWriter(pathlib.Path("a.mp4")) as writer:
        for n in range(500):
            writer.write_frame(np.random.randint(0, 256, (96, 128, 3), np.uint8), n / 25)
except OutputError as error:
    print(error)
"""
    process = subprocess.run([sys.executable, "-Bc", script], cwd=tmp_path, capture_output=True)
    assert (process.stdout, process.stderr) == (b"a.mp4 cannot be written: File too large.\n", b"")


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "aac"), ("a.ts", "aac"), ("a.mov", "pcm_s16le")]
)
@pytest.mark.parametrize(("start_s", "expected_tone_s"), [(0.5, 0.5), (3, 0)])
def test_audio_starts_at_audio_start_s(tmp_path, name, codec, start_s, expected_tone_s):
    source = write_clip(tmp_path / name, make_timestamps(150), audio=(codec, 0, 6))
    with (
        open_video(source, start_s=start_s, end_s=start_s + 2) as video,
        VideoWriter(tmp_path / "out.mp4", source, start_s) as writer,
    ):
        for frame in video:
            writer.write_frame(frame.image, frame.time_s - start_s)
    expected_s = (expected_tone_s, 2)
    assert measure_audio_times(tmp_path / "out.mp4") == pytest.approx(expected_s, abs=0.08)
