"""Synthetic video with stand-ins for every model, for tracker tests that load no model file."""

from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np

from streamrec.faces.detection import MOTION_CELL_PX, Detection
from streamrec.tracking.config import DEFAULT_TRACKER_CONFIG
from streamrec.tracking.pipeline import Pipeline
from streamrec.tracking.state import Observation, TrackletState
from streamrec.tracking.tracks import TrackManager
from streamrec.tracking.verification import IdentityVerifier
from streamrec.values import AggregatedFeatures, FaceSample, Frame, Match

NAMES = ("Ada", "Bob", "Cy")


@dataclass(frozen=True)
class ScriptedFace:
    """A textured square. Its descriptor is the one-hot vector of its name."""

    name: str
    x: int = 100
    y: int = 100
    side: int = 80
    is_detectable: bool = True
    has_landmarks: bool = True

    @property
    def detection(self):
        return Detection(self.x, self.y, self.side, 0, 0.9)


def make_vector(name, similarity=1.0):
    """Return a unit vector with the cosine `similarity` to the descriptor of `name`."""
    vector = np.zeros(len(NAMES) + 1, np.float32)
    vector[NAMES.index(name)], vector[-1] = similarity, np.sqrt(1 - similarity**2)
    return vector


def make_observation(face, similarity=1.0, quality=0.8, frame_index=0):
    # The crop holds the descriptor, from which `ScriptedVideo` reads it back.
    vector, landmarks = make_vector(face.name, similarity), np.zeros((468, 3), np.float32)
    sample = FaceSample(vector, landmarks, face.detection.box, quality, frame_index)
    return Observation(sample, AggregatedFeatures(vector[None], np.ones(1, np.float32)))


def make_tracklet(tracklet_id, face, time_s, **overrides):
    """Return a stable tracklet that was detected at `time_s`."""
    fields = {
        "detection": face.detection,
        "patch": np.zeros((16, 16), np.uint8),
        "last_seen_s": time_s,
        "last_detected_s": time_s,
        "unassigned_since_s": time_s,
        "correlation": 1,
    }
    return TrackletState(tracklet_id=tracklet_id, **fields | overrides)


def create_manager(embeddings=None):
    """Return a manager whose backward paths hold observations instead of positions."""
    verifier = IdentityVerifier(embeddings, DEFAULT_TRACKER_CONFIG)
    return TrackManager(iter, verifier, DEFAULT_TRACKER_CONFIG)


def make_track(face, **overrides):
    """Return a tentative track with one sample at 0 s."""
    manager = create_manager()
    manager.update_tracks([make_tracklet(0, face, 0)], {0: make_observation(face)}, 0)
    return replace(manager.get_assigned_track(0), **overrides)


@cache
def _render_texture(name, side):
    noise = np.random.default_rng(NAMES.index(name)).integers(0, 256, (8, 8, 1), np.uint8)
    return cv2.resize(noise.repeat(3, axis=2), (side, side), interpolation=cv2.INTER_CUBIC)


class ScriptedVideo:
    """Renders frames, and acts as their detector, sample extractor and feature extractor."""

    embedder = None

    def __init__(self):
        self.predictions = []
        """The `predictions` argument of the latest `detect_faces` call."""
        self._frames = []  # keeps the images alive, so that their ids stay unique
        self._faces_by_image_id = {}

    def render_frame(self, time_s, *faces):
        image = np.full((200, 640, 3), 120, np.uint8)
        for face in faces:
            left, top = face.x - face.side // 2, face.y - face.side // 2
            texture = _render_texture(face.name, face.side)
            image[top : top + face.side, left : left + face.side] = texture
        # A later face occludes an earlier one at nearly the same position.
        self._faces_by_image_id[id(image)] = [
            face
            for index, face in enumerate(faces)
            if not any(_is_near(face, other.detection, 0.5) for other in faces[index + 1 :])
        ]
        self._frames.append(Frame(image, len(self._frames), time_s))
        return self._frames[-1]

    def render_frames(self, *segments, fps=4):
        """Return frames for segments that are each a duration in seconds, then the faces."""
        contents = [faces for seconds, *faces in segments for _ in range(round(seconds * fps))]
        return [self.render_frame(index / fps, *faces) for index, faces in enumerate(contents)]

    def create_pipeline(self, matcher=None, **options):
        return Pipeline(self, self, self, matcher or ScriptedMatcher(), **options)

    def detect_faces(self, image, motion_mask=None, predictions=()):
        self.predictions = predictions
        return [
            face.detection
            for face in self._faces_by_image_id[id(image)]
            if face.is_detectable
            and (_has_motion(face, motion_mask) or any(_is_near(face, p, 1) for p in predictions))
        ]

    def extract_sample(self, image, detection, frame_index, allow_single_pass):
        for face in self._faces_by_image_id[id(image)]:
            if face.has_landmarks and _is_near(face, detection, 0.4):
                return make_observation(face, frame_index=frame_index).sample
        return None

    def extract_descriptor_features(self, samples):
        (sample,) = samples
        return AggregatedFeatures(sample.crop[None], np.ones(1, np.float32))


class ScriptedMatcher:
    """Identifies the `enrolled` names, and records the cohort of each call."""

    def __init__(self, enrolled=NAMES):
        self.cohorts = []
        self._enrolled = enrolled

    def match_probe(self, probe, cohort=()):
        self.cohorts.append([decode_name(features) for features in cohort])
        name = decode_name(probe)
        return Match(name if name in self._enrolled else None, name, 1.0, "scripted")


def decode_name(features):
    return NAMES[features.sums[0, : len(NAMES)].argmax()]


def collect_updates(pipeline, frames):
    updates = [update for frame in frames for update in pipeline.process_frame(frame)]
    return updates + pipeline.finish_stream()


def collect_tracks(pipeline, frames):
    """Return the final snapshot of each track, by start time."""
    updates = collect_updates(pipeline, frames)
    snapshots = [update.snapshot for update in updates if update.kind == "left"]
    return sorted(snapshots, key=lambda snapshot: snapshot.start_s)


def _is_near(face, detection, max_distance):
    return face.detection.compute_normalized_distance(detection) < max_distance


def _has_motion(face, motion_mask):
    row, column = face.y // MOTION_CELL_PX, face.x // MOTION_CELL_PX
    return motion_mask is None or motion_mask[row - 2 : row + 2, column - 2 : column + 2].any()
