"""Detection of changes to a file by polling, which also works on network and container mounts."""

import time
from pathlib import Path

CHECK_INTERVAL_S = 0.5


class FileChangeDetector:
    """The first result is a change, because the file may have changed since it was read."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._next_check_s = 0.0
        self._last_signature: tuple[int, ...] | None = None
        self._reported_signature: tuple[int, ...] | None = None

    def poll_change(self) -> bool:
        """Return True once per change, when two consecutive checks have found the same state.

        The delay skips the empty or partial file that an editor leaves while it saves.
        """
        if time.monotonic() < self._next_check_s:
            return False
        self._next_check_s = time.monotonic() + CHECK_INTERVAL_S
        previous_signature, self._last_signature = self._last_signature, self._read_signature()
        if previous_signature == self._last_signature != self._reported_signature:
            self._reported_signature = self._last_signature
            return True
        return False

    def _read_signature(self) -> tuple[int, ...]:
        try:
            status = self._path.stat()
        except OSError:
            return ()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
