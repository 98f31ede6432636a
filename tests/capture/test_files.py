import os
import socket
import threading
import time
from datetime import UTC, datetime
from math import inf

import av
import numpy as np
import pytest

from streamrec.capture import prefetcher
from streamrec.capture.container import read_metadata
from streamrec.capture.decoder import StreamDecoder
from streamrec.capture.directories import list_files
from streamrec.capture.files import decode_file
from streamrec.capture.video import is_video_file, open_video
from streamrec.errors import SourceError, UsageError
from streamrec.values import compute_time_slot
from tests.support.clips import make_numbered_image, make_timestamps, read_image_number, write_clip
from tests.support.waiting import wait_until

# Bursts and pauses, as from a phone in poor light or a screen recorder.
VARIABLE_TIMES_S = np.cumsum([0, *np.random.default_rng(1).choice([0.01, 0.033, 0.4], 119)]).round(
    3
)
FASTSTART = {"movflags": "faststart"}
CLIP_OPTIONS = {
    "constant.mp4": {},
    "variable.mp4": {"times_s": VARIABLE_TIMES_S},
    "variable.mkv": {"times_s": VARIABLE_TIMES_S},
    "long-audio.mp4": {"audio": ("aac", 0, 8)},
    "long-audio.mkv": {"audio": ("aac", 0, 8)},
    "audio.flv": {"audio": ("aac", 0, 6)},
    "late-start.mkv": {"times_s": [100 + t for t in make_timestamps(120)]},
    "late-start.ts": {
        "times_s": [100 + t for t in make_timestamps(120)],
        "audio": ("aac", 100, 105),
    },
    "edit-list.mp4": {"times_s": [t - 0.6 for t in make_timestamps(120)]},
    "fragments.mp4": {"muxer_options": {"movflags": "frag_keyframe+empty_moov"}},
    "open-gop.mp4": {"options": {"x264-params": "open-gop=1:b-adapt=0"}},
    "reordered.avi": {},
    "plain.avi": {"codec": "mpeg4", "audio": ("pcm_s16le", 0, 6)},
    "mjpeg.avi": {"codec": "mjpeg"},
    "vp8.webm": {
        "codec": "libvpx",
        "options": {"g": "12", "deadline": "realtime", "cpu-used": "16", "threads": "1"},
    },
    "hevc.mov": {"codec": "libx265", "options": {"x265-params": "log-level=none:keyint=12"}},
    "mpeg2.ts": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "mpeg2.mpg": {"codec": "mpeg2video"},
    "raw.h264": {},
}


def read_frames(path, **options):
    with open_video(path, **options) as video:
        return [(frame.index, frame.time_s, read_image_number(frame.image)) for frame in video]


@pytest.fixture
def decoded_frames(monkeypatch):
    """The timestamps of all frames that leave a decoder."""
    timestamps, decode_packet = [], StreamDecoder.decode_packet

    def decode_and_record(decoder, packet):
        frames = decode_packet(decoder, packet)
        timestamps.extend(decoded.frame.pts for decoded in frames)
        return frames

    monkeypatch.setattr(StreamDecoder, "decode_packet", decode_and_record)
    return timestamps


def read_until_error(path, message, **options):
    numbers = []
    with pytest.raises(SourceError, match=message), open_video(path, **options) as video:
        for frame in video:
            numbers.append(read_image_number(frame.image))
    return numbers


@pytest.fixture(scope="module", params=CLIP_OPTIONS)
def clip_path(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("clips") / request.param
    return write_clip(path, **{"times_s": make_timestamps(120)} | CLIP_OPTIONS[request.param])


def test_intact_file_yields_every_frame_with_its_timestamp(clip_path):
    trimmed_count = 15 if clip_path.name == "edit-list.mp4" else 0
    written_s = np.array(CLIP_OPTIONS[clip_path.name].get("times_s", make_timestamps(120)))[
        trimmed_count:
    ]
    indices, times_s, numbers = zip(*read_frames(clip_path), strict=True)
    assert numbers == tuple(range(trimmed_count, 120))
    assert indices == tuple(range(120 - trimmed_count))
    assert 0 <= times_s[0] < 0.1
    assert np.array(times_s) - times_s[0] == pytest.approx(written_s - written_s[0], abs=0.002)


def test_fps_limit_yields_first_frame_per_slot_and_last_frame(clip_path):
    all_frames = read_frames(clip_path)
    first_frames = {compute_time_slot(frame[1], 4): frame for frame in reversed(all_frames)}
    assert read_frames(clip_path, fps=4) == sorted({*first_frames.values(), all_frames[-1]})


@pytest.mark.parametrize("fps", [None, 6])
def test_segments_equal_slices_of_full_read(clip_path, fps):
    all_frames = read_frames(clip_path, fps=fps)
    rng = np.random.default_rng(2)
    frame_time_s = all_frames[len(all_frames) // 2][1]
    boundaries_s = sorted(
        [0, frame_time_s, *rng.uniform(0, all_frames[-1][1], 4), all_frames[-1][1], 999]
    )
    for start_s, end_s in zip(boundaries_s, [*boundaries_s[1:], None], strict=True):
        expected = [frame for frame in all_frames if start_s <= frame[1] < (end_s or 9999)]
        assert read_frames(clip_path, fps=fps, start_s=start_s, end_s=end_s) == expected


def test_late_segment_is_reached_by_seeking(clip_path, decoded_frames):
    start_s = read_frames(clip_path)[-10][1]
    decoded_frames.clear()
    assert len(read_frames(clip_path, start_s=start_s)) == 10
    lacks_timestamps = clip_path.name in ("raw.h264", "reordered.avi", "mpeg2.mpg")
    assert len(decoded_frames) < 30 or lacks_timestamps


@pytest.mark.parametrize(
    ("name", "options", "max_decoded_count"),
    [
        ("a.mp4", {"options": {"x264-params": "b-adapt=0"}}, 90),
        ("a.avi", {"codec": "mjpeg"}, 25),
    ],
)
def test_unused_frames_are_not_decoded(tmp_path, decoded_frames, name, options, max_decoded_count):
    frames = read_frames(write_clip(tmp_path / name, make_timestamps(120), **options), fps=4)
    assert len(frames) == 20
    assert all(index == number for index, _, number in frames)
    assert len(decoded_frames) <= max_decoded_count


@pytest.mark.parametrize("seed", range(12))
def test_skipping_changes_no_index_time_or_pixel(tmp_path, seed):
    rng = np.random.default_rng(seed)
    times_s = np.cumsum(rng.choice([0.01, 0.04, 0.04, 0.3], 80)).round(3)
    x264_parameters = (
        f"b-adapt=0:bframes={rng.integers(1, 9)}:b-pyramid={rng.integers(3)}:"
        f"open-gop={rng.integers(2)}:keyint={rng.integers(5, 40)}"
    )
    path = tmp_path / f"a{rng.choice(['.mp4', '.mkv', '.ts'])}"
    write_clip(path, times_s, options={"x264-params": x264_parameters})

    def decode(fps, start_s):
        arguments = path, read_metadata(path), fps, start_s, inf, lambda: False
        return [
            (frame.index, frame.time_s, frame.image.tobytes())
            for frame in decode_file(*arguments, thread_count=1 + seed % 3)
        ]

    all_frames, fps, start_s = decode(None, 0), rng.uniform(1, 12), rng.uniform(0, 4)
    first_frames = {compute_time_slot(frame[1], fps): frame for frame in reversed(all_frames)}
    expected = sorted({*first_frames.values(), all_frames[-1]})
    assert len(all_frames) == 80
    assert decode(fps, 0) == expected
    assert decode(fps, start_s) == [frame for frame in expected if frame[1] >= start_s]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_timestamp_gap_is_kept(tmp_path, name):
    times_s = [*make_timestamps(24), *(300 + t for t in make_timestamps(24))]
    path = write_clip(tmp_path / name, times_s, options={"bf": "0"})
    assert [frame[1] for frame in read_frames(path)] == pytest.approx(times_s)


def test_frames_with_duplicate_timestamps_are_kept(tmp_path):
    times_s = [index // 2 * 0.08 for index in range(80)]
    path = write_clip(tmp_path / "a.mkv", times_s, options={"bf": "0", "g": "5"})
    all_frames = read_frames(path)
    assert all_frames == [
        (index, pytest.approx(time_s), index) for index, time_s in enumerate(times_s)
    ]
    for start_s in (1.3, 1.5, 2.0, 2.3):
        assert read_frames(path, start_s=start_s) == [
            frame for frame in all_frames if frame[1] >= start_s
        ]
    assert read_frames(path, fps=2)[-1] == all_frames[-1]


def test_video_starting_after_audio_is_timed_from_file_start(tmp_path):
    times_s = [2 + t for t in make_timestamps(10)]
    path = write_clip(tmp_path / "a.mkv", times_s, audio=("pcm_s16le", 0, 3))
    assert [frame[1] for frame in read_frames(path)] == pytest.approx(times_s)


def test_time_is_continuous_across_concatenated_recordings(tmp_path):
    half = write_clip(tmp_path / "half.ts", make_timestamps(50)).read_bytes()
    (tmp_path / "both.ts").write_bytes(half * 2)
    all_frames = read_frames(tmp_path / "both.ts")
    assert [frame[1] for frame in all_frames] == pytest.approx(make_timestamps(100))
    assert read_frames(tmp_path / "both.ts", start_s=2.99) == all_frames[75:]


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_rotation_metadata_is_applied(tmp_path, degrees):
    stored = np.ascontiguousarray(np.rot90(make_numbered_image(37), -degrees // 90))
    path = write_clip(tmp_path / "a.mov", [0], images=[stored], rotation=degrees)
    with open_video(path) as video:
        (frame,) = video
    assert np.abs(frame.image.astype(int) - make_numbered_image(37)).mean() < 5


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.flv", "a.ts"])
@pytest.mark.parametrize("kept_fraction", [0.6, 0.8])
def test_truncated_file_yields_decodable_frames_then_raises(tmp_path, name, kept_fraction, capfd):
    muxer_options = FASTSTART if name.endswith(".mp4") else None
    path = write_clip(
        tmp_path / name, make_timestamps(120), muxer_options=muxer_options, options={"g": "2"}
    )
    path.write_bytes(path.read_bytes()[: int(kept_fraction * path.stat().st_size) | 1])
    numbers = read_until_error(path, rf"{name} is truncated .* up to \d\.\d s")
    assert 20 < len(numbers) < 120
    assert numbers[:-1] == list(range(len(numbers) - 1))
    assert read_frames(path, end_s=0.5)  # only the segment with the truncation reports it
    assert read_until_error(path, "truncated", start_s=4.7) == []
    assert capfd.readouterr() == ("", "")


def test_decoding_continues_after_corrupt_packet(tmp_path, capfd):
    path = write_clip(tmp_path / "a.mp4", make_timestamps(120))
    with av.open(path) as file:
        offset = [packet.pos for packet in file.demux() if packet.size][50]
    content = bytearray(path.read_bytes())
    content[offset : offset + 100] = b"\xff" * 100
    path.write_bytes(content)
    assert [frame[1:] for frame in read_frames(path)[-40:]] == [
        (pytest.approx(number / 25), number) for number in range(80, 120)
    ]
    assert capfd.readouterr() == ("", "")


def zero_packets(path, packet_slice):
    with av.open(path) as file:
        ranges = [(packet.pos, packet.size) for packet in file.demux() if packet.size]
    content = bytearray(path.read_bytes())
    for offset, size in ranges[packet_slice]:
        content[offset : offset + size] = bytes(size)
    path.write_bytes(content)
    return path


def test_damaged_range_is_reported_after_last_frame(tmp_path):
    path = zero_packets(write_clip(tmp_path / "a.mp4", make_timestamps(120)), slice(36, 84))
    numbers = read_until_error(path, r"a.mp4 is damaged: the frames from 1.4 s to 3.4 s")
    assert numbers == [*range(36), *range(84, 120)]


def test_file_without_decodable_frame_raises(tmp_path):
    path = zero_packets(write_clip(tmp_path / "a.mp4", make_timestamps(20)), slice(None))
    assert read_until_error(path, "a.mp4 has no frame that can be decoded") == []


def test_invalid_file_error_names_path_and_cause(tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "notes.mp4").write_text("not a video")
    content = write_clip(tmp_path / "intact.mp4", make_timestamps(50)).read_bytes()
    (tmp_path / "indexless.mp4").write_bytes(content[:2000])
    with av.open(tmp_path / "audio-only.mp4", "w") as file:
        stream = file.add_stream("aac", rate=8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), "f4"), "flt", "mono")
        silence.sample_rate = 8000
        file.mux(stream.encode(silence))
    messages = {
        "empty": "is empty",
        "notes": "is not a video",
        "indexless": "truncated",
        "audio-only": "contains no video",
        "missing": "does not exist",
    }
    for name, message in messages.items():
        with pytest.raises(SourceError, match=f"{name}.mp4 .*{message}"):
            open_video(tmp_path / f"{name}.mp4")


def test_oversized_frames_are_rejected_from_header(tmp_path):
    images = [np.zeros((6400, 6400, 3), np.uint8)]
    path = write_clip(tmp_path / "a.mp4", [0], images=images, options={"preset": "ultrafast"})
    with pytest.raises(SourceError, match="limit of 40 megapixels"):
        open_video(path)


@pytest.mark.parametrize(
    "name",
    ["100%d.mp4", "12:30:00.mp4", "concat:a.mp4", "me:you@home.mp4", "李 é.mp4", "\udcff.mp4"],
)
def test_special_characters_are_treated_as_file_names(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write_clip(tmp_path / "plain.mp4", make_timestamps(3)).rename(name)
    assert len(read_frames(name)) == 3


@pytest.mark.parametrize("suffix", [".mp4", ".m3u8"])
@pytest.mark.parametrize(
    "text",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile {url}\n",
        "ffconcat version 1.0\nfile other.ts\n",
    ],
)
def test_playlist_accesses_no_host_and_no_other_file(tmp_path, text, suffix):
    write_clip(tmp_path / "other.ts", make_timestamps(3))
    with socket.create_server(("127.0.0.1", 0)) as server:
        path = tmp_path / f"list{suffix}"
        path.write_text(text.format(url=f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"))
        with pytest.raises(SourceError, match="is not a video"):
            open_video(path)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    ("metadata", "expected"),
    [
        ({"creation_time": "2024-05-06T07:08:09Z"}, datetime(2024, 5, 6, 7, 8, 9, tzinfo=UTC)),
        ({"creation_time": "1970-01-01T00:00:05Z"}, None),
        ({}, None),
    ],
)
def test_video_exposes_recording_metadata(tmp_path, metadata, expected):
    path = write_clip(tmp_path / "a.mp4", make_timestamps(50), metadata=metadata)
    with open_video(str(path)) as video:
        assert (video.label, video.path, video.live) == (str(path), path, False)
        assert video.duration_s == pytest.approx(2, abs=0.05)
        assert video.recorded_at == expected


def test_non_utf8_metadata_is_ignored(tmp_path):
    path = write_clip(tmp_path / "a.mp4", make_timestamps(5), metadata={"title": "Entree"})
    path.write_bytes(path.read_bytes().replace(b"Entree", "Entrée".encode("latin-1")))
    with open_video(path) as video:
        assert len(list(video)) == 5


def test_prefetching_starts_immediately_and_respects_memory_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(prefetcher, "MAX_QUEUE_BYTES", 5 * make_numbered_image(0).nbytes)
    with open_video(write_clip(tmp_path / "a.mp4", make_timestamps(50))) as video:
        wait_until(lambda: len(video._prefetcher._queue) >= 5)
        time.sleep(0.1)
        assert len(video._prefetcher._queue) == 5
        assert len(list(video)) == 50


def test_stop_and_garbage_collection_release_thread_and_file(tmp_path, monkeypatch):
    monkeypatch.setattr(prefetcher, "MAX_QUEUE_BYTES", 1)
    path = write_clip(tmp_path / "a.mp4", make_timestamps(50))
    baseline = set(threading.enumerate()), len(os.listdir("/dev/fd"))  # noqa: PTH208
    with open_video(path) as video:
        assert next(iter(video)).index == 0
        assert next(iter(video)).index == 1
        video.stop()
        assert list(video) == []
    assert next(iter(open_video(path))).index == 0
    assert set(threading.enumerate()) <= baseline[0]
    assert len(os.listdir("/dev/fd")) <= baseline[1]  # noqa: PTH208


@pytest.mark.parametrize("options", [{"fps": 0}, {"start_s": -1}, {"start_s": 2, "end_s": 1}])
def test_invalid_options_are_rejected(options):
    with pytest.raises(UsageError):
        open_video("a.mp4", **options)


def test_listing_omits_hidden_files_and_other_suffixes(tmp_path):
    for name in ("b.MP4", "a.mkv", "._a.mkv", "a.jpg"):
        (tmp_path / name).touch()
    assert list_files(tmp_path, is_video_file) == [tmp_path / "a.mkv", tmp_path / "b.MP4"]
