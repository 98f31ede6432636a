"""Recovery of crashed runs, expiry and pending purges: on demand, or on a background thread."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakKeyDictionary

from streamrec.errors import StoreError
from streamrec.store import purge, retention, runs
from streamrec.store.database import Store

logger = logging.getLogger(__name__)

MAINTENANCE_INTERVAL_S = 10.0

_last_started_s: WeakKeyDictionary[Store, float] = WeakKeyDictionary()


def run_maintenance(store: Store) -> None:
    """Recover crashed runs and delete expired data. A `StoreError` is logged, not raised.

    The log must remain readable on a full disk; the next required write reports the error.
    """
    _last_started_s[store] = time.monotonic()
    try:
        runs.recover_crashed_runs(store)
        try:
            retention.expire_faces(store)
        finally:  # a clip that cannot be deleted must not postpone the purge
            purge.resume_due_purges(store)
    except StoreError as error:
        # The message of a StoreError contains the database path, which can contain a name.
        cause = getattr(error.__cause__, "sqlite_errorname", type(error).__name__)
        logger.warning("Database maintenance failed: %s", cause)


@contextmanager
def run_periodic_maintenance(store: Store) -> Iterator[None]:
    """Maintain `store` while the block runs. Concurrent blocks share one schedule."""
    stop_event = threading.Event()

    def run_until_stopped() -> None:
        while not stop_event.wait(MAINTENANCE_INTERVAL_S):
            if time.monotonic() - _last_started_s.get(store, 0) >= MAINTENANCE_INTERVAL_S:
                run_maintenance(store)

    thread = threading.Thread(target=run_until_stopped, name="maintenance", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()
