from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller

from streamrec.outputs.alerts import AlertPlan, Alerts
from streamrec.store import outbox, people
from tests.support.rtsp import find_free_port
from tests.support.waiting import wait_until


class MessageCollector(list):
    async def handle_DATA(self, _server, _session, envelope):  # noqa: N802
        self.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


@pytest.fixture
def smtp_server():
    server = Controller(MessageCollector(), "127.0.0.1", find_free_port())
    server.start()
    yield server
    server.stop()


def test_email_has_plain_text_and_the_face(store, watcher, smtp_server):
    people.rename_person(store, "Ada", "<b>Zoë")
    query = "smtp=127.0.0.1&from=door@example.org&to=me@example.org"
    plan = AlertPlan(notify=[f"mailto://127.0.0.1:{smtp_server.port}?{query}"])
    channel_key = plan.parse_addresses()[0].channel_key
    with Alerts(store, plan) as alerts:
        watcher.emit_sighting(alerts, "<b>Zoë")
        wait_until(lambda: smtp_server.handler)
        wait_until(lambda: not outbox.count_pending_alerts(store, channel_key))
    (message,) = smtp_server.handler
    assert message["Subject"] == "<b>Zoë at door"
    assert message.get_body(("html",)) is None
    assert message.get_body(("plain",)).get_content().startswith("<b>Zoë arrived at door")
    (image,) = [part for part in message.walk() if part.get_content_type() == "image/jpeg"]
    assert image.get_content().startswith(b"\xff\xd8")
