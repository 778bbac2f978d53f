"""A snapshot's quotes compared with the model. Computed on demand, since few ticks are inspected."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import compress
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ..bets import Bet, Market, Mask
from ..fitting.observations import get_unambiguous_mask
from ..forecast import Forecast
from ..quotes.implied import QuoteKind
from ..quotes.table import BookEntry
from ..snapshot import Snapshot
from ..ticks import Quote

MIN_GRID_COVERAGE = 0.75  # the share of the model's probability that the quoted scores must cover


class QuoteRow(NamedTuple):
    entry: BookEntry
    quote: Quote
    bet: Bet  # as it settles
    kind: QuoteKind
    age_seconds: float
    error: float  # the standard deviation of `implied`
    implied: float | None  # a midpoint, or a price with the overround removed; None for a bound
    model: float | None

    @property
    def residual(self) -> float | None:
        """The market's probability minus the model's."""
        return None if self.implied is None or self.model is None else self.implied - self.model


def build_quote_rows(snapshot: Snapshot, forecast: Forecast | None = None) -> list[QuoteRow]:
    """Compare every quote that has a price with `forecast`, which defaults to the snapshot's fit."""
    layout, forecast = snapshot.quotes.layout, forecast or (snapshot.fit.forecast if snapshot.fit else None)
    bets = compress(layout.bets, get_unambiguous_mask(layout, snapshot.state.score or (0, 0)).tolist())
    prices = {bet: forecast.price_bet(bet) for bet in set(bets)} if forecast else {}
    return list(_iter_quote_rows(snapshot, snapshot.quotes.list_book_spans(frozenset(Market)), prices))


def build_tightest_grid(snapshot: Snapshot) -> dict[Bet, QuoteRow]:
    """Return the unpriced correct-score rows of the venue with the largest sum of probability over error."""
    quotes, spans = snapshot.quotes, defaultdict(list)
    for entry, start, end in quotes.list_book_spans(frozenset({Market.CORRECT_SCORE})):
        spans[entry.book.venue].append((entry, start, end))
    grids = list(spans.values())
    if len(grids) > 1:
        errors = quotes.compute_errors(snapshot.state.clock.decay_rate)
        ratios = np.divide(quotes.low, errors, np.zeros_like(errors), where=quotes.point_mask).tolist()
        grids.sort(key=lambda grid: -sum(sum(ratios[start:end]) for _, start, end in grid))
    rows = ({row.bet: row for row in _iter_quote_rows(snapshot, grid, {})} for grid in grids)
    return next(filter(None, rows), {})


def _iter_quote_rows(
    snapshot: Snapshot, spans: Iterable[tuple[BookEntry, int, int]], prices: Mapping[Bet, float | None]
) -> Iterator[QuoteRow]:
    quotes = snapshot.quotes
    errors = quotes.compute_errors(snapshot.state.clock.decay_rate)
    columns = np.array([quotes.kinds, quotes.ages, errors, quotes.low]).T
    for entry, start, end in spans:
        rows = zip(entry.book.quotes, quotes.layout.bets[start:end], columns[start:end].tolist(), strict=True)
        for quote, bet, (kind, age, error, low) in rows:
            if quote.back or quote.lay or quote.price:
                implied = low if kind > QuoteKind.BOUND else None
                yield QuoteRow(entry, quote, bet, QuoteKind(kind), age, error, implied, prices.get(bet))


def compute_market_margins(grid: dict[Bet, QuoteRow], forecast: Forecast) -> dict[int, float]:
    """Return the market's probability of each final margin, or {} if `grid` covers too little.

    An "other" price is divided among its scores in the model's proportions. An unquoted score keeps the
    model's probability.
    """
    implied = {bet: row.implied for bet, row in grid.items() if row.implied is not None}
    wins = _build_win_matrix(tuple(implied), *(tuple(goals.tolist()) for goals in forecast.final_scores))
    model = wins @ forecast.probabilities
    if model.sum() < MIN_GRID_COVERAGE:
        return {}
    ratios = np.divide(list(implied.values()), model, np.ones(len(model)), where=model > 0)
    weights = forecast.probabilities * np.where(wins, ratios[:, None], 1).prod(axis=0)
    return replace(forecast, probabilities=weights / weights.sum()).compute_margins()


@lru_cache(maxsize=32)
def _build_win_matrix(bets: tuple[Bet, ...], home: tuple[int, ...], away: tuple[int, ...]) -> Mask:
    """Return whether each of `bets` wins at each final score."""
    wins = [bet.compute_payoff(np.array(home), np.array(away))[0] > 0 for bet in bets]
    return np.array(wins, bool).reshape(len(bets), len(home))
