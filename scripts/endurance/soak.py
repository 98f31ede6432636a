"""A soak test of one process: generated frames, a repeatedly failing camera, alerts and clips."""

import multiprocessing
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import psutil

import streamrec
from scripts.endurance.checks import Report, query_database
from scripts.endurance.fixtures import LOOP_SEGMENTS, create_alert_plan, create_database
from streamrec.capture import live
from streamrec.core.clip_options import ClipOptions
from streamrec.outputs.alerts import Alerts
from tests.support import scenes
from tests.support.receivers import WebhookServer
from tests.support.rtsp import RtspCamera
from tests.support.waiting import wait_until

MAX_MEMORY_GROWTH = 0.05
_FPS = 30
_DATABASE_THREAD_COUNT = 6  # two watchers, two threads for alerts, maintenance, and clips
_CLIP_OPTIONS = ClipOptions(budget_mb=1, max_duration_s=1)  # small, so that clips are evicted


@dataclass(frozen=True)
class _SharedCounters:
    """Values in shared memory, which keep the child's frames and reconnects in step."""

    frame_limit: Any
    frame_count: Any
    reconnect_count: Any
    is_down: Any
    is_in_view: Any
    """Whether the camera has an open sighting, so that each cycle produces a clip."""


class _ResourceUsage(NamedTuple):
    rss_bytes: float
    thread_count: float
    connection_count: float
    """Open database connections."""
    descriptor_count: float
    """File descriptors, excluding those of the database connections."""


def run_soak_test(directory: Path, frame_count: int, reconnect_count: int) -> Report:
    context = multiprocessing.get_context("spawn")
    counters = _SharedCounters(*(context.RawValue("q", 0) for _ in range(5)))
    database_path = create_database(directory / "faces.db")
    webhook, samples = WebhookServer().start_server(), []
    clip_path = scenes.write_clip(directory / "loop.mp4", (0.5, "Grace"))
    with RtspCamera(directory, clip_path) as camera:
        child = context.Process(
            target=_watch_sources, args=[database_path, camera.url, webhook.url, counters]
        )
        child.start()

        def wait_for_child(condition: Callable[[], bool]) -> None:
            wait_until(lambda: condition() or not child.is_alive(), timeout_s=600)
            if not child.is_alive():
                raise RuntimeError(f"the watcher exited with code {child.exitcode}")

        try:
            process = psutil.Process(child.pid)
            for cycle in range(1, reconnect_count + 1):
                counters.frame_limit.value = frame_count * cycle // reconnect_count
                wait_for_child(lambda: counters.frame_count.value)
                camera.kill_server()
                wait_for_child(lambda: counters.is_down.value)
                camera.start_server()
                wait_for_child(lambda: not counters.is_down.value)
                wait_for_child(lambda: counters.frame_count.value == counters.frame_limit.value)
                wait_for_child(lambda: counters.is_in_view.value)
                samples.append(_measure_usage(process, database_path))
        finally:
            child.kill()
            child.join()
            webhook.stop_server()
    report = _check_for_leaks(samples)
    ((sighting_count,),) = query_database(database_path, "SELECT count(*) FROM log")
    ((clip_count, clip_bytes),) = query_database(
        database_path, "SELECT count(*), total(size_bytes) FROM clips"
    )
    report.check_condition(clip_count, "no clip was stored")
    report.check_condition(clip_bytes <= _CLIP_OPTIONS.budget_mb * 1e6, "clips exceed the budget")
    report.measurements.append(
        f"{counters.frame_count.value:,} frames, {counters.reconnect_count.value} reconnects, "
        f"{sighting_count:,} sightings, {len(webhook.alerts):,} alerts, {clip_count} clips kept"
    )
    return report


def _measure_usage(process: psutil.Process, database_path: Path) -> _ResourceUsage:
    paths = [file.path for file in process.open_files()]
    database_fd_count = paths.count(str(database_path)) + paths.count(f"{database_path}-wal")
    return _ResourceUsage(
        process.memory_info().rss,
        process.num_threads(),
        database_fd_count // 2,
        process.num_fds() - database_fd_count,
    )


def _check_for_leaks(samples: list[_ResourceUsage]) -> Report:
    """Compare the medians of the second and the last tenth of `samples`. The first is warm-up."""
    report, window_size = Report(), max(len(samples) // 10, 1)
    early, late = (
        _ResourceUsage(*(median(column) for column in zip(*window, strict=True)))
        for window in (samples[window_size : 2 * window_size], samples[-window_size:])
    )
    growth = late.rss_bytes / early.rss_bytes - 1
    report.measurements += [
        f"memory {early.rss_bytes / 1e6:.1f} MB, then {late.rss_bytes / 1e6:.1f} MB: {growth:+.1%}",
        f"threads {early.thread_count:g}, then {late.thread_count:g}",
        f"database connections {early.connection_count:g}, then {late.connection_count:g}",
        f"other descriptors {early.descriptor_count:g}, then {late.descriptor_count:g}",
    ]
    report.check_condition(growth < MAX_MEMORY_GROWTH, "memory leaks")
    report.check_condition(late.thread_count <= early.thread_count, "threads leak")
    # The pool grows to the peak number of threads that use the database at the same time.
    report.check_condition(
        late.connection_count <= _DATABASE_THREAD_COUNT, "database connections leak"
    )
    report.check_condition(late.descriptor_count <= early.descriptor_count, "descriptors leak")
    return report


def _watch_sources(
    database_path: Path, stream_url: str, webhook_url: str, counters: _SharedCounters
) -> None:
    live.MAX_RETRY_DELAY_S = live.INITIAL_RETRY_DELAY_S  # otherwise backoff dominates the run time
    with (
        streamrec.open(database_path) as recognizer,
        Alerts(recognizer.store, create_alert_plan(webhook_url)) as alerts,
        recognizer.monitor(
            [stream_url, _generate_frames(counters)], clips=_CLIP_OPTIONS
        ) as monitor,
    ):
        for event in monitor:
            if isinstance(event, streamrec.Event):
                alerts.take(event)
                if event.sighting.source != "frames":
                    counters.is_in_view.value = event.sighting.in_view
            elif isinstance(event, streamrec.Outage):
                counters.reconnect_count.value += event.ended_at is not None
                counters.is_down.value = event.ended_at is None
            else:
                raise event.error


def _generate_frames(counters: _SharedCounters) -> Iterator[streamrec.Frame]:
    images = [frame.image for frame in scenes.make_frames(*LOOP_SEGMENTS)]
    while True:
        while (index := counters.frame_count.value) >= counters.frame_limit.value:
            time.sleep(0.01)
        image = images[index * scenes.FPS // _FPS % len(images)]
        yield streamrec.Frame(image.copy(), index, index / _FPS)
        counters.frame_count.value += 1
