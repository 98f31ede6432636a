from datetime import UTC, datetime, timedelta

import pytest

from streamrec.errors import NotFoundError, UsageError
from streamrec.outputs.alerts import AlertPlan, AlertRule, Alerts, parse_alert_table
from tests.support.receivers import make_alert_pairs, summarize_alerts
from tests.support.rtsp import PASSWORD
from tests.support.waiting import wait_until


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("hours", "25:00-06:00"),
        ("hours", "06:00-06:00"),
        ("hours", 22),
        ("weekdays", ["someday"]),
        ("people", [1]),
        ("cooldown_s", "60"),
        ("picture", "yes"),
        ("notify", f"unknown://{PASSWORD}"),
        ("camra", "door"),
    ],
)
def test_invalid_table_names_the_key(key, value):
    with pytest.raises(UsageError, match=f"`{key}`") as error:
        parse_alert_table({key: value})
    assert PASSWORD not in str(error.value)


def test_overlapping_rules_send_one_alert_for_the_selected_people(store, watcher, webhook):
    other_day = (datetime.now(UTC) + timedelta(days=3)).strftime("%a")
    rules = [
        AlertRule(except_people=["Ada"], cameras=["door"]),
        AlertRule(people=["Grace"]),
        AlertRule(cameras=["garage"]),
        AlertRule(weekdays=[other_day]),
    ]
    with Alerts(store, AlertPlan([webhook.start_server().url], rules=rules)) as alerts:
        for name in ("Ada", "Grace", None):
            watcher.emit_sighting(alerts, name)
    assert summarize_alerts(webhook.alerts) == make_alert_pairs("Grace", None)


def test_replacing_the_plan_keeps_cooldowns_and_reports_deliveries(store, watcher, webhook):
    urls = [webhook.start_server().url]
    with Alerts(store, AlertPlan()) as alerts:
        alerts.replace_plan(AlertPlan(urls, who=["Ada"]))
        with pytest.raises(NotFoundError):
            alerts.replace_plan(AlertPlan(urls, who=["Adda"]))
        watcher.emit_sighting(alerts, "Ada")
        wait_until(lambda: alerts.get_destination_statuses()[0].last_delivered_at)
        alerts.replace_plan(AlertPlan(rules=[AlertRule(webhooks=urls)]))
        watcher.emit_sighting(alerts, "Ada", 10)
        watcher.emit_sighting(alerts, "Grace", 10)
        assert PASSWORD not in str([alerts.describe_rules(), alerts.get_destination_statuses()])
    assert summarize_alerts(webhook.alerts) == make_alert_pairs("Ada", "Grace")
