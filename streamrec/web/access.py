"""Authentication by bearer token or signed URL, and validation of the `Host` header.

Cookies are not used: a browser would send them to every port of the host, and with cross-site
requests. The page keeps the token in its origin's storage and sends it as a header.
"""

import hmac
import ipaddress
import re
import secrets
import time
from collections.abc import Iterable
from urllib.parse import urlsplit

from streamrec.service.server_settings import check_token

SIGNED_URL_LIFETIME_S = 3600

_SIGNED_URL_PATTERN = re.compile(
    r"(?P<target>.*)[?&]expires=(?P<expires>\d{1,12})&signature=(?P<signature>\w+)"
)


class AccessControl:
    """The server's token, URL signing key and allowed host names."""

    def __init__(self, token: str | None = None, allowed_hosts: Iterable[str] = ()) -> None:
        """Generate a random token if `token` is None.

        `localhost` and IP addresses are allowed in addition to `allowed_hosts`.
        """
        check_token(token)
        self.token = token or secrets.token_urlsafe(24)
        self.allowed_hosts = {"localhost", *map(_parse_hostname, allowed_hosts)} - {""}
        # Independent of the token, so that a signed URL reveals nothing about it.
        self._signing_key = secrets.token_bytes()

    def verify_authorization(self, authorization: str) -> bool:
        """Return whether an `Authorization` header value holds the bearer token."""
        scheme, _, token = authorization.partition(" ")
        return scheme.lower() == "bearer" and _compare_secrets(token.strip(), self.token)

    def is_allowed_host(self, host: str) -> bool:
        """Return whether a `Host` header value is allowed. This check prevents DNS rebinding."""
        hostname = _parse_hostname(host)
        try:
            ipaddress.ip_address(hostname)
        except ValueError:
            return hostname in self.allowed_hosts
        return True

    def sign_url(self, target: str) -> str:
        """Append an expiry time and a signature to `target`, a path with an optional query.

        Video elements and download links need this, because they cannot send a header.
        """
        expires = str(int(time.time()) + SIGNED_URL_LIFETIME_S)
        separator = "&" if "?" in target else "?"
        signature = self._compute_signature(target, expires)
        return f"{target}{separator}expires={expires}&signature={signature}"

    def verify_signed_url(self, url: str) -> bool:
        """Return whether `url` was returned by `sign_url` and has not expired."""
        match = _SIGNED_URL_PATTERN.fullmatch(url)
        if match is None:
            return False
        expected = self._compute_signature(match["target"], match["expires"])
        is_authentic = _compare_secrets(match["signature"], expected)
        return is_authentic and time.time() < int(match["expires"])

    def _compute_signature(self, target: str, expires: str) -> str:
        return hmac.new(self._signing_key, f"{expires} {target}".encode(), "sha256").hexdigest()


def _compare_secrets(actual: str, expected: str) -> bool:
    """Test for equality in constant time. `compare_digest` rejects non-ASCII `str` values."""
    return hmac.compare_digest(actual.encode(), expected.encode())


def _parse_hostname(host: str) -> str:
    """Return the lower-case host name without the port, or "" if `host` is malformed."""
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
