"""Quotes as evidence about the hypotheses."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..bets import GOAL_COUNT_MARKETS, Bet, Floats, Market, Mask, Score, add_scores
from ..dynamics.strengths import (
    PROBABILITY_FLOOR,
    AngleObservations,
    StrengthNoise,
    build_angle_payoffs,
    convert_to_angle,
)
from ..fitting.payoffs import factorize_keys
from ..quotes.implied import QuoteKind
from ..quotes.table import QuoteColumn, QuoteLayout, QuoteTable
from ..skellam.distribution import build_final_scores
from .transition import Hypothesis

SCORE_BLOCK = 10  # one payoff table serves every score below a multiple of this
MIN_FAIR_SHARE = 0.7  # of a price whose overround is unknown
_SIDELESS_MARKETS = frozenset({Market.TOTAL, Market.BOTH_SCORE, Market.HANDICAP})
_MIDPOINT = np.array(QuoteKind.MIDPOINT, float)
_LOW_FACTORS = np.where(
    np.arange(len(QuoteKind)) == QuoteKind.OVERROUND_INCLUDED, MIN_FAIR_SHARE, 1.0
)  # by kind


class MarketCoverage(NamedTuple):
    """What the quoted markets can show of the score directly, and not only through the chain's effects."""

    counts_goals: bool
    shows_lead: bool  # totals, and handicaps on the remaining goals, do not identify the scoring side


class DistinctBets:
    """The bets of a layout, once each, so that pricing them costs the same for any number of venues."""

    def __init__(self, layout: QuoteLayout) -> None:
        self.bets = tuple(dict.fromkeys(layout.bets))
        self.indices = factorize_keys(layout.bets) if len(self.bets) < len(layout.bets) else None
        quoted = set(self.bets)
        self.coverage = np.array(
            [
                (bet.market in GOAL_COUNT_MARKETS, bet.market not in _SIDELESS_MARKETS or bet.basis == "full")
                for bet in layout.bets
            ],
            float,
        )
        self.shares = np.array([_get_evidence_share(bet, quoted) for bet in layout.bets])


get_distinct_bets = lru_cache(maxsize=64)(DistinctBets)


def find_market_coverage(quotes: QuoteTable) -> MarketCoverage:
    goal_weight, lead_weight = quotes.kinds.dot(get_distinct_bets(quotes.layout).coverage).tolist()
    return MarketCoverage(goal_weight > 0, lead_weight > 0)


def _get_evidence_share(bet: Bet, quoted: set[Bet]) -> float:
    if bet.market is Market.HANDICAP and not bet.basis:  # its meaning would vary with the hypothesis
        return 0.0
    return 0.5 if bet.opposite in quoted else 1.0  # over and under are one observation


def _get_evidence_times(quotes: QuoteTable) -> Floats:
    """Return when each quote was last confirmed.

    An exchange confirms a price by listing it, since a wrong one would be taken; other venues by changing it.
    """
    columns = quotes.columns
    return np.where(quotes.kinds > _MIDPOINT, columns[QuoteColumn.CHANGED_AT], columns[QuoteColumn.SEEN_AT])


def has_current_prices(quotes: QuoteTable, since: float) -> bool:
    """Whether two point estimates are evidence of a time after `since`."""
    return (
        quotes.point_count > 1 and sorted(_get_evidence_times(quotes)[quotes.point_mask].tolist())[-2] > since
    )


def build_observations(
    quotes: QuoteTable, since: float, max_seconds: float, decay_rate: float, noise: StrengthNoise
) -> AngleObservations | None:
    """Return the evidence that `quotes` add to what was seen up to the time `since`, or None if none.

    Errors persist, so a quote gains weight by the second and not by the tick, for up to `max_seconds`.
    """
    distinct, kinds, period = get_distinct_bets(quotes.layout), quotes.kinds, noise.correlation_seconds
    seconds = np.minimum(_get_evidence_times(quotes) + (period - since), max_seconds)
    weights = np.maximum(seconds, 0.0) * np.sign(kinds) * (distinct.shares / period)
    if not np.count_nonzero(weights):
        return None
    if distinct.indices is not None:  # the chain's error on a bet is the same at every venue
        weights /= np.maximum(np.bincount(distinct.indices, weights > 0), 1)[distinct.indices]
    bounds = quotes.columns[: QuoteColumn.ERROR].copy()
    bounds[0] *= _LOW_FACTORS[kinds.astype(int)]
    angles, p = convert_to_angle(bounds), np.where(bounds[0], bounds[0], bounds[1])
    variances = np.square(quotes.compute_errors(decay_rate)) / (p - p * p + PROBABILITY_FLOOR) / 4
    variances += noise.quote_std**2
    return AngleObservations(angles[0], angles[1], variances, weights, len(distinct.bets), distinct.indices)


def list_hypothesis_payoffs(
    distinct: DistinctBets, hypotheses: Sequence[Hypothesis], size: int, pending_probability: float
) -> list[Floats]:
    return [
        _get_payoffs(distinct, size, pending_probability, each.score, each.pending_side, each.is_over)
        for each in hypotheses
    ]


@lru_cache(maxsize=128)
def _get_payoffs(
    distinct: DistinctBets,
    size: int,
    pending_probability: float,
    score: Score,
    pending_side: int | None,
    is_over: bool,
) -> Floats:
    """Return cell, column, from the window of the payoff table that starts at `score`."""
    if is_over or pending_side is not None:
        payoffs = _get_payoffs(distinct, size, pending_probability, score, None, False)
        if is_over or pending_side is None:  # only the cell with no further goals applies
            return np.broadcast_to(payoffs[0], payoffs.shape).copy()
        score = add_scores(score, (1 - pending_side, pending_side))
        scored = _get_payoffs(distinct, size, pending_probability, score, None, False)
        return payoffs + pending_probability * (scored - payoffs)
    table, is_rest = _build_payoff_table(
        distinct, size + SCORE_BLOCK * math.ceil((max(score) + 1) / SCORE_BLOCK)
    )
    window = table[score[0] : score[0] + size, score[1] : score[1] + size]
    return np.where(is_rest, table[:size, :size], window).reshape(size * size, -1)


@lru_cache(maxsize=16)
def _build_payoff_table(distinct: DistinctBets, size: int) -> tuple[Floats, Mask]:
    """Return the columns at every final score, and which of them count only the remaining goals."""
    wins, losses = np.array([_compute_payoff(bet, size) for bet in distinct.bets]).transpose(1, 2, 0)
    table = build_angle_payoffs(wins, losses).reshape(size, size, -1)
    return table, np.resize([bet.basis == "rest" for bet in distinct.bets], table.shape[2])


@lru_cache(maxsize=512)
def _compute_payoff(bet: Bet, size: int) -> tuple[Floats, Floats]:
    return bet.compute_payoff(*build_final_scores((0, 0), (size, size)))
