import numpy as np

from streamrec.training.corpus import iter_examples
from tests.support.samples import get_orl_path


def test_degraded_samples_are_seeded_and_have_correct_target_landmarks():
    photos = [(str(person), get_orl_path(person, 1)) for person in range(1, 9)]
    first, same_seed, other_seed = (
        [example.degraded["medium"] for example in iter_examples(photos, seed)]
        for seed in (0, 0, 1)
    )
    for degraded, repeated in zip(first, same_seed, strict=True):
        assert np.array_equal(degraded.sample.crop, repeated.sample.crop)
        assert np.abs(degraded.target_landmarks - degraded.sample.landmarks[:, :2]).mean() < 1
    assert [degraded.sample.box for degraded in first] != [
        degraded.sample.box for degraded in other_seed
    ]
