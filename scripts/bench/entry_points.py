"""The benchmark's subprocesses: python -m scripts.bench.entry_points decode|lag ARGUMENT...

Imports are local to each function, because startup may be timed.
"""

import json
import sys
import threading
import time
from pathlib import Path
from typing import Any

_POLL_INTERVAL_S = 0.01
_CONNECT_TIMEOUT_S, _WARM_UP_S = 30, 2


def decode_stream(url: str) -> None:
    """Decode frames without converting or analyzing them: a lower bound on a watcher's cost."""
    import av

    with av.open(url, container_options={"rtsp_transport": "tcp"}) as container:
        for _ in container.decode(video=0):
            pass


def measure_lag(report_path: str, duration_s: str, *cli_args: str) -> None:
    """Run the real CLI, while a thread records when each camera's result changes."""
    from streamrec.cli import main
    from streamrec.recognizer import Recognizer

    create_monitor = Recognizer.monitor

    def create_instrumented_monitor(*args: Any, **options: Any) -> Any:
        monitor = create_monitor(*args, **options)
        thread_args = monitor, Path(report_path), float(duration_s)
        threading.Thread(target=_record_results, args=thread_args).start()
        return monitor

    Recognizer.monitor = create_instrumented_monitor
    sys.argv[1:] = cli_args
    main()


def _record_results(monitor: Any, report_path: Path, duration_s: float) -> None:
    """Write the mean core usage and each camera's samples as JSON, then stop `monitor`.

    A sample is (frame index, decoding time, result time, face count).
    """
    deadline_s = time.monotonic() + _CONNECT_TIMEOUT_S
    while not all(watcher.view for watcher in monitor.watchers) and time.monotonic() < deadline_s:
        time.sleep(_POLL_INTERVAL_S)
    time.sleep(_WARM_UP_S)
    latest_results = [watcher.view for watcher in monitor.watchers]
    samples: list[list[object]] = [[] for _ in latest_results]
    start_cpu_s, deadline_s = time.process_time(), time.monotonic() + duration_s
    while time.monotonic() < deadline_s:
        time.sleep(_POLL_INTERVAL_S)
        for i, watcher in enumerate(monitor.watchers):
            if (result := watcher.view) is not latest_results[i]:
                latest_results[i], decoded_s = result, result.frame.captured_at.timestamp()
                samples[i].append((result.frame.index, decoded_s, time.time(), len(result.faces)))
    report_path.write_text(json.dumps([(time.process_time() - start_cpu_s) / duration_s, samples]))
    monitor.stop()


if __name__ == "__main__":
    {"decode": decode_stream, "lag": measure_lag}[sys.argv[1]](*sys.argv[2:])
