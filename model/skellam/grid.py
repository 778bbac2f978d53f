"""The exponentially tilted Poisson grid of the remaining goals: the distribution of the joint fit.

Real prices give draws and narrow margins more probability than two independent Poisson counts do. So each
cell's log probability is the Poisson term plus a few tilts, each with a prior centred on zero.
"""

import math
from bisect import bisect_left
from functools import lru_cache

import numpy as np

from ..bets import Bet, Floats, Score
from ..fitting.payoffs import PayoffColumns, Payoffs, encode_payoff
from ..quotes.table import QuoteLayout
from .distribution import LOG_FACTORIALS, build_final_scores

MOMENT_COUNT = 3  # of the remaining goals: the mean of each side's, and the mean square of their difference
GRID_SIZES = (8, 12, 16, 24, 36, 56)  # few, so that payoffs can be cached
# A grid holds a rate if its size is at least rate + 5·√rate + 2.5. The last grid takes any rate.
_MAX_RATES = [(math.sqrt(size + 3.75) - 2.5) ** 2 for size in GRID_SIZES[:-1]]


def choose_grid_sizes(rates: tuple[float, float]) -> tuple[int, int]:
    """Return a grid size for each of `rates` that truncates a probability of a few millionths at most."""
    home, away = rates
    return GRID_SIZES[bisect_left(_MAX_RATES, home)], GRID_SIZES[bisect_left(_MAX_RATES, away)]


class ScoreGrid:
    """Parameters: two log rates, then the tilts to a draw, a high total, a wide margin and a home win."""

    def __init__(self, score: Score, sizes: tuple[int, int]) -> None:
        self.score, self.sizes = score, sizes
        self.home, self.away = build_final_scores(score, sizes)
        home, away = build_final_scores((0, 0), sizes)
        self._log_base_measure = -LOG_FACTORIALS[home] - LOG_FACTORIALS[away]
        tilts = (
            self.home == self.away,
            LOG_FACTORIALS[home + away],  # near-quadratic, but bounded by the Poisson tail's decay
            LOG_FACTORIALS[abs(home - away)],
            np.sign(self.home - self.away),
        )
        self._features = np.array([np.ones(len(home)), home, away, *tilts], dtype=float)
        self._moment_columns = [
            encode_payoff(each * 1.0, 1.0 - each) for each in (home, away, (home - away) ** 2)
        ]
        self._payoffs: dict[Bet, PayoffColumns] = {}

    def compute_distribution(self, parameters: Floats) -> Floats:
        log_weights = parameters.dot(self._features[1:]) + self._log_base_measure
        log_weights -= log_weights[log_weights.argmax()]  # prevents overflow
        return self._features * np.exp(log_weights)

    def compute_poisson_weights(self, log_rates: Floats) -> Floats:
        """Return unnormalized probabilities without tilts, one row for each pair in `log_rates`."""
        return np.exp(log_rates @ self._features[1:3] + self._log_base_measure)

    def get_payoff(self, bet: Bet) -> PayoffColumns:
        if (columns := self._payoffs.get(bet)) is None:
            columns = self._payoffs[bet] = encode_payoff(
                *bet.compute_payoff(self.home, self.away, self.score)
            )
        return columns

    def build_payoffs(self, layout: QuoteLayout) -> Payoffs:
        """The rows are those of `layout`, and then the MOMENT_COUNT moments."""
        return Payoffs.from_columns([*map(self.get_payoff, layout.bets), *self._moment_columns])


get_score_grid = lru_cache(maxsize=128)(ScoreGrid)
get_grid_payoffs = lru_cache(maxsize=128)(ScoreGrid.build_payoffs)
