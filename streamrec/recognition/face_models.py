"""The loaded detector and feature extractor, which need no database."""

from collections.abc import Sequence

import numpy as np

from streamrec.core.parallel import map_with_idle_workers
from streamrec.core.settings import Settings
from streamrec.faces.finder import FaceFinder
from streamrec.features.extractor import FeatureExtractor
from streamrec.matching.projection import l2_normalize
from streamrec.matching.verification import compute_scene_colors
from streamrec.values import AggregatedFeatures, DetectedFace, FaceSample, Image


class FaceModels:
    """Safe to share between threads."""

    def __init__(self, settings: Settings) -> None:
        """`settings` is a result of `resolve_models`."""
        self.extractor = FeatureExtractor(settings)
        self.finder = FaceFinder(settings.detector_path, device=settings.device)

    def extract_probes(self, samples: Sequence[FaceSample]) -> list[AggregatedFeatures]:
        """Return the features of each face of one image."""
        extract_features = self.extractor.extract_probe_features
        return map_with_idle_workers(lambda sample: extract_features([sample]), samples)

    def describe_face(
        self, image: Image, sample: FaceSample, probe: AggregatedFeatures | None = None
    ) -> DetectedFace:
        """Return a face of `image` as a public value. Without `probe`, it has no embedding."""
        assert sample.keypoints is not None
        landmarks = tuple((round(x, 1), round(y, 1)) for x, y in sample.keypoints.tolist())
        embedding = l2_normalize(probe.sums.sum(axis=0)) if probe else np.empty(0, np.float32)
        model_id, scene_colors = self.extractor.model_id, compute_scene_colors(image, sample.crop)
        return DetectedFace(
            sample.box, sample.confidence, landmarks, embedding, model_id, sample, scene_colors
        )
