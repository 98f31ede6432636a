"""Dataset readers: directories of people, CSV lists of photos, and lists of pairs."""

import csv
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import filterfalse, groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamrec.capture.directories import require_nonempty_file, resolve_listed_path
from streamrec.capture.images import is_image_file, list_image_files
from streamrec.enrolment.rosters import read_csv_roster, read_directory_roster
from streamrec.errors import SourceError

FOLD_COUNT = 10
MAX_PAIRS_BYTES = 200 * 2**20

_LABEL_WORDS = dict.fromkeys(["true", "yes", "y", "same", "match", "genuine"], True)
_LABEL_WORDS |= dict.fromkeys(["false", "no", "n", "different", "mismatch", "impostor"], False)


class LabeledPhoto(NamedTuple):
    name: str
    path: Path


@dataclass(frozen=True, eq=False)
class PairList:
    """Labeled pairs of photos for verification."""

    paths: list[Path]
    indices: NDArray[np.intp]
    """(pair_count, 2) indices into `paths`."""
    is_mated: NDArray[np.bool_]

    @property
    def fold_indices(self) -> NDArray[np.intp]:
        """Each pair's fold. As in View 2, fold k has the k-th tenth of each class of pairs."""
        fold_indices = np.empty(len(self.is_mated), np.intp)
        for mask in (self.is_mated, ~self.is_mated):
            fold_indices[mask] = np.arange(mask.sum()) * FOLD_COUNT // mask.sum()
        return fold_indices


def read_people(source: Path) -> list[LabeledPhoto]:
    """Read a directory of people or a CSV list, in the formats that `enroll` accepts."""
    roster = read_directory_roster(source) if source.is_dir() else read_csv_roster(source)
    if roster.errors:  # skipping invalid rows would silently change the protocol
        raise roster.errors[0]
    photos = [
        LabeledPhoto(name, path)
        for name, entries in roster.people.items()
        for entry in entries
        for path in (list_image_files(entry) if entry.is_dir() else [entry])
    ]
    if not photos:
        raise SourceError(f"{source} contains no images.")
    _require_files(photo.path for photo in photos)
    return photos


def read_lfw610(directory: Path) -> tuple[list[LabeledPhoto], list[LabeledPhoto]]:
    """Return the gallery and the probes of LFW610.

    For each person with at least four photos, the first three by file name are in the gallery and
    the fourth is the probe.
    """
    groups = (list(group) for _, group in groupby(read_people(directory), lambda photo: photo.name))
    people = [photos for photos in groups if len(photos) >= 4]
    if len(people) < 2:
        raise SourceError(
            f"{directory} needs at least 2 subdirectories with 4 or more photos of one person"
            f" each; it has {len(people)}."
        )
    return [photo for photos in people for photo in photos[:3]], [photos[3] for photos in people]


def read_pairs(path: Path, lfw_directory: Path | None = None) -> PairList:
    """Read lines of two photos and a label or, given `lfw_directory`, LFW's `pairs.txt` format.

    Title and header lines before the first pair are skipped.
    """
    photo_indices: dict[str, int] = {}
    indices, is_mated = [], []
    for line_number, cells in _iter_rows(path):
        pair = _parse_lfw_pair(cells) if lfw_directory else _parse_listed_pair(cells)
        if pair:
            indices.append(
                [photo_indices.setdefault(photo, len(photo_indices)) for photo in pair[:2]]
            )
            is_mated.append(pair[2])
        elif indices or any(is_image_file(Path(cell)) for cell in cells):
            expected = (
                "NAME N N or NAME N NAME N"
                if lfw_directory
                else "two photos and one label: 1 (same person) or 0"
            )
            raise SourceError(f"{path}, line {line_number} must contain exactly {expected}.")
    mated_count = sum(is_mated)
    non_mated_count = len(is_mated) - mated_count
    if min(mated_count, non_mated_count) < FOLD_COUNT:
        raise SourceError(
            f"{path} needs at least {FOLD_COUNT} matched and {FOLD_COUNT} mismatched pairs, one"
            f" for each fold; it has {mated_count} and {non_mated_count}."
        )
    paths = [resolve_listed_path(lfw_directory or path.parent, photo) for photo in photo_indices]
    _require_files(paths)
    return PairList(paths, np.array(indices), np.array(is_mated))


def sample_pairs(
    names: Sequence[str], max_mated_count: int
) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Sample up to `max_mated_count` mated pairs and at most as many non-mated pairs.

    Return (pair_count, 2) indices into `names`, and the mask of mated pairs.
    """
    rng = np.random.default_rng(0)
    labels = np.unique(names, return_inverse=True)[1]
    order = np.argsort(labels, kind="stable")
    neighbors = np.vstack([np.column_stack([order[:-step], order[step:]]) for step in range(1, 6)])
    mated = neighbors[labels[neighbors[:, 0]] == labels[neighbors[:, 1]]]
    mated = rng.permutation(mated)[:max_mated_count]
    candidates = rng.integers(0, len(names), (20 * len(mated), 2))
    non_mated = candidates[labels[candidates[:, 0]] != labels[candidates[:, 1]]][: len(mated)]
    return np.vstack([mated, non_mated]), np.arange(len(mated) + len(non_mated)) < len(mated)


def _iter_rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Yield each nonempty line's number and nonempty cells. The delimiter is detected per line."""
    require_nonempty_file(path)
    if path.stat().st_size > MAX_PAIRS_BYTES:
        raise SourceError(
            f"{path} is larger than {MAX_PAIRS_BYTES // 2**20} MB; to compare all photos with all"
            " others, use gallery and probe lists."
        )
    try:
        for line_number, line in enumerate(path.read_text(encoding="utf-8-sig").split("\n"), 1):
            candidate_rows = (
                next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                for delimiter in "\t;|,"
            )
            row = next((cells for cells in candidate_rows if len(cells) >= 3), line.split())
            if cells := [cell.strip() for cell in row if cell.strip()]:
                yield line_number, cells
    except UnicodeDecodeError, csv.Error:
        raise SourceError(f"{path} is not a UTF-8 text file; save it as 'CSV UTF-8'.") from None


def _parse_lfw_pair(cells: list[str]) -> tuple[str, str, bool] | None:
    if len(cells) == 3:
        cells = [*cells[:2], cells[0], cells[2]]
    if len(cells) != 4 or not all(re.fullmatch(r"\d{1,4}", cell) for cell in cells[1::2]):
        return None
    first, second = (f"{name}/{name}_{int(n):04}.jpg" for name, n in (cells[:2], cells[2:]))
    return first, second, cells[0] == cells[2]


def _parse_listed_pair(cells: list[str]) -> tuple[str, str, bool] | None:
    photos = [cell for cell in cells if is_image_file(Path(cell))]
    labels = [label for label in map(_parse_label, cells) if label is not None]
    return (photos[0], photos[1], labels[0]) if (len(photos), len(labels)) == (2, 1) else None


def _parse_label(cell: str) -> bool | None:
    """Return whether `cell` marks a mated pair, or None if it is not a label."""
    try:
        return {1.0: True, 0.0: False, -1.0: False}.get(float(cell))
    except ValueError:
        return _LABEL_WORDS.get(cell.lower())


def _require_files(paths: Iterable[Path]) -> None:
    if missing := list(filterfalse(os.path.isfile, paths)):
        suffix = f", nor do {len(missing) - 1} more of the listed photos" if missing[1:] else ""
        raise SourceError(f"{missing[0]} does not exist{suffix}.")
