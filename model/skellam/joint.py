"""The default fit: one robust fit of the tilted grid to every quote of every market and venue."""

import math
from functools import cache, lru_cache
from operator import truediv

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ..bets import Floats, Market, Score
from ..fitting.observations import build_overround_design, get_unambiguous_mask
from ..fitting.result import MAX_FAIR_MISFIT, Fit, Status
from ..fitting.solver import Evaluation, Problem, Solution, compute_covariance, solve_problem
from ..forecast import ScoreForecast
from ..quotes.match_odds import MATCH_ODDS_MARKETS
from ..quotes.table import QuoteLayout, QuoteTable
from .distribution import MAX_RATE, convert_moments_to_rates
from .grid import MOMENT_COUNT, ScoreGrid, choose_grid_sizes, get_grid_payoffs, get_score_grid

# Prior precisions of the grid's parameters. Those of the log rates only keep the equations solvable.
# The first set is for tilts that the quotes identify, and the second holds the tilts' sizes in real grids.
WEAK_TILT_STDS = 0.25, 0.08, 0.08, 0.08
WEAK_PRIOR_PRECISIONS = np.array([1e3, 1e3, *WEAK_TILT_STDS]) ** -2
TYPICAL_PRIOR_PRECISIONS = np.array([1e3, 1e3, 0.06, 0.03, 0.05, 0.01]) ** -2
POISSON_PRIOR_PRECISIONS = np.array([1e3, 1e3, 1e-4, 1e-4, 1e-4, 1e-4]) ** -2
PARAMETER_COUNT = len(WEAK_PRIOR_PRECISIONS)
COLD_START_LOG_RATES = np.log(np.stack(np.meshgrid(*[np.geomspace(0.02, 6, 13)] * 2), axis=-1).reshape(-1, 2))
_TO_DIFFERENCE_MOMENTS = np.array([[1.0, -1.0, 0.0], [0.0, 0.0, 1.0]])
# The other markets fit one side scoring all the goals as well as any other split, with a small error.
_ASYMMETRIC_MARKETS = frozenset(Market) - {Market.TOTAL, Market.BOTH_SCORE}
MIN_POINT_COUNT = 2  # of quotes that give a probability, and not only a bound
MAX_MISFIT = 3.2
MAX_TILT_NORM = 3.5  # in prior standard deviations; real books exceed it only just after a goal
# The quotes identify the rates if the standard deviation of σ_IV is within either limit.
MAX_SIGMA_RELATIVE_ERROR = 0.2
MAX_SIGMA_ERROR_GOALS = 0.06
MAX_TIGHT_QUOTE_ERROR = 0.03
LEADER_LOG_RATE_STD = 0.3  # where the leader's rate comes from the prior and not from the quotes
MIN_LEADER_RATE_RATIO = 0.02  # to the other side's rate; a lower one is an artefact of the model


class RatePrior(Struct, frozen=True):
    """Each side's remaining goals lie within a factor `max_ratio` of `rates`, unless firm quotes disagree."""

    rates: tuple[float, float]
    max_ratio: float
    relative_error: float  # one standard deviation of an excess


_NO_PRIOR = RatePrior((1.0, 1.0), 1.0, 1e6)


class GridFit(Struct, frozen=True):
    """The grid as fitted under one score, before `validate_fit` accepts or rejects it."""

    grid: ScoreGrid
    problem: Problem
    solution: Solution
    quotes: QuoteTable
    identified_count: int  # the number of parameters that the quotes identify
    remaining_goals: tuple[float, float]
    mean_square_difference: float  # of those goals

    @property
    def unidentified_leader(self) -> int | None:
        """The side that leads, 0 for home, if only match odds constrain its rate."""
        home, away = self.grid.score
        return int(away > home) if home != away and self.identified_count == 2 else None

    @property
    def mean_difference(self) -> float:
        return self.remaining_goals[0] - self.remaining_goals[1]

    def has_rows(self, grid: ScoreGrid, layout: QuoteLayout) -> bool:
        """Whether `solution` holds the plain probabilities of the rows of `layout`, on `grid`."""
        return self.grid is grid and self.quotes.layout is layout and self.problem.overround_design is None

    def compute_misfit(self) -> float:
        """Return the root mean loss of the active rows, excluding stale prices on decided bets."""
        solution, point_flags = self.solution, self.quotes.point_mask.tolist()
        rows = zip(point_flags, solution.losses.tolist(), solution.evaluation.fitted.tolist(), strict=False)
        losses = [loss for is_point, loss, p in rows if (is_point or loss > 1.0) and 1e-12 < p < 1 - 1e-12]
        if len(losses) > 5:  # one outlier among many quotes does not indicate a poor fit
            return math.sqrt(max(sum(losses) - max(losses), 0.0) / (len(losses) - 1))
        return math.sqrt(sum(losses) / max(len(losses), 1))

    def compute_tilt_misfit(self) -> float:
        """Return the misfit that extreme tilts absorb when the prices contradict each other."""
        tilts = self.solution.parameters.tolist()[2:PARAMETER_COUNT]
        norm = math.hypot(*map(truediv, tilts, WEAK_TILT_STDS, strict=True))
        return norm / MAX_TILT_NORM * MAX_FAIR_MISFIT if norm > MAX_TILT_NORM else 0.0

    def has_match_odds(self) -> bool:
        """Whether all three are tightly quoted. They determine the result even if the rates are uncertain."""
        tight = self.quotes.point_mask & (self.problem.errors[:-MOMENT_COUNT] < MAX_TIGHT_QUOTE_ERROR)
        return bool(np.count_nonzero(tight & self.quotes.layout.get_market_mask(MATCH_ODDS_MARKETS)) >= 3)

    def compute_covariance(self, unidentified_precisions: Floats, has_prior: bool = False) -> Floats:
        """Return the covariance of the parameters, given the prior precisions of the unidentified tilts."""
        solution, count, prior = self.solution, self.identified_count, self.problem.prior_precision
        leader = self.unidentified_leader if has_prior else None
        if count < PARAMETER_COUNT and (leader is not None or prior[count] != unidentified_precisions[count]):
            prior = prior.copy()
            prior[count:PARAMETER_COUNT] = unidentified_precisions[count:]
            if leader is not None:
                prior[leader] = LEADER_LOG_RATE_STD**-2
        elif np.count_nonzero(solution.weights) == self.quotes.point_count:
            return solution.covariance
        # A bound constrains only one side.
        weights = solution.weights[:-MOMENT_COUNT] * self.quotes.point_mask
        return compute_covariance(solution.jacobian[:, :-MOMENT_COUNT], weights, prior)

    def compute_rate_errors(self, covariance: Floats) -> list[float]:
        """Return the standard deviations of the home rate, the away rate, their sum and their difference."""
        slopes = _TO_DIFFERENCE_MOMENTS.dot(self.solution.jacobian[:, -MOMENT_COUNT:].T)
        (difference, cross), (_, square) = slopes.dot(covariance).dot(slopes.T).tolist()
        # By equation 14 the rates differ by the mean, and sum to the mean square less the squared mean.
        slope = 2 * self.mean_difference
        total, shared = square - 2 * slope * cross + slope * slope * difference, cross - slope * difference
        home, away = (total + difference) / 4 + shared / 2, (total + difference) / 4 - shared / 2
        return [math.sqrt(abs(variance)) for variance in (home, away, total, difference)]


def fit_grid(
    quotes: QuoteTable,
    decay_rate: float,
    score: Score,
    prior: RatePrior | None,
    start: Floats | GridFit | None = None,
) -> GridFit:
    """Fit the grid under `score`, from the parameters or the previous fit `start`, or from a scan.

    Without `prior`, the tilts that `quotes` do not identify stay at 0, so exact odds give back their rates.
    With it, they take up whatever keeps the rates within its range.
    """
    quotes = quotes.mask_rows(get_unambiguous_mask(quotes.layout, score))
    identified_count = _count_identified_parameters(quotes)
    precisions = _build_prior_precisions(identified_count, prior is not None)
    overround_design, overround_precisions = build_overround_design(quotes, extra_row_count=MOMENT_COUNT)
    if overround_precisions:
        precisions = np.concatenate((precisions, overround_precisions))
    low, high, errors = _build_rows(quotes, decay_rate, prior or _NO_PRIOR)

    def build_problem(grid: ScoreGrid) -> Problem:
        payoffs = get_grid_payoffs(grid, quotes.layout)
        return Problem(grid.compute_distribution, payoffs, low, high, errors, precisions, overround_design)

    parameters: Floats | Evaluation
    if start is None:
        grid = get_score_grid(score, (16, 16))
        parameters = _find_initial_parameters(grid, build_problem(grid))
    else:
        if isinstance(start, GridFit):
            values, rates = start.solution.parameters[:PARAMETER_COUNT], start.remaining_goals
        else:
            values, rates = start, (math.exp(start[0]), math.exp(start[1]))
        grid = get_score_grid(score, choose_grid_sizes(rates))
        if isinstance(start, GridFit) and overround_design is None and start.has_rows(grid, quotes.layout):
            parameters = start.solution.evaluation
        else:
            parameters = np.zeros(len(precisions))
            parameters[: len(values)] = values
    while True:
        problem = build_problem(grid)
        solution = solve_problem(problem, parameters)
        home, away, mean_square = solution.evaluation.fitted[-MOMENT_COUNT:].tolist()
        (min_rows, min_columns), (rows, columns) = choose_grid_sizes((home, away)), grid.sizes
        if rows >= min_rows and columns >= min_columns:
            return GridFit(grid, problem, solution, quotes, identified_count, (home, away), mean_square)
        grid = get_score_grid(score, (max(rows, min_rows), max(columns, min_columns)))
        parameters = solution.parameters


def _build_rows(quotes: QuoteTable, decay_rate: float, prior: RatePrior) -> tuple[Floats, Floats, Floats]:
    """Return `low`, `high` and `errors` for the quotes, then for the moments. The last is unconstrained."""
    rows = np.empty((3, len(quotes.point_mask) + MOMENT_COUNT))
    low, high, errors = rows[0], rows[1], rows[2]
    low[:-MOMENT_COUNT], high[:-MOMENT_COUNT] = quotes.low, quotes.high
    errors[:-MOMENT_COUNT] = quotes.compute_errors(decay_rate)
    for row, rate in enumerate(prior.rates, -MOMENT_COUNT):
        low[row], high[row] = rate / prior.max_ratio, rate * prior.max_ratio
        errors[row] = prior.relative_error * (rate + 0.02)
    low[-1], high[-1], errors[-1] = 0.0, math.inf, 1.0
    return low, high, errors


@cache
def _build_prior_precisions(identified_count: int, has_rate_prior: bool) -> Floats:
    unidentified = TYPICAL_PRIOR_PRECISIONS if has_rate_prior else POISSON_PRIOR_PRECISIONS
    return np.concatenate((WEAK_PRIOR_PRECISIONS[:identified_count], unidentified[identified_count:]))


def _count_identified_parameters(quotes: QuoteTable) -> int:
    """Match odds give the two rates. One total adds the draw, a second the goals, and a grid the rest."""
    lines, cells = _build_identifying_masks(quotes.layout).dot(quotes.point_mask).tolist()
    return PARAMETER_COUNT if cells >= 6 else 2 + min(int(lines + cells + 1) // 2, 2)


@lru_cache(maxsize=64)
def _build_identifying_masks(layout: QuoteLayout) -> Floats:
    markets = {Market.TOTAL, Market.HANDICAP, Market.BOTH_SCORE}, {Market.CORRECT_SCORE}
    return np.array([layout.get_market_mask(frozenset(kinds)) for kinds in markets], dtype=float)


def _find_initial_parameters(grid: ScoreGrid, problem: Problem) -> Floats:
    """The loss has local minima, so take the best of a coarse scan, and refine it with the errors widened."""
    fitted = problem.payoffs.compute_probabilities(grid.compute_poisson_weights(COLD_START_LOG_RATES))
    wide_errors = problem.errors + 0.05 * np.sqrt(np.abs(problem.low - problem.low**2))
    residuals = (fitted - np.clip(fitted, problem.low, problem.high)) / wide_errors
    parameters = np.zeros(len(problem.prior_precision))
    parameters[:2] = COLD_START_LOG_RATES[np.log1p(residuals**2 / 4).sum(axis=1).argmin()]
    return solve_problem(replace(problem, errors=wide_errors), parameters, tolerance=0.1).parameters


def validate_fit(fitted: GridFit, has_prior: bool = False) -> Fit | Status:
    """Return the fit, or the status that says why `fitted` is rejected."""
    grid, solution = fitted.grid, fitted.solution
    quote_count = fitted.quotes.point_count
    if quote_count < MIN_POINT_COUNT or not fitted.quotes.has_point_estimate(_ASYMMETRIC_MARKETS):
        return Status.TOO_FEW_PRICES
    misfit = max(fitted.compute_misfit(), fitted.compute_tilt_misfit())
    if misfit > MAX_MISFIT or max(fitted.remaining_goals) > 1.05 * MAX_RATE:
        return Status.JUNK_PRICES

    leader = fitted.unidentified_leader
    if (
        leader is not None
        and not has_prior
        and fitted.remaining_goals[leader] < MIN_LEADER_RATE_RATIO * fitted.remaining_goals[1 - leader]
    ):
        return Status.TOO_FEW_PRICES

    home, away = convert_moments_to_rates(fitted.mean_difference, fitted.mean_square_difference)
    sigma = math.sqrt(home + away)
    # The reported errors allow for the unidentified tilts. The smaller ones that reject a fit do not.
    covariance = fitted.compute_covariance(TYPICAL_PRIOR_PRECISIONS, has_prior)
    errors = fitted.compute_rate_errors(covariance)
    if _compute_error_ratio(errors, sigma) > 1:
        poisson_errors = fitted.compute_rate_errors(
            fitted.compute_covariance(POISSON_PRIOR_PRECISIONS, has_prior)
        )
        if _compute_error_ratio(poisson_errors, sigma) > (3 if fitted.has_match_odds() else 1):
            return Status.TOO_FEW_PRICES

    forecast = ScoreForecast(grid.score, solution.probabilities, sigma, grid.home, grid.away, (home, away))
    held_out, held_out_errors = solution.compute_held_out(fitted.problem, covariance)
    sigma_error = errors[2] / (2 * sigma + 1e-9)
    return Fit(
        forecast,
        quote_count,
        misfit,
        (errors[0], errors[1]),
        sigma_error,
        held_out[:-MOMENT_COUNT],
        held_out_errors[:-MOMENT_COUNT],
        has_assumed_rates=leader is not None,
    )


def _compute_error_ratio(errors: list[float], sigma: float) -> float:
    """Return the error of σ_IV or of the supremacy, over the most at which the quotes identify the rates."""
    error = max(errors[2] / (2 * sigma + 1e-9), errors[3] / 1.5)
    return error / max(MAX_SIGMA_RELATIVE_ERROR * sigma, MAX_SIGMA_ERROR_GOALS)
