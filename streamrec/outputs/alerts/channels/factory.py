"""Selection of the channel for an address. Each transport is imported only when it is used."""

from streamrec.outputs.alerts.address import Address, NotifyAddress
from streamrec.outputs.alerts.channels import AlertChannel
from streamrec.outputs.alerts.presence import PresenceReader


def create_channel(address: Address, presence: PresenceReader | None = None) -> AlertChannel:
    if isinstance(address, NotifyAddress):
        from streamrec.outputs.alerts.channels.notify import NotifyChannel

        return NotifyChannel(address.url)
    if address.kind == "mqtt":
        from streamrec.outputs.alerts.channels.mqtt import MqttChannel

        return MqttChannel(address, presence)
    from streamrec.outputs.alerts.channels.webhook import WebhookChannel

    return WebhookChannel(address)
