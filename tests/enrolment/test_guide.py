import cv2
import pytest

from streamrec.enrolment.guide import (
    COMPLETION_PROMPT,
    OTHER_PERSON_PROMPT,
    POSE_PROMPTS,
    capture_guided_samples,
    estimate_yaw_degrees,
)
from streamrec.enrolment.options import EnrolmentOptions
from streamrec.errors import EnrolmentError, SourceError
from streamrec.values import Frame, Lost
from tests.support.samples import get_orl_path
from tests.support.scenes import make_scene

FRONTAL_IMAGE, LEFT_IMAGE = (cv2.imread(str(get_orl_path(1, view))) for view in (1, 2))


def run_guide(recognizer, images, interval_s=0.1, start_s=0):
    """Return the captured samples, and the distinct prompts in order."""
    prompts = []
    frames = (
        Frame(image, index, start_s + index * interval_s) for index, image in enumerate(images)
    )
    options = EnrolmentOptions(on_guidance=lambda guidance: prompts.append(guidance.prompt))
    samples = capture_guided_samples(recognizer._get_engine(), frames, "camera 0", options)
    return samples, list(dict.fromkeys(prompts))


def test_poses_are_prompted_in_order(recognizer):
    images = [
        make_scene(),
        make_scene("Grace", "Eileen"),
        *[FRONTAL_IMAGE] * 6,
        *[LEFT_IMAGE] * 6,
        *[LEFT_IMAGE[:, ::-1].copy()] * 6,
    ]
    samples, prompts = run_guide(recognizer, images, start_s=5000)
    assert prompts == [
        "Come into view of the camera",
        "One person at a time, please",
        *(prompt for prompt, *_ in POSE_PROMPTS),
        COMPLETION_PROMPT,
    ]
    frontal_yaw, left_yaw, right_yaw = map(estimate_yaw_degrees, samples)
    assert right_yaw < frontal_yaw < left_yaw


def test_turned_poses_are_skipped_after_their_timeout(recognizer):
    samples, prompts = run_guide(recognizer, [FRONTAL_IMAGE] * 30, interval_s=2)
    assert (len(samples), prompts[-1]) == (1, COMPLETION_PROMPT)


def test_missing_face_or_lost_camera_raises(recognizer):
    with pytest.raises(EnrolmentError, match="no single, sharp, frontal face"):
        run_guide(recognizer, [make_scene()] * 10, interval_s=10)
    frames = [Lost(None, "unplugged")]
    with pytest.raises(SourceError, match="camera 0 is down: unplugged"):
        capture_guided_samples(recognizer._get_engine(), frames, "camera 0", EnrolmentOptions())


def test_person_who_steps_in_is_not_captured(recognizer):
    other_image = cv2.imread(str(get_orl_path(2, 2)))
    other_images = [other_image, other_image[:, ::-1].copy()] * 10
    samples, prompts = run_guide(recognizer, [FRONTAL_IMAGE] * 5 + other_images, interval_s=1)
    assert len(samples) == 1
    assert prompts == [POSE_PROMPTS[0][0], OTHER_PERSON_PROMPT, COMPLETION_PROMPT]


def test_passer_by_before_the_first_pose_is_not_enrolled(recognizer):
    images = [make_scene("Grace")] + [FRONTAL_IMAGE] * 10
    with pytest.raises(EnrolmentError, match="another person came into view"):
        run_guide(recognizer, images, interval_s=5)
