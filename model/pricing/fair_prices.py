"""The standard bets of each market, the half-time forecast and the spread-betting indices."""

import math
from typing import NamedTuple

from ..bets import AWAY, DRAW, HOME, Basis, Bet, Floats, Ints, Market, include_overtime
from ..dynamics.exposure import compute_remaining_exposure
from ..dynamics.parameters import ChainParameters, get_chain_parameters
from ..forecast import Forecast, Result, ScoreForecast
from ..match_state import Clock, build_clock
from ..options import FitMethod, Options
from ..skellam.distribution import build_skellam_forecast
from ..sports import Sport
from ..ticks import Phase
lazy from ..brownian.process import MarginProcess

LINE_COUNT_PER_SIDE = 4
GRID_SIZE = 6


class SpreadIndex(NamedTuple):
    """A spread-betting market, which pays per goal or point. Its fair price is `mean`."""

    mean: float
    std: float


def compute_supremacy_index(forecast: Forecast) -> SpreadIndex:
    """Return the index of the home side's final margin."""
    return _compute_index(forecast.margins, forecast.probabilities)


def compute_total_index(forecast: Forecast) -> SpreadIndex | None:
    """Return None if `forecast` does not model the total."""
    over, _ = build_total_pair(0.5)
    if not forecast.can_price(over):
        return None
    home, away, probabilities = forecast.build_outcomes([over])
    return _compute_index(home + away, probabilities)


def _compute_index(values: Ints, probabilities: Floats) -> SpreadIndex:
    mean = float(values @ probabilities)
    return SpreadIndex(mean, math.sqrt((values - mean) ** 2 @ probabilities))


def build_half_time_forecast(
    forecast: Forecast, sport: Sport, clock: Clock, options: Options
) -> Forecast | None:
    """Return the forecast of the half-time score, or None after half time or if `sport` has none."""
    if sport.periods % 2 or clock.remaining_share <= 0.5:
        return None
    if isinstance(forecast, ScoreForecast):
        # Under the paper's method the rates are constant. Otherwise, goals come faster in the second half.
        parameters = ChainParameters() if options.method == FitMethod.MOMENTS else get_chain_parameters(sport)
        half_time = build_clock(sport, sport.minutes / 2, sport.periods // 2, Phase.BREAK)
        now, later = (compute_remaining_exposure(sport, parameters, each) for each in (clock, half_time))
        home, away = (rate * (1 - later / now) for rate in forecast.rates)
        return build_skellam_forecast((home, away), forecast.score)
    process = MarginProcess(
        sport, options.resolve_shape(sport), forecast.score, clock.remaining_share - 0.5, allows_ties=True
    )
    drift = (compute_supremacy_index(forecast).mean - process.lead) / clock.remaining_share
    return process.build_forecast(drift, forecast.sigma_iv or sport.usual_sigma)


def list_result_bets(forecast: Forecast, sport: Sport) -> list[Bet]:
    if not forecast.has_draw:
        return [HOME, AWAY]
    two_way_market = Market.DRAW_NO_BET if sport.can_draw else Market.MONEYLINE
    return [
        *(HOME, DRAW, AWAY),
        *(Bet(two_way_market, pick) for pick in ("home", "away")),
        *(Bet(Market.DOUBLE_CHANCE, pick) for pick in ("home or draw", "home or away", "draw or away")),
    ]


def list_both_score_bets(forecast: Forecast) -> list[Bet]:
    """Return [] if both sides have scored."""
    is_undecided = isinstance(forecast, ScoreForecast) and not min(forecast.score)
    return [Bet(Market.BOTH_SCORE, pick) for pick in ("yes", "no")] if is_undecided else []


def build_total_pair(line: float) -> tuple[Bet, Bet]:
    return Bet(Market.TOTAL, "over", line), Bet(Market.TOTAL, "under", line)


def build_handicap_pair(home_line: float, basis: Basis) -> tuple[Bet, Bet]:
    home, away = home_line + 0.0, 0.0 - home_line  # neither can be -0.0
    return Bet(Market.HANDICAP, "home", home, basis), Bet(Market.HANDICAP, "away", away, basis)


def list_total_bets(forecast: Forecast, sport: Sport) -> list[tuple[Bet, Bet]]:
    """Return (over, under) at the lines nearest to evens, and in football at the next half-goal lines."""
    index = compute_total_index(forecast)
    if index is None:
        return []
    median = index.mean - 1 / 6  # of a Poisson count, approximately
    lines = set(_list_lines_around(median, _get_line_step(sport)))
    if sport.can_draw:
        lines |= set(_list_lines_around(index.mean, 1.0, 3, 0.5))
    pairs = (build_total_pair(line) for line in sorted(lines) if line >= sum(forecast.score) + 0.5)
    return [(include_overtime(over, sport), include_overtime(under, sport)) for over, under in pairs]


def list_handicap_bets(forecast: Forecast, sport: Sport, basis: Basis = "full") -> list[tuple[Bet, Bet]]:
    """Return (home, away) at the lines nearest to evens, and at more widely spaced lines beyond them."""
    index = compute_supremacy_index(forecast)
    even_line = (forecast.score[0] - forecast.score[1]) * (basis == "rest") - index.mean
    near_lines = _list_lines_around(even_line, _get_line_step(sport))
    wide_lines = _list_lines_around(
        even_line, max(round(index.std / 4), 1), 2 if sport.has_score_grid else 4, 0.5
    )
    pairs = (build_handicap_pair(line, basis) for line in sorted({*near_lines, *wide_lines}))
    return [(include_overtime(home, sport), include_overtime(away, sport)) for home, away in pairs]


def _get_line_step(sport: Sport) -> float:
    """Only football has quarter lines."""
    return 0.25 if sport.can_draw else 0.5


def _list_lines_around(
    center: float, step: float, count_per_side: int = LINE_COUNT_PER_SIDE, offset: float = 0.0
) -> list[float]:
    nearest = round((center - offset) / step)
    return [(nearest + n) * step + offset for n in range(-count_per_side, count_per_side + 1)]


def build_correct_score_grid(forecast: Forecast) -> list[list[Bet]]:
    """Return the most probable block of correct scores, with one row for each home score."""
    if not isinstance(forecast, ScoreForecast):
        return []
    home, away = (
        max(round(rate - GRID_SIZE / 2), 0) + goals
        for rate, goals in zip(forecast.rates, forecast.score, strict=True)
    )
    return [[Bet.from_score(home + h, away + a) for a in range(GRID_SIZE)] for h in range(GRID_SIZE)]


def list_any_other_bets(grid: list[list[Bet]]) -> list[Bet]:
    """Return a bet for each result on the scores outside `grid`."""
    listed = frozenset(score for row in grid for bet in row if (score := bet.exact_score))
    picks = Result._fields if grid else ()
    return [Bet(Market.CORRECT_SCORE, f"other {pick}", listed=listed) for pick in picks]


def list_standard_bets(forecast: Forecast, sport: Sport) -> list[Bet]:
    """Return the standard bets of every market. Handicaps count the whole score."""
    grid = build_correct_score_grid(forecast)
    pairs = *list_total_bets(forecast, sport), *list_handicap_bets(forecast, sport)
    groups = list_result_bets(forecast, sport), list_both_score_bets(forecast), *pairs, *grid
    return [*(bet for group in groups for bet in group), *list_any_other_bets(grid)]
