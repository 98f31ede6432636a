from itertools import pairwise
from math import inf

import pytest

from streamrec.batch.segments import Segment, process_segment
from streamrec.batch.stitching import TrackStitcher
from streamrec.recognition.engine import Engine
from streamrec.store.recordings import read_recording_file
from tests.support.samples import HOPPER
from tests.support.scenes import write_clip


@pytest.fixture
def video_path(tmp_path):
    """Grace, with one absence of 2 s and one of 4 s, and then a scene cut to Eileen."""
    script = [(3, "Grace"), (6, "Grace", "Eileen"), (2,), (2, "Grace"), (4,), (2, "Grace")]
    return write_clip(tmp_path / "a.mp4", *script, (2, "Eileen"))


def stitch_segments(recognizer, video_path, boundaries_s):
    engine = Engine(recognizer.store, recognizer.settings)
    matcher, model_id = engine.get_snapshot().matcher, engine.extractor.model_id
    stitcher, file, tracks = TrackStitcher(matcher), read_recording_file(video_path), []
    for start_s, end_s in pairwise([0, *boundaries_s, inf]):
        segment = Segment(file, start_s, end_s, engine.settings, model_id)
        fragments = process_segment(segment, matcher, lambda: False).fragments
        tracks += stitcher.add_fragments(fragments, start_s, end_s)
    return tracks


def test_stitched_tracks_match_watch_for_any_segment_boundaries(recognizer, video_path):
    recognizer.enroll("Grace", HOPPER)
    sightings = list(recognizer.watch(video_path))
    expected_names = [sighting.name for sighting in sightings]
    assert expected_names == [None, "Grace", "Grace", None]
    unsplit_tracks = stitch_segments(recognizer, video_path, [])
    expected_scores = [sighting.score for sighting in sightings]
    assert [round(track.match.score, 4) for track in unsplit_tracks] == expected_scores
    for boundaries_s in ([3.1, 10], [7, 15, 19], [11.1, 17.2], [8.9, 20.8]):
        tracks = stitch_segments(recognizer, video_path, boundaries_s)
        assert [track.match.name for track in tracks] == expected_names
        for actual, expected in zip(tracks, unsplit_tracks, strict=True):
            assert (actual.start_s, actual.end_s) == pytest.approx(
                (expected.start_s, expected.end_s), abs=1
            )
            assert actual.features.weights.sum() < 1.5 * expected.features.weights.sum()
