"""The settings of the HTTP server, and the `[server]` table that holds them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from streamrec.errors import UsageError
from streamrec.service.toml_tables import Table, parse_values, resolve_path

_TYPES_BY_KEY = {
    "host": str,
    "port": int,
    "token": str,
    "allowed_hosts": tuple,
    "tls": bool,
    "tls_cert": str,
    "tls_key": str,
}


@dataclass(frozen=True)
class ServerSettings:
    host: str = "127.0.0.1"
    port: int = 8620
    """0 selects a free port."""
    token: str | None = field(default=None, repr=False)
    """None selects a random token."""
    allowed_hosts: Sequence[str] = ()
    """Host names to accept in addition to the computer's own."""
    tls: bool = True
    """Whether an address other than loopback uses HTTPS, by default with a self-signed key."""
    tls_cert: Path | None = None
    tls_key: Path | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w.%-]{1,253}|[\w%]*:[\w.%]*:[\w:.%]*", self.host, re.ASCII):
            raise UsageError("`host` must be an IP address or a host name, without a port.")
        if not 0 <= self.port <= 65535:
            raise UsageError(f"`port` must be from 0 to 65535, not {self.port}.")
        check_token(self.token)
        if self.tls_key and not self.tls_cert:
            raise UsageError("`tls_key` requires `tls_cert`.")
        if self.tls_cert and not self.tls:
            raise UsageError("`tls_cert` cannot be used when TLS is disabled.")


def check_token(token: str | None) -> None:
    if token is not None and not re.fullmatch(r"[!-~]{1,1000}", token):
        raise UsageError("The token must be 1 to 1,000 printable ASCII characters without spaces.")


def parse_server_table(table: Table, base_directory: Path) -> ServerSettings:
    values = parse_values(table, _TYPES_BY_KEY)
    for key in values.keys() & {"tls_cert", "tls_key"}:
        values[key] = resolve_path(values[key], base_directory)
    return ServerSettings(**values)
