"""The options of a network camera."""

import re
from dataclasses import dataclass

from streamrec.errors import UsageError

DEFAULT_POLL_INTERVAL_S = 1.0
MIN_POLL_INTERVAL_S, MAX_POLL_INTERVAL_S = 0.01, 20
"""A watcher logs 30 s without a frame as an outage, so the interval must stay below that."""


@dataclass(frozen=True)
class StreamOptions:
    """Validated on construction."""

    poll_interval_s: float | None = None
    """The period of requests to a snapshot URL. None is `DEFAULT_POLL_INTERVAL_S`."""
    certificate_sha256: str | None = None
    """The fingerprint of the only certificate to accept from the camera's host."""

    def __post_init__(self) -> None:
        interval_s = self.poll_interval_s
        if interval_s is not None and not (
            isinstance(interval_s, int | float)
            and not isinstance(interval_s, bool)
            and MIN_POLL_INTERVAL_S <= interval_s <= MAX_POLL_INTERVAL_S
        ):
            raise UsageError(
                f"poll_interval_s must be a number from {MIN_POLL_INTERVAL_S} to "
                f"{MAX_POLL_INTERVAL_S}, not {interval_s!r}."
            )
        self.parse_fingerprint()

    def parse_fingerprint(self) -> bytes | None:
        """Return `certificate_sha256`, which may contain colons or spaces, as 32 bytes."""
        if self.certificate_sha256 is None:
            return None
        digits = re.sub(r"[:\s]", "", str(self.certificate_sha256))
        if not re.fullmatch(r"[0-9a-fA-F]{64}", digits):
            raise UsageError(
                "certificate_sha256 must be the certificate's SHA-256 fingerprint: 64 hexadecimal "
                "digits."
            )
        return bytes.fromhex(digits)


DEFAULT_STREAM_OPTIONS = StreamOptions()
