"""Arrival and departure alerts, delivered to webhooks, MQTT brokers and Apprise.

with Alerts(recognizer.store, AlertPlan(webhooks=[url])) as alerts:
    for event in recognizer.events(0):
        alerts.take(event)
"""

from streamrec.outputs.alerts.plan import AlertPlan
from streamrec.outputs.alerts.rules import AlertRule, parse_alert_table
from streamrec.outputs.alerts.service import Alerts
from streamrec.outputs.alerts.verification import send_test_alerts

__all__ = ["AlertPlan", "AlertRule", "Alerts", "parse_alert_table", "send_test_alerts"]
