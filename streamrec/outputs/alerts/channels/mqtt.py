"""The MQTT channel: publishes alerts, and synchronizes retained topics with the database."""

import hashlib
import json
import logging
import socket
from base64 import b64decode
from typing import Any

from streamrec.outputs.alerts.address import ChannelAddress
from streamrec.outputs.alerts.channels.mqtt_connection import MqttConnection, PublishDeniedError
from streamrec.outputs.alerts.presence import PresenceReader
from streamrec.outputs.alerts.topics import MqttTopics

logger = logging.getLogger(__name__)


class MqttChannel:
    def __init__(self, address: ChannelAddress, presence: PresenceReader | None) -> None:
        """Without `presence`, the channel publishes only alerts, and changes no state topic."""
        self._address = address
        self._presence = presence
        self._topics = MqttTopics(address.url_parts.path.strip("/") or "streamrec")
        self._connection: MqttConnection | None = None

    def maintain_connection(self) -> None:
        """Connect if necessary, and update the retained topics."""
        connection = self._connection or self._open_connection()
        connection.process_packets()
        if not (presence := self._presence):
            return
        expected_payloads = self._topics.build_retained_payloads(
            presence.get_sensor_names(), presence.get_present_ids(), presence.has_pictures()
        )
        retained_payloads = connection.retained_payloads
        for topic, payload in expected_payloads.items():
            if retained_payloads.get(topic) != payload:
                self._publish_optional_message(topic, payload, retain=True)
                retained_payloads[topic] = payload
        # Stale topics come last: a new connection receives retained messages while it publishes.
        for topic in retained_payloads.keys() - expected_payloads.keys():
            self._publish_optional_message(topic, "", retain=True)
            retained_payloads.pop(topic, None)

    def send_alert(self, alert: dict[str, Any]) -> bool:
        assert self._connection is not None
        # Home Assistant's event entity reads `event_type`.
        fields = alert | {"event_type": alert["event"]}
        if picture := fields.pop("picture", None):
            # Not retained, because `forget` could not erase it from the broker.
            self._publish_optional_message(self._topics.picture_topic, b64decode(picture))
        self._connection.publish_message(self._topics.events_topic, json.dumps(fields))
        return True

    def close_connection(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close_socket()

    def _open_connection(self) -> MqttConnection:
        # With a stable client id, the broker publishes the last will of a half-open previous
        # connection before this connection's `online`.
        database_path = self._presence and self._presence.store.path
        identity = ascii((socket.gethostname(), database_path, self._address.channel_key))
        client_id = "streamrec" + hashlib.sha256(identity.encode()).hexdigest()[:14]
        will_topic = self._topics.status_topic if self._presence else None
        connection = self._connection = MqttConnection(self._address, client_id, will_topic)
        connection.connect_client()
        # A forgotten name is absent from the database, so only the broker can list its topics.
        connection.subscribe_topics(self._topics.retained_filters)
        return connection

    def _publish_optional_message(
        self, topic: str, payload: str | bytes, *, retain: bool = False
    ) -> None:
        """Publish a message whose denial must not block the alerts."""
        assert self._connection is not None
        try:
            self._connection.publish_message(topic, payload, retain=retain)
        except PublishDeniedError as error:
            logger.warning("%s: skipped a state or picture: %s", self._address.label, error)
