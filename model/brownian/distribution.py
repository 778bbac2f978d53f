"""The probability of each integer final margin, given its mean and standard deviation.

The paper's margin is continuous, and is rounded to the nearest point. Overtime breaks a tie, so a final
margin that would round to 0 is a win by one point. That keeps the paper's win probability exact.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..bets import Floats, Ints
from ..options import MarginShape
from ..sports import Sport
from .drives import FFT_SIZE, compute_drive_margin_pmf

GRID_RADIUS_POINTS = 110  # the end cells hold the probability beyond the grid


class ScoringProfile(NamedTuple):
    sizes: dict[int, float]  # the share of jumps of each size
    overtime: dict[int, float]  # the share of overtimes that are won by each margin


# The NFL's maximize the likelihood of its 1999-2012 margins in nflverse's table. The NBA's are not fitted.
SCORING_PROFILES = {
    "nfl": ScoringProfile({2: 0.03, 3: 0.26, 6: 0.045, 7: 0.65, 8: 0.015}, {3: 0.75, 6: 0.25}),
    "nba": ScoringProfile(
        {1: 0.3, 2: 0.48, 3: 0.22}, {margin: (11 - margin) / 55 for margin in range(1, 11)}
    ),
}


@lru_cache(maxsize=64)
def build_margin_grid(center: int) -> Ints:
    return np.arange(center - GRID_RADIUS_POINTS, center + GRID_RADIUS_POINTS + 1)


def compute_margin_pmf(
    shape: MarginShape,
    sport: Sport,
    lead: int,
    margins: Ints,
    means: Floats,
    stds: Floats,
    allows_ties: bool,
    conversion_sign: int = 0,
) -> Floats:
    """Return one row of probabilities over `margins` for each pair of `means` and `stds`."""
    if shape in _CDFS:
        return _round_continuous_margin(shape, margins, means, stds, allows_ties)
    if shape == MarginShape.JUMPS:
        pmf = _compute_jump_pmf(sport.name, lead, margins, means, stds)
    else:
        moments = zip(means.tolist(), stds.tolist(), strict=True)
        pmf = np.array([compute_drive_margin_pmf(lead, margins, *each, conversion_sign) for each in moments])
    if not allows_ties:
        _resolve_ties(sport.name, margins, pmf)
    return pmf / pmf.sum(axis=1, keepdims=True)


def _round_continuous_margin(
    shape: MarginShape, margins: Ints, means: Floats, stds: Floats, allows_ties: bool
) -> Floats:
    bounds = margins[:-1] + 0.5
    if not allows_ties:
        bounds[abs(bounds) < 1] = 0.0
    cdf = np.empty((len(means), len(margins) + 1))
    cdf[:, 0], cdf[:, -1] = 0.0, 1.0
    cdf[:, 1:-1] = _CDFS[shape]((bounds - means[:, None]) / stds[:, None])
    return cdf[:, 1:] - cdf[:, :-1]


def _compute_normal_cdf(z: Floats) -> Floats:
    """numpy has no erf and SciPy is slow to import. So call `math.erfc`, but only near the mean."""
    cdf = (z > 0) * 1.0
    near_mask = abs(z) < 7.5
    cdf[near_mask] = np.fromiter(map(math.erfc, (z[near_mask] * -math.sqrt(0.5)).tolist()), float) / 2
    return cdf


def _compute_logistic_cdf(z: Floats) -> Floats:
    return (1 + np.tanh(z * (math.pi / math.sqrt(12)))) / 2  # scaled to a variance of 1


_CDFS: dict[MarginShape, Callable[[Floats], Floats]] = {
    MarginShape.NORMAL: _compute_normal_cdf,
    MarginShape.LOGISTIC: _compute_logistic_cdf,
}


def _compute_jump_pmf(sport_name: str, lead: int, margins: Ints, means: Floats, stds: Floats) -> Floats:
    """Each side scores as a compound Poisson process, at the rates that give this mean and variance.

    The paper adds jumps to a Brownian part, but any noise in that part smooths out the key numbers 3 and 7.
    """
    transform, size, mean_square = _compute_jump_terms(sport_name)
    net_count = (means[:, None] - lead) / size
    count = np.maximum(stds[:, None] ** 2 / mean_square, abs(net_count))  # neither rate can be negative
    exponent = count * (transform.real - 1) + 1j * net_count * transform.imag
    change_pmf = np.maximum(np.fft.irfft(np.exp(exponent), FFT_SIZE), 0.0)
    return change_pmf[:, (margins - lead) % FFT_SIZE]


def _resolve_ties(sport_name: str, margins: Ints, pmf: Floats) -> None:
    """Move the probability of a tie to the overtime margins in place, evenly between the sides."""
    if margins[0] < -10 and margins[-1] > 10:
        tie_index = -margins[0]
        for margin, share in SCORING_PROFILES[sport_name].overtime.items():
            pmf[:, [tie_index - margin, tie_index + margin]] += share / 2 * pmf[:, tie_index, None]
    pmf[:, margins == 0] = 0.0


@lru_cache
def _compute_jump_terms(sport_name: str) -> tuple[NDArray[np.complex128], float, float]:
    """Return the characteristic function of one jump, and its first two moments."""
    sizes, shares = np.array(list(SCORING_PROFILES[sport_name].sizes.items())).T
    angles = 2 * np.pi * np.fft.rfftfreq(FFT_SIZE)
    transform = np.exp(-1j * np.outer(angles, sizes)) @ shares
    return transform, sizes @ shares, sizes**2 @ shares
