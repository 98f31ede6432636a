import pytest

from streamrec.errors import NotFoundError
from streamrec.outputs.alerts import AlertPlan, AlertRule, Alerts
from streamrec.store import erasure, people
from tests.support.receivers import make_alert_pairs, summarize_alerts
from tests.support.rows import enroll_person
from tests.support.waiting import wait_until


@pytest.mark.parametrize(
    ("filter_names", "expected_names"),
    [(["Ada"], ["Ada L."]), (["strangers"], [None]), (["Grace", "strangers"], [None, "Grace"])],
)
def test_filter_survives_a_rename(store, watcher, webhook, filter_names, expected_names):
    with Alerts(store, AlertPlan([webhook.start_server().url], who=filter_names)) as alerts:
        people.rename_person(store, "Ada", "Ada L.")
        for name in ("Ada L.", None, "Grace"):
            watcher.emit_sighting(alerts, name)
    assert summarize_alerts(webhook.alerts) == make_alert_pairs(*expected_names)


def test_filter_rejects_a_name_that_is_not_enrolled(store, webhook):
    with pytest.raises(NotFoundError, match="Adda"):
        Alerts(store, AlertPlan([webhook.url], who=["Adda"]))


@pytest.mark.parametrize("is_merged", [False, True])
def test_rule_follows_a_rename_or_merge_across_a_restart(store, watcher, webhook, is_merged):
    plan = AlertPlan([webhook.start_server().url], rules=[AlertRule(people=["Ada"])])
    Alerts(store, plan)
    new_name = "Grace" if is_merged else "Ada L."
    (people.merge_people if is_merged else people.rename_person)(store, "Ada", new_name)
    with Alerts(store, plan) as alerts:
        for name in (None, new_name):
            watcher.emit_sighting(alerts, name)
    assert summarize_alerts(webhook.alerts) == make_alert_pairs(new_name)


def test_forgotten_name_is_reported_and_matches_nobody_until_enrolled(store, watcher, webhook):
    plan, messages = AlertPlan([webhook.start_server().url], rules=[AlertRule(people=["Ada"])]), []
    with Alerts(store, plan, messages.append):
        erasure.forget_person(store, "Ada")
        wait_until(lambda: messages)
    with Alerts(store, plan, messages.append) as alerts:
        assert alerts.describe_rules()[0]["unknown_names"] == ["Ada"]
        watcher.emit_sighting(alerts, "Grace")
        enroll_person(store, "Ada", 3)
        watcher.emit_sighting(alerts, "Ada")
    assert summarize_alerts(webhook.alerts) == make_alert_pairs("Ada")
    assert len(messages) == 2 and all("'Ada', who is not enrolled" in text for text in messages)
