"""Charts as files that are fit for a paper."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from plasticity.analysis.history import Snapshot
from plasticity.analysis.results.fits import FitResult
from plasticity.analysis.results.overview import results
from plasticity.errors import InputError
from plasticity.report.charts.chart import GREY, LIGHT, Chart, Mark, Style
from plasticity.report.charts.curve_charts import StyledCurve, curve_charts, group_charts
from plasticity.report.charts.task_charts import money_charts, split_charts
from plasticity.report.groups import Lineup
from plasticity.report.page.findings import by_rules
from plasticity.report.write_errors import writing
from plasticity.store.run import Run
from plasticity.study import slug

FORMATS = ("pdf", "svg", "png")
MARKERS = "os^DvPX*"
MOST_CURVES = 24
LEGEND_CHARACTERS, ROW_CHARACTERS = 70, 26
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]")
"""XML has no way to write most of these."""
INK = "#333333"
SETTINGS: Any = {
    "font.size": 8,
    "text.parse_math": False,  # names and dollar signs are text
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "plasticity",
    "savefig.dpi": 300,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#999999",
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "grid.linewidth": 0.6,
    "xtick.color": INK,
    "ytick.color": INK,
    "legend.frameon": False,
}


def export_figures(run: Run, out: Path, format: str) -> list[Path]:
    """Write each of the report's charts into a folder, and return their paths."""
    run = Snapshot.of(run)
    lineup, written = Lineup(results(run, draws=0)), []
    diagnosed = by_rules([run], lineup)
    for title, group in lineup.groups.items():
        charts = group_charts(lineup, group)
        if not group.combined:
            charts |= money_charts(lineup, group) | diagnosed[title].charts()
            for curve, chart in zip(group.curves, split_charts(lineup, group), strict=True):
                charts[f"splits+{slug(curve.agent)}"] = chart
        for name, chart in charts.items():
            written.append(save([chart], out / f"{slug(title)}+{name}.{format}"))
    return written


def draw_fits(fits: Sequence[FitResult], path: Path) -> Path:
    """One figure: the curves, and their P_sat beside them."""
    if len(fits) > MOST_CURVES:
        raise InputError(f"a figure has room for {MOST_CURVES} curves, and there are {len(fits):,}")
    drawn = [StyledCurve(fit, fit.name, Style.nth(n)) for n, fit in enumerate(fits)]
    charts = curve_charts(sorted(drawn, key=lambda curve: -(curve.fit.best.p_sat or 0)))
    return save([chart for name, chart in charts.items() if name != "endpoint"], path)


def save(charts: Sequence[Chart], path: Path) -> Path:
    """Side by side, with the first one's legend below. One chart is as wide as a page's text."""
    if path.suffix[1:].lower() not in FORMATS:
        raise InputError(f"{path}: a figure's name must end in .pdf, .svg or .png")
    widths = [5.5, *[3.2] * (len(charts) - 1)]
    rows = max(len(chart.rows) for chart in charts)
    height = min(30, max(0.9 + 0.4 * rows, 1.6 if charts[0].rows else 3.1))
    with mpl.rc_context(SETTINGS), writing(path):
        figure = Figure((sum(widths), height), layout="constrained")
        panels = figure.subplots(1, len(charts), width_ratios=widths, squeeze=False)[0]
        for axes, chart in zip(panels, charts, strict=True):
            _draw(axes, chart)
        if legend := charts[0].legend:
            keys = [Line2D([], [], linestyle="", **_marker(style)) for style in legend.values()]
            _add_legend(figure, keys, _wrapped(legend, LEGEND_CHARACTERS))
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path)
    return path


def _add_legend(figure: Figure, keys: list[Line2D], names: list[str]) -> None:
    """In as many columns as fit. The figure grows by the legend's height."""
    for columns in range(len(names), 0, -1):
        legend = figure.legend(
            keys, names, loc="outside lower center", ncols=columns, handletextpad=0
        )
        box = legend.get_window_extent()
        if box.width <= figure.bbox.width or columns == 1:
            break
        legend.remove()
    figure.set_figheight(figure.get_figheight() + box.height / figure.dpi)


def _printable(text: str) -> str:
    return UNPRINTABLE.sub("\ufffd", text)


def _wrapped(names: Iterable[str], width: int) -> list[str]:
    return [textwrap.fill(_printable(name), width, max_lines=3, placeholder="…") for name in names]


def _draw(axes: Axes, chart: Chart) -> None:
    for mark in chart.marks:
        _mark(axes, mark)
    axes.set(xlim=chart.x.limits, ylim=chart.y.limits)
    axes.set_title(_printable(chart.title), loc="left", fontsize=9, fontweight="bold")
    for drawn, axis in ((axes.xaxis, chart.x), (axes.yaxis, chart.y)):
        # Axis titles are our own words, so they may hold mathematics.
        title = axis.title.replace("$", r"\$").replace("P_sat", r"$P_\mathrm{sat}$")
        drawn.set_label_text(title, parse_math=True)
        if axis.ticks:
            drawn.set_ticks(list(axis.ticks.values()), list(axis.ticks))
    if chart.rows:
        axes.set_yticks(range(len(chart.rows)), _wrapped(chart.rows, ROW_CHARACTERS))
        axes.set_ylim(len(chart.rows) - 0.5, -0.5)
    axes.spines.left.set_visible(False)
    axes.tick_params("y", length=0)
    axes.grid(axis="x" if chart.rows else "y")


def _colour(style: Style) -> str:
    return "#777777" if style.colour == GREY else LIGHT[style.colour]


def _marker(style: Style) -> dict[str, Any]:
    return {"color": _colour(style), "marker": MARKERS[style.shape], "markersize": 4}


def _mark(axes: Axes, mark: Mark) -> None:
    x, y, colour = mark.x, mark.y, _colour(mark.style)
    match mark.kind:
        case "points":
            size = {"markersize": 7} if len(x) == 1 else {"alpha": 0.8}
            axes.plot(x, y, linestyle="", markeredgewidth=0, **_marker(mark.style) | size)
        case "hollow":
            axes.plot(x, y, linestyle="", markerfacecolor="white", **_marker(mark.style))
        case "ring":
            axes.plot(x, y, "o", color=colour, markersize=10, fillstyle="none", markeredgewidth=1.4)
        case "line" | "dashes":
            axes.plot(x, y, "-" if mark.kind == "line" else ":", color=colour, linewidth=1.4)
        case "band":
            axes.fill_between(x, mark.low, mark.high, color=colour, alpha=0.14, linewidth=0)
        case "columns":
            axes.bar(x, y, color=colour, alpha=0.25)
        case "bars":
            lengths = [end - base for end, base in zip(x, mark.base, strict=True)]
            axes.barh(y, lengths, 0.6, mark.base, color=colour, edgecolor="white", linewidth=0.5)
            if mark.low:
                axes.hlines(y, mark.low, mark.high, color=INK, linewidth=1)
