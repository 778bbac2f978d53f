"""Withdrawal of stale quotes, which would otherwise outweigh a few fresh ones in a fit."""

import math

from ..forecast import Result, compute_result_gap
from ..match_state import Clock
from ..ticks import Phase
from .table import QuoteColumn, QuoteTable

MAX_ELAPSED_SHARE = 0.1  # a quote expires after this share of the remaining time
MIN_TTL_SECONDS, BREAK_TTL_SECONDS = 150.0, 1200.0
MIN_PROBABILITY_JUMP = 0.04  # a larger change in the match odds between ticks expires all older quotes


class StaleQuoteFilter:
    def __init__(self) -> None:
        self._market_result: Result | None = None
        self._last_tick_time = self._stale_until = -math.inf

    def mask_stale_quotes(
        self, quotes: QuoteTable, clock: Clock, market_result: Result | None, has_major_event: bool
    ) -> QuoteTable:
        """`has_major_event` is whether a feed reported an event such as a red card at this tick."""
        last_result = self._market_result
        gap = compute_result_gap(market_result, last_result) if market_result and last_result else 0.0
        if has_major_event or gap > MIN_PROBABILITY_JUMP:
            self._stale_until = self._last_tick_time
        self._market_result, self._last_tick_time = market_result or self._market_result, quotes.time
        cutoff = max(self._stale_until, quotes.time - _compute_ttl(clock))
        return quotes.mask_rows(quotes.columns[QuoteColumn.SEEN_AT] > cutoff)


def _compute_ttl(clock: Clock) -> float:
    if clock.phase is Phase.BEFORE:
        return math.inf
    if clock.phase is Phase.BREAK:
        return BREAK_TTL_SECONDS
    return max(MAX_ELAPSED_SHARE / clock.decay_rate, MIN_TTL_SECONDS)
