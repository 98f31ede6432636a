import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamrec.faces.detection import Detection
from streamrec.redaction.masks import FacePosition, hide_faces, locate_faces
from streamrec.redaction.tracks import Exemption, Track, TrackLinker, TrackPoint
from streamrec.values import Frame

_COORDINATES = st.floats(-30, 130)
_DETECTIONS = st.builds(
    Detection, _COORDINATES, _COORDINATES, st.floats(4, 60), st.just(0), st.floats(0.61, 1)
)


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(st.lists(_DETECTIONS, max_size=3), st.lists(_DETECTIONS, max_size=3))
def test_confident_stranger_is_black_even_over_kept_face(strangers, kept_faces):
    image = np.full((100, 100, 3), 200, np.uint8)
    positions = [FacePosition(face, Exemption("Ada", 1)) for face in kept_faces]
    hide_faces(image, [*map(FacePosition, strangers), *positions])
    for x, y, w, h in (face.box for face in strangers):
        assert not image[max(y, 0) : max(y + h, 0), max(x, 0) : max(x + w, 0)].any()


def test_track_is_bridged_and_extended_in_both_directions():
    frames = [Frame(None, index, index / 10) for index in range(40)]
    linker = TrackLinker()
    for frame in frames:
        is_detected = frame.index in (*range(10, 15), *range(22, 28))
        linker.link_detections(frame, [Detection(5 * frame.index, 50, 40, 0, 0.9)] * is_detected)
    centers_x = {
        frame.index: round(position.detection.x)
        for frame, positions in locate_faces(frames, linker.tracks)
        for position in positions
    }
    assert len(linker.tracks) == 1
    assert centers_x == {index: 5 * index for index in range(5, 33)}


@pytest.mark.parametrize(("previous_confidence", "expected"), [(0.5, 200), (0.9, 0)])
def test_uncertain_detection_covers_kept_face_only_with_support(previous_confidence, expected):
    frame = Frame(np.full((100, 120, 3), 200, np.uint8), 1, 0.1)
    stranger = Track([TrackPoint(0, 0, 75, 50, 40, previous_confidence)])
    stranger.points.append(TrackPoint(1, 0.1, 75, 50, 40, 0.5))
    kept = Track([TrackPoint(1, 0.1, 50, 50, 40, 0.9)], {0: Exemption("Ada", 1)})
    ((_, positions),) = locate_faces([frame], [stranger, kept])
    hide_faces(frame.image, positions)
    assert frame.image[50, 60, 0] == expected
    assert not frame.image[30:70, 71:100].any()
