"""Live 720p cameras. One RTSP server streams a pre-encoded clip to every client."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

import streamrec
from scripts.bench.context import BenchmarkContext
from scripts.bench.measurements import Measurement
from scripts.bench.processes import (
    build_cli_command,
    build_module_command,
    get_cpu_seconds,
    require_program,
    start_process,
    time_command,
)
from scripts.bench.synthetic import HD, LIVE_FPS
from tests.support.rtsp import RtspCamera

_CAMERA_COUNTS = (6, 9, 12, 16)
_MAX_LAG_MS = 250
_MIN_FPS = 5
"""The peer's analysis rate. Without this minimum, dropping frames would satisfy `_MAX_LAG_MS`."""
_MIN_DETECTION_RATE = 0.9
_WARM_UP_S, _LAG_DURATION_S = 5, 5
_IDLE_DURATION_S = 15  # one period of the detector's slow scan of the whole frame


def measure_camera_capacity(context: BenchmarkContext) -> Iterator[Measurement]:
    capacity, notes = 0, []
    with _start_camera(context, person_count=1) as url:
        for camera_count in sorted({context.scale_count(count) for count in _CAMERA_COUNTS}):
            urls = [f"{url}?camera={index}" for index in range(camera_count)]
            watch_args = ["watch", *urls, "--db", context.create_database(), "--json"]
            report_path = context.create_directory() / "report.json"
            args = "lag", report_path, _LAG_DURATION_S, *watch_args
            time_command(build_module_command("scripts.bench.entry_points", *args))
            core_usage, samples = json.loads(report_path.read_text())
            if min(map(len, samples)) < 2:
                notes.append(f"{camera_count}: a camera produced no results")
                break
            lag_ms, fps, detection_rate = _summarize_samples(samples)
            notes.append(f"{camera_count}: {lag_ms:.0f} ms, {fps:.1f} fps, {core_usage:.2f} cores")
            if detection_rate < _MIN_DETECTION_RATE:
                notes[-1] += f", a face in only {detection_rate:.0%}"
            if lag_ms >= _MAX_LAG_MS or fps < _MIN_FPS or detection_rate < _MIN_DETECTION_RATE:
                break
            capacity = camera_count
    title = "live 720p cameras, lag under 250 ms"
    yield Measurement(title, capacity, "", 6, 16, "; ".join(notes), higher_is_better=True)


def _summarize_samples(samples: list[list[list[float]]]) -> tuple[float, float, float]:
    """Return the worst 95th-percentile lag (ms), result rate and detection rate of any camera."""
    lags_ms, result_rates, detection_rates = [], [], []
    for camera_samples in samples:
        frame_indices, decoded_s, completed_s, face_counts = np.array(camera_samples).T
        # The frame with the least delay gives the sender's clock offset, so that the lag includes
        # time in the socket buffer.
        sent_s = frame_indices / LIVE_FPS
        sent_s += (decoded_s - sent_s).min()
        lags_ms.append(1000 * np.percentile(completed_s - sent_s, 95))
        result_rates.append(len(camera_samples) / _LAG_DURATION_S)
        detection_rates.append(np.mean(face_counts > 0))
    return max(lags_ms), min(result_rates), min(detection_rates)


def measure_idle_cpu(context: BenchmarkContext) -> Iterator[Measurement]:
    database_path, duration_s = context.create_database(), max(3, _IDLE_DURATION_S * context.size)
    with (
        _start_camera(context, person_count=0) as url,
        start_process(build_cli_command("watch", url, "--db", database_path, "--json")) as watcher,
        start_process(build_module_command("scripts.bench.entry_points", "decode", url)) as decoder,
    ):
        time.sleep(_WARM_UP_S)
        start_cpu_s = np.array([get_cpu_seconds(watcher), get_cpu_seconds(decoder)])
        time.sleep(duration_s)
        end_cpu_s = np.array([get_cpu_seconds(watcher), get_cpu_seconds(decoder)])
        has_exited = watcher.poll() is not None or decoder.poll() is not None
        with streamrec.open(database_path) as recognizer:
            if has_exited or recognizer.outages():
                raise RuntimeError("the watcher or the decoder lost the stream")
    watcher_usage, decoder_usage = (end_cpu_s - start_cpu_s) / duration_s
    title = "CPU for an empty room, against decoding it"
    note = f"{watcher_usage:.1%} of a core against {decoder_usage:.1%}"
    yield Measurement(title, watcher_usage / decoder_usage, "x", 1.5, 1.15, note)


@contextmanager
def _start_camera(context: BenchmarkContext, person_count: int) -> Iterator[str]:
    require_program("mediamtx")
    clip = context.get_camera_clip(HD, person_count)
    with RtspCamera(context.create_directory(), clip.path) as camera:
        yield camera.url
