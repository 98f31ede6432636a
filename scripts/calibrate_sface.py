"""Fits models/sface.npz to Labeled Faces in the Wild, with the code of `streamrec calibrate`.

    uv run scripts/calibrate_sface.py LFW_DIRECTORY YUNET.onnx SFACE.onnx

Only people with fewer than four photos are used; the others are the test set.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from rich.progress import track

from streamrec.core.settings import get_weights_directory
from streamrec.core.weights import write_arrays
from streamrec.embedding.fusion import Fusion
from streamrec.embedding.onnx_model import OnnxModel
from streamrec.faces.finder import FaceFinder
from streamrec.training.corpus import iter_examples
from streamrec.training.fusion import (
    detect_pixel_format,
    fit_fusion,
    iter_calibration_features,
    select_calibration_photos,
)

SEED = 0
TRAINING_BIAS = 1.75
"""The bundled projections were fitted to these people, so their descriptor scores are about this
factor higher than those of new people. The odds of the embedding's weight are multiplied by it."""


def correct_training_bias(fusion: Fusion) -> Fusion:
    bands = {
        name: replace(band, weight=band.weight / (band.weight + (1 - band.weight) / TRAINING_BIAS))
        for name, band in fusion.bands.items()
    }
    return replace(fusion, bands=bands)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lfw", type=Path)
    parser.add_argument("yunet", type=Path)
    parser.add_argument("sface", type=Path)
    args = parser.parse_args()
    directories = sorted(args.lfw.iterdir())
    people = {directory.name: sorted(directory.glob("*.jpg")) for directory in directories}
    photos = select_calibration_photos(
        [(name, path) for name, paths in people.items() if len(paths) < 4 for path in paths]
    )
    model = OnnxModel(args.sface)
    examples = track(
        iter_examples(photos, SEED, FaceFinder(args.yunet)), "Finding faces", len(photos)
    )
    corpus = [example for example in examples if example]
    pixel_format = detect_pixel_format(model, corpus)
    features = iter_calibration_features(model, pixel_format, corpus)
    fusion = fit_fusion(
        model.sha256, pixel_format, list(track(features, "Extracting features", len(corpus)))
    )
    write_arrays(get_weights_directory() / "sface.npz", correct_training_bias(fusion).to_arrays())


if __name__ == "__main__":
    main()
