"""The alert configuration: the rules, and the options that form an implicit rule."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from streamrec.errors import UsageError
from streamrec.outputs.alerts.address import Address
from streamrec.outputs.alerts.rules import AlertRule

MAX_WEBHOOK_COUNT = 20
MAX_DESTINATION_COUNT = 50
MAX_RULE_COUNT = 100


@dataclass(frozen=True)
class AlertPlan:
    webhooks: Sequence[str] = field(default=(), repr=False)
    """HTTP or HTTPS URLs that each receive a POST request per alert."""
    mqtt: str | None = field(default=None, repr=False)
    """A broker's URL. Its path, if any, replaces the topic prefix `streamrec`."""
    who: Sequence[str] = ()
    """Enrolled names and the keyword "strangers". If empty, alerts cover everyone."""
    cooldown_s: float = 60
    """The minimum interval between arrival alerts for one person at one source."""
    stranger_delay_s: float = 10
    """The maximum time that a face stays in view unidentified before a stranger alert."""
    notify: Sequence[str] = field(default=(), repr=False)
    """Apprise URLs that each receive a message per arrival."""
    except_people: Sequence[str] = ()
    picture: str | None = None
    rules: Sequence[AlertRule] = ()
    """If one of these has no destination, it uses this plan's, which then form no implicit rule."""

    def __post_init__(self) -> None:
        if not self.stranger_delay_s >= 0:  # also rejects NaN
            raise UsageError(
                f"stranger_delay_s must be 0 seconds or more, not {self.stranger_delay_s}."
            )
        _check_count("webhooks", len(self.webhooks), MAX_WEBHOOK_COUNT)
        _check_count("alert rules", len(self.rules), MAX_RULE_COUNT)
        _check_count("alert destinations", len(self.parse_addresses()), MAX_DESTINATION_COUNT)

    def resolve_rules(self) -> list[AlertRule]:
        """Return the effective rules. Each has at least one destination."""
        implicit_rule = AlertRule(
            webhooks=self.webhooks,
            mqtt=self.mqtt,
            notify=self.notify,
            people=self.who,
            except_people=self.except_people,
            cooldown_s=self.cooldown_s,
            picture=self.picture,
        )
        rules = [
            rule
            if rule.addresses
            else replace(rule, webhooks=self.webhooks, mqtt=self.mqtt, notify=self.notify)
            for rule in self.rules
        ]
        are_destinations_unused = all(rule.addresses for rule in self.rules)
        has_options = self.who or self.except_people or self.picture not in (None, "none")
        if has_options or (implicit_rule.addresses and are_destinations_unused):
            rules.insert(0, implicit_rule)
        if not all(rule.addresses for rule in rules):
            raise UsageError(
                "An alert rule, filter or picture requires a webhook, mqtt or notify URL."
            )
        return rules

    def parse_addresses(self) -> list[Address]:
        """Return one address per distinct channel."""
        addresses = (address for rule in self.resolve_rules() for address in rule.addresses)
        return list({address.channel_key: address for address in addresses}.values())


def _check_count(description: str, count: int, max_count: int) -> None:
    if count > max_count:
        raise UsageError(f"At most {max_count} {description} are supported, not {count}.")
