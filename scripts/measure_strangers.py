"""Measure stranger clustering, naming and search through the command line.

    python scripts/measure_strangers.py DATA [doorway] [fei] [orl]

DATA contains `video/doorway.mp4` with `video/doorway.csv`, `fei/<person>/<view>.jpg` and
`orl/<person>/<view>`. Each measurement prints one line of JSON.
The exit status is 1 if a result misses its required value.
"""

import csv
import json
import math
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from streamrec.capture.images import read_image
from streamrec.outputs.video.writer import VideoWriter
from streamrec.values import Box

type Record = dict[str, Any]
type LabelFunction = Callable[[Record], str | None]
"""Returns the ground-truth identity of a sighting, or None if it is unlabeled."""

FEI_PASSES = (("11", "05", "06"), ("12", "04", "07"))
ORL_PASSES = (("1", "2", "3"), ("6", "7", "8"))
_FPS, _FRAMES_PER_VIEW, _FRAMES_PER_PERSON = 6, 3, 12


def run_command(database_path: Path, *args: object) -> list[Record]:
    command = [sys.executable, "-m", "streamrec", *args, "--db", database_path, "--json"]
    process = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if process.returncode:
        sys.exit(process.stderr)
    return [json.loads(line) for line in process.stdout.splitlines()]


def count_cluster_labels(database_path: Path, get_label: LabelFunction) -> dict[int, Counter[str]]:
    """Count the ground-truth identities among the sightings of each stranger."""
    clusters: dict[int, Counter[str]] = {
        stranger["id"]: Counter() for stranger in run_command(database_path, "strangers")
    }
    for sighting in run_command(database_path, "log", "--unknown"):
        if label := get_label(sighting):
            clusters[sighting["stranger"]][label] += 1
    return clusters


def load_doorway_labels(data_directory: Path) -> LabelFunction:
    """Label a sighting by the nearest annotated face within 2 frames and 0.6 face widths."""
    faces_by_frame = defaultdict(list)
    with (data_directory / "video/doorway.csv").open() as file:
        for row in csv.DictReader(file):
            box = Box(*(int(row[column]) for column in "xywh"))
            faces_by_frame[int(row["frame"])].append((row["person"], box))

    def get_label(sighting: Record) -> str | None:
        boxes: dict[str, Box] = {}
        for offset in (2, -2, 1, -1, 0):  # the nearest frame is written last
            boxes |= faces_by_frame[sighting["frame"] + offset]
        center = Box(*sighting["box"]).center
        distances = [(math.dist(center, box.center) / box.w, label) for label, box in boxes.items()]
        distance, label = min(distances, default=(math.inf, ""))
        return label if distance < 0.6 else None

    return get_label


def measure_doorway(data_directory: Path, work_directory: Path) -> Record:
    database_path = work_directory / "doorway.db"
    sightings = run_command(database_path, "watch", data_directory / "video/doorway.mp4")
    clusters = count_cluster_labels(database_path, load_doorway_labels(data_directory))
    labeled_clusters = [labels for labels in clusters.values() if labels]
    mixed_count = sum(len(labels) > 1 for labels in labeled_clusters)
    return {
        "sightings": len(sightings),
        "people_found": len(set().union(*labeled_clusters)),
        "strangers": len(labeled_clusters),
        "strangers_on_unlabelled_faces": len(clusters) - len(labeled_clusters),
        "mixed": mixed_count,
        "passed": len(labeled_clusters) <= 32 and not mixed_count,
    }


def write_video(person_directories: Sequence[Path], views: Sequence[str], path: Path) -> Path:
    """Write two seconds per person: half a second of each view, and then blank frames."""
    with VideoWriter(path) as writer:
        for person_index, directory in enumerate(person_directories):
            photos = [read_image(next(directory.glob(f"{view}.*"))) for view in views]
            if len(photos[0]) < 200:  # a tight crop needs a margin to resemble a camera frame
                photos = [np.pad(photo, ((64, 64), (114, 114), (0, 0)), "edge") for photo in photos]
            images = [photo for photo in photos for _ in range(_FRAMES_PER_VIEW)]
            images += [np.full_like(photos[0], 200)] * (_FRAMES_PER_PERSON - len(images))
            for frame_index, image in enumerate(images, person_index * _FRAMES_PER_PERSON):
                writer.write_frame(image, frame_index / _FPS)
    return path


def measure_two_passes(
    dataset_directory: Path, passes: Sequence[Sequence[str]], query_view: str, work_directory: Path
) -> Record:
    """Measure two videos of the same people. Searches use `query_view`, which neither shows."""
    person_directories = sorted(path for path in dataset_directory.iterdir() if path.is_dir())
    first_video, second_video = (
        write_video(person_directories, views, work_directory / f"{views[0]}.mp4")
        for views in passes
    )

    def get_label(sighting: Record) -> str:
        return str(person_directories[sighting["frame"] // _FRAMES_PER_PERSON].name)

    database_path = work_directory / "both.db"
    sightings = run_command(database_path, "watch", first_video)
    sightings += run_command(database_path, "watch", second_video)
    clusters = count_cluster_labels(database_path, get_label)
    purity = sum(max(labels.values()) for labels in clusters.values()) / len(sightings)
    search_counts = Counter(
        get_label(sighting) == directory.name
        for directory in person_directories
        for sighting in run_command(
            database_path, "search", next(directory.glob(f"{query_view}.*"))
        )
    )

    database_path = work_directory / "named.db"
    run_command(database_path, "watch", first_video)
    for stranger_id, labels in count_cluster_labels(database_path, get_label).items():
        run_command(database_path, "name", stranger_id, labels.most_common(1)[0][0])
    names_and_labels = [
        (sighting["name"], get_label(sighting))
        for sighting in run_command(database_path, "watch", second_video)
        if sighting["name"]
    ]
    return {
        "sightings": len(sightings),
        "strangers": len(clusters),
        "purity": round(purity, 3),
        "search_right": search_counts[True],
        "search_wrong": search_counts[False],
        "named_in_second_pass": len({name for name, label in names_and_labels if name == label}),
        "wrong": sum(name != label for name, label in names_and_labels),
    }


def measure_fei(data_directory: Path, work_directory: Path) -> Record:
    result = measure_two_passes(data_directory / "fei", FEI_PASSES, "13", work_directory)
    clustering_passed = result["strangers"] <= 65 and result["purity"] >= 0.98
    naming_passed = result["named_in_second_pass"] >= 45 and not result["wrong"]
    return result | {"passed": clustering_passed and naming_passed}


def measure_orl(data_directory: Path, work_directory: Path) -> Record:
    """Measure a held-out set: it has no required values, and tuned no clustering constant."""
    return measure_two_passes(data_directory / "orl", ORL_PASSES, "10", work_directory)


def main(data_directory: str, *selected_names: str) -> int:
    measurements = {"doorway": measure_doorway, "fei": measure_fei, "orl": measure_orl}
    all_passed = True
    for name in selected_names or measurements:
        with TemporaryDirectory() as work_directory:
            result = measurements[name](Path(data_directory), Path(work_directory))
        print(json.dumps({"measure": name} | result), flush=True)
        all_passed &= result.get("passed", True)
    return 0 if all_passed else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
