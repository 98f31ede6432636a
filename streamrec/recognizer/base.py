"""The state that all methods of `Recognizer` share: the database and the loaded models."""

import threading
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self
from weakref import WeakSet

from streamrec.core.dependencies import translate_import_errors
from streamrec.core.models import ModelCallbacks
from streamrec.core.settings import Settings
from streamrec.store import maintenance
from streamrec.store.database import Store
from streamrec.values import Event, Outage

if TYPE_CHECKING:
    from streamrec.recognition.engine import Engine


class RecognizerBase:
    def __init__(
        self,
        path: Path,
        settings: Settings,
        *,
        create: bool = True,
        callbacks: ModelCallbacks | None = None,
    ) -> None:
        self.settings = settings
        self._callbacks = callbacks
        self.store = Store(path, create=create)
        self._engine: Engine | None = None
        self._engine_lock, self._clustering_lock = threading.Lock(), threading.Lock()
        self._event_iterators: WeakSet[Generator[Event | Outage]] = WeakSet()
        self.run_maintenance()

    def close(self) -> None:
        """Close unfinished `watch` and `events` iterators, then the database."""
        for event_iterator in list(self._event_iterators):
            with suppress(ValueError):  # the generator is executing on another thread
                event_iterator.close()
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def prepare(self) -> Settings:
        """Load the models now instead of on first use. Return the settings without `auto`."""
        return self._get_engine().settings

    def run_maintenance(self) -> None:
        """Erase expired faces now. Opening and querying the database also do this."""
        maintenance.run_maintenance(self.store)

    def _get_engine(self) -> Engine:
        with self._engine_lock, translate_import_errors():
            if self._engine is None:
                from streamrec.recognition.engine import Engine

                self._engine = Engine(self.store, self.settings, self._callbacks)
            return self._engine
