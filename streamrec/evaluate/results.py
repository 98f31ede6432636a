"""Evaluation results, shared by the terminal, JSON and HTML outputs."""

from dataclasses import dataclass, field
from typing import Literal

from streamrec.values import Image

type PlotKind = Literal["rank", "roc", "naming", "decision", "size", "degradation"]
type FindingKind = Literal["mislabelled", "unlike", "duplicate", "same-person"]


@dataclass(frozen=True)
class Measurement:
    """One measured value. All numbers are percentages."""

    measure: str
    method: str
    condition: str
    value: float
    standard_error: float | None = None
    paper: float | None = None
    """The published value for the same method, dataset and condition."""

    def __str__(self) -> str:
        error = "" if self.standard_error is None else f" ±{self.standard_error:.1f}"
        return f"{self.value:.1f}{error}" + ("" if self.paper is None else f" [{self.paper:.1f}]")


@dataclass(frozen=True)
class Curve:
    """One line of a plot. Curves with equal `plot` and `panel` share their axes."""

    plot: PlotKind
    panel: str
    label: str
    x: list[float]
    y: list[float]


@dataclass(frozen=True, eq=False)
class Finding:
    """Gallery photos that may be mislabeled or duplicated."""

    kind: FindingKind
    names: tuple[str, ...]
    sources: tuple[str, ...]
    message: str
    faces: tuple[Image, ...]


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]


@dataclass(frozen=True)
class Result:
    """The result of one protocol, which appends to the lists as it runs."""

    protocol: str
    title: str
    notes: list[str] = field(default_factory=list)
    measurements: list[Measurement] = field(default_factory=list)
    curves: list[Curve] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    def build_tables(self) -> list[Table]:
        """Return one table for a single method or condition, otherwise one table per measure."""
        items = self.measurements
        if len({item.method for item in items}) == 1:
            return [_build_table(items[0].method, "measure", "condition", items)]
        if len({item.condition for item in items}) == 1:
            return [_build_table(items[0].condition, "method", "measure", items)]
        return [
            _build_table(
                measure, "method", "condition", [item for item in items if item.measure == measure]
            )
            for measure in dict.fromkeys(item.measure for item in items)
        ]


def _build_table(
    title: str, row_field: str, column_field: str, measurements: list[Measurement]
) -> Table:
    """Pivot `measurements` on two of their fields, transposed if the table would be too wide."""
    cells = {
        (getattr(item, row_field), getattr(item, column_field)): str(item) for item in measurements
    }
    rows, columns = (list(dict.fromkeys(axis)) for axis in zip(*cells, strict=True))
    if len(columns) > max(len(rows), 5):
        return _build_table(title, column_field, row_field, measurements)
    suffix = " [the paper's]" if any(item.paper is not None for item in measurements) else ""
    body = [[row, *(cells.get((row, column), "") for column in columns)] for row in rows]
    return Table(f"{title}, %{suffix}", [row_field, *columns], body)
