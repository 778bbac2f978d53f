"""The quotes in force at one tick, stored by column, with one row per venue and selection."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate

import numpy as np
from msgspec import Struct

from ..bets import Bet, Floats, Market, Mask
from ..ticks import Book, Quote
from .implied import NO_PROBABILITY, QuoteKind

_BOUND = np.array(QuoteKind.BOUND, float)
_WITHDRAWN_COLUMN = np.array(NO_PROBABILITY, float)[:, None]


class QuoteColumn:
    """Column indices. They are plain integers because numpy indexes several times slower with an enum."""

    LOW = 0
    HIGH = 1
    ERROR = 2  # standard deviation of the probability at age 0
    KIND = 3
    DRIFT = 4  # the growth of that standard deviation, as a share of the remaining time elapses
    SEEN_AT = 5  # when the quote was last confirmed
    CHANGED_AT = 6  # when its price last changed
    BACK = 7  # 1 / odds; 1 if there is no takeable back
    LAY = 8  # 1 / odds; 0 if there is no takeable lay
    COUNT = 9


class QuoteLayout(Struct, frozen=True, eq=False):
    """The row keys. Ticks with the same selections share one instance, which serves as a cache key."""

    venues: tuple[str, ...]
    bets: tuple[Bet, ...]
    books: tuple[tuple[Market, int], ...] = ()  # each book's market and row count

    def get_market_mask(self, markets: frozenset[Market]) -> Mask:
        """Return the mask of the rows in `markets`, or of all rows if `markets` is empty."""
        return _build_market_mask(self, markets)


@lru_cache(maxsize=256)
def _build_market_mask(layout: QuoteLayout, markets: frozenset[Market]) -> Mask:
    return np.array([not markets or bet.market in markets for bet in layout.bets], dtype=bool)


@lru_cache(maxsize=256)
def _list_spans(layout: QuoteLayout, markets: frozenset[Market]) -> list[tuple[int, int, int]]:
    bounds = [0, *accumulate(row_count for _, row_count in layout.books)]
    indices = (index for index, (market, _) in enumerate(layout.books) if market in markets)
    return [(index, bounds[index], bounds[index + 1]) for index in indices]


class BookEntry(Struct, frozen=True, gc=False):
    book: Book
    time: float  # of the tick that last listed it
    is_exchange: bool  # its venue has quoted lays
    overround: float | None  # a bookmaker's, if known


class QuoteTable(Struct, frozen=True, eq=False):
    time: float
    layout: QuoteLayout
    entries: tuple[BookEntry, ...]
    columns: Floats  # shape: (QuoteColumn.COUNT, row count)
    # These follow from `columns`. Every tick reads them many times.
    point_mask: Mask  # the rows that give a point estimate of the probability, as opposed to a bound
    point_count: int

    @classmethod
    def from_columns(
        cls, time: float, layout: QuoteLayout, entries: tuple[BookEntry, ...], columns: Floats
    ) -> QuoteTable:
        point_mask = columns[QuoteColumn.KIND] > _BOUND
        return cls(time, layout, entries, columns, point_mask, int(np.count_nonzero(point_mask)))

    @property
    def low(self) -> Floats:
        return self.columns[QuoteColumn.LOW]

    @property
    def high(self) -> Floats:
        return self.columns[QuoteColumn.HIGH]

    @property
    def kinds(self) -> Floats:
        return self.columns[QuoteColumn.KIND]

    @property
    def ages(self) -> Floats:
        """In seconds."""
        return self.time - self.columns[QuoteColumn.SEEN_AT]

    @property
    def has_usable_row(self) -> bool:
        return bool(self.point_count or np.count_nonzero(self.kinds))

    def has_point_estimate(self, markets: frozenset[Market]) -> bool:
        return bool(self.point_mask.dot(self.layout.get_market_mask(markets)))

    def iter_rows(self) -> Iterator[tuple[BookEntry, Quote]]:
        return ((entry, quote) for entry in self.entries for quote in entry.book.quotes)

    def list_book_spans(self, markets: frozenset[Market]) -> list[tuple[BookEntry, int, int]]:
        """Return each book in `markets`, with the start and the exclusive end of its row range."""
        return [(self.entries[index], start, end) for index, start, end in _list_spans(self.layout, markets)]

    def clip_probabilities(self, probabilities: Floats) -> Floats:
        """Return the values nearest to `probabilities` that the rows allow."""
        return np.minimum(np.maximum(probabilities, self.low), self.high)

    def compute_errors(self, decay_rate: float) -> Floats:
        """Return each row's standard deviation, increased for its age at the clock's `decay_rate`."""
        columns = self.columns
        return np.hypot(columns[QuoteColumn.ERROR], columns[QuoteColumn.DRIFT] * self.ages * decay_rate)

    def mask_rows(self, keep_mask: Mask) -> QuoteTable:
        """Return the table with every row outside `keep_mask` withdrawn."""
        if np.count_nonzero(keep_mask) == len(keep_mask):
            return self
        columns = self.columns.copy()
        np.copyto(columns[: QuoteColumn.SEEN_AT], _WITHDRAWN_COLUMN, where=~keep_mask)
        return QuoteTable.from_columns(self.time, self.layout, self.entries, columns)
