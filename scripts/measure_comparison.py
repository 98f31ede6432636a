"""Measures the error rates of `compare`: python -m scripts.measure_comparison DATA [MODELS]

DATA holds lfw/, fei/, orl/ and frmdb/, each with a directory per person. With MODELS, the default
configuration is measured after the built-in one. The exit status is 1 if a floor is missed.
"""

import argparse
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamrec.capture.images import read_image
from streamrec.comparison.detection import load_models, select_face
from streamrec.comparison.pairs import compute_band_vector, compute_condition_distances
from streamrec.core.parallel import map_in_order
from streamrec.core.settings import DEFAULT_FALSE_MATCH_RATE, Settings
from streamrec.errors import NoFaceError
from streamrec.faces.crops import resize_image
from streamrec.matching import verification
from streamrec.recognition.face_models import FaceModels
from streamrec.values import DetectedFace, FloatArray

RATES = (0.01, DEFAULT_FALSE_MATCH_RATE, 0.0001)
MAX_FALSE_MATCH_RATE = 0.003
MIN_TRUE_MATCH_RATES = {"built-in": 0.45, "default": 0.96}


class Photo(NamedTuple):
    path: Path
    scale: float = 1


class PairSet(NamedTuple):
    """Every photo of `first` is compared with every photo of `second`."""

    title: str
    first: Sequence[Photo]
    second: Sequence[Photo]
    has_false_match_floor: bool = False
    has_true_match_floor: bool = False


def iter_pair_sets(data_directory: Path) -> Iterator[PairSet]:
    albums = (sorted(path.glob("*.jpg")) for path in sorted((data_directory / "lfw").iterdir()))
    lfw610 = [paths for paths in albums if len(paths) >= 4]

    def select_lfw(*indices: int, scale: float = 1) -> list[Photo]:
        return [Photo(paths[index], scale) for paths in lfw610 for index in indices]

    def select_files(pattern: str, scale: float = 1) -> list[Photo]:
        return [Photo(path, scale) for path in sorted(data_directory.glob(pattern))]

    yield PairSet("LFW610", select_lfw(0, 1), select_lfw(2, 3), True, True)
    yield PairSet("LFW610, 98 and 20 px", select_lfw(0), select_lfw(3, scale=0.2))
    yield PairSet("LFW610, 20 px", select_lfw(0, scale=0.2), select_lfw(3, scale=0.2))
    yield PairSet(
        "FEI, frontal and turned", select_files("fei/*/1?.*"), select_files("fei/*/0?.*"), True
    )
    for title, scales in {"": (1, 1), ", 155 and 31 px": (1, 0.2), ", 31 px": (0.2, 0.2)}.items():
        first, second = map(select_files, ("fei/*/11.*", "fei/*/1[23].*"), scales, strict=True)
        yield PairSet(f"FEI, frontal{title}", first, second, True)
    first, second = (select_files(f"fei/*/{views}.*", 0.1) for views in ("11", "1[23]"))
    yield PairSet("FEI, frontal, 15 px", first, second)
    yield PairSet("ORL", select_files("orl/*/*[12].*"), select_files("orl/*/*[34].*"))
    mugshots = select_files("frmdb/*/mugshot.*")
    yield PairSet("FRMDB, mugshots", mugshots, mugshots + select_files("frmdb/*/pose-*"))
    yield PairSet("FRMDB, CCTV", *[select_files("frmdb/*/cctv*")] * 2)


class PairScorer:
    """The computation of `compare_faces` for many pairs, with each photo processed once."""

    def __init__(self, models: FaceModels) -> None:
        self._models = models
        self._get_face = cache(self._detect_face)
        self._get_vector = cache(lambda *args: compute_band_vector(models.extractor, *args))

    def measure_rates(self, pair_set: PairSet) -> tuple[int, list[tuple[float, float]]]:
        """Return the non-mated pair count, and the true and false match rate at each of `RATES`.

        A photo without a detected face makes its mated pairs fail, and has no non-mated pairs.
        """
        sides = pair_set.first, pair_set.second
        people = [np.array([photo.path.parent.name for photo in side]) for side in sides]
        paths = [np.array([str(photo.path) for photo in side]) for side in sides]
        is_same_person = people[0][:, None] == people[1]
        is_mated = is_same_person & (paths[0][:, None] != paths[1])
        margins = np.full((len(RATES), *is_mated.shape), np.nan, np.float32)
        for (rows, row_faces), (columns, column_faces) in product(*map(self._group_by_band, sides)):
            margins[:, rows[:, None], columns] = self._compute_margins(row_faces, column_faces)
        is_non_mated = ~is_same_person & ~np.isnan(margins[0])
        rates = [(match[is_mated].mean(), match[is_non_mated].mean()) for match in margins > 0]
        return int(is_non_mated.sum()), rates

    def _detect_face(self, photo: Photo) -> DetectedFace | None:
        image = read_image(photo.path)
        image = resize_image(image, *(round(photo.scale * side) for side in image.shape[1::-1]))
        try:
            return select_face(self._models, image, face="center")
        except NoFaceError:
            return None

    def _group_by_band(
        self, photos: Sequence[Photo]
    ) -> list[tuple[np.ndarray, list[DetectedFace]]]:
        groups: dict[int, dict[int, DetectedFace]] = {}
        for index, face in enumerate(map_in_order(self._get_face, photos)):
            if face:
                band_index = self._models.extractor.get_band_index(face.sample)
                groups.setdefault(band_index, {})[index] = face
        return [(np.array(list(group)), list(group.values())) for group in groups.values()]

    def _compute_margins(self, *sides: Sequence[DetectedFace]) -> FloatArray:
        """Return (rates, rows, columns) scores minus thresholds. Each side is in one band."""
        extractor = self._models.extractor
        band_index = max(extractor.get_band_index(side[0].sample) for side in sides)
        vectors = [
            np.array([self._get_vector(face, band_index) for face in side]) for side in sides
        ]
        distances = compute_condition_distances(*sides)
        thresholds = [
            verification.compute_pair_thresholds(extractor.calibration, band_index, distances, rate)
            for rate in RATES
        ]
        return vectors[0] @ vectors[1].T - np.array(thresholds)


def print_rates(name: str, scorer: PairScorer, data_directory: Path) -> bool:
    """Print a table for the configuration `name`, and return whether it meets every floor."""
    headings = "".join(f"{f'at {100 * rate:g}%':>16}" for rate in RATES)
    print(f"{f'{name}: true / false matches':32}{'pairs':>9}{headings}")
    meets_floors = True
    for pair_set in iter_pair_sets(data_directory):
        pair_count, rates = scorer.measure_rates(pair_set)
        true_rate, false_rate = rates[RATES.index(DEFAULT_FALSE_MATCH_RATE)]
        is_missed = (pair_set.has_false_match_floor and false_rate > MAX_FALSE_MATCH_RATE) or (
            pair_set.has_true_match_floor and true_rate < MIN_TRUE_MATCH_RATES[name]
        )
        cells = "".join(f"{100 * true:8.1f} /{100 * false:6.3f}" for true, false in rates)
        print(f"{pair_set.title:32}{pair_count:9}{cells}{'  MISSED' * int(is_missed)}", flush=True)
        meets_floors &= not is_missed
    return meets_floors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", type=Path, nargs="?")
    args = parser.parse_args()
    configurations = {"built-in": Settings(detector="blazeface", embedder="none")}
    if args.models:
        configurations["default"] = Settings(
            detector="yunet", embedder="sface", models_dir=args.models, offline=True
        )
    results = [
        print_rates(name, PairScorer(load_models(settings)), args.data)
        for name, settings in configurations.items()
    ]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
