"""The thread that decodes ahead of the consumer, and the bounded queue between them."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress

from streamrec.values import Frame, Lost

MAX_QUEUE_BYTES = 128 * 2**20
"""Twenty 1080p frames: enough to continue decoding while the consumer loads its models."""

_MAX_QUEUE_LENGTH = 256
_POLL_INTERVAL_S = 0.25
_LIVE_JOIN_TIMEOUT_S = 1.0
_FILE_NICE_INCREMENT = 10
"""A file's producer has a backlog, so it should use the time in which the consumer leaves a core
idle. Only Linux has a priority per thread."""


class FramePrefetcher:
    """Runs a frame generator on its own thread, and passes on its items and its exception.

    For a file, the producer blocks while the queue is full. For a live source, the newest frame
    replaces the one that the consumer has not yet taken.
    """

    def __init__(self, live: bool) -> None:
        self.stopped = False
        self.live = live
        self._queue: deque[Frame | Lost] = deque()
        self._producer_ended = False
        self._retry_requested = False
        self._error: Exception | None = None
        self._thread: threading.Thread | None = None
        # Its lock is reentrant, unlike an Event's or a Queue's, so a signal handler may acquire it.
        self._condition = threading.Condition()

    def start_producer(self, items: Generator[Frame | Lost]) -> None:
        self._thread = threading.Thread(
            target=self._run_producer, args=[items], name="capture", daemon=True
        )
        self._thread.start()

    def __iter__(self) -> Iterator[Frame | Lost]:
        while True:
            with self._condition:
                self._wait_until(lambda: bool(self._queue) or self._producer_ended)
                if self.stopped:
                    return
                if not self._queue:
                    break
                item = self._queue.popleft()
                self._condition.notify_all()
            yield item
        if self._error:
            raise self._error

    def wait_for_stop(self, timeout_s: float) -> None:
        """Sleep on the producer's thread for `timeout_s`, or until `request_stop` is called."""
        with self._condition:
            self._condition.wait_for(lambda: self.stopped, timeout_s)

    def wait_for_retry(self, timeout_s: float) -> None:
        """Like `wait_for_stop`, but also return when `request_retry` is called."""
        with self._condition:
            self._condition.wait_for(lambda: self.stopped or self._retry_requested, timeout_s)
            self._retry_requested = False

    def request_retry(self) -> None:
        with self._condition:
            self._retry_requested = True
            self._condition.notify_all()

    def request_stop(self) -> None:
        with self._condition:
            self.stopped = True
            self._condition.notify_all()

    def close(self) -> None:
        self.request_stop()
        if self._thread and self._thread is not threading.current_thread():
            # A read from an unresponsive camera cannot be interrupted. To keep Ctrl-C fast, leave
            # that thread to its read timeout, after which it closes the source and exits.
            self._thread.join(_LIVE_JOIN_TIMEOUT_S if self.live else None)
        with self._condition:
            self._queue.clear()

    def _run_producer(self, items: Generator[Frame | Lost]) -> None:
        if sys.platform == "linux" and not self.live:
            with suppress(PermissionError):  # a sandbox can forbid the system call
                os.nice(_FILE_NICE_INCREMENT)
        try:
            with closing(items):
                for item in items:
                    self._enqueue_item(item)
                    if self.stopped:
                        break
        except Exception as error:
            self._error = error
        finally:
            with self._condition:
                self._producer_ended = True
                self._condition.notify_all()

    def _enqueue_item(self, item: Frame | Lost) -> None:
        with self._condition:
            capacity = _MAX_QUEUE_LENGTH
            if isinstance(item, Frame):
                capacity = min(capacity, max(2, MAX_QUEUE_BYTES // item.image.nbytes))
                if self.live and self._queue and isinstance(self._queue[-1], Frame):
                    self._queue.pop()
            self._wait_until(lambda: len(self._queue) < capacity)
            self._queue.append(item)
            self._condition.notify_all()

    def _wait_until(self, predicate: Callable[[], bool]) -> None:
        # Poll, because a signal handler can call `request_stop` between the test and the wait.
        while not (self.stopped or predicate()):
            self._condition.wait(_POLL_INTERVAL_S)
