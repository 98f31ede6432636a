"""Parsing of alert channel URLs, and their representations without credentials."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import SplitResult, unquote, urlsplit

from streamrec.errors import UsageError

_DEFAULT_PORTS = {"http": 80, "https": 443, "mqtt": 1883, "mqtts": 8883}


@dataclass(frozen=True)
class ChannelAddress:
    """A parsed URL. Display or log only `label`: a webhook's path is often its only secret."""

    url_parts: SplitResult = field(repr=False)

    @property
    def kind(self) -> str:
        return "mqtt" if self.url_parts.scheme.startswith("mqtt") else "webhook"

    @property
    def host(self) -> str:
        return self.url_parts.hostname or ""

    @property
    def port(self) -> int:
        return self.url_parts.port or _DEFAULT_PORTS[self.url_parts.scheme]

    @property
    def uses_tls(self) -> bool:
        return self.url_parts.scheme.endswith("s")

    @property
    def credentials(self) -> tuple[str, str] | None:
        """The percent-decoded username and password, if the URL has a username."""
        if self.url_parts.username is None:
            return None
        return unquote(self.url_parts.username), unquote(self.url_parts.password or "")

    @property
    def label(self) -> str:
        """The URL's scheme, host and port."""
        return f"{self.url_parts.scheme}://{self.url_parts.netloc.rpartition('@')[2]}"

    @property
    def channel_key(self) -> str:
        """The channel's identifier in the outbox.

        It excludes the credentials, so queued alerts survive a password correction. It is
        persistent: changing its computation orphans the queued alerts.
        """
        url_parts = self.url_parts
        endpoint = (url_parts.scheme, self.host, self.port, url_parts.path, url_parts.query)
        return _compute_key(endpoint)


@dataclass(frozen=True)
class NotifyAddress:
    """An Apprise URL. Any part after its scheme can be a secret, including the host."""

    url: str = field(repr=False)
    kind = "notify"

    @property
    def label(self) -> str:
        """The URL's scheme, and a hash that distinguishes URLs with the same scheme."""
        return f"{self.url.partition('://')[0]}://#{self.channel_key[:4]}"

    @property
    def channel_key(self) -> str:
        """As `ChannelAddress.channel_key`. The username is included: it can be the recipient."""
        return _compute_key(re.sub(r":[^:/@]*(?=@)|(?<=[?&])pass(word)?=[^&]*", "", self.url))


type Address = ChannelAddress | NotifyAddress


def parse_addresses(
    webhook_urls: Sequence[str], mqtt_url: str | None, notify_urls: Sequence[str]
) -> list[Address]:
    addresses: list[Address] = [parse_address(url, "http", "webhook") for url in webhook_urls]
    if mqtt_url is not None:
        addresses.append(address := parse_address(mqtt_url, "mqtt", "mqtt"))
        if "+" in address.url_parts.path or "#" in mqtt_url or "?" in mqtt_url:
            raise UsageError("The `mqtt` URL must not contain + # or ? in its topic prefix.")
    for url in map(str.strip, notify_urls):
        from streamrec.outputs.alerts.apprise_client import create_apprise_client

        create_apprise_client(url)  # validates `url`
        addresses.append(NotifyAddress(url))
    return addresses


def _compute_key(endpoint: object) -> str:
    return hashlib.sha256(ascii(endpoint).encode()).hexdigest()[:16]


def parse_address(url: str, scheme: str, parameter_name: str) -> ChannelAddress:
    """Parse `url`, whose scheme must be `scheme` or its TLS variant.

    The `UsageError` names `parameter_name` and omits `url`, which may contain credentials.
    """
    try:
        url_parts = urlsplit(url.strip())
        # An unescaped / ? or # in a password terminates the host early, before the @.
        has_misplaced_at_sign = (
            "@" not in url_parts.netloc and "@" in url and url_parts.port is not None
        )
        if (
            url_parts.hostname
            and url_parts.hostname.encode("idna")
            and url_parts.port != 0
            and not has_misplaced_at_sign
            and url.isprintable()
            and " " not in url_parts.netloc.rpartition("@")[2]
            and url_parts.scheme in (scheme, f"{scheme}s")
        ):
            return ChannelAddress(url_parts)
    except ValueError:
        pass
    raise UsageError(
        f"The `{parameter_name}` URL must have the form {scheme}://user:password@host:port/path "
        f"or {scheme}s://…, with any / ? # or @ in the password or path encoded as %2F %3F %23 "
        "or %40."
    )
