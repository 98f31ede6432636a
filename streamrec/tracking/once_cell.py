"""A result that is computed by whichever thread asks for it first."""

import threading
from collections.abc import Callable


class OnceCell[Result]:
    """Thread-safe. After an exception, the next call computes the result again."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._result: Result | None = None

    def get_or_compute(self, compute: Callable[[], Result]) -> Result:
        with self._lock:
            if self._result is None:
                self._result = compute()
            return self._result
