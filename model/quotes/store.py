"""Each venue's latest books, with the times at which each quote was last confirmed and last changed."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ..bets import Bet, Floats, Market, Score, include_overtime
from ..options import OverroundMethod
from ..sports import Sport
from ..ticks import Book
from .implied import NO_PROBABILITY, ImpliedProbability, Prices, QuoteKind, compute_implied_probabilities
from .table import BookEntry, QuoteColumn, QuoteLayout, QuoteTable

STANDARD_SCORE_GRID = frozenset((home, away) for home in range(4) for away in range(4))  # Betfair's
BOOK_TTL_SECONDS = 3 * 3600.0  # a book that has not been listed for this long is dropped

_INDICATIVE = float(QuoteKind.INDICATIVE)
_NO_COLUMNS = np.empty((QuoteColumn.COUNT, 0))


class _StoredBook(Struct):
    """The lists have one element for each quote."""

    entry: BookEntry
    quoted_bets: tuple[Bet, ...]  # as the feed reported them
    bets: tuple[Bet, ...]  # as they settle
    listed_scores: frozenset[Score]  # every correct score that the book has listed so far
    prices: list[Prices | None]  # None: not listed before
    changed_times: list[float]
    probabilities: list[ImpliedProbability | None]  # None: not yet in `columns`
    columns: Floats


class QuoteStore:
    def __init__(self, sport: Sport, overround_method: OverroundMethod) -> None:
        self._sport, self._overround_method = sport, overround_method
        self._books: dict[tuple[str, Market, str], _StoredBook] = {}
        self._exchanges: set[str] = set()
        self._layout: QuoteLayout | None = None

    def update(self, books: Sequence[Book], time: float) -> QuoteTable:
        for book in books:
            if book.venue not in self._exchanges and any(quote.lay for quote in book.quotes):
                self._exchanges.add(book.venue)
        for book in books:
            self._store_book(book, time)
        for key in [key for key, each in self._books.items() if time - each.entry.time > BOOK_TTL_SECONDS]:
            del self._books[key]
            self._layout = None

        stored = self._books.values()
        if self._layout is None:
            venues = tuple(each.entry.book.venue for each in stored for _ in each.bets)
            bets = tuple(bet for each in stored for bet in each.bets)
            self._layout = QuoteLayout(
                venues, bets, tuple((each.entry.book.market, len(each.bets)) for each in stored)
            )
        columns = np.concatenate([each.columns for each in stored] or [_NO_COLUMNS], axis=1)
        return QuoteTable.from_columns(time, self._layout, tuple([each.entry for each in stored]), columns)

    def _store_book(self, book: Book, time: float) -> None:
        """Most prices are those of the last tick, so only the rows that differ are written."""
        key, quotes, is_exchange = (
            (book.venue, book.market, book.part),
            book.quotes,
            book.venue in self._exchanges,
        )
        stored, quoted_bets = self._books.get(key), tuple([quote.bet for quote in quotes])
        if stored is None or stored.quoted_bets != quoted_bets:
            stored = self._books[key] = self._reindex_book(book, time, quoted_bets, stored)
        last, overround = stored.entry, stored.entry.overround
        if last.book.status != book.status or last.is_exchange != is_exchange:
            stored.probabilities = [None] * len(quotes)

        read_at = min(book.time or time, time)
        seen_times = [read_at if quote.time is None else min(quote.time, read_at) for quote in quotes]
        prices = [(quote.back, quote.lay, quote.price) for quote in quotes]
        if prices != stored.prices or not all(stored.probabilities):
            overround = self._convert_prices(stored, prices, seen_times, book.status == "open", is_exchange)
        # A takeable price is confirmed whenever it is listed; an indicative price only when it changes.
        for index, quote in enumerate(quotes):
            if quote.price and quote.time is None and stored.columns[QuoteColumn.KIND, index] == _INDICATIVE:
                seen_times[index] = stored.changed_times[index]
        stored.columns[QuoteColumn.SEEN_AT] = seen_times
        stored.entry = BookEntry(book, time, is_exchange, overround)

    def _convert_prices(
        self, stored: _StoredBook, prices: list[Prices], times: list[float], is_open: bool, is_exchange: bool
    ) -> float | None:
        """Write `prices`, which were quoted at `times`, to `stored`. Return the book's overround."""
        probabilities, overround = [NO_PROBABILITY] * len(prices), None
        if is_open:
            probabilities, overround = compute_implied_probabilities(
                stored.quoted_bets, prices, is_exchange, self._sport.can_draw, self._overround_method
            )
        old_prices, old_probabilities, changed_times = (
            stored.prices,
            stored.probabilities,
            stored.changed_times,
        )
        for index, implied in enumerate(probabilities):
            if prices[index] != old_prices[index]:
                old_prices[index], changed_times[index] = prices[index], times[index]
            elif implied is old_probabilities[index]:
                continue
            back, lay, _ = prices[index]
            offers = 1 / back if back and is_open else 1.0, 1 / lay if lay and is_open else 0.0
            stored.columns[:, index] = *implied, times[index], changed_times[index], *offers
            old_probabilities[index] = implied
        return overround

    def _reindex_book(
        self, book: Book, time: float, quoted_bets: tuple[Bet, ...], old: _StoredBook | None
    ) -> _StoredBook:
        """Return a book for new selections. Those that `old` has keep their prices and times of change."""
        self._layout = None
        scores = frozenset(score for bet in quoted_bets if (score := bet.exact_score))
        scores = scores.union(old.listed_scores if old else ())
        prices = dict(zip(old.quoted_bets, old.prices, strict=True)) if old else {}
        changed_times = dict(zip(old.quoted_bets, old.changed_times, strict=True)) if old else {}
        return _StoredBook(
            BookEntry(book, time, False, None),
            quoted_bets,
            tuple([self._resolve_bet(bet, quoted_bets, scores, time) for bet in quoted_bets]),
            scores,
            [prices.get(bet) for bet in quoted_bets],
            [changed_times.get(bet, time) for bet in quoted_bets],
            [None] * len(quoted_bets),
            np.empty((QuoteColumn.COUNT, len(quoted_bets))),
        )

    def _resolve_bet(
        self, bet: Bet, book_bets: tuple[Bet, ...], scores: frozenset[Score], time: float
    ) -> Bet:
        if bet.market is Market.CORRECT_SCORE and not bet.exact_score:
            # A file may omit part of the standard grid. An "other" pick still excludes those scores.
            is_standard = scores <= STANDARD_SCORE_GRID and (bet.pick != "other" or (3, 3) in scores)
            return replace(bet, listed=STANDARD_SCORE_GRID if is_standard else scores)
        sport = self._sport
        forecasts_ties = sport.has_score_grid or sport.is_preseason(time)
        if bet.market is Market.MATCH_ODDS and not sport.can_draw and forecasts_ties:
            is_two_way = all(other.pick != "draw" for other in book_bets)
            return replace(bet, market=Market.MONEYLINE) if is_two_way else bet
        return include_overtime(bet, sport)
