"""A measured value with its floor and target, and its row in the output table."""

from dataclasses import dataclass


class MissingRequirementError(Exception):
    """A benchmark is skipped because the input or program in the message is unavailable."""


@dataclass(frozen=True)
class Measurement:
    title: str
    value: float
    unit: str
    floor: float | None = None
    """The worst acceptable value."""
    target: float | None = None
    note: str = ""
    higher_is_better: bool = False

    @property
    def misses_floor(self) -> bool:
        return self.floor is not None and not self._meets_threshold(self.floor)

    def __str__(self) -> str:
        status = "" if self.floor is None else "MISSED" if self.misses_floor else "floor"
        if self.target is not None and self._meets_threshold(self.target):
            status = "target"
        value, floor, target = map(self._format_value, (self.value, self.floor, self.target))
        return format_row(self.title, value, floor, target, status, self.note)

    def _meets_threshold(self, threshold: float) -> bool:
        return self.value >= threshold if self.higher_is_better else self.value <= threshold

    def _format_value(self, value: float | None) -> str:
        return "" if value is None else f"{float(f'{value:.3g}'):g}{self.unit}"


def format_row(title: str, value: str, floor: str, target: str, status: str, note: str) -> str:
    return f"{title:52}{value:>9}{floor:>9}{target:>9}  {status:7} {note}".rstrip()


def compute_scaling(
    title: str, base_cost: float, scaled_cost: float, size_factor: float, unit: str
) -> Measurement:
    """Return the cost ratio for a workload that is `size_factor` times larger.

    The target is linear scaling. The floor allows 50% more, for cache effects and noise.
    """
    note = f"{base_cost:.3g}{unit}, then {scaled_cost:.3g}{unit}"
    return Measurement(title, scaled_cost / base_cost, "x", 1.5 * size_factor, size_factor, note)
