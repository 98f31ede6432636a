"""The speedup of `streamrec batch` from one worker to two."""

import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import av

import streamrec
from scripts.bench.context import BenchmarkContext
from scripts.bench.measurements import Measurement
from scripts.bench.processes import build_cli_command
from streamrec.diagnostics import demo

_SPEEDUP_FLOOR = 1.7
_DEMO_DURATION_S = 4


def measure_worker_scaling(context: BenchmarkContext) -> Iterator[Measurement]:
    with tempfile.TemporaryDirectory() as directory:
        with streamrec.open(gallery_path := Path(directory, "faces.db")) as recognizer:
            # Enrolment also fills numba's cache.
            recognizer.enroll(demo.SAMPLE_NAME, [demo.load_sample_portrait()])
        video_path = _write_recording(Path(directory), duration_minutes=20 * context.size)
        runs = [
            _time_batch(video_path, gallery_path, worker_count)
            for _ in range(context.rounds)
            for worker_count in (1, 2)
        ]
    if len(sighting_counts := {count for _, count in runs}) > 1:
        raise RuntimeError(f"the sighting count differs between runs: {sorted(sighting_counts)}")
    serial_s, parallel_s = (statistics.median(wall_s for wall_s, _ in runs[i::2]) for i in (0, 1))
    title, note = "batch: two workers against one", f"{serial_s:.1f} s, then {parallel_s:.1f} s"
    yield Measurement(
        title, serial_s / parallel_s, "x", _SPEEDUP_FLOOR, note=note, higher_is_better=True
    )


def _write_recording(output_directory: Path, duration_minutes: float) -> Path:
    """Concatenate copies of the demo clip, without re-encoding."""
    clip_path, output_path = output_directory / "walk.mp4", output_directory / "long.mp4"
    demo.write_walk_video(clip_path, demo.NEAR_FACE_WIDTHS_PX)
    with av.open(clip_path) as source, av.open(output_path, "w") as output:
        stream = source.streams.video[0]
        output_stream = output.add_stream_from_template(stream)
        packets = [(bytes(p), p.pts, p.dts, p.is_keyframe) for p in source.demux(stream) if p.size]
        for loop_index in range(round(duration_minutes * 60 / _DEMO_DURATION_S)):
            offset = round(loop_index * _DEMO_DURATION_S / stream.time_base)
            for data, pts, dts, is_keyframe in packets:
                packet = av.Packet(data)
                packet.pts, packet.dts, packet.is_keyframe = pts + offset, dts + offset, is_keyframe
                packet.stream, packet.time_base = output_stream, stream.time_base
                output.mux(packet)
    return output_path


def _time_batch(video_path: Path, gallery_path: Path, worker_count: int) -> tuple[float, int]:
    """Return the wall time in seconds, including startup, and the sighting count."""
    with tempfile.TemporaryDirectory() as directory:
        database_path = shutil.copy(gallery_path, directory)
        command = build_cli_command(
            "batch", video_path, "--db", database_path, "--json", f"--workers={worker_count}"
        )
        start_s = time.perf_counter()
        process = subprocess.run(command, capture_output=True, check=True)
        return time.perf_counter() - start_s, len(process.stdout.splitlines())
