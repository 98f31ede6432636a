"""Thread-based parallelism. It scales because the native kernels release the GIL."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import lru_cache

import cv2
from threadpoolctl import ThreadpoolController

CPU_COUNT = os.process_cpu_count() or 1
_MAX_THREADS = 8  # each thread holds a decoded image, and more of them contend for the GIL

_shared_executor = ThreadPoolExecutor(min(max(CPU_COUNT - 1, 1), 3), "streamrec-worker")


@lru_cache(maxsize=1)
def _find_thread_pools(_module_count: int) -> ThreadpoolController:
    """Search the loaded libraries, which takes 2 ms, again only after an import."""
    return ThreadpoolController()


class _LibraryThreadLimit:
    """A reference-counted, process-wide limit of one thread for BLAS and OpenCV."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._reference_count = 0
        self._restore_stack = ExitStack()

    def add_reference(self) -> None:
        with self._lock:
            if not self._reference_count:
                thread_pools = _find_thread_pools(len(sys.modules))
                self._restore_stack.enter_context(thread_pools.limit(limits=1, user_api="blas"))
                self._restore_stack.callback(cv2.setNumThreads, cv2.getNumThreads())
                cv2.setNumThreads(1)
            self._reference_count += 1

    def remove_reference(self) -> None:
        with self._lock:
            self._reference_count -= 1
            if not self._reference_count:
                self._restore_stack.close()


_library_thread_limit = _LibraryThreadLimit()


@contextmanager
def limit_library_threads() -> Iterator[None]:
    """Restrict BLAS and OpenCV to the calling thread inside the block.

    Their thread pools busy-wait between short calls and take CPU time from streamrec's threads.
    The setting is process-wide, so the last block to exit restores it.
    """
    _library_thread_limit.add_reference()
    try:
        yield
    finally:
        _library_thread_limit.remove_reference()


def map_in_order[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Generator[Result]:
    """Apply `function` on all cores and yield results in order, with bounded read-ahead."""
    thread_count = min(CPU_COUNT, _MAX_THREADS)
    pending: deque[Future[Result]] = deque()
    with limit_library_threads(), ThreadPoolExecutor(thread_count, "streamrec") as executor:
        try:
            for item in items:
                pending.append(executor.submit(function, item))
                if len(pending) > 4 * thread_count:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            executor.shutdown(cancel_futures=True)


def map_with_idle_workers[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result]:
    """Apply `function` to a few items that take 1-2 ms each, and return the results in order.

    Shared workers start from the last item and the calling thread from the first. The caller
    runs every task that no worker has started, so it never waits for a worker to become idle.
    """
    futures: list[Future[Result]] = []
    if CPU_COUNT > 1:
        futures = [_shared_executor.submit(function, item) for item in items[:0:-1]][::-1]
    local_results = [function(item) for item in items[: len(items) - len(futures)]]
    return local_results + [
        function(item) if future.cancel() else future.result()
        for item, future in zip(items[len(local_results) :], futures, strict=True)
    ]


def run_on_idle_worker[Item](function: Callable[[Item], object], item: Item) -> None:
    """Fill a cache in the background. The caller repeats the call for the result or its error."""
    if CPU_COUNT > 1:
        _shared_executor.submit(function, item)
