import itertools
from dataclasses import replace

import numpy as np
import pytest

from streamrec.tracking.naming import NameResolver
from streamrec.tracking.state import TrackStatus
from streamrec.values import Match
from tests.support.scripted_video import ScriptedFace, make_observation, make_track

ADA = ScriptedFace("Ada")


def make_interval_track(track_id, first_s, last_s, quality=0.8, **overrides):
    fields = {"start_s": first_s, "end_s": last_s, "status": TrackStatus.CONFIRMED}
    return make_track(
        ADA,
        track_id=track_id,
        first_sample_s=first_s,
        last_verified_s=last_s,
        best_samples=(make_observation(ADA, quality=quality).sample,),
        **fields | overrides,
    )


def resolve_names(resolver, tracks, scores, time_s):
    matches = {
        track.track_id: Match("Ada", "Ada", score, "scripted")
        for track, score in zip(tracks, scores, strict=True)
    }
    return [match.name for match in resolver.resolve_names(tracks, matches, time_s).values()]


@pytest.fixture
def resolver():
    return NameResolver(visibility_timeout_s=0.3)


def test_clear_face_keeps_the_name_against_a_slightly_higher_score_of_a_poor_one(resolver):
    tracks = [make_interval_track(0, 0, 2, quality=0.3), make_interval_track(1, 1, 2)]
    assert resolve_names(resolver, tracks, [0.55, 0.5], 2) == [None, "Ada"]


def test_name_stays_withheld_after_the_rival_terminates(resolver):
    first = make_interval_track(0, 0, 2, status=TrackStatus.TERMINATED)
    second = make_interval_track(1, 1, 6)
    assert resolve_names(resolver, [first, second], [0.6, 0.5], 6) == ["Ada", None]
    resolver.retain_tracks({1})
    assert resolve_names(resolver, [second], [0.5], 7) == [None]


def test_consecutive_fragments_share_a_name_without_overlap(resolver):
    tracks = [make_interval_track(0, 0, 2, end_s=3), make_interval_track(1, 2.5, 5, start_s=1.5)]
    assert resolve_names(resolver, tracks, [0.5, 0.6], 5) == ["Ada", "Ada"]
    assert [resolver.get_interval(track) for track in tracks] == [(0, 2), (2, 5)]


@pytest.mark.parametrize("seed", range(20))
def test_named_intervals_never_overlap(resolver, seed):
    random = np.random.default_rng(seed)
    times_s = random.uniform(0, 20, (6, 1)) + random.uniform(0, 2, (6, 4)).cumsum(axis=1)
    tracks = [
        replace(make_interval_track(index, first_s, last_s), start_s=start_s, end_s=end_s)
        for index, (start_s, first_s, last_s, end_s) in enumerate(times_s.tolist())
    ]
    names = resolve_names(resolver, tracks, random.uniform(0.3, 1, 6), 100)
    intervals = sorted(map(resolver.get_interval, itertools.compress(tracks, names)))
    assert intervals
    assert all(first[1] <= second[0] for first, second in itertools.pairwise(intervals))
