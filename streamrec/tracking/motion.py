"""Changes between frames: where to scan for faces, and where the scene is cut."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from streamrec.faces.detection import MOTION_CELL_PX, MotionMask
from streamrec.tracking.config import TrackerConfig
from streamrec.values import Frame, Image, compute_time_slot


@dataclass(frozen=True, eq=False)
class Motion:
    """The changes up to one analyzed frame. They do not depend on the faces in it."""

    frame: Frame
    gray: Image
    """The mean of each cell."""
    changed_cells: MotionMask
    """Since the previous frame."""
    accumulated_cells: MotionMask
    """Since the previous regular scan; all cells at a full scan."""
    is_scan_due: bool
    """Scans are aligned to source time, so a recording is scanned at the same frames wherever
    decoding starts."""
    is_initial: bool
    """The frame is the first of its stream, or the first of its size."""
    mean_difference: float = 0
    """The moving average of the mean absolute difference between frames."""
    last_cut_s: float = -math.inf
    """The time of the latest frame that differed abruptly from the previous one."""


def compute_motion(previous: Motion | None, frame: Frame, config: TrackerConfig) -> Motion:
    gray = _compute_cell_means(frame.image)
    if previous is None or previous.frame.image.shape != frame.image.shape:
        all_cells = np.ones(gray.shape, bool)
        return Motion(frame, gray, all_cells, all_cells, is_scan_due=True, is_initial=True)
    differences = cv2.absdiff(gray, previous.gray)
    changed_cells = np.asarray(differences > config.motion_threshold_gray_levels)
    times_s = previous.frame.time_s, frame.time_s
    is_full_scan = is_new_slot(*times_s, config.full_scan_interval_s)
    accumulated_cells = changed_cells | is_full_scan
    if not previous.is_scan_due:
        accumulated_cells |= previous.accumulated_cells
    difference, mean = cv2.mean(differences)[0], previous.mean_difference
    expected_difference = mean + config.scene_noise_gray_levels
    is_cut = difference >= config.scene_cut_change_ratio * expected_difference
    return Motion(
        frame,
        gray,
        changed_cells,
        accumulated_cells,
        is_scan_due=is_full_scan or is_new_slot(*times_s, config.scan_interval_s),
        is_initial=False,
        mean_difference=update_mean_change(mean, difference, expected_difference, config),
        last_cut_s=frame.time_s if is_cut else previous.last_cut_s,
    )


def update_mean_change(mean: float, change: float, expected: float, config: TrackerConfig) -> float:
    """Return the moving average `mean` after `change`, which is clamped relative to `expected`.

    Unclamped, one discontinuity would raise the average enough to mask the next one.
    """
    clamped_change = min(change, config.discontinuity_change_ratio * expected)
    return mean + config.mean_change_rate * (clamped_change - mean)


def is_new_slot(previous_s: float, time_s: float, interval_s: float) -> bool:
    rate = 1 / interval_s
    return compute_time_slot(time_s, rate) != compute_time_slot(previous_s, rate)


def _compute_cell_means(image: Image) -> Image:
    columns, rows = (max(length // MOTION_CELL_PX, 1) for length in image.shape[1::-1])
    # Two bilinear steps average 16 of a cell's 64 pixels, at a quarter of the cost of all 64.
    cells = cv2.resize(cv2.resize(image, (2 * columns, 2 * rows)), (columns, rows))
    return np.asarray(cv2.cvtColor(cells, cv2.COLOR_BGR2GRAY), np.uint8)
