from base64 import b64encode

from streamrec.outputs.alerts import AlertPlan, Alerts
from streamrec.outputs.alerts.channels.webhook import parse_retry_after
from tests.support.receivers import WebhookServer, make_alert_pairs, summarize_alerts
from tests.support.rtsp import PASSWORD
from tests.support.samples import HOPPER
from tests.support.scenes import write_clip
from tests.support.waiting import wait_until


def test_watch_posts_alerts_for_an_enrolled_person_and_a_stranger(cli, webhook, tmp_path):
    video_path = write_clip(tmp_path / "a.mp4", (2, "Grace"), (4,), (2, None, "Eileen"))
    cli("enroll", "Grace", HOPPER)
    result = cli("watch", video_path, "--json", "--webhook", webhook.start_server().url)
    assert (result.exit_code, result.stderr) == (0, "")
    assert summarize_alerts(webhook.alerts) == make_alert_pairs("Grace", None)
    assert [alert | {"alert": 0} for alert in webhook.alerts[1::2]] == [
        {"alert": 0, "event": "left"} | record for record in result.records
    ]
    authorization = "Basic " + b64encode(f"user:{PASSWORD}".encode()).decode()
    assert set(webhook.requests) == {(f"/hooks/{PASSWORD}?key={PASSWORD}", authorization)}


def test_redirect_is_not_followed(store, watcher, webhook):
    redirect_target, messages = WebhookServer().start_server(), []
    webhook.status_code, webhook.location = 307, redirect_target.url
    with Alerts(store, AlertPlan([webhook.start_server().url]), messages.append) as alerts:
        watcher.emit_sighting(alerts, "Ada")
    redirect_target.stop_server()
    assert redirect_target.requests == [] and "redirect" in messages[0]


def test_rejected_alert_does_not_block_the_queue(store, watcher, webhook):
    webhook.status_code, messages = 400, []
    with Alerts(store, AlertPlan([webhook.start_server().url]), messages.append) as alerts:
        watcher.emit_sighting(alerts, "Ada")
        wait_until(lambda: len(messages) == 2)
        webhook.status_code = 200
        watcher.emit_sighting(alerts, "Grace")
    assert summarize_alerts(webhook.alerts) == make_alert_pairs("Grace")


def test_no_request_is_sent_before_retry_after(store, watcher, webhook):
    webhook.status_code, webhook.retry_after, messages = 429, "600", []
    with Alerts(store, AlertPlan([webhook.start_server().url]), messages.append) as alerts:
        watcher.emit_sighting(alerts, "Ada")
        wait_until(lambda: messages)
        watcher.emit_sighting(alerts, "Grace")
    assert len(webhook.requests) == 1


def test_retry_after_is_parsed_and_limited():
    headers = ("7", "soon", "-1", "Sun, 06 Nov 1994 08:49:37 GMT", "Fri, 01 Jan 2100 00:00:00 GMT")
    assert list(map(parse_retry_after, headers)) == [7, 0, 0, 0, 3600]
