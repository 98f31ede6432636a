from pathlib import Path

import av
import numpy as np
import pytest

from streamrec.core.clip_options import ClipOptions
from streamrec.errors import OutputError, UsageError
from streamrec.store.clips import ClipContent, save_clip
from tests.support.archive import log_recording, parse_csv
from tests.support.clips import make_timestamps, read_image_number, write_clip
from tests.support.rows import enroll_person, insert_sighting


def read_frame_numbers(path):
    with av.open(path) as container:
        frames = container.decode(video=0)
        return [read_image_number(frame.to_ndarray(format="bgr24")) for frame in frames]


def find_tone_start(path):
    with av.open(path) as container:
        frames = container.decode(audio=0)
        return next(frame.time for frame in frames if np.abs(frame.to_ndarray()).mean() > 0.05)


@pytest.mark.parametrize(
    ("name", "audio_codec"), [("a.mp4", "aac"), ("a.ts", "mp2"), ("a.h264", None)]
)
def test_clips_have_the_margin_and_synchronized_audio(recognizer, tmp_path, name, audio_codec):
    audio = audio_codec and (audio_codec, 0, 8)
    path = write_clip(tmp_path / name, make_timestamps(200), audio=audio)
    sightings = log_recording(recognizer.store, path, (None, 5.2, 6), (None, 0, 1), (None, 6, 7.96))
    progress_values = []
    clips = recognizer.export_clips(
        sightings, tmp_path / "clips", margin_s=0.8, on_progress=progress_values.append
    )
    for clip, expected_bounds in zip(clips, ((110, 170), (0, 45), (130, 199)), strict=True):
        numbers = read_frame_numbers(clip.path)
        assert numbers == list(range(numbers[0], numbers[-1] + 1))
        # In MPEG-TS, the audio's priming samples delay the video by a fraction of a frame.
        assert (numbers[0], numbers[-1]) == pytest.approx(expected_bounds, abs=1)
    assert progress_values == sorted(progress_values) and progress_values[-1] == 1
    assert clips[0].start_s == pytest.approx(4.4, abs=0.04)
    if audio:  # the tone starts at 5 s
        assert find_tone_start(clips[0].path) == pytest.approx(0.6, abs=0.08)


@pytest.mark.parametrize("audio_codec", ["aac", "mp2"])
def test_audio_stays_synchronized_after_timestamp_resets(recognizer, tmp_path, audio_codec):
    # Each part has 4 s of video, but less or more audio, with tones from 1 s and from 3 s.
    parts = [
        write_clip(tmp_path / f"{end_s}.ts", make_timestamps(100), audio=(audio_codec, 0, end_s))
        for end_s in (3.5, 4.5, 4)
    ]
    (path := tmp_path / "all.ts").write_bytes(b"".join(map(Path.read_bytes, parts)))
    intervals = [(None, start_s, start_s + 1.2) for start_s in (2.4, 4.6, 10.2)]
    sightings = log_recording(recognizer.store, path, *intervals)
    clips = recognizer.export_clips(sightings, tmp_path / "clips", margin_s=0)
    for clip, expected_s in zip(clips, (0.6, 0.4, 0.8), strict=True):
        assert find_tone_start(clip.path) == pytest.approx(expected_s, abs=0.08)
        with av.open(clip.path) as container:
            assert container.duration / av.time_base == pytest.approx(1.2, abs=0.2)


def test_clip_ends_with_its_video_although_the_audio_starts_later(recognizer, tmp_path):
    path = write_clip(tmp_path / "a.mkv", make_timestamps(200), audio=("aac", 5, 8))
    sightings = log_recording(recognizer.store, path, (None, 0, 2), (None, 2, 6))
    before, across = recognizer.export_clips(sightings, tmp_path / "clips", margin_s=0)
    with av.open(before.path) as container:
        assert container.duration / av.time_base == pytest.approx(2, abs=0.1)
    assert find_tone_start(across.path) == pytest.approx(3, abs=0.08)


def test_sighting_that_is_erased_during_the_export_is_reported(recognizer, tmp_path):
    sighting = insert_sighting(recognizer.store)
    recognizer.erase_plan(recognizer.plan_erasure(sighting=sighting.id))
    (clip,) = recognizer.export_clips([sighting], tmp_path / "clips")
    assert (clip.path, "has no recording" in str(clip.error)) == (None, True)


def test_index_lists_every_sighting_and_each_failure(recognizer, tmp_path):
    store, directory = recognizer.store, tmp_path / "clips"
    enroll_person(store, name := "=../a/b")
    paths = [write_clip(tmp_path / f"{count}.ts", make_timestamps(count)) for count in (50, 51, 52)]
    paths[2].write_bytes(paths[2].read_bytes()[:-100])
    sightings = [log_recording(store, path, (name, 1, 1.5))[0] for path in paths]
    paths[0].unlink()
    clips = recognizer.export_clips([*sightings, insert_sighting(store)], directory)
    moved, intact, truncated, live = parse_csv((directory / "index.csv").read_bytes())
    assert (moved["file"], live["file"], intact["error"]) == ("", "", "")
    assert "50.ts has been moved" in moved["error"] and "52.ts" in truncated["error"]
    assert "door has no recording" in live["error"]
    assert intact["name"] == f"'{name}" and intact["recording"] == str(paths[1])
    assert sorted(directory.iterdir()) == [clips[1].path, clips[2].path, directory / "index.csv"]


def test_export_never_overwrites_or_leaves_a_partial_file(recognizer, tmp_path):
    directory, path = tmp_path / "clips", write_clip(tmp_path / "a.mp4", make_timestamps(50))
    sightings = log_recording(recognizer.store, path, (None, 0, 1))

    def interrupt_export(fraction):
        if fraction > 0.2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        recognizer.export_clips(sightings, directory, on_progress=interrupt_export)
    assert list(directory.iterdir()) == []
    (clip,) = recognizer.export_clips(sightings, directory, margin_s=0)
    (directory / "index.csv").unlink()
    with pytest.raises(OutputError, match="already exists"):
        recognizer.export_clips(sightings, directory)
    assert read_frame_numbers(clip.path) == list(range(26))
    for margin_s in (-1, float("nan"), 1e9):
        with pytest.raises(UsageError, match="margin"):
            recognizer.export_clips(sightings, tmp_path / "other", margin_s=margin_s)


def test_a_live_sighting_exports_its_stored_clip(recognizer, tmp_path):
    sighting = insert_sighting(recognizer.store)
    content = ClipContent(sighting.id, 0, 1, [sighting.id], b"video")
    save_clip(recognizer.store, content, ClipOptions())
    (clip,) = recognizer.export_clips([sighting], tmp_path / "clips")
    assert (clip.path.read_bytes(), clip.error) == (b"video", None)
