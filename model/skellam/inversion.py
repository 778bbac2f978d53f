"""Inversion of match odds to the two Skellam rates, by Newton's method.

Three probabilities that sum to 1 give two equations in two rates. There is at most one solution, because
the Skellam distribution is log-concave. At this size, Python floats are several times faster than numpy.
"""

import math
from statistics import NormalDist

from ..forecast import Result
from .distribution import MAX_RATE

LOG_ODDS_TOLERANCE = 1e-11
MAX_ITERATIONS = 60
_probit = NormalDist().inv_cdf


def rates_from_result(result: Result, lead: int = 0) -> tuple[float, float] | None:
    """Return the rates for the remaining time, from the fair probabilities `result` and the home `lead`.

    Return None if no rates up to MAX_RATE give `result`: a non-zero lead bounds the draw probability.
    """
    if lead < 0:
        mirrored = rates_from_result(Result(*reversed(result)), -lead)
        return mirrored and (mirrored[1], mirrored[0])
    if not min(result) > 1e-100:
        return None
    targets = math.log(result.home / result.draw), math.log(result.away / result.draw)
    home, away = _estimate_initial_rates(result, lead)
    for _ in range(MAX_ITERATIONS):
        win, draw, lose, win_by_one, lose_by_one = _compute_result_probabilities(home, away, lead)
        if not min(win, draw, lose) > 0:
            break
        residuals = targets[0] - math.log(win / draw), targets[1] - math.log(lose / draw)
        if abs(residuals[0]) + abs(residuals[1]) < LOG_ODDS_TOLERANCE:
            return (home, away) if max(home, away) < MAX_RATE * (1 + 1e-6) else None
        # The derivative by a rate is the change in probability that one more goal causes.
        draw_by_home, draw_by_away = lose_by_one / draw - 1, win_by_one / draw - 1
        jacobian = (
            (home * (draw / win - draw_by_home), away * (-win_by_one / win - draw_by_away)),
            (home * (-lose_by_one / lose - draw_by_home), away * (draw / lose - draw_by_away)),
        )
        factors = _compute_newton_factors(jacobian, residuals, lead)
        if factors is None:
            break
        home, away = min(home * factors[0], 2 * MAX_RATE), min(away * factors[1], 2 * MAX_RATE)
    return None


def _compute_newton_factors(
    jacobian: tuple[tuple[float, float], tuple[float, float]], residuals: tuple[float, float], lead: int
) -> tuple[float, float] | None:
    """Return a multiplier for each rate, from the `jacobian` of the two log odds by the two log rates."""
    (a, b), (c, d) = jacobian
    determinant = a * d - b * c
    if not determinant > 0:
        return None
    home = min(max((d * residuals[0] - b * residuals[1]) / determinant, -0.9 if lead else -2.0), 2.0)
    # After the home step is clipped, the away step still solves for the home-to-away odds ratio.
    away = min(max((residuals[0] - residuals[1] - (a - c) * home) / (b - d), -2.0), 2.0)
    # Log odds are near-linear in log rates, except in a leader's, who can win without scoring.
    return 1 + home if lead else math.exp(home), math.exp(away)


def _estimate_initial_rates(result: Result, lead: int) -> tuple[float, float]:
    """Use a normal approximation of the margin, in which a draw is the interval from -0.5 to 0.5."""
    total = sum(result)
    win, lose = (_probit(min(p / total, 1 - 1e-12)) for p in (result.home, result.away))
    if not lead and result.draw > 0.5 * total:  # the rates are so low that a win is by one goal
        return result.home / result.draw, result.away / result.draw
    std = 1 / max(-win - lose, 1 / math.sqrt(2 * MAX_RATE))
    mean, variance = 0.5 + win * std - lead, std**2
    home, away = (min(max((variance + sign * mean) / 2, variance / 20), MAX_RATE) for sign in (1, -1))
    return home, away


def _compute_result_probabilities(
    home: float, away: float, lead: int
) -> tuple[float, float, float, float, float]:
    """Return the probabilities to win, draw, lose, win by one and lose by one, for `lead` >= 0.

    Each is a sum of positive terms, so a small probability keeps its relative precision.
    """
    p, p_previous, p_below = math.exp(-home), 0.0, 0.0  # home goals: P(n), P(n - 1), P(< n)
    q, q_previous, q_below = math.exp(-away), 0.0, 0.0  # away goals: the same at n + lead
    for goals in range(1, lead + 1):
        q, q_previous, q_below = q * away / goals, q, q_below + q
    win = draw = lose = win_by_one = lose_by_one = 0.0
    goals, mode = 0, max(home, away - lead)
    while goals <= mode or p > 1e-15 * win or q > 1e-15 * lose:
        win += p * q_below
        draw += p * q
        lose += q * p_below
        win_by_one += p * q_previous
        lose_by_one += q * p_previous
        goals += 1
        p, p_previous, p_below = p * home / goals, p, p_below + p
        q, q_previous, q_below = q * away / (goals + lead), q, q_below + q
    return win, draw, lose, win_by_one, lose_by_one
