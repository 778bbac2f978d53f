"""The fit of the drive model to moneylines, spreads and totals, by exponential tilting.

Possession and field position are not observed, but the quotes reflect them. So the log probability of each
outcome is the drive model's plus a few tilts: location, dispersion, no more points, and one more score.
"""

import math
from functools import lru_cache
from statistics import median
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ..bets import Bet, Floats, Ints, Mask
from ..fitting.payoffs import PayoffColumns, Payoffs, encode_payoff
from ..fitting.result import Fit, Status
from ..fitting.solver import Problem, Solution, solve_problem
from ..forecast import MarginForecast
from ..options import MarginShape
from .calibration import (
    MIN_REMAINING_SHARE,
    MarginFit,
    Observations,
    Threshold,
    build_fit,
    build_margin_payoffs,
    calibrate_process,
)
from .distribution import build_margin_grid
from .drives import TOTAL_GRID, compute_drive_total_pmf
from .process import MarginProcess, choose_grid_center

# Prior standard deviations of the tilts, in log probability.
LOCATION_STD, DISPERSION_STD, TIE_STD = 3.0, 0.5, 1.0
NEXT_SCORE_STD = 0.2  # benchmarks/nfl.py cross-validates it
TOTAL_NEXT_SCORE_STD = 1.0  # wider: a late total mostly depends on a field goal against a touchdown
MIN_SCALE_POINTS = 1.5  # the minimum unit of the location and dispersion tilts
MAX_BASE_DRIFT = 30.0  # points per game; a larger drift is due to possession, which the tilts model
TYPICAL_TOTAL_POINTS = 45.0
MIN_LADDER_LINE_COUNT = 6  # with fewer distinct lines, the quotes do not identify the standard deviation


class _Design(NamedTuple):
    """The parts of a problem that depend only on the bets and the score."""

    indicators: Floats  # one row for each tilt after location and dispersion
    payoffs: Payoffs


def fit_margins(process: MarginProcess, observations: Observations, drift: float | None) -> Fit | Status:
    """Fit any shape. Under DRIVES with few lines, σ_IV and the drift are those of the normal shape."""
    if process.shape != MarginShape.DRIVES:
        return calibrate_process(process, observations, drift)
    process = process._replace(remaining_share=max(process.remaining_share, MIN_REMAINING_SHARE))
    thresholds, usual_sigma = observations.list_thresholds(), process.sport.usual_sigma
    if len(dict(thresholds)) >= MIN_LADDER_LINE_COUNT:
        mean = _estimate_mean(thresholds, process.compute_std(usual_sigma), process.lead)
        return build_fit(process, _tilt_margins(process, observations, mean, usual_sigma), thresholds)

    normal = calibrate_process(
        process._replace(shape=MarginShape.NORMAL, allows_ties=False), observations, drift
    )
    if isinstance(normal, Status):
        return normal
    assert isinstance(normal.forecast, MarginForecast)
    sigma = _shrink_estimate(normal.forecast.sigma_iv or usual_sigma, usual_sigma, process.remaining_share)
    tilted = _tilt_margins(
        process, observations, float(normal.forecast.margins @ normal.forecast.probabilities), sigma
    )
    fit = build_fit(process, tilted, thresholds, normal.forecast.drift)
    if isinstance(fit, Status):
        return fit
    forecast = replace(fit.forecast, sigma_iv=normal.forecast.sigma_iv)
    return replace(fit, forecast=forecast, sigma_error=normal.sigma_error, sigma_note=normal.sigma_note)


def fit_totals(process: MarginProcess, observations: Observations) -> tuple[Problem, Solution]:
    """The outcomes of the solution are TOTAL_GRID: the points still to be scored."""
    points, std = sum(process.score), process.compute_std(process.sport.usual_sigma)
    usual_mean = TYPICAL_TOTAL_POINTS * process.remaining_share
    mean = max(_estimate_mean(observations.list_thresholds(), std, points + usual_mean) - points, 1.0)
    mean = _shrink_estimate(mean, usual_mean, process.remaining_share)
    base_pmf = compute_drive_total_pmf(mean, bool(process.conversion_sign))
    design = _build_total_design(observations.bets, points)
    return _fit_tilts(base_pmf, TOTAL_GRID - mean, std, design, [TOTAL_NEXT_SCORE_STD] * 3, observations)


def _tilt_margins(process: MarginProcess, observations: Observations, mean: float, sigma: float) -> MarginFit:
    """`mean` and `sigma` are those of the untilted distribution."""
    mean = min(max(mean, process.compute_mean(-MAX_BASE_DRIFT)), process.compute_mean(MAX_BASE_DRIFT))
    grid_center, std = choose_grid_center(mean), process.compute_std(sigma)
    margins = build_margin_grid(grid_center)
    base_pmf = process.compute_pmf(grid_center, np.array([mean]), np.array([std]))[0]
    design = _build_margin_design(observations.bets, grid_center, process.lead)
    indicator_stds = [NEXT_SCORE_STD] * (len(design.indicators) - 1) + [TIE_STD]
    problem, solution = _fit_tilts(base_pmf, margins - mean, std, design, indicator_stds, observations)

    probabilities, distribution = solution.probabilities, solution.evaluation.distribution
    mean = float(margins @ probabilities)
    square_deviations = (margins - mean) ** 2
    variance = float(square_deviations @ probabilities) + 1e-12
    log_sigma_gradient = distribution[1:] @ (square_deviations / variance - 1)
    log_sigma_gradient /= 2 * distribution[0].sum()
    log_sigma_variance = float(log_sigma_gradient @ solution.covariance @ log_sigma_gradient)
    sigma = math.sqrt(variance / process.remaining_share)
    return MarginFit(problem, solution, grid_center, mean, sigma, abs(log_sigma_variance))


def _shrink_estimate(estimate: float, usual: float, remaining_share: float) -> float:
    """Interpolate geometrically. `estimate` assumes a normal distribution, which fails as the game ends."""
    return usual * math.pow(estimate / usual, remaining_share)


def _estimate_mean(thresholds: list[Threshold], std: float, default: float) -> float:
    """Return the median of the means that `thresholds` imply, or `default` if none is informative."""
    scale = std / 1.7  # logit(p) / 1.7 approximates Φ⁻¹(p)
    return median([x + scale * math.log(p / (1 - p)) for x, p in thresholds if 0.1 < p < 0.9] or [default])


def _fit_tilts(
    base_pmf: Floats,
    deviations: Floats | Ints,
    std: float,
    design: _Design,
    indicator_stds: list[float],
    observations: Observations,
) -> tuple[Problem, Solution]:
    # Bounded, so that tilts cannot inflate the tails.
    z = 3 * np.tanh(deviations / (3 * max(std, MIN_SCALE_POINTS)))
    features = np.concatenate(((np.ones(len(z)), z, np.hypot(1, z)), design.indicators))
    base_features = features * (base_pmf * (base_pmf > 1e-14))  # smaller values are rounding error

    def compute_distribution(parameters: Floats) -> Floats:
        return base_features * np.exp(parameters @ features[1:])

    precisions = np.array([LOCATION_STD, DISPERSION_STD, *indicator_stds]) ** -2
    _, low, high, errors = observations
    problem = Problem(compute_distribution, design.payoffs, low, high, errors, precisions)
    return problem, solve_problem(problem, np.zeros(len(precisions)), tolerance=0.1)


@lru_cache(maxsize=64)
def _build_margin_design(bets: tuple[Bet, ...], grid_center: int, lead: int) -> _Design:
    """The last indicator is the tie."""
    margins = build_margin_grid(grid_center)
    next_scores = *_build_next_score_masks(margins - lead), *_build_next_score_masks(lead - margins)
    indicators = [margins == lead, *next_scores, abs(margins) == 3, abs(margins) == 7, margins == 0]
    return _Design(np.array(indicators, float), build_margin_payoffs(bets, grid_center, lead))


@lru_cache(maxsize=64)
def _build_total_design(bets: tuple[Bet, ...], points: int) -> _Design:
    indicators = [TOTAL_GRID == 0, *_build_next_score_masks(TOTAL_GRID)]
    payoffs = Payoffs.from_columns([_compute_total_payoff(bet, points) for bet in bets])
    return _Design(np.array(indicators, float), payoffs)


@lru_cache(maxsize=1024)
def _compute_total_payoff(bet: Bet, points: int) -> PayoffColumns:
    return encode_payoff(*bet.compute_payoff(points + TOTAL_GRID, 0 * TOTAL_GRID))


def _build_next_score_masks(changes: Ints) -> list[Mask]:
    return [changes == 3, (changes >= 6) & (changes <= 8)]
