import numpy as np
import pytest

from streamrec.features.selection import select_samples
from streamrec.values import Box, FaceSample


def make_samples(qualities, frame_indices=None):
    frame_indices = frame_indices or range(len(qualities))
    return [
        FaceSample(None, None, Box(0, 0, 30, 40), quality, frame_index)
        for quality, frame_index in zip(qualities, frame_indices, strict=True)
    ]


def test_selects_by_descending_quality_and_keeps_order_of_ties():
    assert select_samples(make_samples([0.2, 0.5, 0.9, 0.5]), 3) == [2, 1, 3]
    assert select_samples([], 3) == []


def test_skips_samples_similar_to_a_selected_sample():
    samples = make_samples([0.9, 0.8, 0.7])
    vectors = np.array([[1, 0], [0.8, 0.6], [0.6, 0.8]])  # 2 is similar only to the skipped 1
    assert select_samples(samples, 3, vectors, 0.8) == [0, 2]


def test_distinct_frames_keeps_last_sample_of_each_frame():
    samples = make_samples([0.9, 0.5, 0.5, 0.7], frame_indices=[4, 6, 4, 8])
    assert select_samples(samples, 3, distinct_frames=True) == [3, 2, 1]


def test_vectors_require_max_similarity():
    with pytest.raises(ValueError, match="max_similarity"):
        select_samples([], 3, vectors=[])
