"""The options for keeping clips of live sightings."""

from dataclasses import dataclass

from streamrec.errors import UsageError

OVERLAP_MARGIN_S = 5
"""How long before and after their sighting a person counts as visible."""

_RANGES = {
    "budget_mb": (1, 100_000_000),
    "retention_days": (0.001, 36_500),
    "pre_roll_s": (0, 30),
    "max_duration_s": (1, 120),
}


@dataclass(frozen=True)
class ClipOptions:
    """Passing an instance to `watch`, `events` or `monitor` enables clips."""

    budget_mb: float = 2000
    """The limit for all clips of the database, in 10**6 bytes. The oldest are deleted first."""
    retention_days: float = 7
    pre_roll_s: float = 3
    """The minimum time included before the sighting. A clip starts at the preceding keyframe."""
    max_duration_s: float = 30
    """The maximum time included after the start of the sighting."""

    def __post_init__(self) -> None:
        for name, (minimum, maximum) in _RANGES.items():
            value = getattr(self, name)
            if type(value) not in (int, float) or not minimum <= value <= maximum:
                raise UsageError(
                    f"`{name}` of clips must be a number from {minimum} to {maximum:,}, "
                    f"not {value!r}."
                )
