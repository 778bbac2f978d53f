"""The reports of `fit` and `price`: one forecast's parameters, final margins and fair prices."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ...model.bets import AWAY, DRAW, HOME
from ...model.fitting.result import Fit
from ...model.forecast import Forecast, ScoreForecast
from ...model.match_state import MatchState
from ...model.odds import OddsStyle, format_odds
from ...model.options import FitMethod
from ...model.pricing.fair_prices import build_half_time_forecast
from ...model.pricing.residuals import (
    QuoteRow,
    build_quote_rows,
    build_tightest_grid,
    compute_market_margins,
)
from ...model.skellam.inflation import format_inflation
from ...model.skellam.moments import compute_margin_probabilities, select_largest_grid
from ...model.snapshot import Snapshot
from ...model.sports import Sport
from ...model.ticks import Match
from ..formatting import (
    MARKET_NAMES,
    format_bet,
    format_clock,
    format_fair_odds,
    format_optional_odds,
    format_percent,
    format_signed,
    format_state_score,
    truncate_text,
)
from ..rendering.text import SPACE_SEPARATOR, TEAM_COLORS, Line, join_parts
from ..settings import Settings
from ..theme import BOLD, QUALITY_COLORS, ColorRole, get_result_color
from .document import Block, MarginHistogram, MatchHeading, Paragraph, Row, Table, build_table, format_margin
from .price_tables import MAX_NAME_WIDTH, PriceTableBuilder, build_bet_cell, build_index_table

MARGIN_TAIL_PROBABILITY = 0.002  # omitted from each end of the histogram and the table
MAX_MARGIN_ROWS = 17  # a wider distribution, as in the NFL and NBA, has a histogram and no table
MAX_QUOTE_ROWS = 12
MAX_LISTED_OVERROUNDS = 8
MIN_LISTED_OVERROUND = 0.0005


def build_fit_report(snapshot: Snapshot, fit: Fit, settings: Settings) -> Iterator[Block]:
    """Report on `snapshot`, whose fit is `fit`, with its quotes beside the model."""
    match, state, forecast, odds_style = snapshot.match, snapshot.state, fit.forecast, settings.display.odds
    quotes = build_quote_rows(snapshot)
    if settings.model.method == FitMethod.MOMENTS:  # as in the paper's Table 2
        remaining = compute_margin_probabilities(select_largest_grid(snapshot.quotes, forecast.score))
        market_margins = {margin + _get_lead(forecast): p for margin, p in remaining.items()}
    else:
        market_margins = compute_market_margins(build_tightest_grid(snapshot), forecast)
    yield _build_heading(match, state, fit)
    for warning in (snapshot.label, match.provenance, fit.sigma_note):
        yield Paragraph(warning, ColorRole.WARNING)
    yield from _build_margin_blocks(forecast, market_margins, odds_style)
    yield from _build_result_table(snapshot, forecast)
    yield _build_quote_table(quotes, match, odds_style)
    yield _build_edge_table(snapshot, odds_style)
    yield from _build_price_blocks(match, state, forecast, settings, [_describe_overrounds(snapshot)])


def build_price_report(
    match: Match, state: MatchState, fit: Fit, settings: Settings, notes: Sequence[str]
) -> Iterator[Block]:
    """Report on a `fit` that was made from parameters. `notes` go below the tables."""
    yield _build_heading(match, state, fit)
    yield Paragraph(fit.sigma_note, ColorRole.WARNING)
    yield from _build_margin_blocks(fit.forecast, {}, settings.display.odds)
    yield from _build_price_blocks(match, state, fit.forecast, settings, notes)


def _get_lead(forecast: Forecast) -> int:
    return forecast.score[0] - forecast.score[1]


def _build_heading(match: Match, state: MatchState, fit: Fit) -> MatchHeading:
    score = "v"
    if state.score and (state.clock.minute or any(state.score)):
        score = format_state_score(state)
    clock = [(format_clock(match.sport, state.clock), ColorRole.TEXT)] if state.clock.minute else []
    return MatchHeading(
        teams=(match.home, match.away),
        score=score,
        details=[clock, [(match.sport.name, ColorRole.MUTED)]],
        parameters=list(_format_parameters(fit, decimals=2 if match.sport.unit == "point" else 3)),
        result=fit.forecast.compute_result(),
        shows_draw=fit.forecast.has_draw,
    )


def _format_parameters(fit: Fit, decimals: int) -> Iterator[Line]:
    def format_estimate(value: str, error: float | None, color: int) -> Line:
        return [(value, color | BOLD), (f" ±{error:.{decimals}f}" if error else "", ColorRole.MUTED)]

    errors = dict(zip(("home", "away"), fit.rate_errors or (), strict=False))
    estimates: defaultdict[str, list[Line]] = defaultdict(list)
    for _, symbol, value, team in fit.forecast.parameters:
        if value is not None:
            text = f"{value:.{decimals}f}" if team else format_signed(value, decimals)
            color = TEAM_COLORS[team] if team else get_result_color(value)
            estimates[symbol].append(format_estimate(text, errors.get(team) if team else None, color))
    if (sigma := fit.forecast.sigma_iv) is None:
        estimates["σ_IV"].append([("–", ColorRole.WARNING)])
    else:
        error = fit.sigma_error if fit.quote_count else None
        estimates["σ_IV"].append(format_estimate(f"{sigma:.{decimals}f}", error, ColorRole.TEXT))
    for symbol, values in estimates.items():
        yield [(f"{symbol} ", ColorRole.MUTED), *join_parts(values, separator=SPACE_SEPARATOR)]
    if fit.inflation:
        yield [(format_inflation(*fit.inflation), ColorRole.MUTED)]
    if fit.quote_count:
        quotes = f" on {fit.quote_count} quote{'s' * (fit.quote_count > 1)}"
        yield [(f"fit {fit.quality}", QUALITY_COLORS[fit.quality]), (quotes, ColorRole.MUTED)]


def _build_margin_blocks(
    forecast: Forecast, market: Mapping[int, float], odds_style: OddsStyle
) -> Iterator[Block]:
    all_margins = forecast.compute_margins()
    bounds = MARGIN_TAIL_PROBABILITY, 1 - MARGIN_TAIL_PROBABILITY
    first, last = np.cumsum(list(all_margins.values())).searchsorted(bounds).tolist()
    margins = dict(list(all_margins.items())[first : last + 1])
    yield MarginHistogram("Final margin", "Model", margins, "Market", market, _get_lead(forecast), "full")
    if len(margins) <= MAX_MARGIN_ROWS:
        rows: list[Row] = [
            (
                (format_margin(margin).rjust(3), get_result_color(margin)),
                format_fair_odds(probability, odds_style),
                format_percent(probability, 2),
                (format_percent(market.get(margin), 2) if market else "", ColorRole.MUTED),
            )
            for margin, probability in margins.items()
        ]
        yield build_table("Margin", ("By", "Odds", "Model" if market else "Prob.", "Market"), rows)


def _build_result_table(snapshot: Snapshot, forecast: Forecast) -> Iterator[Table]:
    """Yield nothing if the market is two-way and `forecast` has a draw: they are not comparable."""
    market = snapshot.market_result
    if market and bool(market.draw) == forecast.has_draw:
        rows: list[Row] = [
            (build_bet_cell(bet, snapshot.match), format_percent(model), (format_percent(p), ColorRole.MUTED))
            for bet, model, p in zip((HOME, DRAW, AWAY), forecast.compute_result(), market, strict=True)
            if p
        ]
        yield build_table("Result", ("Bet", "Model", "Market"), rows)


def _build_quote_table(quotes: list[QuoteRow], match: Match, odds_style: OddsStyle) -> Table:
    title, residuals = "Quotes", [(row, row.residual) for row in quotes if row.residual is not None]
    if len(residuals) > MAX_QUOTE_ROWS:
        title = "Quotes furthest from the model"
        residuals.sort(key=lambda pair: -abs(pair[1]) / pair[0].error)
    shows_venue = len({row.entry.book.venue for row in quotes}) > 1
    rows: list[Row] = [
        (
            build_bet_cell(row.bet, match),
            format_optional_odds(row.quote.back or row.quote.price, odds_style),
            format_optional_odds(row.quote.lay, odds_style),
            (format_percent(row.implied), ColorRole.MUTED),
            format_percent(row.model),
            (format_signed(100 * gap), ColorRole.WARNING if abs(gap) > 2 * row.error else ColorRole.MUTED),
            (truncate_text(row.entry.book.venue, MAX_NAME_WIDTH) if shows_venue else "", ColorRole.MUTED),
        )
        for row, gap in residuals[:MAX_QUOTE_ROWS]
    ]
    return build_table(title, ("Bet", "Odds", "Lay", "Market", "Model", "Gap", "Venue"), rows)


def _build_edge_table(snapshot: Snapshot, odds_style: OddsStyle) -> Table:
    rows: list[Row] = [
        (
            (f"{edge.side.capitalize()} {format_bet(edge.bet, snapshot.match)}", ColorRole.GOOD),
            format_odds(edge.odds, odds_style),
            (format_fair_odds(edge.probability, odds_style), ColorRole.MUTED),
            (f"{format_signed(100 * edge.ev)} ±{100 * edge.ev_error:.1f}%", ColorRole.GOOD),
            format_percent(edge.stake),
            (truncate_text(edge.venue, MAX_NAME_WIDTH), ColorRole.MUTED),
        )
        for edge in snapshot.edges
    ]
    return build_table("Edges", ("Bet", "Odds", "Fair", "Edge", "Stake", "Venue"), rows)


def _build_price_blocks(
    match: Match, state: MatchState, forecast: Forecast, settings: Settings, notes: Sequence[str]
) -> Iterator[Block]:
    half_time = None
    if state.clock.minute or not any(forecast.score):  # after a goal, a minute of 0 means that it is unknown
        half_time = build_half_time_forecast(forecast, match.sport, state.clock, settings.model)
    yield from PriceTableBuilder(forecast, match, settings.display.odds).build_full_time_tables()
    yield build_index_table(forecast, half_time)
    if half_time:
        yield PriceTableBuilder(half_time, match, settings.display.odds).build_half_time_table()
    for note in (*notes, *_describe_assumptions(match.sport, forecast, half_time)):
        yield Paragraph(note, ColorRole.MUTED)


def _describe_overrounds(snapshot: Snapshot) -> str:
    overrounds = [
        f"{entry.overround:.1%} on {f'{entry.book.venue} {MARKET_NAMES[entry.book.market].lower()}'.strip()}"
        for entry in snapshot.quotes.entries
        if entry.overround is not None and entry.overround > MIN_LISTED_OVERROUND
    ]
    return f"Overrounds: {', '.join(overrounds[:MAX_LISTED_OVERROUNDS])}." if overrounds else ""


def _describe_assumptions(sport: Sport, full_time: Forecast, half_time: Forecast | None) -> Iterator[str]:
    if sport.overtime_minutes and full_time.has_draw:
        yield "A pre-season game has no overtime, so it can end level. A spread's line is the home side's."
    elif sport.overtime_minutes:
        yield "Prices include overtime, so no game ends level. A spread's line is the home side's."
    elif not sport.can_draw:
        overtime = "extra innings" if sport.unit == "run" else "overtime"
        yield (
            "The three-way result and exact scores are for regulation time, so a draw means a game that "
            f"goes to {overtime}. Totals, handicaps and prices marked OT include {overtime}, between equal "
            "sides."
        )
    if isinstance(full_time, ScoreForecast) and isinstance(half_time, ScoreForecast) and any(full_time.rates):
        share = sum(half_time.rates) / sum(full_time.rates)
        yield f"Half-time prices put {share:.0%} of the remaining goals before the break."
