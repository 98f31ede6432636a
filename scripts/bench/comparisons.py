"""The wall time of whole commands, including startup, compared with the peer's."""

import math
from collections.abc import Callable, Iterator
from functools import partial

from scripts.bench.context import BUILT_IN_OPTIONS, BenchmarkContext
from scripts.bench.measurements import Measurement
from scripts.bench.processes import (
    TimedRun,
    build_cli_command,
    build_enroll_command,
    select_median_run,
    time_command,
)
from scripts.bench.synthetic import Clip
from streamrec.values import Box

type _CommandBuilder = Callable[[], list[str]]
type _Limits = tuple[float, float]
"""The floor and the target of a speedup."""

_COVERAGE_FLOOR, _COVERAGE_TARGET = 90, 97
_MIN_SIGHTING_FRACTION = 2 / 3
"""The floor of the sighting count on `room`, relative to the peer's."""


def measure_crowd(context: BenchmarkContext) -> Iterator[Measurement]:
    return _measure_watch(context, "crowd", lambda: context.crowd_clip, 108, (2, 4), (2.2, 5))


def measure_crowd_1080p(context: BenchmarkContext) -> Iterator[Measurement]:
    def create_clip() -> Clip:
        return context.crowd_clip.write_padded(context.create_directory() / "padded.mp4")

    return _measure_watch(context, "crowd_1080p", create_clip, 80, (3, 6), (3.5, 8))


def measure_room(context: BenchmarkContext) -> Iterator[Measurement]:
    return _measure_watch(context, "room", lambda: context.room_clip, 280, (4, 10), (4, 12))


def measure_panning(context: BenchmarkContext) -> Iterator[Measurement]:
    def create_clip() -> Clip:
        return context.crowd_clip.write_panned(context.create_directory() / "panned.mp4")

    return _measure_watch(context, "panning", create_clip, 80, (1.5, 3))


def measure_identify(context: BenchmarkContext) -> Iterator[Measurement]:
    roster = context.create_roster(photo_count := context.scale_count(1000))
    peer_run, run = _time_commands(
        context,
        lambda: context.build_peer_command("identify", roster),
        lambda: build_cli_command("identify", roster, "--db", context.create_database(), "--json"),
    )
    title = f"identify {photo_count:,} photos, against the peer"
    yield _compute_speedup(title, run, peer_run, (1.2, 3), "faces")


def measure_enroll(context: BenchmarkContext) -> Iterator[Measurement]:
    roster = context.create_roster(photo_count := context.scale_count(1000))
    peer_run, run = _time_commands(
        context,
        lambda: context.build_peer_command(
            "enroll", roster, context.create_directory() / "new.npz"
        ),
        lambda: build_enroll_command(roster, context.create_database().with_name("new.db")),
    )
    title = f"enroll {photo_count:,} photos, against the peer"
    yield _compute_speedup(title, run, peer_run, (0.7, 1.5), "people")


def _measure_watch(
    context: BenchmarkContext,
    name: str,
    create_clip: Callable[[], Clip],
    duration_s: float,
    limits: _Limits,
    built_in_limits: _Limits | None = None,
) -> Iterator[Measurement]:
    """Compare `watch` with the peer; with `built_in_limits`, also in the built-in configuration."""
    _ = context.prepared_peer_models  # raises MissingRequirementError before a clip is encoded
    clip = create_clip().write_looped(duration_s * context.size, context.create_directory())

    def build_command(*model_options: str) -> list[str]:
        database_path = context.create_database(*model_options)
        return build_cli_command(
            "watch", clip.path, "--db", database_path, "--json", *model_options
        )

    builders = [partial(context.build_peer_command, "watch", clip.path), build_command]
    if built_in_limits:
        builders.append(partial(build_command, *BUILT_IN_OPTIONS))
    peer_run, run, *built_in_runs = _time_commands(context, *builders)
    title = f"watch {name} ({clip.duration_s:.0f} s), against the peer"
    yield _compute_speedup(title, run, peer_run, limits, "sightings")
    if clip.labels:
        title, coverage = "  coverage of the labelled time", compute_coverage(clip, run)
        note = f"peer {compute_coverage(clip, peer_run):.1f}%"
        yield Measurement(
            title, coverage, "%", _COVERAGE_FLOOR, _COVERAGE_TARGET, note, higher_is_better=True
        )
    if name == "room":
        target = len(peer_run.records)
        floor = math.ceil(_MIN_SIGHTING_FRACTION * target)
        yield Measurement("  sightings", len(run.records), "", floor, target, higher_is_better=True)
    if built_in_limits:
        title = "  built-in configuration, against the peer"
        yield _compute_speedup(title, built_in_runs[0], peer_run, built_in_limits, "sightings")


def _time_commands(context: BenchmarkContext, *builders: _CommandBuilder) -> list[TimedRun]:
    """Run the commands in turn for `context.rounds`, and return the median run of each."""
    rounds = [
        [time_command(build_command(), allow_refusals=True) for build_command in builders]
        for _ in range(context.rounds)
    ]
    return [select_median_run(runs) for runs in zip(*rounds, strict=True)]


def _compute_speedup(
    title: str, run: TimedRun, peer_run: TimedRun, limits: _Limits, record_name: str
) -> Measurement:
    note = f"{run}, {len(run.records)} {record_name}; peer {peer_run}, {len(peer_run.records)}"
    speedup = peer_run.wall_s / run.wall_s
    return Measurement(title, speedup, "x", *limits, note, higher_is_better=True)


def compute_coverage(clip: Clip, run: TimedRun) -> float:
    """Return the percentage of labeled boxes that lie within a sighting of the same person."""
    intervals: dict[str, list[tuple[float, float]]] = {person: [] for person in clip.labels}
    for sighting in run.records:
        if person := _find_labeled_person(clip, sighting["frame"], sighting["box"]):
            intervals[person].append((sighting["start_s"], sighting["end_s"]))
    is_covered = [
        any(start_s <= frame_index / clip.fps <= end_s for start_s, end_s in intervals[person])
        for person, boxes in clip.labels.items()
        for frame_index in boxes
    ]
    return 100 * sum(is_covered) / len(is_covered)


def _find_labeled_person(clip: Clip, frame_index: int, box: list[float]) -> str | None:
    """Return the person of the nearest label within 2 frames and 0.6 label widths of `box`."""
    distances = [
        (math.dist(Box(*box).center, boxes[index].center) / boxes[index].w, person)
        for person, boxes in clip.labels.items()
        for index in boxes.keys() & range(frame_index - 2, frame_index + 3)
    ]
    distance, person = min(distances, default=(math.inf, None))
    return person if distance < 0.6 else None
