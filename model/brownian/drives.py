"""NFL scoring as a sequence of drives, each of which ends in a touchdown, a field goal or no points.

The sides alternate, so a game has a nearly fixed number of drives. Scores are therefore binomial, with less
variance than a Poisson process at the same rate. Distributions are computed by their characteristic function.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ..bets import Floats, Ints

FFT_SIZE = 256
TOTAL_GRID = np.arange(120)  # the points that may still be scored
# The share of scoring drives by points. Touchdowns are 6, 7 or 8 with their conversion.
SCORE_SHARES = {2: 0.01, 3: 0.385, 6: 0.06, 7: 0.49, 8: 0.055}
SCORES_PER_ROUND = 0.74  # a round is one drive by each side; a game has about 11
MAX_NET_SCORES_PER_ROUND = 0.45  # so that the weaker side can always score
# The points that follow a score of 6, including the case that its conversion has already failed.
CONVERSION_PROBABILITIES = (0.25, 0.68, 0.07)
POISSON_ROUND_COUNT = 0.5  # this many of the expected rounds are a Poisson count, and the rest are fixed
# Log weights by absolute margin at the end of regulation, for the effect of late-game strategy. They are
# fitted to the 1999-2012 seasons in nflverse's table, and fade as the remaining drives decrease.
KEY_MARGIN_LOG_WEIGHTS = {0: 1.05, 3: 0.96, 7: 0.87, 10: 0.55, 14: 0.5}
ROUNDS_PER_GAME = 11

type _Transform = NDArray[np.inexact]

_ONE_POINT = np.exp(-2j * np.pi * np.fft.rfftfreq(FFT_SIZE))
_ONE_SCORE = sum((share * _ONE_POINT**points for points, share in SCORE_SHARES.items()), 0 * _ONE_POINT)
_CONVERSION = np.polyval(CONVERSION_PROBABILITIES[::-1], _ONE_POINT)
_MEAN_POINTS = sum(share * points for points, share in SCORE_SHARES.items())
_MEAN_SQUARE_POINTS = sum(share * points**2 for points, share in SCORE_SHARES.items())
_ROUND_VARIANCE = SCORES_PER_ROUND * _MEAN_SQUARE_POINTS - (SCORES_PER_ROUND * _MEAN_POINTS) ** 2 / 2
_LOG_WEIGHTS = np.array([KEY_MARGIN_LOG_WEIGHTS.get(margin, 0.0) for margin in range(16)])


def compute_drive_margin_pmf(
    lead: int, margins: Ints, mean: float, std: float, conversion_sign: int
) -> Floats:
    """Return unnormalized probabilities of `margins` at the end of regulation, with about `mean` and `std`.

    `conversion_sign` is 1 if the home side has a conversion pending, -1 for the away side, and otherwise 0.
    """
    change = mean - lead
    # For n rounds the variance is n × _ROUND_VARIANCE - change² / 2n.
    round_count = (std**2 + math.sqrt(std**4 + 2 * _ROUND_VARIANCE * change**2)) / (2 * _ROUND_VARIANCE)
    round_count = max(round_count, abs(change) / (MAX_NET_SCORES_PER_ROUND * _MEAN_POINTS), 1e-12)
    net_scores = change / (round_count * _MEAN_POINTS)
    home, away = ((SCORES_PER_ROUND + sign * net_scores) / 2 for sign in (1, -1))
    one_round = (1 + home * (_ONE_SCORE - 1)) * (1 + away * (_ONE_SCORE.conj() - 1))
    transform = _repeat_rounds(one_round, round_count)
    if conversion_sign:
        transform *= _CONVERSION if conversion_sign > 0 else _CONVERSION.conj()
    pmf = np.maximum(np.fft.irfft(transform), 0.0)[(margins - lead) % FFT_SIZE]

    strength = math.sqrt(min(round_count / ROUNDS_PER_GAME, 1.0))
    close_mask = abs(margins) < len(_LOG_WEIGHTS)
    close_margins, unweighted = margins[close_mask], pmf[close_mask]
    weighted = unweighted * np.exp(strength * _LOG_WEIGHTS[abs(close_margins)])
    weighted *= unweighted.sum() / (weighted.sum() + 1e-300)  # the tails keep their probability
    pmf[close_mask], mean_shift = weighted, close_margins @ (unweighted - weighted)
    return pmf * np.exp(mean_shift / max(std**2, 25.0) * (margins - mean))  # restores the mean


def compute_drive_total_pmf(mean: float, has_pending_conversion: bool = False) -> Floats:
    """Return the probabilities of TOTAL_GRID, where the remaining drives score `mean` points on average."""
    one_round = (1 + SCORES_PER_ROUND / 2 * (_ONE_SCORE - 1)) ** 2
    transform = _repeat_rounds(one_round, mean / (SCORES_PER_ROUND * _MEAN_POINTS))
    pmf = np.fft.irfft(transform * _CONVERSION if has_pending_conversion else transform)[: len(TOTAL_GRID)]
    pmf = np.maximum(pmf, 0.0)
    return pmf / pmf.sum()


def _repeat_rounds(one_round: _Transform, round_count: float) -> _Transform:
    """`round_count` is the mean. A fractional number of fixed rounds is a mixture of the nearest integers."""
    poisson_count, excess = min(round_count, POISSON_ROUND_COUNT), one_round - 1
    whole_count, fraction = divmod(round_count - poisson_count, 1)
    return one_round ** int(whole_count) * (1 + fraction * excess) * np.exp(poisson_count * excess)
