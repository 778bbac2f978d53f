"""Saves figures with matplotlib, and draws a report's plots as one."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
lazy import matplotlib as mpl
lazy import matplotlib.style
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.ticker import PercentFormatter

from ...feeds.io.text import WarningCallback
from ...model.errors import InputError
from ..theme import BOLD, PALETTES, ROLE_MASK, ColorRole
from .document import Axis, Block, MarginHistogram, Paragraph, Plot, PlotSeries, format_margin

FIGURE_WIDTH_INCHES = 9.0
NOTE_WIDTH_CHARS = 145
PALETTE = PALETTES["light"]
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "text.parse_math": False,  # a team's name may contain $
    "text.color": PALETTE.text,
    "axes.edgecolor": PALETTE.muted,
    "axes.labelcolor": PALETTE.muted,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "xtick.color": PALETTE.muted,
    "ytick.color": PALETTE.muted,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.h_pad": 0.07,
    "figure.constrained_layout.w_pad": 0.1,
    "savefig.dpi": 200,
    "pdf.fonttype": 42,  # publishers reject Type 3 fonts
}


def save_figure(draw_figure: Callable[[], Figure], path: Path, warn: WarningCallback) -> None:
    """Write the figure in the format of the suffix of `path`, which a failure to draw leaves intact."""
    content = io.BytesIO()
    with (
        mpl.style.context(["default", _STYLE]),
        warnings.catch_warnings(record=True, action="default") as caught,
    ):
        draw_figure().savefig(content, format=path.suffix[1:].lower())
    for message in dict.fromkeys(str(each.message) for each in caught):  # such as a glyph that the font lacks
        warn(message)
    try:
        path.write_bytes(content.getvalue())
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def draw_notes(figure: Figure, notes: Iterable[str]) -> None:
    if text := textwrap.fill(" ".join(notes), NOTE_WIDTH_CHARS):
        figure.supxlabel(text, x=0.012, ha="left", fontsize=8, color=PALETTE.muted)


def draw_report_figure(blocks: Iterable[Block]) -> Figure:
    """Draw the plots among `blocks` in two columns, under the report's heading and over its warnings."""
    blocks = list(blocks)
    plots = [block for block in blocks if isinstance(block, Plot | MarginHistogram)]
    paragraphs = [block for block in blocks if isinstance(block, Paragraph)]
    if not plots:
        raise InputError("there is nothing to plot: the study has too few matches with odds and results")
    row_count = math.ceil(len(plots) / 2)
    figure = Figure((FIGURE_WIDTH_INCHES, 0.7 + 3.8 * row_count))
    figure.suptitle(next(each.text for each in paragraphs if each.color & BOLD), fontsize=14, weight="bold")
    grid = figure.add_gridspec(row_count, min(len(plots), 2))
    for index, plot in enumerate(plots):
        axes = figure.add_subplot(grid[divmod(index, 2)])
        if isinstance(plot, Plot):
            _draw_plot(axes, plot)
        else:
            _draw_histogram(axes, plot)
        axes.set_title(plot.title)
        axes.legend(
            loc="upper center",
            bbox_to_anchor=(0.5, -0.2),
            ncols=4,
            columnspacing=1,
            handlelength=1.3,
            handletextpad=0.4,
            borderaxespad=0,
        )
    draw_notes(figure, (each.text for each in paragraphs if each.color == ColorRole.WARNING))
    return figure


def _draw_plot(axes: Axes, plot: Plot) -> None:
    for series in plot.series:
        _draw_series(axes, series)
    axes.set(xlim=plot.x_axis.limits, ylim=plot.y_axis.limits)
    _format_axis(axes.xaxis, plot.x_axis)
    _format_axis(axes.yaxis, plot.y_axis)
    axes.grid(axis="y", color=PALETTE.surface)
    axes.set_axisbelow(True)


def _format_axis(target: Any, axis: Axis) -> None:
    target.set_label_text(axis.label)
    if axis.is_percent:
        target.set_major_formatter(PercentFormatter(1))
    if axis.categories:
        is_crowded = len(axis.categories) * max(map(len, axis.categories)) > 48
        style = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
        target.set_ticks(range(len(axis.categories)), axis.categories, **style)


def _draw_series(axes: Axes, series: PlotSeries) -> None:
    is_faded = series.color & ~BOLD > ROLE_MASK
    style: dict[str, Any] = {
        "color": PALETTE[series.color & ROLE_MASK],
        "label": series.label,
        "alpha": 0.5 if is_faded else 1,
    }
    match series.style:
        case "line":
            axes.plot(series.xs, series.ys, linewidth=0.9 if is_faded else 1.6, **style)
        case "scatter":
            axes.scatter(series.xs, series.ys, s=4, linewidths=0, **style)
        case "markers":
            axes.plot(series.xs, series.ys, "D", markersize=6, markerfacecolor="none", zorder=3, **style)
        case "error-bars":
            errors = np.abs(np.array(series.intervals).reshape(-1, 2).T - series.ys)
            axes.errorbar(
                series.xs, series.ys, errors, fmt="o", markersize=3.5, linewidth=1, capsize=2, **style
            )


def _draw_histogram(axes: Axes, histogram: MarginHistogram) -> None:
    margins, reference = list(histogram.probabilities), histogram.reference
    axes.bar(
        margins, list(histogram.probabilities.values()), color=PALETTE.home, alpha=0.55, label=histogram.label
    )
    axes.plot(
        list(reference),
        list(reference.values()),
        "o",
        color=PALETTE.text,
        markersize=4,
        label=histogram.reference_label,
    )
    axes.set_xticks(margins, [format_margin(margin).replace("-", "−") for margin in margins])
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
