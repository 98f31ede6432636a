"""The pipeline on scripted video, at 4 fps unless stated, where all timestamps are exact."""

from dataclasses import replace

import pytest

from streamrec.tracking.config import TrackerConfig
from streamrec.values import Box
from tests.support.scripted_video import (
    ScriptedFace,
    ScriptedMatcher,
    ScriptedVideo,
    collect_tracks,
    collect_updates,
    decode_name,
)

ADA, BOB, CY = ScriptedFace("Ada"), ScriptedFace("Bob", x=300), ScriptedFace("Cy", x=500)


@pytest.fixture
def video():
    return ScriptedVideo()


def summarize_tracks(video, frames, **options):
    tracks = collect_tracks(video.create_pipeline(**options), frames)
    return [(track.match.name, track.start_s, track.end_s) for track in tracks]


def test_track_arrives_at_the_third_sample_and_is_reported_every_second(video):
    pipeline = video.create_pipeline()
    updates = [
        (frame.time_s, update.kind)
        for frame in video.render_frames((3, ADA), (4,))
        for update in pipeline.process_frame(frame)
    ]
    assert updates == [(0.5, "arrived"), (0.5, "named"), (1.5, "seen"), (2.5, "seen"), (6, "left")]


def test_crossing_faces_keep_their_tracks(video):
    frames = [
        video.render_frame(
            step / 4, replace(ADA, x=80 + 20 * step), replace(BOB, x=560 - 20 * step)
        )
        for step in range(25)
    ]
    tracks = collect_tracks(video.create_pipeline(), frames)
    assert [(t.match.name, t.start_s, t.end_s) for t in tracks] == [("Ada", 0, 6), ("Bob", 0, 6)]
    assert [(track.features.sums > 0).sum() for track in tracks] == [1, 1]


def test_scene_cut_at_the_same_position_starts_a_new_track(video):
    frames = video.render_frames((2, ADA), (2, replace(BOB, x=ADA.x)))
    assert summarize_tracks(video, frames) == [("Ada", 0, 1.75), ("Bob", 2, 3.75)]


def test_face_is_reidentified_at_another_position(video):
    frames = video.render_frames((2, ADA), (1,), (2, replace(ADA, x=500)))
    assert summarize_tracks(video, frames) == [("Ada", 0, 4.75)]


def test_simultaneous_faces_with_equal_descriptors_are_separate_tracks(video):
    frames = video.render_frames((1, ADA), (2, ADA, replace(ADA, x=500)))
    assert summarize_tracks(video, frames) == [("Ada", 0, 2.75), (None, 1, 2.75)]


@pytest.mark.parametrize(("return_s", "expected_count"), [(4, 1), (4.25, 1), (4.5, 2)])
def test_track_terminates_in_the_first_frame_after_the_timeout(video, return_s, expected_count):
    # The face is last seen at 1 s. A frame is tracked before its timeouts are checked.
    frames = video.render_frames((1.25, ADA), (return_s - 1.25,), (1, ADA))
    tracks = summarize_tracks(video, frames, config=TrackerConfig(scan_interval_s=0.25))
    assert len(tracks) == expected_count


def test_face_without_samples_continues_its_track_until_the_timeout(video):
    frames = video.render_frames((0.75, ADA), (8, replace(ADA, has_landmarks=False)))
    assert summarize_tracks(video, frames) == [("Ada", 0, 0.5 + 3)]


@pytest.mark.parametrize(("side", "expected_frame_index"), [(80, 3), (40, 1)])
def test_backfill_samples_one_frame_of_a_large_face_and_all_of_a_small_one(
    video, side, expected_frame_index
):
    # The face enters in frame 1, and the next scan is in frame 4, the last one.
    frames = video.render_frames((0.25,), (1, replace(ADA, side=side)))
    (track,) = collect_tracks(video.create_pipeline(), frames)
    assert track.start_s == 0.25
    assert track.features.weights.sum() == 5 - expected_frame_index


def test_1_fps_source_keeps_its_tracks(video):
    frames = video.render_frames((30, ADA, BOB), fps=1)
    assert summarize_tracks(video, frames) == [("Ada", 0, 29), ("Bob", 0, 29)]


@pytest.mark.parametrize(("frame_count", "expected_count"), [(1, 0), (2, 1)])
def test_tentative_track_needs_two_samples_to_be_reported(video, frame_count, expected_count):
    frames = video.render_frames((frame_count / 4, ADA), (4,))
    assert len(summarize_tracks(video, frames)) == expected_count


def test_single_sample_in_the_last_frame_is_reported(video):
    assert summarize_tracks(video, video.render_frames((0.5,), (0.25, ADA))) == [("Ada", 0.5, 0.5)]


def test_only_the_first_frame_of_a_time_slot_is_analyzed(video):
    frames = video.render_frames((0.5, ADA), fps=30)
    first_update = collect_updates(video.create_pipeline(), frames)[0]
    assert first_update.snapshot.end_s == frames[10].time_s


def test_face_in_an_ignored_region_is_not_tracked(video):
    frames = video.render_frames((2, ADA, BOB))
    assert summarize_tracks(video, frames, ignore=[Box(0, 0, 200, 200)]) == [("Bob", 0, 1.75)]


def test_left_update_carries_the_cohort_of_tracks_that_have_not_terminated(video):
    matcher = ScriptedMatcher()
    frames = video.render_frames((1, ADA, BOB, CY), (5, BOB, CY))
    updates = collect_updates(video.create_pipeline(matcher), frames)
    cohorts = {
        update.snapshot.match.name: [decode_name(features) for features in update.cohort]
        for update in updates
        if update.kind == "left"
    }
    assert cohorts == {"Ada": ["Bob", "Cy"], "Bob": ["Cy"], "Cy": []}
    assert not any(update.cohort for update in updates if update.kind != "left")
    assert matcher.cohorts[-2:] == [["Ada", "Cy"], ["Ada", "Bob"]]


def test_replacing_the_matcher_adds_and_removes_a_name(video):
    pipeline, frames = video.create_pipeline(ScriptedMatcher(())), video.render_frames((1.25, ADA))
    assert [u.kind for frame in frames[:3] for u in pipeline.process_frame(frame)] == ["arrived"]
    pipeline.matcher = ScriptedMatcher()
    assert [update.kind for update in pipeline.process_frame(frames[3])] == ["named"]
    pipeline.matcher = ScriptedMatcher(())
    (update,) = pipeline.process_frame(frames[4])
    assert (update.kind, update.snapshot.match.name) == ("seen", None)


def test_face_is_visible_for_two_time_slots(video):
    pipeline = video.create_pipeline()
    for frame in video.render_frames((1.25, ADA)):
        pipeline.process_frame(frame)
    ((box, match),) = pipeline.get_visible_faces(1.33)
    assert match.name == "Ada"
    assert box.contains_point(ADA.x, ADA.y)
    assert pipeline.get_visible_faces(1.34) == []


def test_frames_after_the_end_of_a_stream_start_new_tracks(video):
    pipeline, frames = video.create_pipeline(), video.render_frames((2, ADA))
    (first,), (second,) = collect_tracks(pipeline, frames[:4]), collect_tracks(pipeline, frames[4:])
    assert (first.end_s, second.start_s) == (0.75, 1)
    assert first.track_id != second.track_id
    assert pipeline.finish_stream() == []


def test_name_is_on_one_face_per_frame(video):
    pipeline, twin = video.create_pipeline(), replace(ADA, x=500)
    for frame in video.render_frames((1, ADA), (2, ADA, twin), (5, twin)):
        pipeline.process_frame(frame)
        names = [match.name for _, match in pipeline.get_visible_faces(frame.time_s)]
        assert names.count("Ada") <= 1
    assert names == [None]


@pytest.mark.parametrize(("jump_s", "expected_count"), [(2.5, 1), (3, 2), (600, 2), (-1.5, 2)])
def test_gap_in_the_timestamps_terminates_the_track(video, jump_s, expected_count):
    times_s = [index / 4 + jump_s * (index >= 8) for index in range(16)]
    tracks = summarize_tracks(video, [video.render_frame(time_s, ADA) for time_s in times_s])
    assert len(tracks) == expected_count
    assert (tracks[0][1], tracks[-1][2]) == (0, times_s[-1])


def test_steady_low_frame_rate_is_not_a_gap(video):
    frames = [video.render_frame(time_s, ADA) for time_s in range(0, 50, 5)]
    assert summarize_tracks(video, frames) == [("Ada", 0, 45)]


@pytest.mark.parametrize(("step_px", "expected_count"), [(0, 0), (20, 1)])
def test_single_sample_is_reported_only_for_a_moving_face(video, step_px, expected_count):
    faces = [
        replace(ADA, x=100 + step_px * step, is_detectable=step == 7, has_landmarks=step == 7)
        for step in range(8)
    ]
    frames = [video.render_frame(step / 4, face) for step, face in enumerate(faces)]
    frames += [video.render_frame(step / 4) for step in range(8, 12)]
    config = TrackerConfig(full_scan_interval_s=1.75)
    assert len(summarize_tracks(video, frames, config=config)) == expected_count


def test_tracking_ahead_yields_the_frames_before_an_error_and_loses_no_track(video):
    def iter_truncated_frames():
        yield from video.render_frames((1, ADA), (1, BOB))
        raise OSError("truncated")

    pipeline, times_s = video.create_pipeline(), []
    with pytest.raises(OSError, match="truncated"):
        for frame in pipeline.track_ahead(iter_truncated_frames()):
            pipeline.process_frame(frame)
            times_s.append(frame.time_s)
    assert times_s == [step / 4 for step in range(8)]
    assert [update.snapshot.match.name for update in pipeline.finish_stream()] == ["Ada", "Bob"]


def test_finishing_a_stream_reports_the_frames_that_were_tracked_ahead(video):
    pipeline = video.create_pipeline()
    pipeline.process_frame(next(pipeline.track_ahead(video.render_frames((3, ADA)))))
    assert [update.kind for update in pipeline.finish_stream()][:2] == ["arrived", "named"]
