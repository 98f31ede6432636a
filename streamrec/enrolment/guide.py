"""Guided enrolment: prompts a person at a camera for three head poses."""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from streamrec.enrolment.checks import (
    MIN_FACE_WIDTH_PX,
    check_quality,
    find_dominant_face,
    select_faces,
)
from streamrec.enrolment.options import EnrolmentOptions, Guidance
from streamrec.enrolment.similarity import FaceVectors, get_thresholds
from streamrec.errors import EnrolmentError, SourceError
from streamrec.faces.geometry import estimate_pose
from streamrec.features.extractor import FeatureExtractor
from streamrec.recognition.engine import Engine
from streamrec.values import FaceSample, Frame, Lost

POSE_PROMPTS = (
    ("Look straight at the camera", -10, 10),
    ("Turn your head a little to your left", 10, 40),
    ("Turn your head a little to your right", -40, -10),
)
"""Each prompt, with the minimum and maximum yaw in degrees that satisfy it."""
COMPLETION_PROMPT = "That is enough, thank you"
OTHER_PERSON_PROMPT = "Only the person who started, please"
FRAMES_PER_POSE = 5
FIRST_POSE_TIMEOUT_S = 30.0
TURN_TIMEOUT_S = 8.0
"""A turned pose is skipped after this time, because not everyone can turn their head."""

_RECENT_FACE_COUNT = 10


def estimate_yaw_degrees(sample: FaceSample) -> float:
    """Return the yaw of the head, positive to the person's own left."""
    return math.degrees(estimate_pose(sample.landmarks)[0])


class _Subject:
    """The first person who faces the camera. Recent faces follow them through a head turn."""

    def __init__(self, extractor: FeatureExtractor, sample: FaceSample) -> None:
        self._extractor = extractor
        self._first_face = FaceVectors.from_sample(extractor, sample)
        self._recent_faces: deque[FaceVectors] = deque(maxlen=_RECENT_FACE_COUNT)

    def verify_sample(self, sample: FaceSample) -> bool:
        """Return whether `sample` shows the subject, and if so, add it to the recent faces."""
        face = FaceVectors.from_sample(self._extractor, sample)
        similarity = max(map(face.compute_similarity, (self._first_face, *self._recent_faces)))
        if is_subject := similarity >= get_thresholds(self._extractor).same_person:
            self._recent_faces.append(face)
        return is_subject


@dataclass
class _GuideState:
    extractor: FeatureExtractor
    subject: _Subject | None = None
    has_seen_other_person: bool = False
    pose_index: int = 0
    pose_start_s: float | None = None
    pose_samples: list[FaceSample] = field(default_factory=list)
    selected_samples: list[FaceSample] = field(default_factory=list)

    def add_sample(self, sample: FaceSample) -> bool:
        """Keep `sample` if it has the current pose. Return False if it shows another person."""
        if self.subject and not self.subject.verify_sample(sample):
            self.has_seen_other_person = True
            return False
        _, min_yaw, max_yaw = POSE_PROMPTS[self.pose_index]
        if min_yaw <= estimate_yaw_degrees(sample) <= max_yaw:
            self.subject = self.subject or _Subject(self.extractor, sample)
            self.pose_samples.append(sample)
        return True

    def advance_pose(self, time_s: float, label: str) -> None:
        """If the pose is complete or has timed out, select its best sample and start the next."""
        if self.pose_start_s is None:
            self.pose_start_s = time_s
        if len(self.pose_samples) < FRAMES_PER_POSE:
            timeout_s = TURN_TIMEOUT_S if self.pose_index else FIRST_POSE_TIMEOUT_S
            if time_s - self.pose_start_s <= timeout_s:
                return
            if self.has_seen_other_person and not self.pose_index:
                # The subject may have been a passer-by.
                raise EnrolmentError(f"{label}: another person came into view; start again.")
        if self.pose_samples:
            self.selected_samples.append(max(self.pose_samples, key=lambda sample: sample.quality))
        self.pose_index, self.pose_start_s, self.pose_samples = self.pose_index + 1, time_s, []


def capture_guided_samples(
    engine: Engine, frames: Iterable[Frame | Lost], label: str, options: EnrolmentOptions
) -> list[FaceSample]:
    """Return one person's best sample of each pose, and send prompts to `options.on_guidance`."""
    state = _GuideState(engine.extractor)
    for frame in frames:
        if isinstance(frame, Lost):
            raise SourceError(f"{label} is down: {frame.reason}.")
        samples = select_faces(engine.extract_samples(frame.image), frame.image, options)
        sample = find_dominant_face(samples)
        corrective_prompt = _get_corrective_prompt(samples, options.force)
        if sample and not corrective_prompt and not state.add_sample(sample):
            corrective_prompt = OTHER_PERSON_PROMPT
        prompt = corrective_prompt or POSE_PROMPTS[state.pose_index][0]
        state.advance_pose(frame.time_s, label)
        if state.pose_index and not state.selected_samples:
            break
        is_complete = state.pose_index == len(POSE_PROMPTS)
        if options.on_guidance:
            prompt = COMPLETION_PROMPT if is_complete else prompt
            options.on_guidance(Guidance(frame.image, sample.box if sample else None, prompt))
        if is_complete:
            break
    if not state.selected_samples:
        raise EnrolmentError(
            f"{label}: no single, sharp, frontal face detected; move closer and add light."
        )
    return state.selected_samples


def _get_corrective_prompt(samples: Sequence[FaceSample], force: bool) -> str | None:
    """Return what the person must change before a frame is usable, or None."""
    if not samples:
        return "Come into view of the camera"
    if not find_dominant_face(samples):
        return "One person at a time, please"
    if not force and check_quality(samples[0]):
        return "Come closer" if samples[0].box.w < MIN_FACE_WIDTH_PX else "Hold still"
    return None
