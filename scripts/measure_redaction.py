"""Measure `redact` through the command line, from the pixels of its output.

    python -m scripts.measure_redaction VIDEO LABELS [--keep 1,7] [--enroll-others] [-- OPTION...]

LABELS is a CSV file of frame, person, x, y, w and h. Each --keep is one run, which enrolls the
listed people from one frame each. --enroll-others also enrolls every second person. The options
after `--`, such as --models-dir, are passed to every command. Each run prints one line of JSON. The
exit status is 1 if a run misses a floor.
"""

import argparse
import csv
import json
import os
import sys
import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import cv2
import numpy as np

from scripts.measure_strangers import Record, run_command
from streamrec.capture.video import open_video
from streamrec.values import Box, Image

DEFAULT_KEPT_GROUPS = ("", "1", "24", "7,16", "3,10,26,35", "5,9,14,23,36,44")
MIN_HIDDEN_FRACTION, MIN_VISIBLE_FRACTION, MIN_SPEED = 0.995, 0.8, 0.5
_MIN_DESTROYED_AREA, _MIN_INTACT_AREA = 0.95, 0.9
"""The fraction of a labeled box from which a face counts as hidden, and as visible."""
_MAX_BLACK_LEVEL, _MAX_CODEC_ERROR = 10, 16
_PORTRAIT_WIDTH_PX, _MIN_EDGE_DISTANCE_PX = 72, 8


class Label(NamedTuple):
    frame_index: int
    person: str
    box: Box


def read_labels(path: Path) -> dict[int, list[Label]]:
    labels = defaultdict(list)
    with path.open() as file:
        for row in csv.DictReader(file):
            box = Box(*(int(row[column]) for column in "xywh"))
            labels[int(row["frame"])].append(Label(int(row["frame"]), row["person"], box))
    return labels


def crop_box(image: Image, box: Box) -> Image:
    return image[max(box.y, 0) : box.y + box.h, max(box.x, 0) : box.x + box.w]


def select_portrait_labels(labels: dict[int, list[Label]], width: int, height: int) -> set[Label]:
    """Return each person's label that is nearest to `_PORTRAIT_WIDTH_PX` and inside the frame."""
    labels_by_person = defaultdict(list)
    for label in chain.from_iterable(labels.values()):
        x, y, w, h = label.box
        if min(x, y, width - x - w, height - y - h) > _MIN_EDGE_DISTANCE_PX:
            labels_by_person[label.person].append(label)
    return {
        min(items, key=lambda label: abs(label.box.w - _PORTRAIT_WIDTH_PX))
        for items in labels_by_person.values()
    }


def write_portraits(video_path: Path, labels: dict[int, list[Label]], directory: Path) -> None:
    """Write <person>.png, a square of two face widths, for each person."""
    directory.mkdir()
    selected = None
    with open_video(video_path) as video:
        for frame in video:
            selected = selected or select_portrait_labels(labels, *frame.image.shape[1::-1])
            for _, person, box in selected.intersection(labels[frame.index]):
                portrait = cv2.getRectSubPix(frame.image, (2 * box.w, 2 * box.w), box.center)
                cv2.imwrite(str(directory / f"{person}.png"), portrait)


def enroll_people(
    database_path: Path, portraits: Path, people: Collection[str], options: Sequence[str]
) -> None:
    roster_path = database_path.with_suffix(".csv")
    rows = (f"{person},{portraits / person}.png\n" for person in people)
    roster_path.write_text("name,path\n" + "".join(rows))
    run_command(
        database_path, "enroll", "--csv", roster_path, "--force", "--face", "largest", *options
    )


def measure_pixels(
    source_path: Path, output_path: Path, labels: dict[int, list[Label]], kept: Collection[str]
) -> Record:
    """Count the strangers' boxes that are black, and the kept people's that are unchanged."""
    hidden: list[bool] = []
    visible: dict[str, list[bool]] = {person: [] for person in kept}
    with open_video(source_path) as source, open_video(output_path) as output:
        for before, after in zip(source, output, strict=True):
            for _, person, box in labels[before.index]:
                original, copy = crop_box(before.image, box), crop_box(after.image, box)
                is_black = cv2.cvtColor(copy, cv2.COLOR_BGR2GRAY) <= _MAX_BLACK_LEVEL
                if person in kept:
                    is_intact = cv2.absdiff(original, copy).mean(axis=2) <= _MAX_CODEC_ERROR
                    visible[person].append(is_intact.mean() >= _MIN_INTACT_AREA)
                else:
                    hidden.append(is_black.mean() >= _MIN_DESTROYED_AREA)
    return {
        "hidden": round(float(np.mean(hidden)), 4),
        "visible": round(float(np.mean([*chain(*visible.values())])), 4) if kept else None,
        "visible_by_person": {p: round(float(np.mean(flags)), 2) for p, flags in visible.items()},
        "duration_s": source.duration_s,
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--keep", action="append", metavar="PERSON,...")
    parser.add_argument("--enroll-others", action="store_true")
    parser.add_argument("options", nargs="*")
    arguments = parser.parse_args()
    labels, options, exit_code = read_labels(arguments.labels), arguments.options, 0
    with TemporaryDirectory() as directory:
        portraits, everyone_path = Path(directory, "portraits"), Path(directory, "everyone.db")
        write_portraits(arguments.video, labels, portraits)
        people = list(dict.fromkeys(label.person for label in chain(*labels.values())))
        enroll_people(everyone_path, portraits, people, options)
        others = people[::2] if arguments.enroll_others else []
        for index, group in enumerate(arguments.keep or DEFAULT_KEPT_GROUPS):
            kept = group.split(",") if group else []
            database_path, output_path = (Path(directory, f"{index}{s}") for s in (".db", ".mp4"))
            if kept:
                enroll_people(database_path, portraits, sorted({*kept, *others}), options)
            flags = [f"--output={output_path}", *(f"--keep={person}" for person in kept), *options]
            start_s, start_times = time.perf_counter(), os.times()
            run_command(database_path, "redact", arguments.video, *flags)
            elapsed_s, end_times = time.perf_counter() - start_s, os.times()
            result = measure_pixels(arguments.video, output_path, labels, kept)
            sightings = run_command(everyone_path, "watch", output_path, *options)
            result |= {
                "others_named": sorted({item["name"] for item in sightings} - {None, *kept}),
                "speed": round(result.pop("duration_s") / elapsed_s, 2),
                "cpu_s": round(sum(end_times[2:4]) - sum(start_times[2:4]), 1),
            }
            print(json.dumps({"kept": kept} | result), flush=True)
            exit_code |= (
                result["hidden"] < MIN_HIDDEN_FRACTION
                or bool(result["others_named"])
                or (bool(kept) and result["visible"] < MIN_VISIBLE_FRACTION)
                or result["speed"] < MIN_SPEED
            )
    return exit_code


if __name__ == "__main__":
    sys.exit(main())
