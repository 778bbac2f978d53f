"""The probabilities of a home win, a draw and an away win through the match: the paper's Figure 6."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from ...model.bets import Floats
from ...model.forecast import Result
from ...model.sports import Sport
from ...model.timeline import MARKET_SERIES, RESULT_SERIES
from ..formatting import format_fair_odds, format_percent, get_result_names
from ..rendering.canvas import Canvas
from ..rendering.charts import (
    Y_AXIS_WIDTH,
    Chart,
    compute_even_axis,
    draw_axis,
    draw_stacked_area,
    draw_y_tick,
    format_percent_tick,
)
from ..rendering.text import SPACE_SEPARATOR, Label, format_field, join_parts
from ..session.view_model import ViewModel
from ..theme import BOLD, RESULT_COLORS, ColorRole, fade_color
from .base import Panel
from .event_markers import draw_event_markers, draw_event_row, format_event_legend

_AREA_STRENGTHS = 0.68, 0.3, 0.68  # in the order of a `Result`
_TWO_WAY_WEIGHTS = np.array([[1, 0.5, 0], [0, 0, 0], [0, 0.5, 1]])


def get_result_indices(sport: Sport) -> tuple[int, ...]:
    """Return the `Result` fields to show. A score grid ends at regulation time, so it includes the draw."""
    return (0, 1, 2) if sport.has_score_grid else (0, 2)


class ProbabilitiesPanel(Panel):
    title = "Win / draw / lose"
    description = (
        "The model's probability of each result, beside the match-odds market's with its overround removed. "
        "The chart stacks the three from kick-off on, with the home side at the bottom and a line at 50%. "
        "In the NFL a tie counts as half a win for each side, as it does in a two-way market. "
        "Maximized, it has a line for each result over a faint one for the market. Where there is no fit, "
        "the market's probabilities are shown."
    )
    footer_key_ids = ("zoom-in", "zoom-out")
    shows_forecast = True

    def get_title(self, view: ViewModel) -> str:
        return self.title if view.match.sport.has_score_grid else "Win / lose"

    def get_legend(self, view: ViewModel) -> Iterable[Label]:
        if not view.forecast and view.market_result:
            yield [("market only", ColorRole.WARNING)]
        elif self.is_maximized:
            yield [("⠒⠒", ColorRole.TEXT | BOLD), (" model", ColorRole.MUTED)]
            yield "⠂⠂ market"
        if view.forecast and view.forecast.has_draw and not view.match.sport.has_score_grid:
            yield f"tie {format_percent(view.forecast.compute_result().draw)}, split"
        yield [(f"zoom {2**view.zoom}×", ColorRole.ACCENT)] if view.zoom else ()
        yield "╌ 50%"
        yield from format_event_legend(view) if self.is_maximized else ()

    def draw_content(self, canvas: Canvas, view: ViewModel) -> None:
        indices = get_result_indices(view.match.sport)
        _draw_values(canvas.get_region(0, 0, 64), view, indices)
        chart = canvas.get_region(0, len(indices) + (canvas.height > 18))
        if self.is_maximized and chart.height > 5:
            _draw_lines(chart, view, indices)
        elif chart.height > 1:
            _draw_areas(chart, view)


def split_ties(sport: Sport, results: Floats | Result) -> Floats:
    """Make `results`, whose rows are those of a `Result`, two-way in a sport that has no score grid."""
    return np.asarray(results) if sport.has_score_grid else _TWO_WAY_WEIGHTS @ np.asarray(results)


def _draw_values(canvas: Canvas, view: ViewModel, indices: Sequence[int]) -> None:
    """Draw a row for each result: its name and probability, then the other figures that fit."""
    model, market = (
        split_ties(view.match.sport, result).tolist() if result else None
        for result in (view.forecast and view.forecast.compute_result(), view.market_result)
    )
    name_width = min(max(map(len, get_result_names(view.match))), 24)
    for y, index in enumerate(indices):
        probability, fields = result[index] if (result := model or market) else None, []
        if result and not view.snapshot.final_score:
            fields = [format_field("fair", format_fair_odds(probability, view.display.odds).rjust(5))]
            if model and market:
                fields.insert(0, format_field("market", format_percent(market[index]).rjust(6)))
        line = join_parts(fields, canvas.width - name_width - 9, SPACE_SEPARATOR)
        x = min(name_width + 1, canvas.width - 6) if line else canvas.width - 6
        canvas.draw_text(0, y, get_result_names(view.match, x - 1)[index], RESULT_COLORS[index] | BOLD)
        canvas.draw_text(x, y, format_percent(probability).rjust(6), ColorRole.TEXT | BOLD)
        canvas.draw_right_aligned(y, line)


def _draw_areas(canvas: Canvas, view: ViewModel) -> None:
    """The plot has an odd number of rows, so that 50% is the centre of one."""
    axis, left = view.time_axis, Y_AXIS_WIDTH if canvas.width > 30 and canvas.height > 6 else 0
    has_labels = canvas.height > 6
    height = (canvas.height - has_labels - 2) | 1
    top = canvas.height - has_labels - height
    plot = canvas.get_region(left, top, None, height)
    draw_event_row(canvas.get_region(left, top - 1, None, 1), view)
    cursor = axis.get_column(axis.cursor_position, plot.width)
    shares = split_ties(view.match.sport, axis.sample_series(RESULT_SERIES, plot.width))
    plot.fill_background(fade_color(ColorRole.DRAW, 0.07))
    for start, end, strength in ((0, cursor + 1, 1.0), (cursor + 1, plot.width, 0.4)):
        colors = [fade_color(c, s * strength) for c, s in zip(RESULT_COLORS, _AREA_STRENGTHS, strict=True)]
        draw_stacked_area(plot.get_region(start, 0, end - start), shares[:, start:end], colors)
    middle = plot.get_region(0, height // 2, None, 1)
    middle.fill_empty_cells("╌", ColorRole.MUTED)
    middle.foreground[(middle.chars == ord("╌")) & np.isfinite(shares[0])] = ColorRole.TEXT
    if left:
        for y, label in ((0, "100%"), (height // 2, " 50%"), (height - 1, "  0%")):
            draw_y_tick(canvas, top + y, label)
    if has_labels:
        draw_axis(canvas.get_region(left, canvas.height - 1), axis.span, axis.build_labels(plot.width))


def _draw_lines(canvas: Canvas, view: ViewModel, indices: Sequence[int]) -> None:
    axis, width = view.time_axis, canvas.width - Y_AXIS_WIDTH
    market, model = (
        split_ties(view.match.sport, axis.sample_series(series, 2 * width))
        for series in (MARKET_SERIES, RESULT_SERIES)
    )
    y_max = max(math.ceil(10 * np.nan_to_num([market, model]).max()) / 10, 0.6)
    y_range, y_ticks = compute_even_axis(0, y_max, canvas.height - 1, format_percent_tick, max_value=1)
    chart = Chart(canvas, axis.span, y_range, axis.build_labels(width), y_ticks)
    for index in indices:
        chart.draw_points(chart.xs[::2], market[index, ::2], fade_color(RESULT_COLORS[index], 0.6))
    for index in indices:
        chart.draw_trace(model[index], RESULT_COLORS[index] | BOLD)
    chart.plot_area.get_region(0, chart.get_row(0.5), None, 1).fill_empty_cells("╌", ColorRole.FAINT)
    chart.draw_vertical_line(axis.cursor_position)
    draw_event_markers(chart, view)
