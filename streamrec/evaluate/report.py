"""The HTML report: one self-contained file with embedded plots and no external resources."""

import base64
import io
from collections.abc import Iterator, Sequence
from html import escape

import cv2
import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from streamrec.evaluate.crops import DEGRADATIONS
from streamrec.evaluate.results import Curve, Finding, PlotKind, Result, Table
from streamrec.values import Image

_PLOT_LABELS: dict[PlotKind, tuple[str, str, str]] = {
    "size": ("Accuracy against face size", "size of the probe, %", "rank-1, %"),
    "degradation": ("Accuracy against", "level", "rank-1, %"),
    "rank": ("Rank curve", "rank", "correct person within that rank, %"),
    "roc": ("ROC", "different people accepted, %", "same person accepted, %"),
    "naming": ("Names against false names", "strangers above a threshold, %", "named right, %"),
    "decision": ("Names against false names, by face size", "strangers named, %", "named right, %"),
}
"""The title, x-axis label and y-axis label of each kind of plot."""
_COLORS = matplotlib.colormaps["tab10"]
_LINE_STYLES = ("solid", "dashed", "dotted")
_STYLESHEET = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2127; background: #fff;
       max-width: 68rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #d0d5db }
p { max-width: 48rem; margin: .4rem 0 }
.table { overflow-x: auto; margin: 1.2rem 0; overflow-wrap: normal }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap }
caption { text-align: left; font-weight: 600; padding-bottom: .3rem }
th, td { padding: .25rem .8rem; text-align: right; border-bottom: 1px solid #e4e7eb }
th:first-child, td:first-child { text-align: left; padding-left: 0 }
.plots { display: grid; gap: 1rem;
         grid-template-columns: repeat(auto-fill, minmax(min(26rem, 100%), 1fr)) }
.plots img { width: 100% }
.finding { display: flex; flex-wrap: wrap; gap: .5rem; align-items: center; margin: .6rem 0 }
.finding p { flex: 1 1 16rem }
"""


def render_html_report(results: Sequence[Result]) -> str:
    """Return an HTML document with one section per result."""
    sections = "\n".join(element for result in results for element in _render_section(result))
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>streamrec evaluation</title>
<style>{_STYLESHEET}</style>
<h1>streamrec evaluation</h1>
{sections}
</html>
"""


def _render_section(result: Result) -> Iterator[str]:
    yield f"<h2>{escape(result.title)}</h2>"
    yield from (f"<p>{escape(note)}</p>" for note in result.notes)
    yield from map(_render_table, result.build_tables())
    labels = list(dict.fromkeys(curve.label for curve in result.curves))
    yield '<div class="plots">'
    for plot in _PLOT_LABELS:
        curves = [curve for curve in result.curves if curve.plot == plot and len(curve.x) > 1]
        for panel in dict.fromkeys(curve.panel for curve in curves):
            yield _render_plot([curve for curve in curves if curve.panel == panel], labels)
    yield "</div>"
    if result.findings:
        yield "<h3>Findings</h3>"
        yield from map(_render_finding, result.findings)


def _render_table(table: Table) -> str:
    def render_row(tag: str, cells: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    rows = render_row("th", table.header) + "".join(render_row("td", row) for row in table.rows)
    return f'<div class="table"><table><caption>{escape(table.title)}</caption>{rows}</table></div>'


def _render_plot(curves: Sequence[Curve], labels: list[str]) -> str:
    """Render one panel. A label's index in `labels` fixes its line style across all panels."""
    plot, panel = curves[0].plot, curves[0].panel
    title, x_label, y_label = _PLOT_LABELS[plot]
    title += f" {panel}" if plot == "degradation" else f": {panel}" if panel else ""
    buffer = io.BytesIO()
    # The browser renders the text, so that names in any writing system have glyphs.
    style = {"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "streamrec"}
    with matplotlib.rc_context(style):  # type: ignore[arg-type]
        figure = Figure((5.6, 3.8 + 0.1 * len(curves)), layout="constrained")
        axes = figure.add_subplot(title=title, xlabel=x_label, ylabel=y_label, ylim=(0, 101))
        for curve in curves:
            style_index, color_index = divmod(labels.index(curve.label), 10)
            axes.plot(
                curve.x,
                curve.y,
                label=curve.label,
                color=_COLORS(color_index),
                linestyle=_LINE_STYLES[style_index % len(_LINE_STYLES)],
                marker="o" if len(curve.x) < 10 else "",
                markersize=4,
            )
        _configure_axes(axes, curves[0])
        figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize="small")
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return f'<img alt="{escape(title)}" src="{_build_data_url(buffer.getvalue(), "svg+xml")}">'


def _configure_axes(axes: Axes, curve: Curve) -> None:
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    if curve.plot == "degradation":
        levels = [name.split()[1] for name in DEGRADATIONS if name.startswith(curve.panel)]
        axes.set_xticks(curve.x, ["clean", *levels])
    elif curve.plot == "rank":
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    elif curve.plot != "decision":
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_formatter("")
        if curve.plot == "size":
            axes.set_xticks(curve.x)


def _render_finding(finding: Finding) -> str:
    faces = "".join(f'<img alt="" src="{_encode_thumbnail(face)}">' for face in finding.faces)
    return f'<div class="finding">{faces}<p>{escape(finding.message)}</p></div>'


def _encode_thumbnail(face: Image) -> str:
    return _build_data_url(cv2.imencode(".jpg", face)[1].tobytes(), "jpeg")


def _build_data_url(content: bytes, image_subtype: str) -> str:
    return f"data:image/{image_subtype};base64,{base64.b64encode(content).decode()}"
