import numpy as np
import pytest

from streamrec.descriptors.bands import BANDS
from streamrec.embedding.onnx_model import PixelFormat
from streamrec.matching.projection import l2_normalize
from streamrec.training.fusion import CalibrationFeatures, fit_fusion


def generate_features(seed, embedding_noise):
    """Yield three photos each of 100 people, whose embeddings have a non-zero mean."""
    rng = np.random.default_rng(seed)
    for person in range(100):
        mean_descriptor, mean_embedding = rng.normal(size=256), 1 + rng.normal(size=64)
        for _ in range(3):
            descriptors = mean_descriptor + 2 * rng.normal(size=(2, len(BANDS), 256))
            noise = np.reshape(embedding_noise, (-1, 1)) * rng.normal(size=(2, len(BANDS), 64))
            yield CalibrationFeatures(
                str(person),
                np.float32(l2_normalize(descriptors)),
                np.float32(l2_normalize(mean_embedding + noise)),
            )


def test_weight_decreases_with_embedding_noise_and_non_mated_rms_generalizes():
    noise = [0.5, 0.5, 2, 8]
    fusions = fit_fusion("", PixelFormat(0, 1, True), list(generate_features(0, noise))).bands
    assert fusions["tiny"].weight < fusions["small"].weight < fusions["large"].weight
    held_out, is_non_mated = list(generate_features(1, noise))[::3], ~np.eye(100, dtype=bool)
    for index, fusion in enumerate(fusions[band.name] for band in BANDS):
        pairs = [(photo.descriptors[0, index], photo.embeddings[0, index]) for photo in held_out]
        fused = np.array(
            [
                fusion.fuse_vectors(descriptor, fusion.whiten_embedding(embedding))
                for descriptor, embedding in pairs
            ]
        )
        non_mated_rms = np.sqrt(np.square(fused @ fused.T)[is_non_mated].mean())
        assert non_mated_rms == pytest.approx(fusion.compute_fused_rms(256**-0.5), rel=0.15)
