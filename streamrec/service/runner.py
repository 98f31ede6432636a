"""The running service: cameras and alerts that follow a configuration file."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Self

from streamrec.capture.cameras import Camera
from streamrec.errors import StreamrecError, UsageError
from streamrec.outputs.alerts import AlertPlan, Alerts
from streamrec.service.configuration import Configuration, parse_configuration
from streamrec.service.file_changes import FileChangeDetector
from streamrec.service.server_settings import ServerSettings
from streamrec.service.toml_tables import MAX_FILE_BYTES, prefix_errors, read_toml_text
from streamrec.values import Box, Event

if TYPE_CHECKING:
    from streamrec.recognizer import Recognizer
    from streamrec.watching.monitor import MonitorEvent
    from streamrec.watching.watcher import FrameResult, Watcher

logger = logging.getLogger(__name__)


class Service:
    """Watches cameras and sends alerts inside `with`. Iterate it, or call `poll` repeatedly."""

    def __init__(
        self,
        recognizer: Recognizer,
        configuration: Configuration,
        *,
        path: Path | None = None,
        report: Callable[[str], None] = lambda _: None,
        on_view: Callable[[FrameResult], None] | None = None,
        alert_plan: AlertPlan | None = None,
        apply_overrides: Callable[[Configuration], Configuration] = lambda unchanged: unchanged,
    ) -> None:
        """`path` is the file that `configuration` was read from; its changes are then applied.

        `report` receives messages about reloads and alert destinations, on any thread. The rules
        are added to `alert_plan`. `apply_overrides` transforms each version of the file, and
        rejects one by raising `UsageError`.
        """
        self.path = path
        self.configuration = apply_overrides(configuration)
        """The configuration in effect."""
        self.loaded_at = datetime.now(UTC)
        self.reload_error: str | None = None
        """The reason why the file's current content is not in effect."""
        self.on_server_change: Callable[[ServerSettings], None] = lambda _: None
        """Applies new server settings, or rejects them by raising a `StreamrecError`."""
        self._file_configuration = configuration
        self._recognizer, self._report, self._on_view = recognizer, report, on_view
        self._base_plan, self._apply_overrides = alert_plan or AlertPlan(), apply_overrides
        self._change_detector = FileChangeDetector(path) if path else None
        self._lock = threading.Lock()  # serializes reloads and saves
        self.alerts = Alerts(recognizer.store, self._build_plan(self.configuration), report)
        self.monitor = recognizer.monitor(
            self.configuration.cameras, on_view=on_view, clips=self.configuration.clips
        )

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(self.alerts)
            stack.enter_context(self.monitor)
            stack.callback(self._drain_events)
            self._exit_stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._exit_stack.close()

    def __iter__(self) -> Iterator[MonitorEvent]:
        """Yield events until `stop` is called, even while no camera is running."""
        while self.is_running:
            if event := self.poll():
                yield event

    @property
    def is_running(self) -> bool:
        return bool(self.monitor.running) or not self.monitor.is_stopped

    def stop(self) -> None:
        """Close the open sightings and end the iteration. Safe from a signal handler."""
        self.monitor.stop()

    def poll(self, timeout_s: float = 0.25) -> MonitorEvent | None:
        """Apply any change of the file, then pass the next event to the alerts and return it."""
        detector = self._change_detector
        if detector and not self.monitor.is_stopped and detector.poll_change():
            self.reload_configuration()
        event = self.monitor.poll(timeout_s)
        if isinstance(event, Event):
            self.alerts.take(event)
        return event

    def reload_configuration(self) -> None:
        """Apply the file now. If that fails, set `reload_error` and change nothing else."""
        with self._lock:
            try:
                path = self._require_path()
                text = read_toml_text(path)
                configuration = parse_configuration(text, path)
                if configuration == self._file_configuration and not self.reload_error:
                    return
                if not text.strip():
                    # A failed save or copy leaves an empty file, which would stop every camera.
                    raise UsageError(f"{path} is empty.")
                self._apply_configuration(configuration)
            except StreamrecError as error:
                logger.warning("Reloading the configuration failed with %s", type(error).__name__)
                self.reload_error = str(error)
                self._report(f"The previous configuration stays in effect. {error}")
            else:
                self._report(f"Reloaded {self.path}.")

    def can_save_ignore_zones(self, camera: Camera) -> bool:
        return self._find_camera_index(camera) is not None

    def save_ignore_zones(self, camera: Camera, zones: Sequence[Box]) -> None:
        """Write the `ignore` key of `camera` to the file, and apply it. Thread-safe."""
        from streamrec.service.editing import replace_ignore_zones, write_atomically

        with self._lock:
            camera_index = self._find_camera_index(camera)
            if camera_index is None:
                raise UsageError(
                    f"Ignore zones cannot be saved for {camera.display_label}: it must have "
                    "exactly one [[camera]] table in a configuration file."
                )
            path = self._require_path()
            text = read_toml_text(path)
            if parse_configuration(text, path) != self._file_configuration:
                raise UsageError(
                    f"{path} has changes that are not in effect. "
                    f"{self.reload_error or 'Save the zones again after it is reloaded.'}"
                )
            text = replace_ignore_zones(text, camera_index, zones)
            if len(text.encode("utf-8-sig")) > MAX_FILE_BYTES:
                raise UsageError(f"With {len(zones)} zones, {path} would be over 1 MB.")
            configuration = parse_configuration(text, path)
            write_atomically(path, text)
            self._apply_configuration(configuration)

    def _require_path(self) -> Path:
        if self.path is None:
            raise UsageError("The service has no configuration file.")
        return self.path

    def _find_camera_index(self, camera: Camera) -> int | None:
        """Return the index of `camera` among the file's enabled cameras, if it is unique."""
        indices = [
            index
            for index, other in enumerate(self._file_configuration.cameras)
            if (other.source, other.label) == (camera.source, camera.label)
        ]
        return indices[0] if self.path and len(indices) == 1 else None

    def _apply_configuration(self, file_configuration: Configuration) -> None:
        """Apply all of `file_configuration`, or raise and leave the current one in effect."""
        configuration = self._apply_overrides(file_configuration)
        watchers = self._select_watchers(configuration)
        with ExitStack() as rollback:
            if configuration.alert_rules != self.configuration.alert_rules:
                self.alerts.replace_plan(self._build_plan(configuration))
                rollback.callback(self.alerts.replace_plan, self._build_plan(self.configuration))
            if configuration.server != self.configuration.server:
                self.on_server_change(configuration.server)
            rollback.pop_all()
        self.monitor.replace_watchers(watchers)
        self.configuration, self._file_configuration = configuration, file_configuration
        self.loaded_at, self.reload_error = datetime.now(UTC), None
        logger.info("Applied a configuration with %d cameras", len(watchers))

    def _select_watchers(self, configuration: Configuration) -> list[Watcher]:
        """Return the running watcher of each unchanged camera, and a new one for each other."""
        from streamrec.watching.monitor import check_source_count  # imports NumPy

        check_source_count(len(configuration.cameras))
        has_same_clips = configuration.clips == self.configuration.clips
        reusable_watchers = self.monitor.watchers
        watchers = []
        for camera in configuration.cameras:
            watcher = next((old for old in reusable_watchers if old.camera == camera), None)
            if watcher and (has_same_clips or camera.file_path):  # recordings have no clips
                reusable_watchers.remove(watcher)
            else:
                watcher = self._recognizer.create_watcher(
                    camera, on_view=self._on_view, clips=configuration.clips
                )
            watchers.append(watcher)
        return watchers

    def _build_plan(self, configuration: Configuration) -> AlertPlan:
        rules = (*self._base_plan.rules, *configuration.alert_rules)
        with prefix_errors("[[alert]]"):
            return replace(self._base_plan, rules=rules)

    def _drain_events(self) -> None:
        """Stop the cameras, and pass the departures of their open sightings to the alerts."""
        self.stop()
        while self.is_running:
            self.poll()
