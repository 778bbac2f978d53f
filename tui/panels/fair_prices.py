"""Tables of the standard scenarios and of fair prices, which need a fit but no quotes."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from ...model.bets import TEAMS, Bet, Market
from ...model.forecast import ConditionalForecast, Forecast
from ...model.match_state import build_clock
from ...model.pricing.fair_prices import list_both_score_bets, list_handicap_bets, list_total_bets
from ...model.pricing.scenarios import Scenario, apply_scenarios, list_standard_scenarios, project_forecasts
from ..formatting import (
    RESULT_TITLES,
    format_bet,
    format_fair_odds,
    format_match_time,
    format_percent,
    format_scenario,
)
from ..rendering.canvas import Canvas
from ..rendering.table import TableColumn, TableRow, draw_table
from ..rendering.text import TEAM_COLORS, Span
from ..session.view_model import ViewModel
from ..theme import RESULT_COLORS, ColorRole
from .probabilities import get_result_indices, split_ties

_MIN_TABLE_WIDTH, _GAP_WIDTH, _MIN_HEIGHT = 28, 4, 4
_PRICE_COLUMNS = (
    TableColumn("Fair prices", is_text=True, no_truncate=True),
    TableColumn("Odds", 5),
    TableColumn("Model", 6, drop_priority=1),
)


def draw_scenarios_and_fair_prices(canvas: Canvas, view: ViewModel) -> None:
    """Draw both tables side by side, or as much as fits of one above the other. Without a fit, do nothing."""
    if not (view.current and view.forecast) or canvas.height < _MIN_HEIGHT:
        return
    start = ConditionalForecast(view.state, view.forecast)
    sport = view.match.sport
    scenarios = list(list_standard_scenarios(sport).values())[: canvas.height - 1]
    if is_wide := canvas.width >= 2 * _MIN_TABLE_WIDTH + _GAP_WIDTH:
        width = (canvas.width - _GAP_WIDTH) * 3 // 5
        canvas, prices = canvas.get_region(0, 0, width), canvas.get_region(width + _GAP_WIDTH)
    else:
        prices = canvas.get_region(0, len(scenarios) + 2)
    indices, rows = get_result_indices(sport), []
    outcomes = apply_scenarios(start, scenarios, sport, view.options)
    for scenario, (_, forecast) in zip(scenarios, outcomes, strict=True):
        result = split_ties(sport, forecast.compute_result()).tolist()
        cells = [(format_percent(result[i], 0), RESULT_COLORS[i]) for i in indices]
        rows.append([_format_scenario_cell(view, scenario, canvas.width - 5 * len(indices)), *cells])
    columns = [TableColumn("What if", is_text=True), *(TableColumn(RESULT_TITLES[i]) for i in indices)]
    draw_table(canvas, columns, rows)
    if is_wide and (spare := canvas.get_region(0, len(rows) + 2)).height > 3:
        draw_time_decay_table(spare, view, start, "Odds, no score")
    if prices.height > 2:
        row_count = (prices.height - 1) // 2 * 2  # never one side of a market alone
        draw_table(
            prices, _PRICE_COLUMNS, list(_format_prices(view, start.forecast, row_count, prices.width))
        )


def _format_scenario_cell(view: ViewModel, scenario: Scenario, width: int) -> Span:
    changes = zip(TEAMS, scenario.added_score, scenario.added_red_cards, strict=True)
    color = next((TEAM_COLORS[team] for team, points, cards in changes if points or cards), ColorRole.TEXT)
    return format_scenario(scenario, view.match, width), color


def _format_prices(view: ViewModel, forecast: Forecast, row_count: int, width: int) -> Iterator[TableRow]:
    """Yield both sides of the half-point lines that are nearest to evens, grouped by market."""
    sport = view.match.sport
    pairs: list[tuple[Bet, ...]] = [*list_total_bets(forecast, sport), *list_handicap_bets(forecast, sport)]
    pairs = [pair for pair in pairs if (pair[0].line or 0) % 1 == 0.5]
    pairs += filter(None, [tuple(list_both_score_bets(forecast))])
    priced = [(pair, p) for pair in pairs if (p := forecast.price_bet(pair[0])) and p < 1]
    nearest = sorted(priced, key=lambda each: abs(each[1] - 0.5))[: row_count // 2]
    for pair, p in sorted(nearest, key=lambda each: (list(Market).index(each[0][0].market), each[0][0].line)):
        for bet, probability in zip(pair, (p, 1 - p), strict=True):
            yield [
                (format_bet(bet, view.match, max(width - 12, 8)), ColorRole.TEXT),
                (format_fair_odds(probability, view.display.odds), ColorRole.TEXT),
                (format_percent(probability), ColorRole.MUTED),
            ]


def draw_time_decay_table(canvas: Canvas, view: ViewModel, start: ConditionalForecast, title: str) -> None:
    indices = get_result_indices(view.match.sport)
    rows = [
        [(time, ColorRole.MUTED)]
        + [(format_fair_odds(result[i], view.display.odds), RESULT_COLORS[i]) for i in indices]
        for time, result in _project_results(view, start, canvas.height - 1)
    ]
    columns = [TableColumn(title, is_text=True), *(TableColumn(RESULT_TITLES[i], 4) for i in indices)]
    draw_table(canvas, columns, rows)


def _project_results(
    view: ViewModel, start: ConditionalForecast, max_count: int
) -> Iterator[tuple[str, list[float]]]:
    """Yield the result now, and then at the most frequent round minutes that give up to `max_count` rows."""
    sport, clock = view.match.sport, start.state.clock
    played = min(clock.minute, clock.period * sport.period_minutes)  # without added time
    steps = (
        (1, 5, 10, 15) if sport.added_minutes else (n for n in (1, 3, 5, 6) if not sport.period_minutes % n)
    )
    step = next((each for each in steps if (sport.minutes - played) / each < max_count), sport.period_minutes)
    end = sport.minutes + bool(sport.added_minutes)  # minute 90 is before full time only with added time
    times, states = ["now"], []
    for minute in np.arange((played // step + 1) * step, end, step).tolist():
        period = min(int(minute // sport.period_minutes) + 1, sport.periods)
        later = build_clock(sport, minute, None if sport.added_minutes else period)
        times.append(format_match_time(sport, minute, later.period))
        states.append(replace(start.state, clock=later))
    forecasts = start.forecast, *(project_forecasts(start, states, sport, view.options) if states else ())
    for time, forecast in zip(times, forecasts, strict=True):
        yield time, split_ties(sport, forecast.compute_result()).tolist()
