"""Fits models/threshold.npz to Labeled Faces in the Wild.

    uv run scripts/fit_threshold.py LFW_DIRECTORY YUNET.onnx SFACE.onnx

Only people with fewer than four photos are used; the others are the test set. Run it after
`train_models.py` and `calibrate_sface.py`, whose results it reads.
"""

import argparse
from pathlib import Path

from rich.progress import track

from streamrec.core.settings import get_weights_directory
from streamrec.core.weights import write_arrays
from streamrec.embedding.fusion import read_fusion
from streamrec.embedding.onnx_model import OnnxModel
from streamrec.faces.finder import FaceFinder
from streamrec.training.corpus import iter_examples
from streamrec.training.fusion import (
    CalibrationFeatures,
    iter_calibration_features,
    select_calibration_photos,
)
from streamrec.training.threshold import fit_threshold_models

SEED = 0
SINGLE_PHOTO_PEOPLE = 1000


def select_photos(lfw_directory: Path) -> list[tuple[str, Path]]:
    people = {path.name: sorted(path.glob("*.jpg")) for path in sorted(lfw_directory.iterdir())}
    photos = [(name, path) for name, paths in people.items() if len(paths) < 4 for path in paths]
    singles = [(name, path) for name, path in photos if len(people[name]) == 1]
    return select_calibration_photos(photos) + singles[:SINGLE_PHOTO_PEOPLE]


def parse_arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    for name in ("lfw", "yunet", "sface"):
        parser.add_argument(name, type=Path)
    return parser.parse_args()


def extract_features(
    lfw_directory: Path, yunet_path: Path, sface_path: Path
) -> list[CalibrationFeatures]:
    photos, model = select_photos(lfw_directory), OnnxModel(sface_path)
    fusion, _ = read_fusion(model)
    examples = iter_examples(photos, SEED, FaceFinder(yunet_path))
    corpus = [example for example in track(examples, "Finding faces", len(photos)) if example]
    features = iter_calibration_features(model, fusion.pixel_format, corpus)
    return list(track(features, "Extracting features", len(corpus)))


def main() -> None:
    args = parse_arguments(__doc__)
    features = extract_features(args.lfw, args.yunet, args.sface)
    arrays = fit_threshold_models(features, args.sface, SEED)
    write_arrays(get_weights_directory() / "threshold.npz", arrays)


if __name__ == "__main__":
    main()
