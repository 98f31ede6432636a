import pytest

from streamrec.store.runs import RunWriter
from streamrec.values import Event
from tests.support.receivers import MosquittoServer, WebhookServer
from tests.support.rows import enroll_person, get_person_ids, make_snapshot


@pytest.fixture(autouse=True)
def _short_intervals(monkeypatch):
    monkeypatch.setattr("streamrec.outputs.alerts.delivery.INITIAL_RETRY_DELAY_S", 0.02)
    monkeypatch.setattr("streamrec.outputs.alerts.delivery.POLL_INTERVAL_S", 0.02)
    monkeypatch.setattr("streamrec.outputs.alerts.service._IDLE_POLL_INTERVAL_S", 0.1)


@pytest.fixture
def webhook():
    """A webhook server that is not yet started."""
    yield (server := WebhookServer())
    server.stop_server()


@pytest.fixture
def broker(tmp_path):
    """An MQTT broker that is not yet started."""
    yield (server := MosquittoServer(tmp_path))
    server.stop_server()


class FakeWatcher:
    """Stores sightings as a `Watcher` does, and passes their events to `alerts`."""

    def __init__(self, store):
        self._store, self._last_track_id = store, 100
        self.run_writer = RunWriter(store, "door", live=True)

    def emit_update(self, alerts, kind, track_id, name=None, start_s=0, end_s=1, candidate=None):
        snapshot = make_snapshot(track_id, name, candidate, start_s, end_s)
        person_ids = get_person_ids(self._store)
        sighting = self.run_writer.save_snapshot(snapshot, person_ids, in_view=kind != "left")
        if kind != "seen":
            alerts.take(Event(kind, sighting))

    def emit_sighting(self, alerts, name=None, start_s=0, candidate=None):
        """Emit all events of one 2 s sighting."""
        track_id = self._last_track_id = self._last_track_id + 1
        self.emit_update(alerts, "arrived", track_id, None, start_s, start_s, candidate)
        if name:
            self.emit_update(alerts, "named", track_id, name, start_s, start_s + 1)
        self.emit_update(alerts, "left", track_id, name, start_s, start_s + 2, candidate)


@pytest.fixture
def watcher(store):
    """A `FakeWatcher` on a store in which Ada and Grace are enrolled."""
    enroll_person(store, "Ada", 1)
    enroll_person(store, "Grace", 2)
    yield (fake_watcher := FakeWatcher(store))
    fake_watcher.run_writer.end_run(complete=True)
