"""The implied probability and standard error of each selection in one book."""

import math
from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import starmap
from typing import NamedTuple

from ..bets import Bet, Market
from ..options import OverroundMethod
from .overround import remove_overround

type Prices = tuple[float | None, float | None, float | None]  # a quote's back, lay and indicative odds


class QuoteKind(IntEnum):
    NONE = 0  # withdrawn, suspended or invalid
    BOUND = 1  # one-sided or very wide: the probability is between `low` and `high`
    MIDPOINT = 2  # of a back and a lay
    INDICATIVE = 3
    OVERROUND_REMOVED = 4  # a bookmaker's price in a complete book
    OVERROUND_INCLUDED = 5  # a bookmaker's price in a partial book


class ImpliedProbability(NamedTuple):
    low: float
    high: float  # equal to `low`, except for a bound
    error: float  # one standard deviation
    kind: float  # a QuoteKind, which NumPy would convert slowly
    drift: float = 0.0  # of the probability, over all the remaining time


NO_PROBABILITY = ImpliedProbability(0.0, 1.0, 1.0, float(QuoteKind.NONE))
# A quote that exceeds either limit is a bound. The ratio is of the net odds.
MAX_HALF_SPREAD, MAX_LAY_BACK_RATIO = 0.12, 4.0
MAX_TIGHT_SPREAD = (0.012, 0.1)  # (a, b) in a + b·√(p(1-p)): 6 points at even odds, and 3 at odds of 30
DRIFT_SCALE = 0.3  # of √(p(1-p))
PARTIAL_BOOK_OVERROUND = 0.25  # the overround that a price in a partial book may include, in log odds
# A quote's error is its half-spread, or an equivalent, plus a + b·√(p(1-p)). This gives (a, b).
ERROR_COEFFICIENTS = {
    QuoteKind.BOUND: (0.002, 0.01),
    QuoteKind.MIDPOINT: (0.0005, 0.003),
    QuoteKind.INDICATIVE: (0.0007, 0.008),
    QuoteKind.OVERROUND_REMOVED: (0.0001, 0.015),
    QuoteKind.OVERROUND_INCLUDED: (0.0001, 0.015),
}


def compute_implied_probabilities(
    bets: Sequence[Bet], prices: Sequence[Prices], is_exchange: bool, can_draw: bool, method: OverroundMethod
) -> tuple[list[ImpliedProbability], float | None]:
    """Return each bet's probability, and the overround if `prices` cover a complete set of outcomes."""
    rows = list(starmap(_convert_quote, prices))
    if is_exchange:
        for _, lay, _ in prices:
            if lay:
                return rows, None
    book_overround = None
    for indices in group_outcome_sets(bets):
        backs = {index: 1 / back for index in indices if (back := prices[index][0])}
        if not backs:
            continue
        market, implied = bets[indices[0]].market, tuple(backs.values())
        overround = _compute_overround(market, implied, can_draw)
        if overround is not None and -0.2 < overround < _get_max_overround(market, len(backs), is_exchange):
            book_overround = overround
            for index, row in zip(backs, _convert_bookmaker_prices(market, implied, method), strict=True):
                rows[index] = row
        elif not is_exchange:
            for index, q in backs.items():
                rows[index] = _convert_partial_book_price(market, q) if overround is None else NO_PROBABILITY
    return rows, book_overround


def is_tight_book(back: float, lay: float) -> bool:
    """Return whether these odds are close enough for their midpoint to be a price, unlike an empty book's."""
    (floor, scale), p = MAX_TIGHT_SPREAD, (1 / back + 1 / lay) / 2
    return 1 / back - 1 / lay <= floor + scale * math.sqrt(p - p * p)


def group_outcome_sets(bets: Sequence[Bet]) -> list[list[int]]:
    """Group the indices of mutually exclusive `bets`, such as over and under the same total."""
    groups: dict[object, list[int]] = defaultdict(list)
    for index, bet in enumerate(bets):
        groups[bet.market, bet.home_line, bet.basis].append(index)
    return list(groups.values())


def _build_implied(low: float, high: float, half_spread: float, kind: QuoteKind) -> ImpliedProbability:
    (floor, scale), p = ERROR_COEFFICIENTS[kind], low or high
    return ImpliedProbability(
        low,
        high,
        half_spread + floor + scale * math.sqrt(p - p * p),
        float(kind),
        DRIFT_SCALE * math.sqrt(low - low * low),
    )


@lru_cache(maxsize=8192)  # odds are on a fixed ladder, so few distinct values occur
def _convert_quote(back: float | None, lay: float | None, price: float | None) -> ImpliedProbability:
    if back and lay:
        high, low = 1 / back, 1 / lay
        half_spread, ratio = abs(high - low) / 2, (lay - 1) / (back - 1)
        if half_spread <= MAX_HALF_SPREAD and ratio <= MAX_LAY_BACK_RATIO:
            # A wide quote uses the midpoint in log odds: between 10 and 30 that is 17, not 15.
            midpoint = (high + low) / 2 if ratio < 1.5 else 1 / (1 + math.sqrt((back - 1) * (lay - 1)))
            return _build_implied(midpoint, midpoint, half_spread, QuoteKind.MIDPOINT)
        return _build_implied(low, high, 0.0, QuoteKind.BOUND) if low < high else NO_PROBABILITY
    if price:
        return _build_implied(1 / price, 1 / price, 0.0, QuoteKind.INDICATIVE)
    if back or lay:
        return _build_implied(1 / lay if lay else 0.0, 1 / back if back else 1.0, 0.0, QuoteKind.BOUND)
    return NO_PROBABILITY


def _convert_partial_book_price(market: Market, q: float) -> ImpliedProbability:
    overround = 0.0 if market is Market.CORRECT_SCORE else PARTIAL_BOOK_OVERROUND  # a grid's is fitted
    return _build_implied(q, q, overround * q * (1 - q), QuoteKind.OVERROUND_INCLUDED)


def _compute_overround(market: Market, implied: Sequence[float], can_draw: bool) -> float | None:
    """Return the excess of `implied` over its fair sum, or None if the set of outcomes is incomplete."""
    total = math.fsum(implied) / (2 if market is Market.DOUBLE_CHANCE else 1)
    is_three_way = market is Market.DOUBLE_CHANCE or (market is Market.MATCH_ODDS and can_draw)
    is_complete = total > 1 if market is Market.CORRECT_SCORE else len(implied) >= 2 + is_three_way
    return total - 1 if is_complete else None


def _get_max_overround(market: Market, outcome_count: int, is_exchange: bool) -> float:
    """A larger overround invalidates the book. On an exchange with no lays it indicates a near-empty book."""
    if is_exchange:
        return 0.1
    return 1.2 if market is Market.CORRECT_SCORE else 0.1 * outcome_count


@lru_cache(maxsize=1024)  # a bookmaker's prices are unchanged for many ticks
def _convert_bookmaker_prices(
    market: Market, implied: tuple[float, ...], method: OverroundMethod
) -> list[ImpliedProbability]:
    """The allocation of the overround is unknown, so the error includes the gap between two methods."""
    is_proportional = method == OverroundMethod.PROPORTIONAL
    other_method = OverroundMethod.POWER if is_proportional else OverroundMethod.PROPORTIONAL
    fair, alternatives = (_remove_market_overround(market, implied, each) for each in (method, other_method))
    underround = max(sum(fair) - sum(implied), 0.0)  # if positive, an unknown one of the prices is too long
    rows = []
    for q, p, alternative in zip(implied, fair, alternatives, strict=True):
        error = 0.1 * abs(q - p) + 0.6 * abs(p - alternative) + underround * math.sqrt(p - p * p)
        rows.append(_build_implied(p, p, error, QuoteKind.OVERROUND_REMOVED))
    return rows


def _remove_market_overround(
    market: Market, implied: tuple[float, ...], method: OverroundMethod
) -> list[float]:
    if market is Market.DOUBLE_CHANCE:  # each bet is the complement of one result, and the results sum to 1
        return [1 - p for p in remove_overround([1 - q for q in implied], method)]
    return remove_overround(implied, method)
