"""How closely the fit follows the market, at this tick and through the match: the paper's Figure 3."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import product

import numpy as np

from ...model.analysis import diagnostics
from ...model.analysis.diagnostics import QuoteComparison, ResidualSummary
from ...model.bets import Floats
from ...model.pricing.residuals import build_quote_rows
from ...model.skellam.inflation import format_inflation
from ...model.snapshot import Snapshot
from ..formatting import MARKET_NAMES, format_signed
from ..panels.base import Panel
from ..panels.event_markers import draw_event_row
from ..rendering.canvas import Canvas
from ..rendering.charts import (
    Y_AXIS_WIDTH,
    AxisRange,
    AxisTicks,
    Chart,
    compute_axis_ticks,
    compute_even_axis,
    compute_percent_ticks,
)
from ..rendering.table import TableColumn, TableRow, draw_table
from ..rendering.text import Label, apply_color
from ..session.view_model import ViewModel
from ..theme import BOLD, QUALITY_COLORS, ColorRole, fade_color

type _Points = tuple[Floats, Floats]  # the market's values and the model's

_MAX_SAMPLE_COUNT = 32  # of earlier ticks
_EARLIER_COLOR, _CURRENT_COLOR = fade_color(ColorRole.HOME, 0.7), ColorRole.TEXT | BOLD
_COLUMNS = (
    TableColumn("", 13, is_text=True),
    TableColumn("Quotes", drop_priority=3),
    TableColumn("Bias", 5, drop_priority=2),
    TableColumn("Mean", 4),
    TableColumn("Worst", 5, drop_priority=1),
    TableColumn("In s.d.", drop_priority=4),
)


class DiagnosticsPage(Panel):
    title = "Diagnostics"
    footer_key_ids = ("minute-back", "minute-on")
    _current: Sequence[QuoteComparison] = ()
    _earlier: Sequence[QuoteComparison] = ()

    def __init__(self) -> None:
        self._samples: dict[int, list[QuoteComparison]] = {}  # by tick index

    def update_data(self, view: ViewModel, height: int) -> bool:
        # The stride is a power of two, so that most samples stay valid as the match grows.
        indices = range(0, view.index, 2 ** math.ceil(math.log2(max(view.index / _MAX_SAMPLE_COUNT, 1))))
        for i in set(indices) - self._samples.keys():
            self._samples[i] = [] if view.timeline[i].label else _compare_quotes(view.timeline[i])
        self._earlier = [comparison for i in indices for comparison in self._samples[i]]
        self._current = [] if view.is_hypothetical else _compare_quotes(view.snapshot)
        return False

    def get_caption(self, view: ViewModel) -> Iterable[Label]:
        if fit := view.snapshot.fit:
            quality = f"fit {fit.quality}", QUALITY_COLORS[fit.quality]
            yield [quality, (f", misfit {fit.misfit:.2f}", ColorRole.MUTED)]
            yield [(format_inflation(*fit.inflation), ColorRole.TEXT)] if fit.inflation else ()
        else:
            yield [(view.snapshot.status.reason, ColorRole.WARNING)]

    def get_legend(self, view: ViewModel) -> Iterable[Label]:
        if not (self._current or self._earlier):
            return
        yield [("⠶", _CURRENT_COLOR), (" this tick", ColorRole.MUTED)]
        yield [("⠢", _EARLIER_COLOR), (" earlier", ColorRole.MUTED)]
        yield from ("residuals: market minus model, in points", "a misfit of 1 is the quotes' own error")

    def draw_content(self, canvas: Canvas, view: ViewModel) -> None:
        samples = self._current, self._earlier
        if not any(samples):
            message = "No quotes to compare with the model." if view.snapshot.fit else view.no_fit_message
            return canvas.draw_message(message)
        if canvas.width < 56 or canvas.height < 12:
            return _draw_residuals(canvas, *samples)
        x, chart_height = canvas.width // 2 + 1, canvas.height * 3 // 5
        top = canvas.get_region(0, 0, None, chart_height)
        bottom = canvas.get_region(0, chart_height + (canvas.height > 24))
        _draw_probabilities(top.get_region(0, 0, x - 3), *map(diagnostics.extract_probabilities, samples))
        _draw_quantiles(top.get_region(x), *map(diagnostics.compute_log_odds_quantiles, samples))
        _draw_residuals(bottom.get_region(0, 0, x - 3), *samples)
        return _draw_misfit(bottom.get_region(x), view)


def _compare_quotes(snapshot: Snapshot) -> list[QuoteComparison]:
    return diagnostics.compare_quotes(build_quote_rows(snapshot))


def _draw_title(canvas: Canvas, title: str, note: str = "") -> Canvas:
    """Return the region below the title."""
    x = canvas.draw_text(0, 0, title, ColorRole.TEXT | BOLD)
    canvas.draw_text(x + 2, 0, note, ColorRole.MUTED)
    return canvas.get_region(0, 1)


def _draw_probabilities(canvas: Canvas, current: _Points, earlier: _Points) -> None:
    span = 0, math.ceil(10 * np.concatenate([*current, *earlier]).max()) / 10
    _draw_scatter(_create_chart(canvas, "Probabilities", span, compute_percent_ticks), current, earlier)


def _draw_quantiles(canvas: Canvas, current: _Points, earlier: _Points) -> None:
    values = np.concatenate([*current, *earlier])
    span = math.floor(values.min()), math.floor(values.max()) + 1
    _draw_scatter(_create_chart(canvas, "Q-Q of log odds", span, compute_axis_ticks), current, earlier)


def _create_chart(canvas: Canvas, title: str, span: AxisRange, get_ticks: Callable[..., AxisTicks]) -> Chart:
    canvas = _draw_title(canvas, title, "↑ model  → market")
    counts = max(canvas.width // 10, 3), max(canvas.height // 2, 2)
    return Chart(canvas, span, span, *(get_ticks(*span, count) for count in counts))


def _draw_scatter(chart: Chart, current: _Points, earlier: _Points) -> None:
    span, plot = chart.x_range, chart.plot_area
    chart.draw_polyline(span, span, ColorRole.FAINT)  # a perfect fit
    chart.draw_points(*earlier, _EARLIER_COLOR)
    # A current quote is 2 by 2 dots: a whole cell would round its position by more than a typical residual.
    dx, dy = ((span[1] - span[0]) / max(2 * dot_count, 1) for dot_count in (2 * plot.width, 4 * plot.height))
    for x_offset, y_offset in product((-dx, dx), (-dy, dy)):
        chart.draw_points(current[0] + x_offset, current[1] + y_offset, _CURRENT_COLOR)


def _draw_residuals(canvas: Canvas, *samples: Sequence[QuoteComparison]) -> None:
    for title, sample in zip(("Residuals at this tick", "Residuals at earlier ticks"), samples, strict=True):
        rows = [_format_residual_row(summary) for summary in diagnostics.summarize_residuals(sample)]
        if rows and canvas.height > 2:
            draw_table(_draw_title(canvas, title), _COLUMNS, rows)
            canvas = canvas.get_region(0, len(rows) + 3)


def _format_residual_row(summary: ResidualSummary) -> TableRow:
    bias, largest = format_signed(100 * summary.bias, 2), format_signed(100 * summary.largest, 2)
    texts = f"{summary.quote_count:,}", bias, f"{100 * summary.mean_absolute:.2f}", largest
    name, rms = (MARKET_NAMES[summary.market], ColorRole.MUTED), summary.standardized_rms
    rms_color = ColorRole.WARNING | BOLD if rms > 2 else ColorRole.TEXT
    return name, *apply_color(ColorRole.TEXT, *texts), (f"{rms:.1f}", rms_color)


def _draw_misfit(canvas: Canvas, view: ViewModel) -> None:
    canvas = _draw_title(canvas, "Misfit through the match", "gaps: no fit")
    axis, width = view.time_axis, canvas.width - Y_AXIS_WIDTH
    fits = [view.timeline[i].fit if i >= 0 else None for i in axis.get_tick_indices(2 * width).tolist()]
    misfits = np.array([fit.misfit if fit else np.nan for fit in fits])
    y_max = math.ceil(np.nanmax([1.5, *misfits]) * 2) / 2
    y_range, y_ticks = compute_even_axis(0, y_max, canvas.height - 1, "{:4g}".format)
    chart = Chart(canvas, axis.span, y_range, axis.build_labels(width), y_ticks)
    xs = chart.xs
    for quality, color in QUALITY_COLORS.items():
        mask = [bool(fit and fit.quality == quality) for fit in fits]
        chart.draw_points(xs[mask] - (xs[1] - xs[0]) / 2, misfits[mask], color)
    chart.draw_vertical_line(axis.cursor_position)
    draw_event_row(chart.plot_area, view)
