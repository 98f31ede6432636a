"""The event loop, event printing and signal handling shared by the video commands."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING

from streamrec.cli.errors import print_error
from streamrec.cli.formatting import SIGHTING_HEADINGS, format_outage_message, format_sighting_cells
from streamrec.cli.printing import TablePrinter, print_json, print_message, show_progress
from streamrec.cli.signals import handle_stop_signals
from streamrec.records import record
from streamrec.service import Service
from streamrec.service.watchdog import Watchdog
from streamrec.values import Event, Outage

if TYPE_CHECKING:
    from streamrec.cli.frame_outputs import FrameOutputs
    from streamrec.watching.monitor import MonitorEvent
    from streamrec.watching.watcher import Watcher


class EventPrinter:
    """Prints every event if `all_events` is set, and otherwise each sighting when it ends."""

    def __init__(self, as_json: bool, *, all_events: bool = False) -> None:
        self._as_json = as_json
        self._all_events = all_events
        self._table = TablePrinter(*["EVENT  "] * all_events, *SIGHTING_HEADINGS)

    def print_event(self, event: Event) -> None:
        if not (self._all_events or event.kind == "left"):
            return
        if self._as_json:
            print_json([record(event if self._all_events else event.sighting)])
        else:
            cells = [event.kind] * self._all_events + format_sighting_cells(event.sighting)
            self._table.print_rows([cells])


def run_service(service: Service, outputs: FrameOutputs, on_event: Callable[[Event], None]) -> bool:
    """Run `service` until its sources end or a signal arrives.

    Return False if a source failed or a recording was interrupted.
    """
    succeeded, monitor = True, service.monitor
    with ExitStack() as stack:
        stack.enter_context(handle_stop_signals(service.stop))
        stack.enter_context(service)
        watchdog = stack.enter_context(Watchdog(monitor, print_message))
        only_recordings = all(camera.file_path for camera in service.configuration.cameras)
        set_progress = stack.enter_context(show_progress("Watching", enabled=only_recordings))
        if not only_recordings and sys.stderr.isatty():
            print_message("Watching. Ctrl-C stops.")
        while monitor.running:
            watchdog.send_ping()
            if event := service.poll(0.01 if outputs.has_windows else 0.25):
                succeeded &= dispatch_event(event, on_event)
            if not outputs.refresh_windows(monitor.watchers):
                monitor.stop()
            set_progress(sum(map(_compute_progress, monitor.watchers)) / len(monitor.watchers))
    if any(watcher.interrupted for watcher in monitor.watchers):
        print_message("Stopped before the end of the recording.")
        return False
    return succeeded


def dispatch_event(event: MonitorEvent, on_event: Callable[[Event], None]) -> bool:
    """Pass a sighting event to `on_event`, or print an outage or failure; False for a failure."""
    if isinstance(event, Event):
        on_event(event)
    elif isinstance(event, Outage):
        print_message(format_outage_message(event))
    else:
        print_error(event.error)
        return False
    return True


def _compute_progress(watcher: Watcher) -> float:
    """Return the processed fraction of the watcher's recording, or 0 if it has no duration."""
    result = watcher.view
    return result.frame.time_s / result.duration_s if result and result.duration_s else 0
