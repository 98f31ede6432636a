"""Cuts, crossings and profiles on real faces, in both configurations."""

import csv
import itertools
from collections import defaultdict

import cv2
import numpy as np
import pytest

from streamrec.capture.images import read_image
from streamrec.capture.video import open_video
from streamrec.core.settings import DEFAULT_ANALYSIS_FPS, Settings
from streamrec.features.extractor import FeatureExtractor
from streamrec.matching.gallery import Gallery
from streamrec.matching.matcher import Matcher
from streamrec.tracking.factory import create_pipeline
from streamrec.values import Box, Frame
from tests.support.samples import RESEARCH_DIRECTORY, get_orl_path, needs_research_data
from tests.support.scenes import make_frames
from tests.support.scripted_video import collect_tracks, collect_updates

DATA_DIRECTORY = RESEARCH_DIRECTORY / "data"
BOTH_CONFIGURATIONS = pytest.mark.parametrize("pipeline", ["built-in", "default"], indirect=True)


@pytest.fixture
def pipeline(request):
    settings = Settings()
    if request.param == "default":
        models_directory = request.getfixturevalue("models_directory")
        settings = Settings(detector="yunet", embedder="sface", models_dir=models_directory)
    extractor = FeatureExtractor(settings)
    gallery = Gallery.from_templates([], np.zeros((0, *extractor.feature_shape), np.int8))
    return create_pipeline(extractor, Matcher(gallery, extractor.calibration, 0.01))


def read_doorway_labels():
    labels = defaultdict(dict)
    with (DATA_DIRECTORY / "video/doorway.csv").open() as file:
        for row in csv.DictReader(file):
            labels[int(row["frame"])][row["person"]] = Box(*(int(row[key]) for key in "xywh"))
    return labels


def assert_split_at_each_cut(pipeline, paths, scale):
    images = [
        cv2.resize(read_image(path), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        for path in paths
    ]
    tracks = collect_tracks(pipeline, make_frames(*[(2.5, image) for image in images]))
    expected = [(2.5 * index, 2.5 * (index + 1) - 1 / 6) for index in range(len(paths))]
    np.testing.assert_allclose([(t.start_s, t.end_s) for t in tracks], expected, atol=0.01)


@BOTH_CONFIGURATIONS
def test_cut_between_small_faces_splits_the_track_at_its_frame(pipeline):
    assert_split_at_each_cut(pipeline, [get_orl_path(person, 1) for person in range(1, 9)], 0.5)


@BOTH_CONFIGURATIONS
def test_tracking_ahead_gives_the_same_updates(pipeline):
    frames = list(make_frames(*[(1, read_image(get_orl_path(person, 1))) for person in (1, 2, 3)]))

    def summarize_updates(frames):
        return [
            (kind, snapshot.start_s, snapshot.end_s, snapshot.features.sums.tolist())
            for kind, snapshot in ((u.kind, u.snapshot) for u in collect_updates(pipeline, frames))
        ]

    expected = summarize_updates(frames)
    assert [kind for kind, *_ in expected].count("left") == 3
    assert summarize_updates(pipeline.track_ahead(frames)) == expected


@needs_research_data
@BOTH_CONFIGURATIONS
def test_cut_with_an_unchanged_background_splits_the_track_at_its_frame(pipeline):
    paths = sorted(DATA_DIRECTORY.glob("fei/*/12.jpg"))[17:25]
    assert_split_at_each_cut(pipeline, paths, 0.28)


@needs_research_data
@pytest.mark.parametrize("pipeline", ["built-in"], indirect=True)
def test_no_track_spans_two_people_in_a_queue(pipeline):
    """At this frame offset, distant faces appear where near faces have just left."""
    labels = read_doorway_labels()
    with open_video(DATA_DIRECTORY / "video/doorway.mp4") as video:
        frames = (
            Frame(cv2.convertScaleAbs(frame.image, alpha=1.1), frame.index, frame.time_s - 0.1)
            for frame in itertools.islice(video, 153, 600, 5)
        )
        tracks = collect_tracks(pipeline, frames)
    people = [
        {
            person
            for sample in track.samples
            for person, box in labels[sample.frame_index].items()
            if sample.quality > 0.3 and box.is_same_face(sample.box)
        }
        for track in tracks
    ]
    assert max(map(len, people)) == 1
    assert len(set.union(*people)) >= 17


@needs_research_data
@pytest.mark.parametrize("pipeline", ["default"], indirect=True)
def test_people_who_are_only_seen_in_profile_get_one_track_each(pipeline):
    with open_video(DATA_DIRECTORY / "video/room.mp4", fps=DEFAULT_ANALYSIS_FPS) as video:
        tracks = collect_tracks(pipeline, video)
    assert 4 <= len(tracks) <= 6
    assert sum(track.start_s < 86 and track.end_s > 75 for track in tracks) == 1


@needs_research_data
@BOTH_CONFIGURATIONS
@pytest.mark.parametrize("people", [("4", "5"), ("9", "10"), ("17", "23")])
def test_cut_between_walking_people_splits_the_track(pipeline, people):
    """The view follows each face, so that both are 40 px wide and in the same position."""
    labels, images = read_doorway_labels(), defaultdict(list)
    with open_video(DATA_DIRECTORY / "video/doorway.mp4", fps=DEFAULT_ANALYSIS_FPS) as video:
        for frame, person in ((frame, person) for frame in video for person in people):
            if (box := labels[frame.index].get(person)) and 36 < box.w < 130:
                scale = 40 / box.w
                image = cv2.resize(frame.image, None, None, scale, scale, cv2.INTER_AREA)
                center = np.multiply(box.center, scale).tolist()
                images[person].append(cv2.getRectSubPix(image, (192, 144), center))
    first, second = (images[person][-12:] for person in people)
    frames = [Frame(image, index, index / 6) for index, image in enumerate(first + second)]
    central_box = Box.from_face_center(96, 72, 40)
    samples = [track.samples[0] for track in collect_tracks(pipeline, frames)]
    indices = [sample.frame_index for sample in samples if central_box.is_same_face(sample.box)]
    assert min(indices) < len(first) <= max(indices)
