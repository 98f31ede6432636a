"""Fits the weights in models/ to Labeled Faces in the Wild. About six minutes on two cores.

    uv run scripts/train_models.py LFW_DIRECTORY

Only people with fewer than four photos are used; the others are the test set.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from rich.progress import track

from streamrec.capture.images import read_image
from streamrec.core.settings import get_weights_directory
from streamrec.core.weights import write_arrays
from streamrec.descriptors.bands import BANDS
from streamrec.faces.alignment import extract_gray_face
from streamrec.faces.detection.blazeface import BlazeFaceDetector
from streamrec.faces.detection.tiles import PHOTO_TILING
from streamrec.faces.finder import FaceFinder
from streamrec.faces.geometry import MeanFace
from streamrec.faces.mesh import ROI_SCALE, FaceMesh, MeshWeights
from streamrec.training.bands import fit_bands
from streamrec.training.corpus import TrainingExample, iter_examples
from streamrec.training.landmarks import RefinerExample, fit_mean_face, fit_refiner

SEED = 0


def fit_initial_mean_face(paths: list[Path]) -> MeanFace:
    """Use one unmirrored mesh pass per face, because the mirrored pass needs the mean face."""
    detector = BlazeFaceDetector(PHOTO_TILING)
    mesh = FaceMesh(MeshWeights(MeanFace(np.empty(0), np.empty(0)), {}))
    meshes = [
        mesh.predict_landmarks(
            image,
            np.array([detection.x, detection.y]),
            ROI_SCALE * detection.side,
            detection.roll,
            False,
        )[0]
        for image in map(read_image, paths)
        for detection in detector.detect_faces(image)[:1]
    ]
    return fit_mean_face(np.array(meshes))


def fit_mesh_weights(corpus: list[TrainingExample]) -> MeshWeights:
    """Fit the mean face and refiners, and refine the degraded samples of `corpus` in place."""
    mean_face = fit_mean_face(np.array([example.sample.landmarks for example in corpus]))
    refiners = {}
    for band in track(BANDS[:0:-1], "Fitting landmarks"):
        examples = [example for example in corpus if band.name in example.degraded]
        refiner_examples = [
            RefinerExample(*extract_gray_face(degraded.sample), degraded.target_landmarks)
            for degraded in (example.degraded[band.name] for example in examples)
        ]
        refiner = refiners[band.max_px] = fit_refiner(refiner_examples, mean_face)
        for example, inputs in zip(examples, refiner_examples, strict=True):
            degraded = example.degraded[band.name]
            points = refiner.refine_landmarks(inputs.gray, inputs.predicted_landmarks, mean_face)
            landmarks = np.column_stack([points, degraded.sample.landmarks[:, 2]])
            refined_sample = replace(degraded.sample, landmarks=landmarks)
            example.degraded[band.name] = replace(degraded, sample=refined_sample)
    return MeshWeights(mean_face, refiners)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lfw", type=Path)
    directories = sorted(parser.parse_args().lfw.iterdir())
    people = {directory.name: sorted(directory.glob("*.jpg")) for directory in directories}
    photos = [(name, path) for name, paths in people.items() if len(paths) < 4 for path in paths]
    initial_weights = MeshWeights(fit_initial_mean_face([path for _, path in photos[::6]]), {})
    examples = track(
        iter_examples(photos, SEED, FaceFinder(weights=initial_weights)),
        "Finding faces",
        len(photos),
    )
    corpus = [example for example in examples if example]
    write_arrays(get_weights_directory() / "landmarks.npz", fit_mesh_weights(corpus).to_arrays())
    bands = track(fit_bands(corpus, SEED), "Fitting projections", len(BANDS))
    arrays = {name: array for band in bands for name, array in band.items()}
    write_arrays(get_weights_directory() / "projections.npz", arrays)


if __name__ == "__main__":
    main()
