"""A position's worth against time, and its profit at each final score."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...model.bets import TEAMS, Bet, Floats, Market
from ...model.forecast import ConditionalForecast, Forecast
from ...model.pricing.scenarios import Scenario, apply_scenario, build_time_decay_curve
from ...model.timeline import Series, compute_axis_position, compute_full_time_position
from ...model.trading.position import (
    Trade,
    compute_fair_value,
    compute_position_profits,
    compute_position_value,
)
from ..formatting import format_percent
from ..rendering.canvas import Canvas
from ..rendering.charts import Chart, compute_axis_ticks
from ..rendering.table import TableColumn, TableRow, draw_table
from ..rendering.text import TEAM_COLORS, format_profit
from ..reports.document import format_margin
from ..session.time_axis import build_match_labels
from ..session.view_model import ViewModel
from ..theme import BOLD, ColorRole, fade_color, get_result_color
from .position_bar import get_current_forecast
from .score_grid import draw_score_grid, draw_team_labels

_HISTORY_STEP_MINUTES = 0.5
_PROJECTION_STEP_COUNT = 6


class WorthCurve(NamedTuple):
    axis_positions: Floats
    values: Floats  # NaN where there was no fit
    color: int


class WorthChart:
    """The worth so far, and until full time with no further goal: as the score is, and after either goal."""

    def __init__(self) -> None:
        self.has_hypothetical_history = False
        self._curves: list[WorthCurve] = []
        self._trades: Sequence[Trade] = ()
        self._history: dict[tuple[int, int], float | None] = {}  # by tick index and number of trades

    def update_data(self, view: ViewModel) -> None:
        if self._trades != view.position.trades:
            self._trades, self._history = view.position.trades, {}
        self._curves = []
        if (start := get_current_forecast(view)) and not view.snapshot.final_score:
            for team in TEAMS:
                goal = Scenario().add_score(team, view.match.sport.usual_score)
                scored = apply_scenario(start, goal, view.match.sport, view.options)
                self._curves.append(self._project_worth(view, scored, TEAM_COLORS[team]))
            self._curves.append(self._project_worth(view, start, ColorRole.ACCENT))
        self._curves += self._trace_history(view)

    def draw_chart(self, canvas: Canvas, view: ViewModel) -> None:
        values = np.concatenate([[0.0], *(curve.values for curve in self._curves)])
        low, high, sport = float(np.nanmin(values)), float(np.nanmax(values)), view.match.sport
        padding = 0.04 * (high - low) + 0.5
        y_range, now = (low - padding, high + padding), float(self._curves[-1].axis_positions[-1])
        x_range = 0.0, max(compute_full_time_position(sport), now)
        y_ticks = compute_axis_ticks(*y_range, max(canvas.height // 3, 4), "{:,g}".format)
        chart = Chart(canvas, x_range, y_range, build_match_labels(sport, x_range, canvas.width), y_ticks)
        chart.plot_area.draw_text(0, chart.get_row(0), "┄" * chart.plot_area.width, ColorRole.FAINT)
        chart.draw_vertical_line(now, "┊", ColorRole.FAINT)
        for curve in self._curves:
            chart.draw_polyline(*curve)

    def _project_worth(self, view: ViewModel, start: ConditionalForecast, color: int) -> WorthCurve:
        sport, clock = view.match.sport, start.state.clock
        curve = build_time_decay_curve(start, sport, view.options, _PROJECTION_STEP_COUNT)
        now = compute_axis_position(sport, clock.minute, clock.period)
        positions = np.linspace(now, max(compute_full_time_position(sport), now), len(curve))
        values = [compute_fair_value(self._trades, forecast) for _, forecast in curve]
        return WorthCurve(positions, np.array(values, float), color)

    def _trace_history(self, view: ViewModel) -> list[WorthCurve]:
        """Return the hypothetical worth before the first trade, and then the worth since."""
        timeline = view.timeline
        positions = timeline.get_series(Series.AXIS_POSITION)
        samples = np.arange(0, positions[view.index], _HISTORY_STEP_MINUTES).tolist()
        indices = sorted(index for index in set(map(timeline.find_last_tick, samples)) if index < view.index)
        # The first trades extend back to kick-off, as do those that a rewound replay has yet to reach.
        first_time, now = min(trade.time for trade in self._trades), view.snapshot.quotes.time
        values = []
        for index in indices:
            time = max(timeline[index].quotes.time, first_time)
            held = [trade for trade in self._trades if not time < trade.time <= now]
            if (key := (index, len(held))) not in self._history:
                self._history[key] = compute_position_value(held, timeline[index])
            values.append(self._history[key])
        values.append(compute_position_value(self._trades, view.snapshot))
        xs, ys = positions[[*indices, view.index]], np.array(values, float)
        split = sum(timeline[index].quotes.time < first_time for index in indices)
        self.has_hypothetical_history = split > 1
        return [
            WorthCurve(xs[: split + 1], ys[: split + 1], ColorRole.FAINT),
            WorthCurve(xs[split:], ys[split:], ColorRole.TEXT),
        ]


def draw_final_profits(canvas: Canvas, view: ViewModel) -> None:
    """Draw the profit of each final score or margin, with its probability if there is a current forecast."""
    current = get_current_forecast(view)
    draw_profits = _draw_score_profits if view.match.sport.has_score_grid else _draw_margin_profits
    draw_profits(canvas, view, current.forecast if current else None)


def _draw_score_profits(canvas: Canvas, view: ViewModel, forecast: Forecast | None) -> None:
    first = view.state.score if view.state.score and view.state.is_score_certain else (0, 0)
    cells = draw_score_grid(draw_team_labels(canvas, view.match), first, max_columns=5, cell_widths=(6, 16))
    home, away = np.array(list(cells)).T
    profits = compute_position_profits(view.position.trades, home, away, view.match.sport).tolist()
    scale = max(map(abs, profits)) or 1.0
    for (score, cell), profit in zip(cells.items(), profits, strict=True):
        y, tint = (cell.height - 1) // 2, ColorRole.GOOD if profit > 0 else ColorRole.ACCENT
        cell.fill_background(fade_color(tint, 0.05 + 0.4 * math.sqrt(abs(profit) / scale)))
        decimals = 2 * (cell.width > len(f"{scale:+,.2f} "))
        cell.draw_centered(y, [(f"{round(profit, decimals) + 0.0:+,.{decimals}f}", ColorRole.TEXT | BOLD)])
        if forecast:
            text = format_percent(forecast.price_bet(Bet.from_score(*score)))
            cell.draw_centered(y + 1, [(text, fade_color(ColorRole.TEXT, 0.85))])


def _draw_margin_profits(canvas: Canvas, view: ViewModel, forecast: Forecast | None) -> None:
    """Draw a row for each range of final margins that has one profit. A total is valued apart from these."""
    trades = [trade for trade in view.position.trades if trade.bet.market is not Market.TOTAL]
    if not trades:
        return canvas.draw_message("The profit depends on the total alone.")
    margins = np.arange(-150, 151)
    margins = margins[(margins != 0) | view.match.sport.can_end_level(view.snapshot.quotes.time)]
    scores = np.maximum(margins, 0), np.maximum(-margins, 0)
    profits = compute_position_profits(trades, *scores, view.match.sport).round(2)
    rows: list[TableRow] = []
    for run in reversed(np.split(np.arange(len(profits)), np.flatnonzero(np.diff(profits)) + 1)):
        low, high = margins[run[[0, -1]]].tolist()
        name = (format_margin(low) + f" to {high:+d}" * (low < high)) if run[0] else f"{high:+d} or less"
        label = f"{low:+d} or more" if run[-1] == len(profits) - 1 else name, get_result_color(low + high)
        p = float(forecast.probabilities[np.isin(forecast.margins, margins[run])].sum()) if forecast else None
        rows.append([label, (format_percent(p), ColorRole.MUTED), format_profit(float(profits[run[0]]))])
    profit_title = "Profit" if len(trades) == len(view.position.trades) else "Without totals"
    columns = TableColumn("Home margin", is_text=True), TableColumn("Probability", drop_priority=1)
    return draw_table(canvas, (*columns, TableColumn(profit_title)), rows)
