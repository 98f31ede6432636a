"""One connection to an MQTT broker, driven from the caller's thread.

It never reconnects automatically. A client that did would resend messages independently of the
outbox, including alerts about people who have since been forgotten.
"""

import logging
import selectors
import ssl
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from streamrec.errors import OutputError
from streamrec.outputs.alerts.address import ChannelAddress
from streamrec.outputs.alerts.channels import RESPONSE_TIMEOUT_S

logger = logging.getLogger(__name__)

_KEEPALIVE_S = 20
_MAX_HEADER_BYTES = 16


class PublishDeniedError(OutputError):
    """The broker refused one message, and the connection is still usable."""


class MqttConnection:
    def __init__(self, address: ChannelAddress, client_id: str, will_topic: str | None) -> None:
        """The broker publishes `offline` to `will_topic` when the connection closes."""
        self.retained_payloads: dict[str, str] = {}
        """The retained messages received on this connection, by topic."""
        self._address, self._client_id, self._will_topic = address, client_id, will_topic
        self._client: Client | None = None
        self._connect_reason: ReasonCode | None = None
        self._publish_reason: ReasonCode | None = None
        self._protocol = MQTTProtocolVersion.MQTTv5
        self._can_retain = True
        self._max_packet_bytes: int | None = None

    def connect_client(self) -> None:
        """Connect, and negotiate the protocol version and the use of retained messages."""
        try:
            self._attempt_connection()
        except OutputError:
            self.close_socket()
            reason, is_version_5 = str(self._connect_reason), self._protocol == 5
            if reason == "Retain not supported" and self._can_retain:
                self._can_retain = False
            elif reason == "Unsupported protocol version" and is_version_5:
                self._protocol = MQTTProtocolVersion.MQTTv311
            else:
                raise
            logger.warning("%s replied: %s", self._address.label, reason)
            self.connect_client()

    def subscribe_topics(self, topic_filters: Sequence[str]) -> None:
        assert self._client is not None
        self._client.subscribe([(topic_filter, 0) for topic_filter in topic_filters])

    def publish_message(self, topic: str, payload: str | bytes, *, retain: bool = False) -> None:
        """Publish with QoS 1, and wait for the acknowledgement."""
        assert self._client is not None
        size_bytes = len(topic.encode()) + len(payload) + _MAX_HEADER_BYTES
        if self._max_packet_bytes and size_bytes > self._max_packet_bytes:
            raise PublishDeniedError("the message exceeds the broker's maximum packet size")
        message = self._client.publish(topic, payload, qos=1, retain=retain and self._can_retain)
        if message.rc:
            raise OutputError("the connection was lost")
        self._wait_until(message.is_published)
        if self._publish_reason is not None and self._publish_reason.is_failure:
            reason = str(self._publish_reason).lower()
            raise PublishDeniedError(f"the broker denied the message ({reason})")

    def process_packets(self, timeout_s: float = 0) -> None:
        """Process all received packets. `Client.loop` fails for a descriptor above 1,023."""
        client = self._client
        assert client is not None
        while connection := client.socket():
            is_readable = isinstance(connection, ssl.SSLSocket) and connection.pending() > 0
            with selectors.DefaultSelector() as selector:
                write_mask = selectors.EVENT_WRITE if client.want_write() else 0
                selector.register(connection.fileno(), selectors.EVENT_READ | write_mask)
                for _, mask in selector.select(0 if is_readable else timeout_s):
                    is_readable |= bool(mask & selectors.EVENT_READ)
            if (is_readable and client.loop_read()) or client.loop_write() or client.loop_misc():
                break
            if not is_readable:
                return
            timeout_s = 0
        reason = self._connect_reason
        is_refused = reason is not None and reason.is_failure
        raise OutputError(str(reason).lower() if is_refused else "the connection was lost")

    def close_socket(self) -> None:
        """Close the socket without DISCONNECT, so that the broker publishes the last will."""
        if self._client and (connection := self._client.socket()):
            with suppress(OSError):
                connection.close()

    def _attempt_connection(self) -> None:
        client = self._client = Client(
            CallbackAPIVersion.VERSION2,
            self._client_id,
            protocol=self._protocol,
            reconnect_on_failure=False,
        )
        self._connect_reason = None
        client.on_connect, client.on_message = self._handle_connect, self._handle_message
        client.on_publish = self._handle_publish
        if self._will_topic:
            client.will_set(self._will_topic, "offline", qos=1, retain=self._can_retain)
        if credentials := self._address.credentials:
            client.username_pw_set(*credentials)
        if self._address.uses_tls:
            client.tls_set()
        client.connect(self._address.host, self._address.port, _KEEPALIVE_S)
        self._wait_until(client.is_connected)
        logger.info("Connected to %s", self._address.label)

    def _handle_connect(
        self,
        _client: Client,
        _userdata: object,
        _flags: object,
        reason: ReasonCode,
        properties: Properties | None,
    ) -> None:
        self._connect_reason = reason
        if not reason.is_failure:
            self._can_retain &= bool(getattr(properties, "RetainAvailable", True))
            self._max_packet_bytes = getattr(properties, "MaximumPacketSize", None)

    def _handle_publish(
        self, _client: Client, _userdata: object, _message_id: int, reason: ReasonCode, *_: Any
    ) -> None:
        self._publish_reason = reason

    def _handle_message(self, _client: Client, _userdata: object, message: MQTTMessage) -> None:
        if message.retain:  # other messages are this client's own publications
            payload = message.payload.decode(errors="replace")
            self.retained_payloads.setdefault(message.topic, payload)

    def _wait_until(self, condition: Callable[[], bool]) -> None:
        deadline_s = time.monotonic() + RESPONSE_TIMEOUT_S
        while not condition():
            if time.monotonic() > deadline_s:
                raise OutputError("timed out")
            self.process_packets(0.25)
