"""Minimum accuracy on real faces. None of these people is in the training set."""

from functools import cache

import cv2
import numpy as np
import pytest

import streamrec
from streamrec.capture.images import read_image
from streamrec.core.parallel import map_in_order
from streamrec.core.settings import Settings
from streamrec.faces.finder import FaceFinder
from streamrec.features.extractor import FeatureExtractor
from streamrec.matching.gallery import Gallery
from streamrec.matching.matcher import Matcher
from streamrec.training.corpus import find_central_face
from tests.support.samples import RESEARCH_DIRECTORY, get_orl_path, needs_research_data


def extract_samples(paths, scale=1.0):
    finder = FaceFinder()

    def extract_sample(path):
        image = cv2.resize(read_image(path), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return find_central_face(finder, image)

    return list(map_in_order(extract_sample, paths))


@cache
def get_extractor(descriptor="auto"):
    return FeatureExtractor(Settings(descriptor))


def extract_probe(sample, descriptor="auto"):
    return get_extractor(descriptor).extract_probe_features([sample])


@cache
def get_orl_templates(descriptor):
    samples = extract_samples([get_orl_path(person, 1) for person in range(1, 41)])
    return np.array([get_extractor(descriptor).extract_templates(sample) for sample in samples])


@cache
def get_orl_samples(scale):
    """Return (name, sample) for each of 240 probe photos in which a face is detected."""
    photos = [(person, view) for person in range(40) for view in range(2, 8)]
    samples = extract_samples([get_orl_path(person + 1, view) for person, view in photos], scale)
    return [
        (str(person), sample) for (person, _), sample in zip(photos, samples, strict=True) if sample
    ]


def create_orl_matcher(people, descriptor="auto", fpir=0.01):
    names = [str(person) for person in people]
    gallery = Gallery.from_templates(names, get_orl_templates(descriptor)[list(people)])
    return Matcher(gallery, get_extractor(descriptor).calibration, fpir)


@pytest.mark.parametrize(
    ("scale", "descriptor", "expected_label", "min_accuracy"),
    [
        (1.0, "auto", "scbp", 0.98),
        (0.45, "auto", "grab-1-3-5+scbp", 0.95),
        (0.27, "auto", "grab-1-3-5+scbp", 0.94),
        (0.2, "auto", "grab-3-5-7+scbp", 0.9),
        (0.13, "auto", "grab-5-7-9+scbp", 0.75),
        (0.27, "grab", "grab-1-3-5", 0.88),
        (0.27, "scbp", "scbp", 0.92),
    ],
)
def test_orl_rank_1_accuracy_at_each_scale(scale, descriptor, expected_label, min_accuracy):
    matcher = create_orl_matcher(range(40), descriptor)
    matches = [
        (name, matcher.match_probe(extract_probe(sample, descriptor)))
        for name, sample in get_orl_samples(scale)
    ]
    assert sum(match.candidate == name for name, match in matches) / 240 >= min_accuracy
    assert np.mean([match.descriptor == expected_label for _, match in matches]) > 0.95


@pytest.mark.parametrize("gallery_size", [1, 5, 20])
@pytest.mark.parametrize(("scale", "min_identification_rate"), [(1.0, 0.9), (0.27, 0.75)])
def test_error_rates_at_each_gallery_size(gallery_size, scale, min_identification_rate):
    probes = [(name, extract_probe(sample)) for name, sample in get_orl_samples(scale)]
    is_correct, is_false_name = [], []
    for first_person in range(0, 40, max(gallery_size, 3)):
        matcher = create_orl_matcher(range(first_person, first_person + gallery_size))
        for name, probe in probes:
            predicted_name = matcher.match_probe(probe).name
            if name in matcher.gallery.names:
                is_correct.append(predicted_name == name)
            is_false_name.append(predicted_name not in (None, name))
    assert np.mean(is_correct) >= min_identification_rate
    assert np.mean(is_false_name) <= 0.01


def test_higher_fpir_identifies_superset_of_probes():
    probes = [extract_probe(sample) for _, sample in get_orl_samples(0.16)]
    low_fpir_indices, high_fpir_indices = (
        {index for index, probe in enumerate(probes) if matcher.match_probe(probe).name}
        for matcher in (create_orl_matcher(range(20), fpir=fpir) for fpir in (0.0001, 0.2))
    )
    assert low_fpir_indices < high_fpir_indices


@pytest.mark.parametrize("descriptor", ["auto", "grab"])
def test_mated_cohort_members_do_not_prevent_identification(descriptor):
    probes = [extract_probe(sample, descriptor) for _, sample in get_orl_samples(1.0)[:6]]
    assert create_orl_matcher([0], descriptor).match_probe(probes[1], probes * 5).name == "0"


def test_empty_gallery_has_no_candidate():
    match = create_orl_matcher([]).match_probe(extract_probe(get_orl_samples(1.0)[0][1]))
    assert (match.name, match.candidate, match.score) == (None, None, None)


@needs_research_data
def test_lfw_rank_1_accuracy_with_150_people():
    directories = sorted((RESEARCH_DIRECTORY / "data/lfw").iterdir())
    photo_lists = (sorted(directory.iterdir()) for directory in directories)
    people = [photos for photos in photo_lists if len(photos) >= 4][:150]
    enrolled = extract_samples([photo for photos in people for photo in photos[:3]])
    names = [str(index // 3) for index in range(len(enrolled))]
    templates = np.array(list(map_in_order(get_extractor().extract_templates, enrolled)))
    matcher = Matcher(Gallery.from_templates(names, templates), get_extractor().calibration, 0.01)
    for scale, min_accuracy in [(1.0, 0.9), (0.2, 0.78), (0.1, 0.42)]:
        correct_count = sum(
            bool(sample) and matcher.match_probe(extract_probe(sample)).candidate == str(index)
            for index, sample in enumerate(extract_samples([photos[3] for photos in people], scale))
        )
        assert correct_count / len(people) >= min_accuracy


@needs_research_data
def test_one_mugshot_identifies_turned_and_surveillance_faces(database_path, models_directory):
    people = sorted((RESEARCH_DIRECTORY / "data/frmdb").iterdir())[:24]
    enrolled = {person.name: person / "mugshot.jpg" for person in people[::2]}
    with streamrec.open(database_path, models_dir=models_directory) as recognizer:
        list(recognizer.enroll_all(enrolled))
        for group, min_rate in [("pose", 0.8), ("cctv", 0.15)]:
            paths = [path for person in people for path in sorted(person.glob(f"{group}-*"))]
            results = zip(paths, recognizer.identify_all(paths), strict=True)
            named = [
                (p.parent.name, face.name) for p, r in results for face in r.faces if face.name
            ]
            correct_count = sum(expected == name for expected, name in named)
            assert correct_count >= min_rate * len(paths) / 2
            assert len(named) - correct_count <= 0.02 * len(paths)
