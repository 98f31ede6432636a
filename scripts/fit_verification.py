"""Fits models/verification.npz, the thresholds of `compare`, to Labeled Faces in the Wild.

    uv run python -m scripts.fit_verification LFW_DIRECTORY YUNET.onnx SFACE.onnx

It uses the photos of `fit_threshold.py`, whose people are in no test set.
"""

from pathlib import Path

import numpy as np

from scripts.fit_threshold import SEED, extract_features, parse_arguments, select_photos
from streamrec.capture.images import read_image
from streamrec.core.settings import get_weights_directory
from streamrec.core.weights import write_arrays
from streamrec.faces.finder import FaceFinder
from streamrec.matching.verification import compute_scene_colors
from streamrec.training.corpus import find_central_face
from streamrec.training.verification import fit_verification_models
from streamrec.values import FloatArray

SCENE_PHOTO_COUNT = 500


def extract_scene_colors(lfw_directory: Path, yunet_path: Path) -> FloatArray:
    """Return the colors of unrelated photos: the selection ends with people who have only one."""
    finder = FaceFinder(yunet_path)
    images = (read_image(path) for _, path in select_photos(lfw_directory)[-SCENE_PHOTO_COUNT:])
    return np.array(
        [
            compute_scene_colors(image, sample.crop)
            for image in images
            if (sample := find_central_face(finder, image))
        ]
    )


def main() -> None:
    args = parse_arguments(__doc__)
    features = extract_features(args.lfw, args.yunet, args.sface)
    scene_colors = extract_scene_colors(args.lfw, args.yunet)
    arrays = fit_verification_models(features, scene_colors, args.sface, SEED)
    write_arrays(get_weights_directory() / "verification.npz", arrays)


if __name__ == "__main__":
    main()
