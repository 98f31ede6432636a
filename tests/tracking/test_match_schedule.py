from streamrec.tracking.config import DEFAULT_TRACKER_CONFIG
from streamrec.tracking.match_schedule import MatchScheduler
from streamrec.tracking.state import TrackStatus
from tests.support.scripted_video import ScriptedFace, make_track

ADA = ScriptedFace("Ada")


def is_selected(track, time_s):
    return bool(MatchScheduler(None, DEFAULT_TRACKER_CONFIG).select_tracks([track], time_s))


def test_confirmed_track_is_matched_at_every_third_sample():
    tracks = [
        make_track(ADA, status=TrackStatus.CONFIRMED, sample_count=count, last_sample_s=1)
        for count in range(4, 10)
    ]
    assert [track.sample_count for track in tracks if is_selected(track, 1)] == [6, 9]
    assert not any(is_selected(track, 2) for track in tracks)


def test_tentative_track_that_a_merge_completes_is_matched_without_a_new_sample():
    fields = {"status": TrackStatus.TENTATIVE, "last_sample_s": 1}
    assert not is_selected(make_track(ADA, sample_count=2, **fields), 2)
    assert is_selected(make_track(ADA, sample_count=3, **fields), 2)
