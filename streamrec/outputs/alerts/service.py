"""The context manager that runs the alert producer and the delivery workers."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self

from streamrec.errors import StreamrecError
from streamrec.outputs.alerts.address import Address
from streamrec.outputs.alerts.channels.factory import create_channel
from streamrec.outputs.alerts.delivery import DeliveryWorker
from streamrec.outputs.alerts.filtering import AlertFilter, format_unknown_name
from streamrec.outputs.alerts.plan import AlertPlan
from streamrec.outputs.alerts.presence import PresenceReader
from streamrec.outputs.alerts.producer import AlertProducer
from streamrec.outputs.alerts.rules import AlertRule
from streamrec.store import outbox, people, templates
from streamrec.store.database import Store
from streamrec.values import DestinationStatus, Event

logger = logging.getLogger(__name__)

SHUTDOWN_TIMEOUT_S = 5.0
"""The maximum time that `Alerts.__exit__` spends on delivery, even if all channels respond."""
_PENDING_POLL_INTERVAL_S = 0.25
"""While an open sighting may become due for an alert."""
_IDLE_POLL_INTERVAL_S = 2.0
"""Otherwise. Polling then only reports the names that are no longer enrolled."""


class Alerts:
    """Sends alerts on background threads. It is a no-op if the plan has no channel."""

    def __init__(
        self, store: Store, plan: AlertPlan, report: Callable[[str], None] = lambda _: None
    ) -> None:
        """`report` is called with a message, on any thread, when a channel fails or recovers,
        and when a name in a rule is not enrolled.
        """
        self._store = store
        self._report_status = report
        self._producer = AlertProducer(store)
        self._events: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
        self._producer_thread = threading.Thread(
            target=self._run_producer, name="alert-producer", daemon=True
        )
        self._workers: list[DeliveryWorker] = []
        self._is_running = False
        self._lock = threading.Lock()
        self._gallery_version: int | None = None  # at which the filters were resolved
        self._unknown_names: set[str] = set()
        self.plan = AlertPlan()
        self.replace_plan(plan)

    def __enter__(self) -> Self:
        with self._lock:
            self._is_running = True
            self._update_workers()
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._is_running = False
        if self._producer_thread.is_alive():
            self._events.put(None)
            self._producer_thread.join()
        for worker in self._workers:
            worker.request_shutdown()
        deadline_s = time.monotonic() + SHUTDOWN_TIMEOUT_S
        for worker in self._workers:
            worker.wait_for_shutdown(deadline_s)
            if worker.holds_lock:
                self._report_pending_alerts(worker.address)

    def take(self, event: Event) -> None:
        """Enqueue `event` without blocking. Pass events in order, from any thread."""
        if self._producer_thread.is_alive():
            self._events.put(event)

    def replace_plan(self, plan: AlertPlan) -> None:
        """Apply `plan` from any thread, and keep the cooldowns, open sightings and queued alerts.

        Raise `NotFoundError`, and change nothing, if a new name in `plan.who` or
        `plan.except_people` is not enrolled. Such a name in `plan.rules` is only reported.
        """
        with self._lock:
            self._check_new_names(plan)
            self._resolve_filters(plan)
            self.plan = plan
            self._producer.stranger_delay_s = plan.stranger_delay_s
            if self._is_running:
                self._update_workers()

    def describe_rules(self) -> list[dict[str, Any]]:
        """Return the effective rules as JSON-serializable dictionaries without credentials."""
        return [
            alert_filter.rule.build_description() | {"unknown_names": alert_filter.unknown_names}
            for alert_filter in self._producer.filters
        ]

    def get_destination_statuses(self) -> list[DestinationStatus]:
        return [worker.get_status() for worker in self._workers]

    def _check_new_names(self, plan: AlertPlan) -> None:
        new_names = {*plan.who, *plan.except_people} - {*self.plan.who, *self.plan.except_people}
        alert_filter = AlertFilter.from_rule(self._store, AlertRule(people=sorted(new_names)))
        for name in alert_filter.unknown_names:
            people.get_person_id(self._store, name)  # its error suggests a similar name

    def _resolve_filters(self, plan: AlertPlan) -> None:
        """Resolve the names in `plan`, and report each one that has become unknown."""
        version = templates.get_gallery_version(self._store)
        filters = [AlertFilter.from_rule(self._store, rule) for rule in plan.resolve_rules()]
        unknown_names = {name for alert_filter in filters for name in alert_filter.unknown_names}
        for name in sorted(unknown_names - self._unknown_names):
            self._report_status(format_unknown_name(name))
        self._producer.filters = filters
        self._gallery_version, self._unknown_names = version, unknown_names

    def _refresh_filters(self) -> None:
        """Resolve the names again if a person has been enrolled, merged or forgotten."""
        with self._lock:
            if templates.get_gallery_version(self._store) != self._gallery_version:
                self._resolve_filters(self.plan)

    def _update_workers(self) -> None:
        """Run one worker per address of the plan. An unchanged address keeps its connection."""
        addresses = self.plan.parse_addresses()
        if addresses and not self._producer_thread.is_alive():
            outbox.enqueue_abandoned_departures(self._store)
            self._producer_thread.start()
        workers = {worker.address: worker for worker in self._workers}
        self._workers = [
            workers.pop(address) if address in workers else self._start_worker(address)
            for address in addresses
        ]
        for worker in workers.values():
            worker.cancel_delivery()

    def _start_worker(self, address: Address) -> DeliveryWorker:
        channel = create_channel(address, PresenceReader(self._store, self._producer, address))
        return DeliveryWorker(self._store, address, channel, self._report_status)

    def _report_pending_alerts(self, address: Address) -> None:
        if pending_count := outbox.count_pending_alerts(self._store, address.channel_key):
            self._report_status(
                f"Alerts queued for {address.label} until the next run: {pending_count}."
            )

    @contextmanager
    def _report_errors(self) -> Iterator[None]:
        """Keep the producer's thread running: without it, all later alerts would be lost."""
        try:
            yield
        except Exception as error:
            logger.warning("Enqueuing an alert failed with %s", type(error).__name__)
            cause = error if isinstance(error, StreamrecError) else f"{type(error).__name__}."
            self._report_status(f"An alert could not be queued: {cause}")

    def _run_producer(self) -> None:
        is_pending = False
        while True:
            previous_dropped_count = self._producer.dropped_count
            event = None
            timeout_s = _PENDING_POLL_INTERVAL_S if is_pending else _IDLE_POLL_INTERVAL_S
            with suppress(queue.Empty):
                if (event := self._events.get(timeout=timeout_s)) is None:
                    return
            with self._report_errors():
                self._refresh_filters()
            with self._report_errors():
                if event:
                    self._producer.handle_event(event)
                is_pending = self._producer.poll_open_sightings()
            if event or is_pending:
                for worker in self._workers:
                    worker.request_delivery()
            if self._producer.dropped_count and not previous_dropped_count:
                logger.warning("An alert queue is full; dropping its oldest alerts")
                self._report_status("An alert queue is full; its oldest alerts are dropped.")
