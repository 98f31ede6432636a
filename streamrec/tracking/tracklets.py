"""Frame-to-frame tracking by template matching, with as few detector calls as possible."""

import itertools
import math
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from streamrec.faces.crops import crop_square
from streamrec.faces.detection import Detection, FaceDetector, MotionMask, suppress_duplicates
from streamrec.tracking.association import assign_greedily, compute_position_costs
from streamrec.tracking.config import TrackerConfig
from streamrec.tracking.motion import Motion, is_new_slot, update_mean_change
from streamrec.tracking.scheduler import ScheduledFrame
from streamrec.tracking.state import BackwardPath, TrackletFeedback, TrackletState
from streamrec.values import Box, Frame, Image


class TrackletTracker:
    """The owner of one stream's tracklets. Not thread-safe."""

    def __init__(
        self, detector: FaceDetector, config: TrackerConfig, ignore: Sequence[Box] = ()
    ) -> None:
        """Detections whose center is inside an `ignore` box are discarded."""
        self._detector = detector
        self._config = config
        self._ignore = ignore
        self._tracklet_ids = itertools.count()
        self._tracklets: dict[int, TrackletState] = {}
        self._unscanned_cells: MotionMask = np.zeros((1, 1), bool)
        self._previous_s = 0.0
        self._previous_frames: deque[Frame] = deque(maxlen=config.max_backward_frames)

    def get_tracklets(self) -> list[TrackletState]:
        """Return all tracklets, including those that were not located in the latest frame."""
        return list(self._tracklets.values())

    def update_tracklets(self, scheduled: ScheduledFrame) -> list[TrackletState]:
        """Return the tracklets that are located in the frame."""
        motion, frame = scheduled.motion, scheduled.motion.frame
        if motion.is_initial:
            self._tracklets.clear()
            self._previous_frames.clear()
            self._unscanned_cells = np.zeros_like(motion.changed_cells)
        tracklets, predictions = self._predict_tracklets(frame, motion.last_cut_s)
        detections = scheduled.run_scan() if scheduled.run_scan else []
        height, width = frame.image.shape[:2]
        predictions_to_verify = [
            prediction
            for tracklet, prediction in zip(tracklets, predictions, strict=True)
            if self._needs_verification(tracklet, frame.time_s)
            and 0 <= prediction.x < width
            and 0 <= prediction.y < height
            and self._is_distinct(prediction, detections)
        ]
        extra_cells = self._select_extra_cells(scheduled, tracklets)
        detections = suppress_duplicates(
            detections
            + self._detector.detect_faces(frame.image, extra_cells, predictions_to_verify)
        )
        detections = [
            detection
            for detection in detections
            if not any(box.contains_point(detection.x, detection.y) for box in self._ignore)
        ]
        tracklets = self._assign_detections(tracklets, predictions, detections, motion)
        self._tracklets = {tracklet.tracklet_id: tracklet for tracklet in tracklets}
        self._previous_s = frame.time_s
        self._previous_frames.append(frame)
        return [tracklet for tracklet in tracklets if tracklet.last_seen_s == frame.time_s]

    def apply_feedback(self, feedback: Iterable[TrackletFeedback]) -> None:
        """Apply the track update of the frame that was last passed to `update_tracklets`."""
        frame = self._previous_frames[-1]
        for item in feedback:
            tracklet = self._tracklets[item.tracklet_id]
            if item.refined_detection:
                # The landmarks verify the position, which saves a detector call.
                tracklet = self._verify_position(tracklet, item.refined_detection, frame)
            elif item.was_attempted:
                tracklet = replace(tracklet, needs_detection=True)
            if item.was_attempted:
                tracklet = replace(tracklet, last_attempt_s=frame.time_s)
            if item.is_assigned:
                tracklet = replace(tracklet, unassigned_since_s=math.inf, entered_s=math.inf)
            elif tracklet.unassigned_since_s > frame.time_s:
                tracklet = replace(tracklet, unassigned_since_s=frame.time_s)
            self._tracklets[item.tracklet_id] = tracklet

    def _select_extra_cells(
        self, scheduled: ScheduledFrame, tracklets: Sequence[TrackletState]
    ) -> MotionMask:
        """Return the cells to scan between two regular scans; in most frames, none."""
        config, motion = self._config, scheduled.motion
        assigned = [tracklet for tracklet in tracklets if tracklet.unassigned_since_s == math.inf]
        is_idle = all(tracklet.needs_detection for tracklet in assigned)
        # A face that left its search window before its velocity was measured is found again only
        # by a scan. Among other faces, the match would be ambiguous.
        has_new_face = config.rescan_new_faces and any(
            tracklet.velocity == (0, 0) and tracklet.last_seen_s == self._previous_s
            for tracklet in assigned
        )
        is_due = is_new_slot(self._previous_s, motion.frame.time_s, config.idle_scan_interval_s)
        cells = np.zeros_like(motion.changed_cells)
        self._unscanned_cells |= motion.changed_cells
        if motion.is_scan_due:
            self._unscanned_cells[:] = False
        elif scheduled.is_final or (is_idle and (is_due or has_new_face)):
            cells, self._unscanned_cells = self._unscanned_cells, cells
        return cells

    def _predict_tracklets(
        self, frame: Frame, last_cut_s: float
    ) -> tuple[list[TrackletState], list[Detection]]:
        """Return the tracklets that have not timed out, and their likely positions in `frame`."""
        tracklets, predictions = [], []
        for tracklet in self._tracklets.values():
            if self._previous_s - tracklet.last_seen_s > self._config.tracklet_timeout_s:
                continue
            extrapolated = predict_position(tracklet, frame.time_s, self._config)
            window = self._extract_patch(frame.image, extrapolated, self._config.search_radius_px)
            matched, correlation = self._match_patch(tracklet.patch, window, extrapolated)
            mean_change, change_ratio = self._measure_change(tracklet, window)
            tracklets.append(
                replace(
                    tracklet,
                    mean_change=mean_change,
                    change_ratio=math.inf if tracklet.last_seen_s < last_cut_s else change_ratio,
                    correlation=correlation,
                    needs_detection=tracklet.needs_detection or matched is None,
                    backward_path=(),
                    last_cut_s=last_cut_s,
                )
            )
            predictions.append(matched or extrapolated)
        return tracklets, predictions

    def _measure_change(self, tracklet: TrackletState, window: Image) -> tuple[float | None, float]:
        """Return `mean_change` and `change_ratio`, given the current frame's search `window`."""
        config = self._config
        # After a longer absence, `continuous_gap_s` raises the threshold instead.
        recent_frames = itertools.islice(reversed(self._previous_frames), 2)
        frame = next((f for f in recent_frames if f.time_s == tracklet.last_seen_s), None)
        if frame is None or tracklet.unassigned_since_s != math.inf:
            return tracklet.mean_change, 0
        context = self._extract_patch(frame.image, tracklet.detection, config.context_margin_px)
        change = 1 - float(cv2.matchTemplate(window, context, cv2.TM_CCOEFF_NORMED).max())
        mean_change = change if tracklet.mean_change is None else tracklet.mean_change
        expected_change = mean_change + config.noise_change
        mean_change = update_mean_change(mean_change, change, expected_change, config)
        return mean_change, change / expected_change

    def _needs_verification(self, tracklet: TrackletState, time_s: float) -> bool:
        if self._previous_s - tracklet.unassigned_since_s >= self._config.unassigned_timeout_s:
            return False
        undetected_s = time_s - tracklet.last_detected_s
        return tracklet.needs_detection or undetected_s >= self._config.redetection_interval_s

    def _assign_detections(
        self,
        tracklets: Sequence[TrackletState],
        predictions: Sequence[Detection],
        detections: Sequence[Detection],
        motion: Motion,
    ) -> list[TrackletState]:
        """Return the continued tracklets, then a new one for each unassigned detection."""
        config, frame, time_s = self._config, motion.frame, motion.frame.time_s
        correlations = [tracklet.correlation for tracklet in tracklets]
        costs = compute_position_costs(predictions, correlations, detections, config)
        assignment = assign_greedily(costs)
        occupied = [detections[index] for index in assignment.values()]
        is_unoccupied = partial(self._is_distinct, others=occupied)
        updated = []
        for index, (tracklet, prediction) in enumerate(zip(tracklets, predictions, strict=True)):
            if index in assignment:
                detection = detections[assignment[index]]
                tracklet = _move_tracklet(tracklet, detection, time_s, config)
                tracklet = self._verify_position(tracklet, detection, frame)
                tracklet = replace(tracklet, needs_detection=False)
            elif (
                (not tracklet.needs_detection or self._is_moving_patch(tracklet, prediction))
                and time_s - tracklet.last_detected_s <= config.undetected_timeout_s
                and is_unoccupied(prediction)
            ):
                tracklet = _move_tracklet(tracklet, prediction, time_s, config)
                occupied.append(prediction)
            updated.append(tracklet)
        # Of two tracklets that converge on one face, only the located one is kept. If it is the
        # wrong one, the next sample corrects its track.
        continued = [
            tracklet
            for tracklet, prediction in zip(updated, predictions, strict=True)
            if tracklet.last_seen_s == time_s or is_unoccupied(prediction)
        ]
        return continued + [
            self._create_tracklet(d, motion) for d in detections if is_unoccupied(d)
        ]

    def _is_moving_patch(self, tracklet: TrackletState, prediction: Detection) -> bool:
        """Return whether an unchanged patch has moved, which the background cannot do."""
        return (
            tracklet.correlation > self._config.static_correlation
            and prediction.compute_normalized_distance(tracklet.detection)
            > self._config.min_moving_distance
        )

    def _is_distinct(self, position: Detection, others: Iterable[Detection]) -> bool:
        distances = map(position.compute_normalized_distance, others)
        return all(distance > self._config.duplicate_distance for distance in distances)

    def _verify_position(
        self, tracklet: TrackletState, detection: Detection, frame: Frame
    ) -> TrackletState:
        patch = self._extract_patch(frame.image, detection)
        return replace(tracklet, detection=detection, patch=patch, last_detected_s=frame.time_s)

    def _create_tracklet(self, detection: Detection, motion: Motion) -> TrackletState:
        frame, cut_s = motion.frame, motion.last_cut_s
        patch = self._extract_patch(frame.image, detection)
        backward_path = self._trace_backward(patch, detection, cut_s)
        return TrackletState(
            tracklet_id=next(self._tracklet_ids),
            detection=detection,
            patch=patch,
            last_seen_s=frame.time_s,
            last_detected_s=frame.time_s,
            unassigned_since_s=frame.time_s,
            entered_s=backward_path[-1][0].time_s if backward_path else frame.time_s,
            backward_path=backward_path,
            last_cut_s=cut_s,
        )

    def _trace_backward(self, patch: Image, position: Detection, cut_s: float) -> BackwardPath:
        """Return the positions of a newly detected face in the previous frames from `cut_s` on."""
        path = []
        for frame in reversed(self._previous_frames):
            window = self._extract_patch(frame.image, position, self._config.search_radius_px)
            matched, _ = self._match_patch(patch, window, position)
            if matched is None or frame.time_s < cut_s:
                break
            position, patch = matched, self._extract_patch(frame.image, matched)
            path.append((frame, position))
        return tuple(path)

    def _match_patch(
        self, patch: Image, window: Image, position: Detection
    ) -> tuple[Detection | None, float]:
        """Return the best match of `patch` in the `window` around `position`, and its correlation.

        The match is None if the correlation is below `min_correlation`.
        """
        radius_px = self._config.search_radius_px
        correlations = cv2.matchTemplate(window, patch, cv2.TM_CCOEFF_NORMED)
        _, correlation, _, (x, y) = cv2.minMaxLoc(correlations)
        if correlation < self._config.min_correlation:
            return None, correlation
        scale = position.side / self._config.patch_px
        return position.shift_center((x - radius_px) * scale, (y - radius_px) * scale), correlation

    def _extract_patch(self, image: Image, position: Detection, margin_px: int = 0) -> Image:
        """Return a grayscale square in which the face is `patch_px` wide, plus `margin_px`."""
        output_px = self._config.patch_px + 2 * margin_px
        side = max(round(position.side * output_px / self._config.patch_px), 1)
        x, y = round(position.x - side / 2), round(position.y - side / 2)
        crop = crop_square(image, x, y, side, output_px, cv2.BORDER_REPLICATE)
        return np.asarray(cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY), np.uint8)


def predict_position(tracklet: TrackletState, time_s: float, config: TrackerConfig) -> Detection:
    """Extrapolate the position of `tracklet` to `time_s` at constant velocity."""
    elapsed_s = min(time_s - tracklet.last_seen_s, config.max_prediction_s)
    velocity_x, velocity_y = tracklet.velocity
    return tracklet.detection.shift_center(velocity_x * elapsed_s, velocity_y * elapsed_s)


def _move_tracklet(
    tracklet: TrackletState, position: Detection, time_s: float, config: TrackerConfig
) -> TrackletState:
    velocity = tracklet.velocity
    if (elapsed_s := time_s - tracklet.last_seen_s) > 0:
        measured_x = (position.x - tracklet.detection.x) / elapsed_s
        measured_y = (position.y - tracklet.detection.y) / elapsed_s
        weight, previous_weight = config.measured_velocity_weight, config.previous_velocity_weight
        velocity = (
            weight * measured_x + previous_weight * velocity[0],
            weight * measured_y + previous_weight * velocity[1],
        )
    return replace(tracklet, detection=position, last_seen_s=time_s, velocity=velocity)
