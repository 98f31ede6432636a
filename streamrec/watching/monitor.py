"""Watching several sources concurrently, each on its own thread."""

import itertools
import logging
import queue
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from typing import Self

from streamrec.capture.cameras import Failure
from streamrec.core.parallel import CPU_COUNT
from streamrec.errors import OutputError, SetupError, SourceError, StoreError, UsageError
from streamrec.values import Event, Outage
from streamrec.watching.watcher import Watcher

logger = logging.getLogger(__name__)

MAX_SOURCES = 1000
_MAX_QUEUE_LENGTH = 10_000  # hours of events; beyond it the sources block until the consumer polls

type MonitorEvent = Event | Outage | Failure


def check_source_count(source_count: int) -> None:
    if source_count > MAX_SOURCES:
        raise UsageError(
            f"At most {MAX_SOURCES} sources can be watched at once, not {source_count}."
        )


class Monitor:
    """Runs watchers inside `with`. Iterate it, or call `poll` between other work.

    A fault in one source is a `Failure`. An error of the database, the models or an output stops
    all sources.
    """

    def __init__(self, watchers: Sequence[Watcher]) -> None:
        check_source_count(len(watchers))
        self.watchers_by_id: Mapping[int, Watcher] = dict(enumerate(watchers))
        """The current watchers. `replace_watchers` assigns a new mapping."""
        self._unused_ids = itertools.count(len(watchers))
        self.running = 0
        """The number of sources that may still produce events."""
        self.is_stopped = False
        """Whether `stop` has been called, or an error has stopped all sources."""
        # None marks the end of one source.
        self._queue: queue.Queue[MonitorEvent | BaseException | None] = queue.Queue(
            _MAX_QUEUE_LENGTH
        )
        # More concurrent recordings than CPUs would use more memory without being faster.
        self._recording_slots = threading.Semaphore(CPU_COUNT)
        self._threads: dict[Watcher, threading.Thread] = {}
        self._error: BaseException | None = None
        self._failure_messages: dict[Watcher, str] = {}
        self._lock = threading.Lock()  # guards `running`, `_threads` and `_failure_messages`

    def __enter__(self) -> Self:
        with self._lock:
            for source_id in self.watchers_by_id:
                self._start_thread(source_id)
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self.stop()
        while self.running:
            self.poll()
        for thread in self._threads.values():
            thread.join()
        if self._error:
            raise self._error

    def __iter__(self) -> Iterator[MonitorEvent]:
        while self.running:
            if event := self.poll():
                yield event

    @property
    def watchers(self) -> list[Watcher]:
        return list(self.watchers_by_id.values())

    def poll(self, timeout_s: float = 0.25) -> MonitorEvent | None:
        """Return the next event, or None if a source ends or `timeout_s` expires first."""
        try:
            item = self._queue.get(timeout=timeout_s)
        except queue.Empty:
            return None
        if item is None:
            with self._lock:
                self.running -= 1
        elif isinstance(item, BaseException):  # not specific to one source, such as a full disk
            self._error = self._error or item
            self.stop()
            return None
        return item

    def stop(self) -> None:
        """Make all sources close their sightings and end. Safe from a signal handler."""
        self.is_stopped = True
        for watcher in self.watchers:
            watcher.stop()

    def get_failure(self, source_id: int) -> str | None:
        """Return the message of the error that ended a source, until it is retried or replaced."""
        watcher = self.watchers_by_id.get(source_id)
        return self._failure_messages.get(watcher) if watcher else None

    def retry_source(self, source_id: int) -> None:
        """Reconnect a source that is down now, or restart one that has failed. Thread-safe."""
        with self._lock:
            if not (watcher := self.watchers_by_id.get(source_id)):
                return  # a concurrent `replace_watchers` has removed it
            if watcher in self._failure_messages and not self.is_stopped:
                del self._failure_messages[watcher]
                self._start_thread(source_id)
            else:
                watcher.retry_connection()

    def replace_watchers(self, watchers: Sequence[Watcher]) -> None:
        """Start the new `watchers`, and stop the current ones that are not among them.

        A new watcher takes the id of a stopped one with the same label. Call this inside `with`,
        from any thread.
        """
        check_source_count(len(watchers))
        with self._lock:
            current_ids = {watcher: key for key, watcher in self.watchers_by_id.items()}
            removed_watchers = current_ids.keys() - set(watchers)
            free_ids = {old.camera.display_label: current_ids[old] for old in removed_watchers}
            watchers_by_id = {}
            for watcher in watchers:
                source_id = current_ids.get(watcher)
                if source_id is None:
                    source_id = free_ids.pop(watcher.camera.display_label, None)
                watchers_by_id[next(self._unused_ids) if source_id is None else source_id] = watcher
            self.watchers_by_id = watchers_by_id
            for watcher in removed_watchers:
                watcher.stop()
                self._failure_messages.pop(watcher, None)
            self._threads = {
                watcher: thread for watcher, thread in self._threads.items() if thread.is_alive()
            }
            for source_id, watcher in watchers_by_id.items():
                if watcher not in current_ids and not self.is_stopped:
                    self._start_thread(source_id, self._find_predecessors(watcher))

    def _find_predecessors(self, watcher: Watcher) -> list[threading.Thread]:
        """Return the threads of removed watchers that still hold the device or the label."""
        camera, current_watchers = watcher.camera, set(self.watchers)
        return [
            thread
            for other, thread in self._threads.items()
            if other not in current_watchers
            and (
                other.camera.source == camera.source
                or other.camera.display_label == camera.display_label
            )
        ]

    def _start_thread(self, source_id: int, predecessors: Sequence[threading.Thread] = ()) -> None:
        watcher = self.watchers_by_id[source_id]
        thread = threading.Thread(
            target=self._run_watcher,
            args=[source_id, watcher, predecessors],
            name="watch",
            daemon=True,
        )
        thread.start()
        self._threads[watcher] = thread
        self.running += 1

    def _run_watcher(
        self, source_id: int, watcher: Watcher, predecessors: Sequence[threading.Thread]
    ) -> None:
        # Report only the type of an unexpected exception: its message may contain a URL.
        try:
            for thread in predecessors:
                thread.join()
            with self._recording_slots if watcher.camera.file_path else nullcontext():
                for event in watcher.iter_events():
                    self._queue.put(event)
        except (SourceError, UsageError) as error:
            self._report_failure(source_id, watcher, error)
        except (StoreError, SetupError, OutputError, SystemExit, KeyboardInterrupt) as error:
            logger.warning("Source %d raised %s; stopping all", source_id, type(error).__name__)
            self._queue.put(error)
        except Exception as cause:
            failure = SourceError(
                f"{watcher.camera.display_label} failed with {type(cause).__name__}."
            )
            failure.__cause__ = cause
            self._report_failure(source_id, watcher, failure)
        finally:
            self._queue.put(None)

    def _report_failure(
        self, source_id: int, watcher: Watcher, error: SourceError | UsageError
    ) -> None:
        logger.warning("Source %d failed with %s", source_id, type(error).__name__)
        with self._lock:
            if self.watchers_by_id.get(source_id) is watcher:
                self._failure_messages[watcher] = str(error)
        self._queue.put(Failure(watcher.camera, error))
