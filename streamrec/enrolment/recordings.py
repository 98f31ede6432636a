"""Selection of one person's best samples from a recording."""

from dataclasses import dataclass

from streamrec.capture.video import Video
from streamrec.enrolment.checks import check_quality, format_no_face_message
from streamrec.enrolment.options import EnrolmentOptions
from streamrec.errors import EnrolmentError, FaceLocation
from streamrec.features.selection import select_samples
from streamrec.matching.matcher import Matcher
from streamrec.recognition.engine import Engine
from streamrec.tracking.factory import create_pipeline
from streamrec.values import FaceSample, Frame, TrackSnapshot, TrackUpdate

MAX_SAMPLES = 5
MAX_TRACKS = 300
MIN_PROMINENCE_RATIO = 3
"""How many times the total prominence of all other people the subject's must be."""


@dataclass
class _TrackCluster:
    """The tracks of one person, most prominent first."""

    tracks: list[TrackSnapshot]
    matcher: Matcher

    @property
    def total_prominence(self) -> float:
        return sum(map(_compute_prominence, self.tracks))


def extract_subject_samples(
    engine: Engine, video: Video, options: EnrolmentOptions
) -> list[FaceSample]:
    """Return the best samples of the person who dominates the recording.

    If none passes the quality check, returns the best one, for the caller to refuse or force.
    """
    tracks, frame_times_s = _collect_tracks(engine, video)
    if region := options.box:
        tracks = [track for track in tracks if region.contains_point(*track.samples[0].box.center)]
    if not tracks:
        raise EnrolmentError(format_no_face_message(video.label, region))
    subject, *others = clusters = _cluster_tracks(engine, tracks)
    other_prominence = sum(cluster.total_prominence for cluster in others)
    if subject.total_prominence < MIN_PROMINENCE_RATIO * other_prominence:
        best_samples = [cluster.tracks[0].samples[0] for cluster in clusters]
        raise EnrolmentError(
            f"{video.label}: about {len(clusters)} people detected.",
            remedy="at",
            choices=[
                FaceLocation(sample.box, frame_times_s[sample.frame_index])
                for sample in best_samples
            ],
        )
    samples = [sample for track in subject.tracks for sample in track.samples]
    valid = [sample for sample in samples if not check_quality(sample)]
    samples, max_count = (valid, MAX_SAMPLES) if valid else (samples, 1)
    return [samples[index] for index in select_samples(samples, max_count)]


def _collect_tracks(engine: Engine, video: Video) -> tuple[list[TrackSnapshot], dict[int, float]]:
    """Return every track, and for each frame index an `at_s` value that selects that frame."""
    pipeline = create_pipeline(engine.extractor, engine.create_person_matcher("", []))
    tracks: list[TrackSnapshot] = []
    frame_times_s = {}

    def collect_ended_tracks(updates: list[TrackUpdate]) -> None:
        tracks.extend(update.snapshot for update in updates if update.kind == "left")
        if len(tracks) > MAX_TRACKS:
            raise EnrolmentError(
                f"{video.label}: more than {MAX_TRACKS} face tracks detected.", remedy="at"
            )

    for frame in video:
        if isinstance(frame, Frame):
            frame_times_s[frame.index] = int(frame.time_s * 1000) / 1000
            collect_ended_tracks(pipeline.process_frame(frame))
    collect_ended_tracks(pipeline.finish_stream())
    return tracks, frame_times_s


def _cluster_tracks(engine: Engine, tracks: list[TrackSnapshot]) -> list[_TrackCluster]:
    """Cluster the tracks of people who leave and return, most prominent person first."""
    clusters: list[_TrackCluster] = []
    for track in sorted(tracks, key=_compute_prominence, reverse=True):
        for cluster in clusters:
            is_disjoint = all(
                other.end_s < track.start_s or track.end_s < other.start_s
                for other in cluster.tracks
            )
            if is_disjoint and cluster.matcher.match_probe(track.features).name:
                cluster.tracks.append(track)
                break
        else:
            templates = [engine.extractor.extract_templates(sample) for sample in track.samples]
            matcher = engine.create_person_matcher("subject", templates)
            clusters.append(_TrackCluster([track], matcher))
    return sorted(clusters, key=lambda cluster: -cluster.total_prominence)


def _compute_prominence(track: TrackSnapshot) -> float:
    """Return face area times duration, which is low for a passer-by or a background face."""
    return track.samples[0].box.w ** 2 * (track.end_s - track.start_s + 0.1)
