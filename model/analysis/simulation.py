"""Simulated paths of the lead from a snapshot to full time.

Each path's final score is sampled from the fitted distribution, including its tilts. The path is then
sampled conditionally on it: goals at times that follow the scenario of a quiet match, or a Brownian bridge.
"""

import math
from typing import NamedTuple

import numpy as np

from ..bets import Floats, Ints
from ..forecast import ConditionalForecast, Forecast, ScoreForecast
from ..match_state import Clock, MatchState
from ..options import Options
from ..pricing.fair_prices import compute_supremacy_index
from ..pricing.scenarios import build_time_decay_curve
from ..sports import Sport

DECAY_STEP_COUNT = 6


class SimulatedPaths(NamedTuple):
    minutes: Floats  # evenly spaced, from the current minute to the expected end of the match
    leads: Ints  # the home side's lead, with the shape (paths, minutes)


def simulate_paths(
    forecast: Forecast,
    sport: Sport,
    clock: Clock,
    *,
    path_count: int = 40,
    step_count: int = 120,
    seed: int = 0,
) -> SimulatedPaths:
    """Deterministic for a given `seed`. Stratified sampling keeps even a few paths close to `forecast`."""
    rng = np.random.default_rng(seed)
    outcomes = _sample_outcomes(forecast, path_count, rng)
    shares = np.linspace(0, 1, step_count + 1)
    lead = forecast.score[0] - forecast.score[1]
    if isinstance(forecast, ScoreForecast):
        home, away = forecast.home[outcomes] - forecast.score[0], forecast.away[outcomes] - forecast.score[1]
        step_shares = _compute_goal_shares(forecast, sport, clock, shares)
        changes = _sample_goal_paths(home, step_shares, rng) - _sample_goal_paths(away, step_shares, rng)
    else:
        std = compute_supremacy_index(forecast).std
        changes = _sample_brownian_bridges(forecast.margins[outcomes] - lead, std, shares, rng)
    minutes = clock.minute + shares * (_compute_final_minute(sport, clock) - clock.minute)
    return SimulatedPaths(minutes, lead + changes)


def _sample_outcomes(forecast: Forecast, count: int, rng: np.random.Generator) -> Ints:
    """Return outcome indices, one from each of `count` equiprobable strata of the margin."""
    order = np.argsort(forecast.margins, kind="stable")
    cumulative = np.cumsum(forecast.probabilities[order])
    quantiles = (rng.permutation(count) + rng.random(count)) / count
    return order[np.searchsorted(cumulative / cumulative[-1], quantiles, side="right")]


def _compute_goal_shares(forecast: ScoreForecast, sport: Sport, clock: Clock, time_shares: Floats) -> Floats:
    """Return the share of the remaining goals that falls between each of `time_shares` and the next."""
    start = ConditionalForecast(MatchState(clock, forecast.score), forecast)
    curve = build_time_decay_curve(start, sport, Options(), DECAY_STEP_COUNT)
    remaining = [(each.sigma_iv or 0.0) ** 2 for _, each in curve]
    goals = np.maximum(-np.diff(np.interp(time_shares, np.linspace(0, 1, len(curve)), remaining)), 1e-12)
    return goals / goals.sum()


def _sample_goal_paths(goal_counts: Ints, step_shares: Floats, rng: np.random.Generator) -> Ints:
    goals_by_step = rng.multinomial(goal_counts, step_shares)
    return np.pad(goals_by_step.cumsum(axis=1), ((0, 0), (1, 0)))


def _sample_brownian_bridges(ends: Ints, std: float, shares: Floats, rng: np.random.Generator) -> Ints:
    step_count = len(shares) - 1
    walks = rng.normal(0, std / math.sqrt(step_count), (len(ends), step_count)).cumsum(axis=1)
    walks = np.pad(walks, ((0, 0), (1, 0)))
    return np.rint(walks + shares * (ends[:, None] - walks[:, -1:])).astype(np.int64)


def _compute_final_minute(sport: Sport, clock: Clock) -> float:
    """Return the expected last minute on the displayed clock, which omits first-half added time."""
    overtime_count = max(clock.period - sport.periods, 0)
    end = sport.minutes + sport.added_minutes + overtime_count * sport.overtime_minutes
    return max(end, clock.minute + sport.added_minutes / 4)
