from dataclasses import replace

import pytest

from streamrec.tracking.config import DEFAULT_TRACKER_CONFIG, PROFILE_TRACKER_CONFIG
from streamrec.tracking.scheduler import FrameScheduler
from streamrec.tracking.state import TrackletFeedback
from streamrec.tracking.tracklets import TrackletTracker, predict_position
from tests.support.scripted_video import ScriptedFace, ScriptedVideo, make_tracklet

ADA = ScriptedFace("Ada")
UNDETECTABLE_ADA = replace(ADA, is_detectable=False)


@pytest.fixture
def video():
    return ScriptedVideo()


class ScheduledTracker(TrackletTracker):
    """Takes frames in place of scheduled frames. It analyzes each, and ignores gaps."""

    def __init__(self, video, config=DEFAULT_TRACKER_CONFIG):
        super().__init__(video, config)
        config = replace(config, analysis_fps=1000, track_timeout_s=60)
        self._scheduler = FrameScheduler(video, config)

    def update_tracklets(self, frame):
        return super().update_tracklets(*self._scheduler.schedule_frame(frame))


@pytest.fixture
def tracker(video):
    return ScheduledTracker(video)


def start_tracklet(tracker, video, *, is_assigned=True, was_attempted=False):
    (tracklet,) = tracker.update_tracklets(video.render_frame(0, ADA))
    feedback = TrackletFeedback(
        tracklet_id=tracklet.tracklet_id,
        is_assigned=is_assigned,
        was_attempted=was_attempted,
        refined_detection=None,
    )
    tracker.apply_feedback([feedback])


def test_template_matching_follows_a_face_without_the_detector(tracker, video):
    start_tracklet(tracker, video)
    (tracklet,) = tracker.update_tracklets(video.render_frame(0.25, replace(ADA, x=120)))
    assert (tracklet.detection.x, tracklet.last_detected_s, video.predictions) == (120, 0, [])
    assert tracklet.velocity == pytest.approx((0.6 * 80, 0))


@pytest.mark.parametrize(("time_s", "expected_count"), [(1.39, 0), (1.4, 1)])
def test_redetection_interval(tracker, video, time_s, expected_count):
    start_tracklet(tracker, video)
    tracker.update_tracklets(video.render_frame(time_s, ADA))
    assert len(video.predictions) == expected_count


@pytest.mark.parametrize(("time_s", "expected_count"), [(2.5, 1), (2.51, 0)])
def test_undetected_timeout(tracker, video, time_s, expected_count):
    start_tracklet(tracker, video)
    frame = video.render_frame(time_s, UNDETECTABLE_ADA)
    assert len(tracker.update_tracklets(frame)) == expected_count


@pytest.mark.parametrize(("previous_s", "expected_id"), [(0.75, 0), (0.76, 1)])
def test_tracklet_timeout_is_measured_to_the_previous_frame(
    tracker, video, previous_s, expected_id
):
    start_tracklet(tracker, video)
    assert tracker.update_tracklets(video.render_frame(previous_s)) == []
    (tracklet,) = tracker.update_tracklets(video.render_frame(2, ADA))
    assert tracklet.tracklet_id == expected_id


@pytest.mark.parametrize(("previous_s", "expected_count"), [(0.24, 1), (0.25, 0)])
def test_unassigned_timeout_stops_verification(tracker, video, previous_s, expected_count):
    start_tracklet(tracker, video, is_assigned=False)
    tracker.update_tracklets(video.render_frame(previous_s, ADA))
    tracker.update_tracklets(video.render_frame(1.5, ADA))
    assert len(video.predictions) == expected_count


def test_failed_sample_requests_a_detection(tracker, video):
    start_tracklet(tracker, video, was_attempted=True)
    (tracklet,) = tracker.update_tracklets(video.render_frame(0.25, ADA))
    assert video.predictions == [ADA.detection]
    assert (tracklet.last_detected_s, tracklet.needs_detection) == (0.25, False)


def test_backward_path_is_limited_and_lasts_one_frame(tracker, video):
    for frame in video.render_frames((2.5, UNDETECTABLE_ADA)):
        tracker.update_tracklets(frame)
    (tracklet,) = tracker.update_tracklets(video.render_frame(20, ADA))
    assert [frame.index for frame, _ in tracklet.backward_path] == [9, 8, 7, 6, 5, 4, 3]
    assert tracklet.entered_s == 0.75
    assert tracker.update_tracklets(video.render_frame(20.25, ADA))[0].backward_path == ()


@pytest.mark.parametrize(
    ("config", "expected_index"), [(DEFAULT_TRACKER_CONFIG, 5), (PROFILE_TRACKER_CONFIG, 2)]
)
def test_idle_interval_finds_a_face_before_the_regular_scan(video, config, expected_index):
    tracker, frames = (
        ScheduledTracker(video, config),
        video.render_frames((1 / 6,), (1, ADA), fps=6),
    )
    assert next(f.index for f in frames if tracker.update_tracklets(f)) == expected_index


def test_change_of_frame_size_discards_tracklets(tracker, video):
    start_tracklet(tracker, video)
    frame = video.render_frame(0.25, ADA)
    video.detect_faces = lambda *arguments: []
    tracker.update_tracklets(replace(frame, image=frame.image[:, :320]))
    assert tracker.get_tracklets() == []


@pytest.mark.parametrize(("time_s", "expected_x"), [(0.25, 125), (0.35, 135), (2, 135)])
def test_extrapolation_is_limited(time_s, expected_x):
    tracklet = make_tracklet(0, ADA, 0, velocity=(100, 0))
    assert predict_position(tracklet, time_s, DEFAULT_TRACKER_CONFIG).x == pytest.approx(expected_x)
