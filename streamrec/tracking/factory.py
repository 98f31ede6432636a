"""Construction of a pipeline from the configured models."""

from collections.abc import Sequence

from streamrec.faces.detection.factory import create_detector
from streamrec.faces.mesh import FaceMesh, load_mesh_weights
from streamrec.features.extractor import FeatureExtractor
from streamrec.matching.matcher import Matcher
from streamrec.tracking.config import DEFAULT_TRACKER_CONFIG, PROFILE_TRACKER_CONFIG
from streamrec.tracking.pipeline import Pipeline
from streamrec.values import Box, MapFunction


def create_pipeline(
    feature_extractor: FeatureExtractor,
    matcher: Matcher,
    ignore: Sequence[Box] = (),
    map_function: MapFunction = map,
) -> Pipeline:
    """Return a pipeline on the detector that the settings of `feature_extractor` select.

    Faces inside an `ignore` box are discarded. `map_function` runs the inferences of one frame.
    """
    detector_path, device = (
        feature_extractor.settings.detector_path,
        feature_extractor.settings.device,
    )
    return Pipeline(
        create_detector(detector_path, is_video=True, map_function=map_function, device=device),
        FaceMesh(load_mesh_weights()),
        feature_extractor,
        matcher,
        ignore=ignore,
        map_function=map_function,
        config=PROFILE_TRACKER_CONFIG if detector_path else DEFAULT_TRACKER_CONFIG,
    )
