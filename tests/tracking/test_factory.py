"""The pipeline with the bundled models, on real faces."""

import cv2
import numpy as np
import pytest

from streamrec.capture.images import read_image
from streamrec.capture.video import open_video
from streamrec.core.parallel import map_with_idle_workers
from streamrec.core.settings import DEFAULT_ANALYSIS_FPS, Settings
from streamrec.faces.finder import FaceFinder
from streamrec.features.extractor import FeatureExtractor
from streamrec.matching.gallery import Gallery
from streamrec.matching.matcher import Matcher
from streamrec.tracking.factory import create_pipeline
from streamrec.values import Box, Frame
from tests.support.samples import (
    RESEARCH_DIRECTORY,
    TALKING_HEAD,
    get_orl_path,
    needs_research_data,
)
from tests.support.scenes import crop_head, make_frames, make_scene
from tests.support.scripted_video import collect_tracks, collect_updates


@pytest.fixture(scope="module")
def feature_extractor():
    return FeatureExtractor(Settings())


def create_matcher(extractor, **images):
    samples = [FaceFinder().find_faces(image)[0] for image in images.values()]
    templates = np.array([extractor.extract_templates(sample) for sample in samples], np.int8)
    gallery = Gallery.from_templates(list(images), templates.reshape(-1, *extractor.feature_shape))
    return Matcher(gallery, extractor.calibration, 0.01)


@pytest.fixture(scope="module")
def two_person_matcher(feature_extractor):
    images = {name: crop_head(name, 300) for name in ("Grace", "Eileen")}
    return create_matcher(feature_extractor, **images)


@pytest.fixture
def pipeline(feature_extractor, two_person_matcher):
    return create_pipeline(feature_extractor, two_person_matcher)


@pytest.fixture
def empty_gallery_pipeline(feature_extractor):
    return create_pipeline(feature_extractor, create_matcher(feature_extractor))


def list_names(snapshots):
    return [snapshot.match.name for snapshot in snapshots]


def make_30_fps_frames(images):
    return [Frame(image, index, index / 30) for index, image in enumerate(images)]


def test_track_reports_arrived_named_and_left_once(pipeline):
    updates = collect_updates(pipeline, make_frames((1,), (3, "Grace"), (4,)))
    kinds = [update.kind for update in updates]
    assert [kind for kind in kinds if kind != "seen"] == ["arrived", "named", "left"]
    assert "seen" in kinds
    snapshot = updates[-1].snapshot
    assert (snapshot.start_s, snapshot.end_s) == pytest.approx((1, 4), abs=0.2)
    assert snapshot.samples[0].box.contains_point(120, 120)


def test_scene_cut_at_the_same_position_gives_two_tracks(pipeline):
    first, second = collect_tracks(pipeline, make_frames((3, "Grace"), (3, "Eileen")))
    assert list_names([first, second]) == ["Grace", "Eileen"]
    assert (first.end_s, second.start_s) == pytest.approx((3, 3), abs=0.35)


def test_all_cuts_between_people_from_one_camera_are_detected(empty_gallery_pipeline):
    segments = [(2, read_image(get_orl_path(person, 1))) for person in range(1, 21)]
    tracks = collect_tracks(empty_gallery_pipeline, make_frames(*segments))
    assert [track.start_s for track in tracks] == pytest.approx(range(0, 40, 2), abs=1)


def test_crossing_faces_keep_their_names(pipeline):
    def render_image(index):
        image = np.full((240, 640, 3), 120, np.uint8)
        for name, x in (("Eileen", 500 - 4 * index), ("Grace", 20 + 4 * index)):
            image[60:180, x : x + 120] = crop_head(name, 120)
        return image

    tracks = collect_tracks(pipeline, make_30_fps_frames(map(render_image, range(120))))
    assert sorted(list_names(tracks)) == ["Eileen", "Grace"]
    assert all(track.start_s < 0.5 and track.end_s > 3.5 for track in tracks)


@pytest.mark.parametrize("frame_offset", range(5))
def test_face_in_only_the_last_five_frames_is_reported(pipeline, frame_offset):
    frames = make_30_fps_frames([make_scene()] * (60 + frame_offset) + [make_scene("Grace")] * 5)
    assert list_names(collect_tracks(pipeline, frames)) == ["Grace"]


@pytest.mark.parametrize("frame_offset", range(0, 20, 4))
def test_small_face_visible_for_one_second_is_reported_despite_flicker(pipeline, frame_offset):
    def render_image(index):
        image = np.full((720, 1280, 3), 100 + 30 * (index // 5 % 2), np.uint8)
        if 0 <= index - 30 - frame_offset < 30:
            image[400:456, 900:956] = crop_head("Eileen", 56)
        return image

    frames = make_30_fps_frames(map(render_image, range(100)))
    assert list_names(collect_tracks(pipeline, frames)) == ["Eileen"]


def test_short_gap_continues_a_track_and_long_gap_terminates_it(pipeline):
    frames = make_frames((2, "Grace"), (2,), (2, None, "Grace"), (4,), (2, "Grace"))
    tracks = collect_tracks(pipeline, frames)
    assert [(round(track.start_s), round(track.end_s)) for track in tracks] == [(0, 6), (10, 12)]


def test_face_in_an_ignored_region_is_not_reported(feature_extractor, two_person_matcher):
    pipeline = create_pipeline(feature_extractor, two_person_matcher, [Box(0, 0, 240, 240)])
    assert list_names(collect_tracks(pipeline, make_frames((2, "Grace", "Eileen")))) == ["Eileen"]


def test_new_matcher_names_a_visible_face(empty_gallery_pipeline, two_person_matcher):
    pipeline, (*frames, last_frame) = empty_gallery_pipeline, make_frames((3, "Grace"))
    kinds = [update.kind for frame in frames for update in pipeline.process_frame(frame)]
    assert "named" not in kinds
    pipeline.matcher = two_person_matcher
    assert [update.kind for update in pipeline.process_frame(last_frame)] == ["named"]
    assert [match.name for _, match in pipeline.get_visible_faces(last_frame.time_s)] == ["Grace"]


def test_result_is_independent_of_frame_skipping_and_threads(feature_extractor):
    first_image = cv2.VideoCapture(str(TALKING_HEAD)).read()[1]
    matcher = create_matcher(feature_extractor, Driver=first_image, Grace=crop_head("Grace"))
    results = []
    for fps, map_function in [
        (None, map),
        (DEFAULT_ANALYSIS_FPS, map),
        (DEFAULT_ANALYSIS_FPS, map_with_idle_workers),
    ]:
        pipeline = create_pipeline(feature_extractor, matcher, (), map_function)
        with open_video(TALKING_HEAD, fps=fps) as video:
            (track,) = collect_tracks(pipeline, video)
        results.append((track.match, track.start_s, track.end_s, track.samples[0].box))
    assert results[0] == results[1] == results[2]
    assert results[0][0].name == "Driver"


@needs_research_data
def test_doorway_recording_has_few_fragmented_tracks(empty_gallery_pipeline):
    path = RESEARCH_DIRECTORY / "data/video/doorway.mp4"
    with open_video(path, fps=DEFAULT_ANALYSIS_FPS) as video:
        # 24 people are labelled. Reflections and distant profiles have tracks too.
        assert 24 <= len(collect_tracks(empty_gallery_pipeline, video)) <= 38


def test_1_fps_source_gives_one_track(pipeline):
    frames = [Frame(make_scene("Grace"), index, index) for index in range(30)]
    (track,) = collect_tracks(pipeline, frames)
    assert (track.match.name, track.start_s, track.end_s) == ("Grace", 0, 29)


@pytest.mark.parametrize("entry_index", range(1, 6))
def test_track_starts_at_the_entry_and_not_at_the_next_scan(pipeline, entry_index):
    (track,) = collect_tracks(pipeline, make_frames((entry_index / 6,), (2, "Eileen")))
    assert track.start_s == pytest.approx(entry_index / 6)
