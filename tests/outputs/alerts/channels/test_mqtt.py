import json
import os
import re
from contextlib import ExitStack

import pytest

from streamrec.outputs.alerts import AlertPlan, Alerts, send_test_alerts
from streamrec.store import erasure, people
from tests.support.receivers import make_alert_pairs, needs_mosquitto, summarize_alerts
from tests.support.rows import read_database_bytes
from tests.support.rtsp import PASSWORD
from tests.support.waiting import wait_until

pytestmark = needs_mosquitto


def test_discovery_and_presence_topics_match_home_assistant_format(store, watcher, broker):
    people.rename_person(store, "Ada", "a/#")
    broker.start_server()
    payloads, events = broker.subscribe_to_all()
    with Alerts(store, AlertPlan(mqtt=broker.url)) as alerts:
        watcher.emit_update(alerts, "arrived", 2)
        watcher.emit_update(alerts, "named", 1, "a/#")
        wait_until(lambda: events and payloads.get("streamrec/people/a%2F%23") == "ON")
        config_topics = [topic for topic in payloads if topic.startswith("homeassistant/")]
        for topic in config_topics:
            assert re.fullmatch(r"(?a)homeassistant(/\w+){3}/config", topic)
        configs = [json.loads(payloads[topic]) for topic in config_topics]
        assert len({config["unique_id"] for config in configs}) == 4
        states = {config["name"]: payloads.get(config["state_topic"]) for config in configs}
        assert states == {"Sighting": None, "Stranger": "OFF", "a/#": "ON", "Grace": "OFF"}
        assert {payloads[config["availability_topic"]] for config in configs} == {"online"}
        watcher.emit_update(alerts, "left", 1, "a/#")
    wait_until(lambda: payloads["streamrec/status"] == "offline")
    assert summarize_alerts(events) == make_alert_pairs("a/#")
    assert [event["event_type"] for event in events] == ["arrived", "left"]
    assert broker.subscribe_to_all()[0]["streamrec/people/a%2F%23"] == "OFF"


def test_stale_retained_names_are_cleared_immediately_or_on_reconnect(store, watcher, broker):
    broker.start_server()
    payloads, _ = broker.subscribe_to_all()
    plan = AlertPlan(mqtt=f"{broker.url}/home/door")
    with Alerts(store, plan):
        wait_until(lambda: "home/door/people/Ada" in payloads)
        people.rename_person(store, "Ada", "Lovelace")
        wait_until(
            lambda: "home/door/people/Lovelace" in payloads and "Ada" not in str(dict(payloads))
        )
    erasure.forget_person(store, "Grace")
    assert "Grace" in str(broker.subscribe_to_all()[0])
    with Alerts(store, plan):
        pass
    retained = str(broker.subscribe_to_all()[0])
    assert "Lovelace" in retained and "Grace" not in retained and "Ada" not in retained


def test_queued_alerts_are_delivered_after_a_broker_outage(
    store, watcher, broker, database_path, caplog
):
    caplog.set_level("DEBUG", "streamrec")
    messages = []
    with Alerts(store, AlertPlan(mqtt=broker.url), messages.append) as alerts:
        watcher.emit_sighting(alerts, "Ada")
    broker.start_server()
    _, events = broker.subscribe_to_all()
    wrong_password_plan = AlertPlan(mqtt=broker.url.replace(PASSWORD, PASSWORD + "x"))
    with Alerts(store, wrong_password_plan, messages.append) as alerts:
        watcher.emit_sighting(alerts, "Grace")
    assert any("not authorized" in message for message in messages)
    with Alerts(store, AlertPlan(mqtt=broker.url), messages.append):
        wait_until(lambda: len(events) == 4)
        broker.stop_server()
        broker.start_server()
        payloads, _ = broker.subscribe_to_all()
        wait_until(lambda: payloads.get("streamrec/status") == "online")
    assert summarize_alerts(events) == make_alert_pairs("Ada", "Grace")
    assert PASSWORD not in str(messages)
    assert PASSWORD.encode() not in read_database_bytes(database_path)
    assert "Connected to" in caplog.text and not re.search(f"{PASSWORD}|Ada|Grace", caplog.text)


def test_alert_denied_by_the_acl_stays_queued(store, watcher, broker, tmp_path):
    (tmp_path / "acl").write_text("user user\ntopic read #\n")
    broker.append_configuration(f"acl_file {tmp_path / 'acl'}")
    broker.start_server()
    with Alerts(store, AlertPlan(mqtt=broker.url)) as alerts:
        watcher.emit_sighting(alerts, "Ada")
        wait_until(lambda: alerts.get_destination_statuses()[0].last_error)
    (status,) = alerts.get_destination_statuses()
    assert "not authorized" in status.last_error and status.pending_count == 2


def test_broker_without_retained_messages_receives_alerts_and_pictures(store, watcher, broker):
    broker.append_configuration("retain_available false")
    broker.start_server()
    payloads, events = broker.subscribe_to_all()
    with Alerts(store, AlertPlan(mqtt=broker.url, picture="face")) as alerts:
        watcher.emit_sighting(alerts, "Ada")
        wait_until(lambda: len(events) == 2)
    assert payloads["streamrec/picture"].startswith("\xff\xd8") and "picture" not in events[0]
    assert any(topic.startswith("homeassistant/image/") for topic in list(payloads))


def test_connection_works_with_a_descriptor_above_1023(broker):
    resource = pytest.importorskip("resource")
    if resource.getrlimit(resource.RLIMIT_NOFILE)[0] < 2048:
        pytest.skip("the descriptor limit is below 2,048")
    broker.start_server()
    with ExitStack() as stack:
        for _ in range(1024):
            stack.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        (result,) = send_test_alerts(AlertPlan(mqtt=broker.url))
    assert result.error is None
