from base64 import b64decode

import pytest

from streamrec.capture.images import load_image
from streamrec.outputs.alerts import AlertPlan, Alerts
from tests.support.receivers import make_alert_pairs, summarize_alerts
from tests.support.scenes import make_frames, write_clip
from tests.support.waiting import wait_until


def test_stranger_alert_follows_the_delay_and_precedes_a_later_name(store, watcher, webhook):
    with Alerts(store, AlertPlan([webhook.start_server().url])) as alerts:
        watcher.emit_update(alerts, "arrived", 1)
        watcher.emit_update(alerts, "seen", 1, end_s=9)
        watcher.emit_sighting(alerts, "Ada")
        wait_until(lambda: len(webhook.alerts) >= 2)
        watcher.emit_update(alerts, "seen", 1, end_s=10)
        wait_until(lambda: len(webhook.alerts) >= 3)
        watcher.emit_update(alerts, "named", 1, "Grace", end_s=20)
        watcher.emit_update(alerts, "left", 1, "Grace", end_s=30)
    assert summarize_alerts(webhook.alerts) == make_alert_pairs("Ada", None, "Grace")


def test_cooldown_applies_per_person(store, watcher, webhook):
    with Alerts(store, AlertPlan([webhook.start_server().url], cooldown_s=60)) as alerts:
        for name, start_s in (("Ada", 0), ("Grace", 10), ("Ada", 59), ("Ada", 60)):
            watcher.emit_sighting(alerts, name, start_s)
    assert summarize_alerts(webhook.alerts) == make_alert_pairs("Ada", "Grace", "Ada")
    assert webhook.alerts[-1]["start_s"] == 60


def test_withdrawn_name_does_not_suppress_the_real_arrival(store, watcher, webhook):
    with Alerts(store, AlertPlan([webhook.start_server().url])) as alerts:
        watcher.emit_update(alerts, "named", 1, "Ada")
        watcher.emit_update(alerts, "named", 2, "Ada", start_s=2, end_s=3)
        watcher.emit_update(alerts, "named", 3, "Grace")
        wait_until(lambda: len(webhook.alerts) == 2)
        watcher.emit_update(alerts, "seen", 1, None, end_s=3)
        wait_until(lambda: len(webhook.alerts) == 3)
    assert (webhook.alerts[2]["name"], webhook.alerts[2]["start_s"]) == ("Ada", 2)


def test_each_stranger_is_announced_early_and_once_unless_dismissed(recognizer, webhook):
    def collect_arrivals(*segments):
        webhook.alerts.clear()
        with Alerts(recognizer.store, AlertPlan([webhook.url], picture="frame")) as alerts:
            for event in recognizer.events(make_frames(*segments)):
                alerts.take(event)
        return [alert for alert in webhook.alerts if alert["event"] == "arrived"]

    webhook.start_server()
    first, second = collect_arrivals((3, "Grace"), (4,), (2, "Eileen"), (4,), (2, "Grace"))
    assert first["end_s"] < 1 and second["start_s"] == pytest.approx(7, abs=0.5)
    assert load_image(b64decode(first["picture"])).shape == (240, 480, 3)
    recognizer.group_strangers()
    recognizer.dismiss(recognizer.sighting(first["id"]).stranger)
    (arrival,) = collect_arrivals((2, "Grace"), (4,), (2, "Eileen"))
    assert arrival["start_s"] > 5


def test_recording_is_announced_once_per_destination(cli, webhook, tmp_path):
    video_path, url = write_clip(tmp_path / "a.mp4", (1, "Grace")), webhook.start_server().url
    for suffix, expected_count in (("", 2), ("", 2), ("2", 4)):
        assert cli("watch", video_path, "--webhook", url + suffix).exit_code == 0
        assert len(webhook.alerts) == expected_count
