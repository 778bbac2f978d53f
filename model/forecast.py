"""Probability distributions over a match's outcomes: what a model gives to pricing, edges and panels."""

from abc import ABCMeta, abstractmethod
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple, cast

import numpy as np
from msgspec import Struct, StructMeta

from .bets import Bet, Floats, Ints, Market, Score, Team
from .match_state import MatchState
from .sports import Sport

_SCORE_GRID_MARKETS = frozenset({Market.CORRECT_SCORE, Market.BOTH_SCORE})


class Result(NamedTuple):
    home: float
    draw: float
    away: float


class ModelParameter(NamedTuple):
    """A fitted parameter other than σ_IV, for display."""

    name: str
    symbol: str
    value: float | None
    team: Team | None  # None: a signed value, positive when it favours the home side


def compute_result_gap(first: Result, second: Result) -> float:
    """Return the largest difference between their probabilities."""
    return max(abs(first[0] - second[0]), abs(first[1] - second[1]), abs(first[2] - second[2]))


class MarginSums(Struct, frozen=True):
    min_margin: int
    probabilities: list[float]  # of the consecutive final margins from it
    result: Result


class Outcomes(NamedTuple):
    """Final scores, with their probabilities."""

    home: Ints
    away: Ints
    probabilities: Floats


class TotalDistribution(NamedTuple):
    probabilities: Floats  # element `i` is the probability of `i` more points
    remaining_share: float  # of the game, in which those points are scored

    @property
    def points_per_game(self) -> float:
        mean = float(np.arange(len(self.probabilities)) @ self.probabilities)
        return mean / self.remaining_share if self.remaining_share else 0.0


class _AbstractStructMeta(StructMeta, ABCMeta):
    pass


class Forecast(Struct, frozen=True, eq=False, metaclass=_AbstractStructMeta):
    """The protocol of both forecast types. `probabilities[i]` is the probability of outcome `i`."""

    score: Score  # the current score
    probabilities: Floats
    sigma_iv: float | None  # None where it is undefined or unstable

    @property
    @abstractmethod
    def final_scores(self) -> tuple[Ints, Ints]:
        """For each outcome, a home and an away score. To settle bets, use `build_outcomes`."""

    @property
    @abstractmethod
    def parameters(self) -> tuple[ModelParameter, ...]: ...

    @abstractmethod
    def can_price(self, bet: Bet) -> bool: ...

    @property
    def has_draw(self) -> bool:
        """Whether a level score is a possible outcome, and is not resolved by overtime."""
        return True

    @property
    def margins(self) -> Ints:
        """The final home-minus-away difference of each outcome."""
        home, away = self.final_scores
        return home - away

    def build_outcomes(self, bets: Iterable[Bet]) -> Outcomes:
        """Return outcomes that settle all of `bets`, for each of which `can_price` must be true."""
        return Outcomes(*self.final_scores, self.probabilities)

    def compute_result(self) -> Result:
        return sum_by_margin(self).result

    def compute_margins(self) -> dict[int, float]:
        """Return the probability of each final margin, in ascending order of margin."""
        sums = sum_by_margin(self)
        return dict(enumerate(sums.probabilities, sums.min_margin))

    def compute_payoff_shares(self, bet: Bet) -> tuple[float, float]:
        """Return the expected shares of a stake on `bet` that win and that lose."""
        home, away, probabilities = self.build_outcomes((bet,))
        payoffs = _get_payoffs(bet, self.score, home.dtype, home.tobytes(), away.tobytes())
        win, lose = (payoffs @ probabilities).tolist()
        return win, lose

    def price_bet(self, bet: Bet) -> float | None:
        """Return the probability that `bet` wins, given that it is not pushed, or None if it is undefined."""
        if not self.can_price(bet):
            return None
        win, lose = self.compute_payoff_shares(bet)
        return win / (win + lose) if win + lose > 0 else None


@lru_cache(maxsize=1024)
def _get_payoffs(bet: Bet, score: Score, dtype: np.dtype[np.int64], home: bytes, away: bytes) -> Floats:
    """Return the wins above the losses. Consecutive forecasts share their final scores, here as bytes."""
    return np.array(bet.compute_payoff(np.frombuffer(home, dtype), np.frombuffer(away, dtype), score))


@lru_cache(maxsize=256)  # the tracker and then the record use those of a batch of ticks
def sum_by_margin(forecast: Forecast) -> MarginSums:
    margins = forecast.margins
    min_margin = margins[margins.argmin()]
    sums = np.bincount(margins - min_margin, forecast.probabilities).tolist()
    draw, home = max(-int(min_margin), 0), max(1 - int(min_margin), 0)  # their first indices
    result = Result(sum(sums[home:], 0.0), sum(sums[draw:home], 0.0), sum(sums[:draw], 0.0))
    return MarginSums(int(min_margin), sums, result)


class ScoreForecast(Forecast, frozen=True, eq=False):
    """A distribution over final scores: outcome `i` is `home[i]`-`away[i]`."""

    home: Ints
    away: Ints
    rates: tuple[float, float]  # the Skellam rates for the remaining time
    strengths: tuple[float, ...] | None = None  # the filter's state, where it made the forecast

    @property
    def final_scores(self) -> tuple[Ints, Ints]:
        return self.home, self.away

    @property
    def parameters(self) -> tuple[ModelParameter, ...]:
        home, away = self.rates
        return ModelParameter("Rate", "λ", home, "home"), ModelParameter("Rate", "λ", away, "away")

    def can_price(self, bet: Bet) -> bool:
        return True


class MarginForecast(Forecast, frozen=True, eq=False):
    """A distribution over final margins: outcome `i` is a home lead of `final_margins[i]`."""

    final_margins: Ints
    drift: float | None = None  # the home side's expected margin over a full game
    allows_ties: bool = False
    totals: TotalDistribution | None = None

    @property
    def final_scores(self) -> tuple[Ints, Ints]:
        return np.maximum(self.final_margins, 0), np.maximum(-self.final_margins, 0)

    @property
    def margins(self) -> Ints:
        return self.final_margins

    @property
    def has_draw(self) -> bool:
        return self.allows_ties

    @property
    def parameters(self) -> tuple[ModelParameter, ...]:
        return (ModelParameter("Drift", "μ", self.drift, None),)

    def can_price(self, bet: Bet) -> bool:
        return bool(self.totals) if bet.market is Market.TOTAL else bet.market not in _SCORE_GRID_MARKETS

    def build_outcomes(self, bets: Iterable[Bet]) -> Outcomes:
        """The margin and the total are fitted separately, so they are combined as if independent."""
        is_total = {bet.market is Market.TOTAL for bet in bets}
        if not self.totals or True not in is_total:
            return Outcomes(*self.final_scores, self.probabilities)
        totals = sum(self.score) + np.arange(len(self.totals.probabilities))
        if False not in is_total:
            return Outcomes(totals, np.zeros_like(totals), self.totals.probabilities)
        joint = np.outer(self.probabilities, self.totals.probabilities)
        rows, columns = np.nonzero(joint > 1e-12)
        # A score may end in .5. Payoffs use only the sum and the difference, which are exact.
        home = cast(Ints, (totals[columns] + self.final_margins[rows]) / 2)
        return Outcomes(home, totals[columns] - home, joint[rows, columns])


class ConditionalForecast(NamedTuple):
    """A forecast, with the match state that it is conditional on."""

    state: MatchState
    forecast: Forecast


def build_final_forecast(sport: Sport, final_score: Score) -> Forecast:
    """Return the forecast that gives `final_score` a probability of 1."""
    home, away = np.array(final_score[:1]), np.array(final_score[1:])
    if sport.has_score_grid:
        return ScoreForecast(final_score, np.ones(1), 0.0, home, away, (0.0, 0.0))
    is_tie, totals = final_score[0] == final_score[1], TotalDistribution(np.ones(1), 0.0)
    return MarginForecast(final_score, np.ones(1), None, home - away, None, is_tie, totals)
