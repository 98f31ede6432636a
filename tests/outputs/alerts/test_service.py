from streamrec.outputs.alerts import AlertPlan, Alerts
from streamrec.store import erasure, outbox, people
from tests.support.receivers import make_alert_pairs, summarize_alerts
from tests.support.rows import query_column, read_database_bytes
from tests.support.rtsp import PASSWORD
from tests.support.waiting import wait_until


def test_queued_alerts_survive_a_restart_and_reflect_rename_and_forget(
    store, watcher, webhook, database_path
):
    with Alerts(store, AlertPlan([webhook.url], cooldown_s=0)) as alerts:
        watcher.emit_update(alerts, "arrived", 1, end_s=10)
        wait_until(lambda: query_column(store, "SELECT id FROM outbox"))
        watcher.emit_update(alerts, "left", 1, "Grace")
        watcher.emit_sighting(alerts, "Ada")
        watcher.emit_sighting(alerts, candidate="Grace")
    people.rename_person(store, "Ada", "Ada L.")
    erasure.forget_person(store, "Grace")
    database_bytes = read_database_bytes(database_path)
    assert b"Grace" not in database_bytes and PASSWORD.encode() not in database_bytes
    with Alerts(store, AlertPlan([webhook.start_server().url])):
        pass
    assert summarize_alerts(webhook.alerts) == make_alert_pairs("Ada L.", None)
    assert (webhook.alerts[-1]["candidate"], webhook.alerts[-1]["score"]) == (None, None)


def test_departure_is_sent_after_a_crash(store, watcher, webhook):
    with Alerts(store, AlertPlan([webhook.start_server().url])) as alerts:
        watcher.emit_update(alerts, "named", 1, "Ada")
    watcher.emit_update(None, "seen", 1, "Ada", end_s=7)
    watcher.run_writer.end_run(complete=False)
    with Alerts(store, AlertPlan([webhook.url])):
        pass
    assert summarize_alerts(webhook.alerts) == make_alert_pairs("Ada")
    assert webhook.alerts[1]["end_s"] == 7


def test_full_outbox_drops_the_oldest_alerts(store, watcher, webhook, monkeypatch):
    monkeypatch.setattr(outbox, "MAX_QUEUE_LENGTH", 6)
    messages = []
    with Alerts(store, AlertPlan([webhook.url], cooldown_s=0), messages.append) as alerts:
        for start_s in range(10):
            watcher.emit_sighting(alerts, "Ada", start_s)
    with Alerts(store, AlertPlan([webhook.start_server().url])):
        pass
    assert [alert["start_s"] for alert in webhook.alerts] == [7, 7, 8, 8, 9, 9]
    assert sum("dropped" in message for message in messages) == 1


def test_old_alerts_expire_without_a_configured_channel(store, watcher, webhook, cli):
    with Alerts(store, AlertPlan([webhook.url])) as alerts:
        watcher.emit_sighting(alerts, "Ada")
    with store.write_transaction() as db:
        db.execute("UPDATE outbox SET queued_at = date('now', '-31 days') WHERE kind = 'arrived'")
    cli("people")
    assert query_column(store, "SELECT kind FROM outbox") == ["left"]
