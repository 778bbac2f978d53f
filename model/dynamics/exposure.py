"""Exposure: playing time weighted by the scoring intensity. A whole match has an exposure of 1."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from ..bets import Floats
from ..match_state import Clock
from ..sports import Sport
from ..ticks import Phase
from .parameters import ChainParameters

PERIOD_END_SCALE_MINUTES = 1.5  # how sharply the expected end of a half cuts off its remaining time
MIN_EXPOSURE = 1e-3


def compute_half_exposure[Minutes: (float, Floats)](
    sport: Sport, growth: float, minute: Minutes, end_minute: Minutes
) -> Minutes:
    """Return the exposure from `minute` to an uncertain end near `end_minute`, in minutes at kick-off."""
    library: Any = np if isinstance(minute, np.ndarray) else math  # NumPy is slow on scalars
    gap = end_minute - minute
    remaining = PERIOD_END_SCALE_MINUTES * library.log1p(library.exp(gap / PERIOD_END_SCALE_MINUTES))
    overrun = remaining / 2 - gap
    middle_minute = minute + remaining / 2 - (overrun + abs(overrun)) / 2  # at most `end_minute`
    return remaining * library.exp(growth / sport.minutes * middle_minute)


@lru_cache(maxsize=64)
def _compute_half_exposures(sport: Sport, parameters: ChainParameters) -> tuple[float, float]:
    half, growth = sport.period_minutes, parameters.intensity_growth
    first = compute_half_exposure(sport, growth, 0.0, half + parameters.first_added_minutes)
    second = compute_half_exposure(sport, growth, half, 2 * half + parameters.second_added_minutes)
    return first, second


@lru_cache(maxsize=8)  # called several times for each clock
def compute_remaining_exposure(sport: Sport, parameters: ChainParameters, clock: Clock) -> float:
    """Return the exposure from `clock` to full time, at least `MIN_EXPOSURE`."""
    if not (sport.added_minutes and parameters.second_added_minutes and clock.remaining_share):
        return max(clock.remaining_share, MIN_EXPOSURE)
    first, second = _compute_half_exposures(sport, parameters)
    if clock.period > 1:
        end_minute, later = sport.minutes + parameters.second_added_minutes, 0.0
    else:
        end_minute, later = sport.period_minutes + parameters.first_added_minutes, second
    if clock.phase is Phase.BREAK:
        return max(later / (first + second), MIN_EXPOSURE)
    current = compute_half_exposure(sport, parameters.intensity_growth, clock.minute, end_minute)
    return max((current + later) / (first + second), MIN_EXPOSURE)


def compute_exposure_decay(sport: Sport, parameters: ChainParameters, exposure: float) -> float:
    """Return the approximate fall of the log of `exposure` in one minute of play."""
    intensity = math.exp(parameters.intensity_growth * (0.5 - exposure)) / sport.minutes
    if not sport.added_minutes:  # the match clock stops, so one minute of it takes longer
        intensity *= sport.minutes / sport.wall_minutes
    return min(intensity / exposure, 1 / PERIOD_END_SCALE_MINUTES)
