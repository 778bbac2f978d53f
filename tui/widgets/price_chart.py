"""The selected price: its history, its predicted path, and its fair price in each scenario."""

from collections.abc import Iterator
from itertools import zip_longest

import numpy as np

from ...model.bets import Floats
from ...model.odds import OddsStyle
from ...model.pricing.price_list import PriceRow
from ...model.pricing.price_path import PricePrediction
from ...model.pricing.scenarios import list_standard_scenarios
from ...model.ticks import Match, Quote
from ...model.timeline import compute_axis_position
from ..formatting import (
    format_amount,
    format_bet,
    format_fair_odds,
    format_optional_odds,
    format_percent,
    format_scenario,
    truncate_text,
)
from ..rendering.borders import draw_border_label, draw_titled_border
from ..rendering.canvas import Canvas
from ..rendering.charts import Chart
from ..rendering.table import TableColumn, TableRow, draw_table
from ..rendering.text import Label, apply_color, format_field, get_event_marker
from ..session.price_query import PriceHistory
from ..session.view_model import ViewModel
from ..theme import BOLD, ColorRole, fade_color

_SCENARIO_WIDTH, _SCENARIO_NAME_WIDTH = 40, 22
_MIN_CHART_WIDTH = 66  # beside the scenarios
_ODDS_WIDTH = 6  # of a label on the y axis
_MIN_PROBABILITY_SPAN = 0.01
_FAIR_COLOR, _PATH_COLOR = ColorRole.ACCENT, ColorRole.WARNING
_DEPTH_COLUMNS = [TableColumn(title, 6) for title in ("Size", "Back", "Lay", "Size")]
_SCENARIO_COLUMNS = TableColumn("", is_text=True), TableColumn("Fair", 5), TableColumn("Model", 6)


def draw_price_detail(
    canvas: Canvas, view: ViewModel, row: PriceRow, history: PriceHistory, prediction: PricePrediction | None
) -> None:
    style = view.display.odds
    scenarios = list(_list_scenario_prices(view.match, prediction))
    legend: list[Label] = [
        [("⠤⠤ market", ColorRole.TEXT)] * bool(row.venue),
        [("⠤⠤ fair", _FAIR_COLOR)] * (not view.has_moneyline_only),
        [("⠄⠄ if nobody scores", _PATH_COLOR)] * bool(prediction and view.time_axis.in_play),
    ]
    caption: list[Label] = [row.venue or "not quoted"]
    depth_rows = _format_depth(row.quote, style)
    has_side_panels = not view.has_moneyline_only or len(depth_rows) > 1
    if has_side_panels and canvas.width >= _MIN_CHART_WIDTH + _SCENARIO_WIDTH:
        side = canvas.get_region(canvas.width - _SCENARIO_WIDTH)
        depth_height = min(len(depth_rows) + 3, side.height - len(scenarios[:2]) - 4)
        if len(depth_rows) > 1 and depth_height > 4:
            content = draw_titled_border(side.get_region(0, side.height - depth_height), "Depth")
            draw_table(content, _DEPTH_COLUMNS, depth_rows)
            side = side.get_region(0, 0, None, side.height - depth_height)
        _draw_scenarios(side, view, [("Now", row.fair), *scenarios])
        canvas = canvas.get_region(0, 0, canvas.width - _SCENARIO_WIDTH)
    else:
        caption[:0] = [
            format_field(name, format_fair_odds(p, style), _FAIR_COLOR) for name, p in scenarios[:2]
        ]
    title = truncate_text(format_bet(row.bet, view.match), canvas.width - 6)
    content = draw_titled_border(canvas, title, caption)
    draw_border_label(canvas, canvas.height - 1, legend)
    if content.height >= 3 and content.width >= 16:
        _draw_chart(content, view, history, prediction)


def _draw_chart(
    canvas: Canvas, view: ViewModel, history: PriceHistory, prediction: PricePrediction | None
) -> None:
    axis, sport = view.time_axis, view.match.sport
    path = prediction.path if prediction and axis.in_play else []
    path_positions = np.maximum.accumulate(
        [compute_axis_position(sport, c.minute, c.period) for c, _ in path]
    )
    path_values = np.array([probability for _, probability in path])
    values = np.concatenate([history.market, history.fair, path_values[path_positions <= axis.span[1]]])
    if np.isnan(values).all():
        canvas.draw_message("This selection has had no two-sided price and no fair price.")
        return
    padding = max(np.nanmax(values) - np.nanmin(values), _MIN_PROBABILITY_SPAN) / 20
    low, high = max(np.nanmin(values) - padding, 0.0), min(np.nanmax(values) + padding, 1.0)
    row_count = canvas.height - 1
    levels = np.linspace(low, high, 2 * row_count + 1)[1 :: 6 if row_count > 6 else 4]  # centres of rows
    y_ticks = [(p, format_fair_odds(p, view.display.odds).rjust(_ODDS_WIDTH)) for p in levels.tolist()]
    chart = Chart(canvas, axis.span, (low, high), axis.build_labels(canvas.width - _ODDS_WIDTH - 1), y_ticks)
    if path:
        on_path = np.interp(chart.xs, path_positions, path_values, np.nan, np.nan)
        chart.draw_points(chart.xs[::2], on_path[::2], _PATH_COLOR)
    chart.draw_trace(_resample_series(history.fair, len(chart.xs)), _FAIR_COLOR)
    chart.draw_trace(_resample_series(history.market, len(chart.xs)), ColorRole.TEXT)
    for marker in view.event_markers:
        is_past = marker.tick_index <= view.index and marker.event.kind != "corner"
        if is_past and axis.contains_position(marker.axis_position):
            symbol, color = get_event_marker(marker)
            chart.plot_area.draw_text(chart.get_column(marker.axis_position), 0, symbol, color)
            chart.draw_vertical_line(marker.axis_position, "┊", fade_color(color, 0.4))
    chart.draw_vertical_line(axis.cursor_position, color=ColorRole.FAINT)


def _resample_series(values: Floats, count: int) -> Floats:
    """Return, for each of `count` equal intervals, the last of `values` in it that is not NaN."""
    resampled = values[np.arange(count) * len(values) // count]
    indices = np.flatnonzero(~np.isnan(values))
    resampled[indices * count // len(values)] = values[indices]
    return resampled


def _draw_scenarios(canvas: Canvas, view: ViewModel, prices: list[tuple[str, float | None]]) -> None:
    content = draw_titled_border(canvas, "What if")
    if len(prices) == 1:
        content.draw_message("The model cannot price this bet." if view.snapshot.fit else view.no_fit_message)
        return
    rows = [
        [
            (name, ColorRole.TEXT | BOLD * (index == 0)),
            (format_fair_odds(probability, view.display.odds), _FAIR_COLOR),
            (format_percent(probability), ColorRole.MUTED),
        ]
        for index, (name, probability) in enumerate(prices)
    ]
    draw_table(content, _SCENARIO_COLUMNS, rows)


def _format_depth(quote: Quote | None, style: OddsStyle) -> list[TableRow]:
    """Return one row for each price level, best first."""
    if not quote:
        return []
    backs = [(quote.back, quote.back_size), *quote.back_depth]
    lays = [(quote.lay, quote.lay_size), *quote.lay_depth]
    return [
        [
            (format_amount(back_size), ColorRole.MUTED),
            *apply_color(ColorRole.TEXT, format_optional_odds(back, style), format_optional_odds(lay, style)),
            (format_amount(lay_size), ColorRole.MUTED),
        ]
        for (back, back_size), (lay, lay_size) in zip_longest(backs, lays, fillvalue=(None, None))
    ]


def _list_scenario_prices(
    match: Match, prediction: PricePrediction | None
) -> Iterator[tuple[str, float | None]]:
    for name, scenario in list_standard_scenarios(match.sport).items() if prediction else ():
        yield (
            format_scenario(scenario, match, _SCENARIO_NAME_WIDTH),
            prediction.scenarios[name] if prediction else None,
        )
