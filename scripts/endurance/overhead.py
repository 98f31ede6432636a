"""The CPU cost of alerts and clips: two processes watch one RTSP camera, one of them with both."""

import multiprocessing
import time
from pathlib import Path
from typing import Any

import av
import numpy as np
import psutil

import streamrec
from scripts.endurance.checks import Report, query_database
from scripts.endurance.fixtures import create_alert_plan, create_database
from streamrec.core.clip_options import ClipOptions
from streamrec.core.settings import DEFAULT_ANALYSIS_FPS
from streamrec.outputs.alerts import AlertPlan, Alerts
from tests.support.receivers import WebhookServer
from tests.support.rtsp import RtspCamera
from tests.support.scenes import crop_head
from tests.support.waiting import wait_until

MAX_OVERHEAD = 0.10
_FPS, _LOOP_DURATION_S, _VISIT_DURATION_S = 30, 12, 6


def run_overhead_test(directory: Path, duration_s: float) -> Report:
    context, webhook = multiprocessing.get_context("spawn"), WebhookServer().start_server()
    plain_path, full_path = (create_database(directory / name) for name in ("plain.db", "full.db"))
    frame_counts = context.RawArray("q", 2)
    with RtspCamera(directory, _write_visit_clip(directory / "loop.mp4")) as camera:
        children = [
            context.Process(
                target=_watch_camera, args=[plain_path, camera.url, None, frame_counts]
            ),
            context.Process(
                target=_watch_camera, args=[full_path, camera.url, webhook.url, frame_counts]
            ),
        ]
        for child in children:
            child.start()
        try:
            processes = [psutil.Process(child.pid) for child in children]
            wait_until(lambda: _count_clips(full_path) and webhook.alerts, timeout_s=120)
            start_cpu_s, start_frame_counts = _read_cpu_times(processes), np.array(frame_counts[:])
            clip_count, alert_count = _count_clips(full_path), len(webhook.alerts)
            time.sleep(duration_s)
            plain_s, full_s = _read_cpu_times(processes) - start_cpu_s
            analyzed_counts = np.array(frame_counts[:]) - start_frame_counts
        finally:
            for child in children:
                child.kill()
                child.join()
            webhook.stop_server()
    report, overhead = Report(), full_s / plain_s - 1
    clip_count, alert_count = (
        _count_clips(full_path) - clip_count,
        len(webhook.alerts) - alert_count,
    )
    report.measurements.append(
        f"CPU time in {duration_s:g} s: {plain_s:.2f} s, and {full_s:.2f} s with {alert_count} "
        f"alerts and {clip_count} clips: {overhead:+.1%}"
    )
    expected_count = duration_s * DEFAULT_ANALYSIS_FPS
    report.measurements.append(f"frames analyzed: {analyzed_counts} of {expected_count:g} each")
    # On a saturated machine, both processes drop frames and receive the same CPU time.
    report.check_condition(
        min(analyzed_counts) >= 0.95 * expected_count, "frames were dropped; the result is invalid"
    )
    report.check_condition(clip_count and alert_count, "no clip or no alert was produced")
    report.check_condition(overhead <= MAX_OVERHEAD, "alerts and clips use too much CPU time")
    return report


def _count_clips(database_path: Path) -> int:
    return int(query_database(database_path, "SELECT count(*) FROM clips")[0][0])


def _read_cpu_times(processes: list[psutil.Process]) -> np.ndarray:
    """Return each process's user and system time in seconds, with those of its ended children."""
    return np.array([sum(process.cpu_times()[:4]) for process in processes])


def _watch_camera(
    database_path: Path, stream_url: str, webhook_url: str | None, frame_counts: Any
) -> None:
    plan = create_alert_plan(webhook_url) if webhook_url else AlertPlan()
    with (
        streamrec.open(database_path) as recognizer,
        Alerts(recognizer.store, plan) as alerts,
        recognizer.monitor([stream_url], clips=ClipOptions() if webhook_url else None) as monitor,
    ):
        while monitor.running:
            event = monitor.poll()
            frame_counts[bool(webhook_url)] = monitor.watchers[0].frame_count
            if webhook_url and isinstance(event, streamrec.Event):
                alerts.take(event)


def _write_visit_clip(path: Path) -> Path:
    """Write 720p video in which an enrolled person and a stranger pass once."""
    background = np.random.default_rng(0).integers(90, 150, (90, 160, 3), np.uint8)
    background = background.repeat(8, axis=0).repeat(8, axis=1)
    enrolled_head, stranger_head = crop_head("Grace", 240), crop_head("Eileen", 240)
    with av.open(path, "w") as container:
        options = {"preset": "ultrafast", "tune": "zerolatency", "g": str(2 * _FPS), "crf": "26"}
        stream = container.add_stream("libx264", _FPS, options, width=1280, height=720)
        for frame_index in range(_FPS * _LOOP_DURATION_S):
            image, x = background.copy(), 4 * frame_index
            if frame_index < _FPS * _VISIT_DURATION_S:
                image[400:640, x : x + 240] = enrolled_head
                image[100:340, 1000 - x : 1240 - x] = stranger_head
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        container.mux(stream.encode())
    return path
