"""How CPU time scales with the size of an image and with the number of faces in it."""

from collections.abc import Iterator
from pathlib import Path

from scripts.bench.context import BenchmarkContext
from scripts.bench.measurements import Measurement, compute_scaling
from scripts.bench.processes import build_cli_command, time_command
from scripts.bench.synthetic import FULL_HD, HD, ULTRA_HD, Clip, write_group_photo

_4K_PIXEL_RATIO = 9


def measure_group_photo(context: BenchmarkContext) -> Iterator[Measurement]:
    face_counts, runs = (context.scale_count(250), 2 * context.scale_count(250)), []
    for face_count in face_counts:
        path = write_group_photo(context.create_directory() / "group.png", face_count)
        command = build_cli_command("identify", path, "--db", context.create_database(), "--json")
        runs.append(time_command(command))
    title = f"identify: {face_counts[1]} faces against {face_counts[0]}, CPU"
    note = ", then ".join(f"{run.cpu_s:.1f} s for {len(run.records)} faces" for run in runs)
    yield Measurement(title, runs[1].cpu_s / runs[0].cpu_s, "x", 2.2, 2, note)


def measure_resolution_scaling(context: BenchmarkContext) -> Iterator[Measurement]:
    hd_ms, ultra_hd_ms = (
        _measure_frame_cost_ms(context, context.get_camera_clip(resolution, 1), duration_s)
        for resolution, duration_s in ((HD, 30), (ULTRA_HD, 6))
    )
    title = "watch: 4K against 720p, CPU per frame"
    yield compute_scaling(title, hd_ms, ultra_hd_ms, _4K_PIXEL_RATIO, " ms")


def measure_face_count_scaling(context: BenchmarkContext) -> Iterator[Measurement]:
    base_ms, scaled_ms = (
        _measure_frame_cost_ms(context, context.get_camera_clip(FULL_HD, person_count), 10)
        for person_count in (5, 50)
    )
    yield compute_scaling("watch: 50 faces against 5, CPU per frame", base_ms, scaled_ms, 10, " ms")


def _measure_frame_cost_ms(context: BenchmarkContext, clip: Clip, added_duration_s: float) -> float:
    """Return the CPU time per frame of extending `clip`, which excludes startup."""

    def time_watch(path: Path) -> float:
        command = build_cli_command("watch", path, "--db", context.create_database(), "--json")
        return time_command(command).cpu_s

    duration_s = clip.duration_s + max(clip.duration_s, added_duration_s * context.size)
    long_clip = clip.write_looped(duration_s, context.create_directory())
    added_frame_count = long_clip.frame_count - clip.frame_count
    return 1000 * (time_watch(long_clip.path) - time_watch(clip.path)) / added_frame_count
