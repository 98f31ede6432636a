"""Database writes that do not block the thread that reads a live source."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait

MAX_PENDING_WRITES = 2000
"""Beyond this many, the caller waits, which bounds the memory of queued face samples."""

_WRITE_WAIT_S = 0.05  # an uncontended write ends within it, so its events are not delayed


class WriteQueue[Result]:
    """Runs writes in order, and returns their results in order. Use it from one thread.

    Without `is_background`, a write runs on the caller's thread: a recording loses no frames by
    waiting for the write lock.
    """

    def __init__(self, *, is_background: bool) -> None:
        self._executor = ThreadPoolExecutor(1, "write") if is_background else None
        self._pending: deque[Future[Sequence[Result]]] = deque()

    @property
    def pending_count(self) -> int:
        return len(self._pending)

    def submit_write(self, write: Callable[[], Sequence[Result]]) -> None:
        if self._executor is None:
            future = Future[Sequence[Result]]()
            future.set_result(write())
        else:
            future = self._executor.submit(write)
            if not self._pending:
                wait([future], _WRITE_WAIT_S)
        self._pending.append(future)

    def iter_results(self, *, wait_for_all: bool = False) -> Iterator[Result]:
        """Yield the results of completed writes, and raise the exception of a failed one."""
        while self._pending and (
            wait_for_all or self._pending[0].done() or len(self._pending) > MAX_PENDING_WRITES
        ):
            yield from self._pending.popleft().result()

    def close(self) -> None:
        """Wait for the pending writes, and discard their results."""
        if self._executor:
            self._executor.shutdown()
