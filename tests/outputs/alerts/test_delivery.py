import subprocess
import sys

from streamrec.outputs.alerts import AlertPlan, Alerts
from streamrec.store import erasure
from tests.support.receivers import WebhookServer, make_alert_pairs, summarize_alerts
from tests.support.rows import query_column
from tests.support.rtsp import PASSWORD
from tests.support.waiting import wait_until

WORKER_SCRIPT = """
import sys, streamrec
from streamrec.outputs.alerts import AlertPlan, Alerts
with streamrec.open(sys.argv[1]) as recognizer, Alerts(recognizer.store, AlertPlan(sys.argv[2:])):
    print(flush=True)
    sys.stdin.read()
"""


def test_queued_alerts_are_delivered_in_order_after_recovery(store, watcher, webhook):
    messages = []
    with Alerts(store, AlertPlan([webhook.url]), messages.append) as alerts:
        watcher.emit_sighting(alerts, "Ada")
        wait_until(lambda: messages)
        webhook.status_code = 503
        webhook.start_server()
        watcher.emit_sighting(alerts, "Grace")
        wait_until(lambda: len(webhook.requests) > 1)
        webhook.status_code = 200
        wait_until(lambda: len(messages) == 3)
    assert summarize_alerts(webhook.alerts) == make_alert_pairs("Ada", "Grace")
    assert "refused" in messages[0] and "status 503" in messages[1]
    assert messages[2].endswith("has resumed.")
    assert PASSWORD not in "".join(messages)


def test_erasure_of_the_queue_is_not_reported_as_recovery(store, watcher, webhook):
    messages = []
    with Alerts(store, AlertPlan([webhook.url]), messages.append) as alerts:
        watcher.emit_sighting(alerts, "Ada")
        wait_until(lambda: messages and alerts.get_destination_statuses()[0].pending_count == 2)
        erasure.forget_person(store, "Ada")
    (status,) = alerts.get_destination_statuses()  # after the final attempt
    assert (status.pending_count, len(messages)) == (0, 1)
    assert "refused" in status.last_error


def test_unresponsive_channel_blocks_neither_other_channels_nor_shutdown(store, watcher, webhook):
    unresponsive, messages = WebhookServer().start_server(), []
    unresponsive.response_gate.clear()
    plan = AlertPlan([unresponsive.url, webhook.start_server().url])
    with Alerts(store, plan, messages.append) as alerts:
        watcher.emit_sighting(alerts, "Ada")
    assert (summarize_alerts(webhook.alerts), unresponsive.alerts) == (make_alert_pairs("Ada"), [])
    label = f"http://127.0.0.1:{unresponsive.port}"
    assert messages == [f"Alerts queued for {label} until the next run: 2."]
    unresponsive.stop_server()


def test_three_processes_deliver_each_alert_once_and_in_order(
    store, watcher, webhook, database_path
):
    with Alerts(store, AlertPlan([webhook.url], cooldown_s=0)) as alerts:
        for start_s in range(40):
            watcher.emit_sighting(alerts, "Ada", start_s)
    webhook.response_gate.clear()
    command = [sys.executable, "-c", WORKER_SCRIPT, database_path, webhook.start_server().url]
    processes = [
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(3)
    ]
    for process in processes:
        process.stdout.readline()
    webhook.response_gate.set()
    wait_until(lambda: not query_column(store, "SELECT id FROM outbox"))
    for process in processes:
        process.communicate()
    alert_ids = [alert["alert"] for alert in webhook.alerts]
    assert alert_ids == sorted(set(alert_ids)) and len(alert_ids) == 80
