"""MQTT topic names and retained payloads: presence state and Home Assistant discovery."""

import hashlib
import json
from collections.abc import Mapping, Set
from typing import Any
from urllib.parse import quote


class MqttTopics:
    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        # Home Assistant accepts only ASCII letters, digits, _ and - in a discovery topic.
        self._node_id = "streamrec_" + hashlib.sha256(prefix.encode()).hexdigest()[:8]
        self.events_topic = f"{prefix}/events"
        self.picture_topic = f"{prefix}/picture"
        self.status_topic = f"{prefix}/status"
        self.retained_filters = (
            f"{prefix}/people/+",
            f"{prefix}/strangers",
            f"homeassistant/+/{self._node_id}/+/config",
        )
        """Topic filters that match each state and discovery topic, including stale ones."""

    def build_retained_payloads(
        self,
        names: Mapping[int | None, str],
        present_ids: Set[int | None],
        has_pictures: bool = False,
    ) -> dict[str, str]:
        """Return payloads by topic. `names` is keyed by person id, with None for strangers."""
        event_config = {
            "name": "Sighting",
            "state_topic": self.events_topic,
            "event_types": ["arrived", "left"],
        }
        payloads = self._build_discovery_payload("event", "sighting", event_config)
        if has_pictures:
            image_config = {
                "name": "Picture",
                "image_topic": self.picture_topic,
                "content_type": "image/jpeg",
            }
            payloads |= self._build_discovery_payload("image", "picture", image_config)
        for person_id, name in names.items():
            subtopic = f"people/{_encode_topic_level(name)}" if person_id else "strangers"
            topic = f"{self._prefix}/{subtopic}"
            entity_id = f"person{person_id}" if person_id else "stranger"
            sensor_config = {"name": name, "state_topic": topic, "device_class": "occupancy"}
            payloads |= self._build_discovery_payload("binary_sensor", entity_id, sensor_config)
            payloads[topic] = "ON" if person_id in present_ids else "OFF"
        return payloads | {self.status_topic: "online"}

    def _build_discovery_payload(
        self, component: str, entity_id: str, config: dict[str, Any]
    ) -> dict[str, str]:
        common_config = {
            "unique_id": f"{self._node_id}_{entity_id}",
            "availability_topic": self.status_topic,
            "device": {"identifiers": [self._node_id], "name": self._prefix},
        }
        topic = f"homeassistant/{component}/{self._node_id}/{entity_id}/config"
        return {topic: json.dumps(config | common_config)}


def _encode_topic_level(name: str) -> str:
    """Percent-encode `name` as a single topic level. `urllib.parse.unquote` is the inverse."""
    return "".join(
        char if char.isprintable() and char not in "/+#%" else quote(char, safe="") for char in name
    )
