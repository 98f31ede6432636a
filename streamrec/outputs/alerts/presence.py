"""The occupancy state that one MQTT channel publishes."""

from dataclasses import dataclass

from streamrec.outputs.alerts.address import Address
from streamrec.outputs.alerts.filtering import AlertFilter
from streamrec.outputs.alerts.producer import AlertProducer
from streamrec.store import alert_queries
from streamrec.store.database import Store

MAX_SENSOR_COUNT = 200
"""People beyond this count get events but no occupancy sensor."""


@dataclass(frozen=True)
class PresenceReader:
    """Applies the people and cameras of the current rules for `address`, but not their hours."""

    store: Store
    producer: AlertProducer
    address: Address

    def get_sensor_names(self) -> dict[int | None, str]:
        """Return the names by person id, with None for strangers."""
        names: dict[int | None, str] = {}
        for alert_filter in self._select_filters():
            enrolled = alert_queries.get_person_names(
                self.store, alert_filter.person_ids, MAX_SENSOR_COUNT
            )
            for person_id, name in [(None, "Stranger"), *enrolled.items()]:
                if alert_filter.includes_person(person_id):
                    names[person_id] = name
        return names

    def get_present_ids(self) -> set[int | None]:
        filters = self._select_filters()
        return {
            status.person_id
            for sighting_id, status in alert_queries.get_open_sightings(self.store).items()
            for alert_filter in filters
            if alert_filter.includes_person(status.person_id)
            and alert_filter.includes_source(status.source)
            and self.producer.is_present(sighting_id, status)
        }

    def has_pictures(self) -> bool:
        rules = (alert_filter.rule for alert_filter in self._select_filters())
        return any(rule.get_picture_kind(self.address) != "none" for rule in rules)

    def _select_filters(self) -> list[AlertFilter]:
        return [
            alert_filter
            for alert_filter in self.producer.filters
            for address in alert_filter.rule.addresses
            if address.channel_key == self.address.channel_key
        ]
