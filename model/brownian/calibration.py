"""The drift and σ that a set of probabilities imply, and the cases in which they do not identify σ."""

import math
from functools import lru_cache
from statistics import NormalDist, median
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ..bets import Bet, Floats
from ..fitting.payoffs import PayoffColumns, Payoffs, encode_payoff
from ..fitting.result import Fit, Status
from ..fitting.solver import Problem, Solution, solve_problem
from ..forecast import MarginForecast
from .distribution import build_margin_grid
from .process import MarginProcess, choose_grid_center

FREE_PRECISION, FIXED_PRECISION, SIGMA_PRIOR_PRECISION = 1e-6, 1e12, 0.25**-2
FINITE_DIFFERENCE_STEP = 1e-6
MAX_QUOTE_LOSS = 12.0  # limits the effect of a few outliers on the misfit
MAX_MISFIT = 2.6
MIN_REMAINING_SHARE = 0.005  # a play may still be in progress when the clock shows no time

# σ is the distance between two lines divided by the distance between their quantiles. Both have errors:
LINE_STD_POINTS = 0.25  # lines are multiples of 0.5
QUANTILE_STD = 0.025  # one percentage point at even odds
MAX_SIGMA_RELATIVE_ERROR = 0.2  # σ_IV is withheld if those two errors change it by more than this share,
MAX_LOG_SIGMA_STD = 0.4  # or the quotes' own errors by more than this,
MAX_SIGMA_RATIO = 3.0  # or if it differs from `Sport.usual_sigma` by more than this factor
# With the drift fixed in play, σ absorbs everything that the lead omits, such as possession.
FIXED_DRIFT_LINE_STD_POINTS, FIXED_DRIFT_MAX_SIGMA_RATIO = 0.5, 2.0
MAX_INFORMATIVE_PROBABILITY = 0.985  # odds stop at about 1.01, however large the lead is
MIN_SIGMA_REMAINING_SHARE = 0.03  # later, possession has more effect on prices than σ has

type Threshold = tuple[float, float]  # a final margin or total, and the probability of exceeding it


class Observations(NamedTuple):
    """Each bet's probability lies between its `low` and `high`."""

    bets: tuple[Bet, ...]
    low: Floats
    high: Floats
    errors: Floats

    def list_thresholds(self) -> list[Threshold]:
        """Return a threshold for each point estimate."""
        rows = zip(self.bets, self.low.tolist(), self.high.tolist(), strict=True)
        return [_convert_to_threshold(bet, low) for bet, low, high in rows if low == high]


def _convert_to_threshold(bet: Bet, p: float) -> Threshold:
    line = bet.line or 0.0
    return -line if bet.pick == "home" else line, p if bet.pick in ("home", "over") else 1 - p


class MarginFit(NamedTuple):
    problem: Problem
    solution: Solution
    grid_center: int
    mean: float
    sigma: float
    log_sigma_variance: float


def compute_misfit(problem: Problem, solution: Solution) -> float:
    active_mask = (problem.low == problem.high) | (solution.losses > 1)
    total_loss = float(np.minimum(solution.losses, MAX_QUOTE_LOSS) @ active_mask)
    return math.sqrt(total_loss / max(int(np.count_nonzero(active_mask)), 1))


def calibrate_process(
    process: MarginProcess, observations: Observations, drift: float | None = None
) -> Fit | Status:
    """Fit σ, and `drift` if it is None. If σ is not identified, the fit uses a prior at the usual σ."""
    if not (thresholds := observations.list_thresholds()):
        return Status.TOO_FEW_PRICES
    process = process._replace(remaining_share=max(process.remaining_share, MIN_REMAINING_SHARE))
    usual_sigma = process.sport.usual_sigma
    fixed_mean = None if drift is None else process.compute_mean(drift)
    mean, std, span = _fit_probit_line(thresholds, fixed_mean)
    line_std, max_ratio = LINE_STD_POINTS, MAX_SIGMA_RATIO
    if fixed_mean is not None and process.remaining_share < 1:
        line_std, max_ratio = FIXED_DRIFT_LINE_STD_POINTS, FIXED_DRIFT_MAX_SIGMA_RATIO

    fitted, relative_error = None, math.inf
    if not (note := _explain_undefined_sigma(thresholds, fixed_mean, std, span)):
        sigma = min(max(std / math.sqrt(process.remaining_share), usual_sigma / 20), usual_sigma * 20)
        precisions = FREE_PRECISION if fixed_mean is None else FIXED_PRECISION, FREE_PRECISION
        fitted = _fit_mean_and_sigma(process, observations, mean, sigma, precisions)
        relative_error = math.hypot(QUANTILE_STD * process.compute_std(fitted.sigma), line_std) / span
        note = _explain_unstable_sigma(fitted, relative_error, usual_sigma, max_ratio)
    if note or not fitted:
        mean, _, _ = _fit_probit_line(thresholds, None, process.compute_std(usual_sigma))
        precisions = FREE_PRECISION, SIGMA_PRIOR_PRECISION
        fitted = _fit_mean_and_sigma(process, observations, mean, usual_sigma, precisions)
    return build_fit(process, fitted, thresholds, drift, relative_error, note)


def build_fit(
    process: MarginProcess,
    fitted: MarginFit,
    thresholds: list[Threshold],
    drift: float | None = None,
    relative_error: float = 0.0,
    note: str = "",
) -> Fit | Status:
    """`relative_error` is the minimum for σ_IV. `note` is a reason to withhold σ_IV, if one is known."""
    if (misfit := compute_misfit(fitted.problem, fitted.solution)) > MAX_MISFIT:
        return Status.JUNK_PRICES
    note = note or _explain_unstable_sigma(fitted, relative_error, process.sport.usual_sigma, MAX_SIGMA_RATIO)
    if process.remaining_share < MIN_SIGMA_REMAINING_SHARE:
        note = "σ_IV is unstable in the last seconds"
    elif not _select_informative(thresholds):
        note = "σ_IV is unstable once the result is nearly certain"
    if drift is None:
        drift = (fitted.mean - process.lead) / process.remaining_share
    solution, margins = fitted.solution, build_margin_grid(fitted.grid_center)
    forecast = MarginForecast(
        process.score, solution.probabilities, fitted.sigma, margins, drift, process.allows_ties
    )
    sigma_error = fitted.sigma * max(relative_error, math.sqrt(fitted.log_sigma_variance))
    held_out = solution.compute_held_out(fitted.problem, solution.covariance)
    fit = Fit(forecast, len(thresholds), misfit, None, sigma_error, *held_out)
    return remove_sigma(fit, note) if note else fit


def remove_sigma(fit: Fit, note: str) -> Fit:
    return replace(fit, forecast=replace(fit.forecast, sigma_iv=None), sigma_error=None, sigma_note=note)


def _select_informative(thresholds: list[Threshold]) -> list[Threshold]:
    return [
        (x, p) for x, p in thresholds if 1 - MAX_INFORMATIVE_PROBABILITY < p < MAX_INFORMATIVE_PROBABILITY
    ]


def _fit_probit_line(
    thresholds: list[Threshold], mean: float | None, std: float | None = None
) -> tuple[float, float, float]:
    """Estimate `mean` and `std` of a normal margin where None. Return both, and the span of the thresholds.

    For one moneyline and a given `mean` this is the paper's σ_IV = (l + μ(1-t)) / (Φ⁻¹(p) √(1-t)).
    """
    margins, probabilities = zip(*(_select_informative(thresholds) or thresholds), strict=True)
    probit = NormalDist().inv_cdf
    quantiles = [probit(min(max(p, 1e-12), 1 - 1e-12)) for p in probabilities]
    points = list(zip(margins, quantiles, strict=True))
    if mean is None:
        pivot, pivot_quantile, span = median(margins), median(quantiles), max(margins) - min(margins)
    else:
        pivot, pivot_quantile, span = mean, 0.0, max(abs(margin - mean) for margin in margins)
    if std is None:
        # The median slope is robust, so one outlier cannot start the solver near a false minimum.
        slopes = [(z - pivot_quantile) / (pivot - x) for x, z in points if x != pivot]
        slope = median(slopes) if slopes else 0.0
        std = 1 / slope if slope else math.inf
    if mean is None and math.isfinite(std):
        mean = median([x + std * z for x, z in points])
    return pivot if mean is None else mean, std, span


def _explain_undefined_sigma(
    thresholds: list[Threshold], fixed_mean: float | None, std: float, span: float
) -> str:
    if fixed_mean is None and span == 0 and thresholds[0][0] != 0:
        return "σ_IV is not defined without a moneyline or a second spread"
    if span < 1e-9 or math.isinf(std):
        return "σ_IV is not defined for a pick'em"
    if std < 0:
        return "σ_IV is not defined: the expected margin and the moneyline favour opposite sides"
    return ""


def _explain_unstable_sigma(
    fitted: MarginFit, relative_error: float, usual_sigma: float, max_ratio: float
) -> str:
    if relative_error > MAX_SIGMA_RELATIVE_ERROR:
        return f"σ_IV is unstable so near a pick'em: {fitted.sigma:.1f} ± {relative_error:.0%}"
    if fitted.log_sigma_variance > MAX_LOG_SIGMA_STD**2:
        return "σ_IV is unstable: the prices are too imprecise to identify it"
    if not usual_sigma / max_ratio < fitted.sigma < usual_sigma * max_ratio:
        return f"σ_IV is unstable: {fitted.sigma:.1f} is too far from the usual {usual_sigma:g}"
    return ""


def _fit_mean_and_sigma(
    process: MarginProcess,
    observations: Observations,
    mean: float,
    sigma: float,
    precisions: tuple[float, float],
) -> MarginFit:
    """The parameters are the shift from `mean`, in standard deviations, and the log factor on `sigma`."""
    grid_center, std = choose_grid_center(mean), process.compute_std(sigma)

    def compute_distribution(parameters: Floats) -> Floats:
        shift, log_scale = parameters.tolist()
        means = mean + std * np.array([shift, shift + FINITE_DIFFERENCE_STEP, shift])
        stds = std * np.exp([log_scale, log_scale, log_scale + FINITE_DIFFERENCE_STEP])
        rows = process.compute_pmf(grid_center, means, stds)
        rows[1:] = (rows[1:] - rows[0]) / FINITE_DIFFERENCE_STEP
        return rows

    bets, low, high, errors = observations
    payoffs = build_margin_payoffs(bets, grid_center, process.lead)
    problem = Problem(compute_distribution, payoffs, low, high, errors, np.array(precisions))
    solution = solve_problem(problem, np.zeros(2))
    shift, log_scale = solution.parameters.tolist()
    estimates = mean + std * shift, sigma * math.exp(log_scale), abs(float(solution.covariance[1, 1]))
    return MarginFit(problem, solution, grid_center, *estimates)


@lru_cache(maxsize=64)
def build_margin_payoffs(bets: tuple[Bet, ...], grid_center: int, lead: int) -> Payoffs:
    return Payoffs.from_columns(
        [_compute_payoff(bet, grid_center, lead * (bet.basis == "rest")) for bet in bets]
    )


@lru_cache(maxsize=1024)
def _compute_payoff(bet: Bet, grid_center: int, lead: int) -> PayoffColumns:
    margins = build_margin_grid(grid_center)
    return encode_payoff(*bet.compute_payoff(margins, np.zeros_like(margins), (lead, 0)))
