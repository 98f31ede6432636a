import numpy as np
import pytest

from streamrec.redaction.gallery import Evidence, MatchLevel
from streamrec.redaction.segments import Checkpoint, Segment, assign_exemptions
from streamrec.redaction.tracks import Exemption, Track, TrackPoint

MATCHES = {
    "a": ("A", MatchLevel.LENIENT),
    "p": ("A", MatchLevel.PROBABLE),
    "A": ("A", MatchLevel.CONFIRMED),
    "b": ("B", MatchLevel.LENIENT),
    "B": ("B", MatchLevel.CONFIRMED),
}


def make_segment(pattern, first_frame=0, score=0.8, similarity=1.0, x=0):
    """One point and checkpoint per second, with `similarity` to those of a default segment.

    A code is a key of `MATCHES`, x for a conclusive mismatch, or ? for an inconclusive one. The
    checkpoint of b is inconclusive too.
    """
    frames = range(first_frame, first_frame + len(pattern))
    track = Track([TrackPoint(frame, frame, x, 0, 80, 0.9) for frame in frames])
    vector = np.array([similarity, np.sqrt(1 - similarity**2)])
    checkpoints = [
        Checkpoint(index, 0.1 if code in "?b" else 0.8, 80) for index, code in enumerate(pattern)
    ]
    for index, code in enumerate(pattern):
        if code in MATCHES:
            name, level = MATCHES[code]
            evidence = Evidence(Exemption(name, score), level)
            checkpoints[index] = checkpoints[index]._replace(evidence=evidence, vector=vector)
    return Segment(track, list(range(len(pattern))), checkpoints)


def format_names(*segments):
    assign_exemptions(segments, has_embedder=True)
    return [
        "".join(s.track.exemptions.get(index, "-")[0] for index in s.point_indices)
        for s in segments
    ]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("?aA??", "AAAAA"),
        ("aaa", "---"),
        ("ppp", "---"),
        ("aAa", "---"),
        ("aAp", "AAA"),
        ("bAb?", "AAAA"),
        ("A?xaa", "A----"),
        ("x?A?B", "--A-B"),
        ("A??????", "AAAAA--"),
    ],
)
def test_exemption_propagates_until_contradicted(pattern, expected):
    assert format_names(make_segment(pattern)) == [expected]


def test_simultaneous_faces_do_not_share_name():
    segments = make_segment("AAAAA", score=0.7), make_segment("AAAAA")
    assert format_names(*segments) == ["-----", "AAAAA"]


def test_match_far_below_best_score_is_hidden():
    segments = make_segment("A"), make_segment("A", 10, 0.4), make_segment("A", 20, 0.6)
    assert format_names(*segments) == ["A", "-", "A"]


@pytest.mark.parametrize(
    ("pattern", "options", "expected"),
    [
        ("aa", {"similarity": 0.5}, "AA"),
        ("aa", {"similarity": 0.4}, "--"),
        ("pp", {"similarity": 0.4}, "AA"),
        ("pp", {"similarity": 0.3}, "--"),
        ("??", {}, "--"),
        ("bb", {}, "--"),
        ("pp", {"x": 200}, "--"),
    ],
)
@pytest.mark.parametrize("first_frame", [8, 12])
def test_adjacent_segment_needs_match_and_similarity(pattern, options, expected, first_frame):
    segments = make_segment("AA", 10), make_segment(pattern, first_frame, **options)
    assert format_names(*segments) == ["AA", expected]


def test_continuation_is_transitive_but_ends_at_long_gap():
    segments = [make_segment("A"), *(make_segment("p", frame) for frame in (2, 1, 4))]
    assert format_names(*segments) == ["A", "A", "A", "-"]


def test_continuation_is_hidden_while_person_is_visible_elsewhere():
    segments = make_segment("AA"), make_segment("pp", 2), make_segment("AA", 3, x=500)
    assert format_names(*segments) == ["AA", "--", "AA"]


def test_match_whose_points_were_discarded_is_ignored():
    segments = make_segment("A"), make_segment("?xp", 1)
    segments[1].point_indices.pop()
    assert format_names(*segments) == ["A", "--"]
