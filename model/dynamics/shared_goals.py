"""Goals that both sides score: W in the paper's equation 1.

They leave the margin unchanged, so match odds and handicaps do not identify them. Real totals are priced well
above the independent Poisson counts that give the match odds, and these goals account for the difference.
"""

import math

import numpy as np
from msgspec.structs import replace

from ..bets import GOAL_COUNT_MARKETS
from ..fitting.result import Fit
from ..forecast import ScoreForecast
from ..quotes.table import QuoteTable
from ..skellam.distribution import compute_poisson_pmf
from ..skellam.grid import get_grid_payoffs, get_score_grid
from ..sports import Sport
from .parameters import ChainParameters

MAX_SHARED_GOALS = 4
MAX_SHARED_RATIO = 0.2


def estimate_shared_rate(
    total_rate: float, exposure: float, sport: Sport, parameters: ChainParameters
) -> float:
    """Return the mean of W, where the unshared goals have the mean `total_rate` and `exposure` remains."""
    shortfall = math.log(sum(sport.usual_rates) * exposure / (total_rate + 1e-9))
    ratio = parameters.shared_goals_intercept + parameters.shared_goals_slope * shortfall
    # A shared goal takes two goals, so the ratio falls with the goals that remain.
    return total_rate * min(max(ratio, 0.0), MAX_SHARED_RATIO) * min(exposure, total_rate)


def add_shared_goals(fit: Fit, shared_rate: float, quotes: QuoteTable) -> Fit:
    """Add a Poisson count with the mean `shared_rate` to both sides. `quotes` are the rows of `fit`."""
    forecast = fit.forecast
    assert isinstance(forecast, ScoreForecast)
    rows, columns = (int(goals[-1] - goals[0]) + 1 for goals in (forecast.home, forecast.away))
    grid = get_score_grid(forecast.score, (rows + MAX_SHARED_GOALS, columns + MAX_SHARED_GOALS))
    unshared, cells = forecast.probabilities.reshape(rows, columns), np.zeros(grid.sizes)
    for count, probability in enumerate(compute_poisson_pmf(shared_rate, MAX_SHARED_GOALS + 1).tolist()):
        cells[count : count + rows, count : count + columns] += probability * unshared
    probabilities = cells.ravel() / cells.sum()
    fit = replace(
        fit, forecast=replace(forecast, probabilities=probabilities, home=grid.home, away=grid.away)
    )
    is_affected = quotes.layout.get_market_mask(GOAL_COUNT_MARKETS)
    if fit.held_out_probabilities is None or not np.count_nonzero(is_affected):
        return fit
    priced = get_grid_payoffs(grid, quotes.layout).compute_probabilities(probabilities)[: len(is_affected)]
    return replace(fit, held_out_probabilities=np.where(is_affected, priced, fit.held_out_probabilities))
