from streamrec.tracking.config import DEFAULT_TRACKER_CONFIG
from streamrec.tracking.reporting import TrackReporter
from tests.support.scripted_video import ScriptedFace, ScriptedMatcher, make_observation, make_track

ADA = ScriptedFace("Ada")


def test_low_quality_track_is_named_only_after_more_samples():
    reporter, matcher = TrackReporter(None, DEFAULT_TRACKER_CONFIG), ScriptedMatcher()
    samples, names = (make_observation(ADA, quality=0.3).sample,), []
    for count in (3, 9, 12):
        track = make_track(ADA, sample_count=count, last_sample_s=count, best_samples=samples)
        reporter.report_tracks([track], {track.track_id: ()}, matcher, count)
        names.append(reporter.get_match(track.track_id).name)
    assert names == [None, None, "Ada"]
