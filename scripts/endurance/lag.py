"""Result latency on a 720p RTSP stream, with one camera and under overload.

Each frame encodes its index as a barcode, so that the lag includes time in the socket buffer.
"""

import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import av
import numpy as np

import streamrec
from scripts.endurance.checks import Report
from scripts.endurance.fixtures import create_database
from streamrec.core.settings import DEFAULT_ANALYSIS_FPS
from streamrec.values import compute_time_slot
from streamrec.watching.watcher import FrameResult
from tests.support.rtsp import RtspCamera
from tests.support.scenes import crop_head

MAX_LAG_MS = 150
_FPS, _LOOP_DURATION_S, _WARM_UP_S = 30, 16, 2
_BIT_COUNT, _BIT_SIDE_PX = 9, 32


def run_lag_test(directory: Path, duration_s: float, overload_camera_count: int) -> Report:
    report, database_path = Report(), create_database(directory / "faces.db")
    with (
        RtspCamera(directory, _write_barcode_clip(directory / "loop.mp4")) as camera,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
    ):
        baseline, overload = (
            pool.submit(_collect_samples, database_path, camera.url, count, duration_s).result()
            for count in (1, overload_camera_count)
        )
    # The frame with the least delay gives the camera's clock offset, modulo the loop duration.
    offsets_s = baseline[:, 1] - baseline[:, 0]
    wrapped_offsets_s = (offsets_s - offsets_s[0] + _LOOP_DURATION_S / 2) % _LOOP_DURATION_S
    clock_offset_s = offsets_s[0] + wrapped_offsets_s.min() - _LOOP_DURATION_S / 2

    def compute_lags_ms(samples: np.ndarray) -> np.ndarray:
        lags_s = samples[:, 2] - samples[:, 0] - clock_offset_s
        return 1000 * ((lags_s + 0.1) % _LOOP_DURATION_S - 0.1)

    median_ms, p95_ms = np.percentile(compute_lags_ms(baseline), [50, 95])
    thirds_ms = [np.percentile(lags, 95) for lags in np.array_split(compute_lags_ms(overload), 3)]
    overload_fps = len(overload) / duration_s / overload_camera_count
    report.measurements += [
        f"one camera: median {median_ms:.0f} ms, 95th percentile {p95_ms:.0f} ms, "
        f"{len(baseline) / duration_s:.1f} frames analysed per second",
        f"{overload_camera_count} cameras on one core: 95th percentile by thirds of the run "
        f"{', '.join(f'{lag_ms:.0f}' for lag_ms in thirds_ms)} ms, "
        f"{overload_fps:.1f} frames analysed per second each",
    ]
    report.check_condition(p95_ms < MAX_LAG_MS, f"one camera's lag exceeds {MAX_LAG_MS} ms")
    report.check_condition(
        overload_fps < 0.9 * DEFAULT_ANALYSIS_FPS,
        f"{overload_camera_count} cameras did not overload the core; increase --overload",
    )
    # An unbounded queue would double the lag from the first third to the last.
    report.check_condition(
        thirds_ms[-1] < 1.25 * thirds_ms[0] + 250 and max(thirds_ms) < 1000 * _LOOP_DURATION_S / 2,
        "the lag grows under overload",
    )
    return report


def _collect_samples(
    database_path: Path, stream_url: str, camera_count: int, duration_s: float
) -> np.ndarray:
    """Return one row per analyzed frame: its time in the clip, decoding time and result time."""
    if camera_count > 1:
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    samples: list[tuple[float, float, float]] = []
    time_slots: dict[str, int] = {}

    def record_sample(result: FrameResult) -> None:
        frame, now_s = result.frame, time.time()
        time_slot = compute_time_slot(frame.time_s, DEFAULT_ANALYSIS_FPS)
        if time_slots.get(result.source) != time_slot:
            time_slots[result.source] = time_slot
            center_px = _BIT_SIDE_PX // 2
            bits = frame.image[center_px, center_px::_BIT_SIDE_PX, 0][:_BIT_COUNT] > 128
            frame_index = int(bits @ 2 ** np.arange(_BIT_COUNT))
            samples.append((frame_index / _FPS, frame.captured_at.timestamp(), now_s))

    cameras = [streamrec.Camera(stream_url, f"{camera_count}/{i}") for i in range(camera_count)]
    with (
        streamrec.open(database_path) as recognizer,
        recognizer.monitor(cameras, on_view=record_sample) as monitor,
    ):
        deadline_s = time.monotonic() + 120
        while len(time_slots) < camera_count and time.monotonic() < deadline_s:
            monitor.poll()
        time.sleep(_WARM_UP_S)
        samples.clear()
        time.sleep(duration_s)
        return np.array(samples[:])


def _write_barcode_clip(path: Path) -> Path:
    """Write two faces crossing a textured background, with one keyframe per second."""
    background = np.random.default_rng(0).integers(90, 150, (90, 160, 3), np.uint8)
    background = background.repeat(8, axis=0).repeat(8, axis=1)
    large_head, small_head = crop_head("Grace", 240), crop_head("Eileen", 100)
    with av.open(path, "w") as container:
        options = {"preset": "ultrafast", "tune": "zerolatency", "g": str(_FPS), "crf": "26"}
        stream = container.add_stream("libx264", _FPS, options, width=1280, height=720)
        for frame_index in range(_FPS * _LOOP_DURATION_S):
            image, x = background.copy(), frame_index * 8 % 960
            image[400:640, x : x + 240] = large_head
            image[150:250, 1100 - x : 1200 - x] = small_head
            barcode = (255 * (frame_index >> np.arange(_BIT_COUNT) & 1)).repeat(_BIT_SIDE_PX)
            image[:_BIT_SIDE_PX, : len(barcode)] = barcode[:, None]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        container.mux(stream.encode())
    return path
