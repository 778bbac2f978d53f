"""The Poisson grid of the remaining goals, whose diagonal sums are the Skellam distribution.

Diagonal sums evaluate equation 5 without its Bessel form, which divides by a rate and so fails at 0.
"""

import math
from functools import lru_cache

import numpy as np

from ..bets import Floats, Ints, Score
from ..forecast import ScoreForecast

MAX_RATE = 20.0
LOG_FACTORIALS = np.array([math.lgamma(goals + 1) for goals in range(128)])


def compute_poisson_pmf(rate: float, size: int) -> Floats:
    """Return the probabilities of 0 to `size` - 1 goals."""
    goals = np.arange(size)
    if rate == 0:
        return (goals == 0) * 1.0
    return np.exp(goals * math.log(rate) - rate - LOG_FACTORIALS[:size])


@lru_cache(maxsize=256)
def build_final_scores(score: Score, sizes: tuple[int, int]) -> tuple[Ints, Ints]:
    """Return the home and away goals of each cell of a grid that starts at `score`, in row-major order."""
    home, away = np.indices(sizes).reshape(2, -1)
    return home + score[0], away + score[1]


def convert_moments_to_rates(mean: float, mean_square: float) -> tuple[float, float]:
    """Equation 14: the Skellam rates at which the difference of the remaining goals has these moments."""
    variance = mean_square - mean * mean
    return max(variance + mean, 0.0) / 2, max(variance - mean, 0.0) / 2


def build_skellam_forecast(rates: tuple[float, float], score: Score = (0, 0)) -> ScoreForecast:
    """`rates` are for the remaining time, each from 0 to MAX_RATE. The truncated tails are below 1e-13."""
    home, away = (compute_poisson_pmf(rate, int(rate + 8 * math.sqrt(rate)) + 10) for rate in rates)
    p = np.outer(home, away).ravel()
    cells = build_final_scores(score, (len(home), len(away)))
    return ScoreForecast(score, p / p.sum(), math.sqrt(sum(rates)), *cells, rates)
