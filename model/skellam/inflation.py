"""The paper's two draw inflations, and the fit of their parameter to one tick's quotes.

Equation 17 ("zero") moves a share p of every other result to the draw. Equation 18 ("scaled") multiplies
the draw probability by 1 + θ. Unconstrained, both give the same forecast, and match odds alone cannot
identify either parameter. So each has a prior estimated from whole seasons.
"""

import math
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ..bets import Floats
from ..fitting.result import Fit
from ..fitting.solver import solve_problem
from ..forecast import Forecast, ScoreForecast
from ..match_state import Clock
from ..options import DrawInflation
from ..quotes.table import QuoteTable
from .grid import ScoreGrid
from .joint import PARAMETER_COUNT, RatePrior, fit_grid
from .moments import compute_margin_probabilities, select_largest_grid

PARAMETER_SYMBOLS = {DrawInflation.ZERO: "p", DrawInflation.SCALED: "θ"}
# The mean and between-game standard deviation, from `matchvol study` of the paper's 1,520 games.
PARAMETER_PRIORS = {DrawInflation.ZERO: (0.037, 0.014), DrawInflation.SCALED: (0.129, 0.034)}
DRAW_PROBABILITY_STD = 0.01  # of the sum of the draws in a correct-score grid
FINITE_DIFFERENCE_STEP = 1e-6


def compute_draw_slope[P: (float, Floats)](kind: DrawInflation, draw: P) -> P:
    """Return the derivative of the draw probability by the parameter, at the uninflated `draw`."""
    return 1 - draw if kind == DrawInflation.ZERO else draw


def compute_transferred_share(kind: DrawInflation, parameter: float, draw: float) -> float:
    """Return the share that every other result loses: p, or equation 18's γ. It is 0 if `draw` is 0 or 1."""
    return min(parameter * compute_draw_slope(kind, draw) / (1 - draw), 1.0) if 0 < draw < 1 else 0.0


def compute_prior_mean(kind: DrawInflation, remaining_share: float) -> float:
    """Scale the whole-match prior mean by `remaining_share`, since less time remains for an equaliser."""
    return PARAMETER_PRIORS[kind][0] * remaining_share


def inflate_draw[F: Forecast](forecast: F, kind: DrawInflation, parameter: float) -> F:
    """Scale up all drawn scores by one factor. The rates and σ_IV remain those of the Skellam component."""
    draw_probabilities = forecast.probabilities * (forecast.margins == 0)
    draw = float(draw_probabilities.sum())
    if not (share := compute_transferred_share(kind, parameter, draw)):
        return forecast
    inflated = (1 - share) * forecast.probabilities + share / draw * draw_probabilities
    return replace(forecast, probabilities=inflated)


def format_inflation(kind: DrawInflation, parameter: float) -> str:
    return f"{kind} inflation, {PARAMETER_SYMBOLS[kind]} {parameter:.3f}"


def inflate_moments_fit(fit: Fit, kind: DrawInflation, quotes: QuoteTable, clock: Clock) -> Fit:
    """Fit the parameter to the quoted draws. As in the paper, the rates remain those of equation 14."""
    score, draw = fit.forecast.score, fit.forecast.compute_result().draw
    implied = compute_margin_probabilities(select_largest_grid(quotes, score)).get(score[1] - score[0], 0.0)
    prior_mean, slope = compute_prior_mean(kind, clock.remaining_share), compute_draw_slope(kind, draw)
    gain = slope / (slope**2 + (DRAW_PROBABILITY_STD / PARAMETER_PRIORS[kind][1]) ** 2)
    parameter = max(prior_mean + gain * (implied - draw - prior_mean * slope), 0.0)
    return replace(fit, forecast=inflate_draw(fit.forecast, kind, parameter), inflation=(kind, parameter))


def inflate_joint_fit(fit: Fit, kind: DrawInflation, quotes: QuoteTable, clock: Clock) -> Fit:
    """Refit the rates with the inflation replacing the grid's tilts, which would count the draw twice.

    Edges keep the tilted fit's held-out probabilities, which are closer to the market.
    """
    assert isinstance(fit.forecast, ScoreForecast)
    log_rates, expected = (
        np.log(np.maximum(fit.forecast.rates, 1e-4)),
        RatePrior(fit.forecast.rates, 1.0, 1.0),
    )
    tilted = fit_grid(quotes, clock.decay_rate, fit.forecast.score, expected, log_rates)
    priors = tilted.problem.prior_precision
    start = np.concatenate((log_rates, [0.0], tilted.solution.parameters[PARAMETER_COUNT:]))
    precisions = np.concatenate((priors[:2], [1.0], priors[PARAMETER_COUNT:]))

    # If the estimate is negative, refit with the parameter fixed at 0.
    for prior in (compute_prior_mean(kind, clock.remaining_share), PARAMETER_PRIORS[kind][1]), (0.0, 0.0):
        grid = _InflatedGrid(tilted.grid, kind, *prior)
        problem = replace(tilted.problem, distribution=grid.compute_distribution, prior_precision=precisions)
        solution = solve_problem(problem, start, tolerance=0.002)
        if (parameter := grid.compute_inflation(solution.parameters)) >= 0:
            break

    forecast = grid.build_forecast(solution.parameters)
    misfit = replace(tilted, problem=problem, solution=solution).compute_misfit()
    return replace(fit, forecast=forecast, misfit=misfit, inflation=(kind, parameter))


class _InflatedGrid(NamedTuple):
    """Parameters: the two log rates, and the z-score of the inflation parameter under its prior."""

    grid: ScoreGrid
    kind: DrawInflation
    prior_mean: float
    prior_std: float

    def compute_inflation(self, parameters: Floats) -> float:
        return self.prior_mean + self.prior_std * float(parameters[2])

    def build_forecast(self, parameters: Floats) -> ScoreForecast:
        grid, (home, away) = self.grid, np.exp(parameters[:2]).tolist()
        weights, sigma = grid.compute_poisson_weights(parameters[:2]), math.sqrt(home + away)
        forecast = ScoreForecast(
            grid.score, weights / weights.sum(), sigma, grid.home, grid.away, (home, away)
        )
        return inflate_draw(forecast, self.kind, self.compute_inflation(parameters))

    def compute_distribution(self, parameters: Floats) -> Floats:
        points = parameters + FINITE_DIFFERENCE_STEP * np.eye(4, 3, -1)
        rows = np.array([self.build_forecast(point).probabilities for point in points])
        rows[1:] = (rows[1:] - rows[0]) / FINITE_DIFFERENCE_STEP
        return rows
