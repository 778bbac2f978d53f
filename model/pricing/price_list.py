"""Every selection of a snapshot by venue, with its moves. Only the rows that are read are priced."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

import numpy as np
from msgspec.structs import replace

from ..bets import Bet, Floats, Ints, Market, Mask, Score
from ..forecast import Forecast
from ..quotes.table import BookEntry, QuoteLayout, QuoteTable
from ..snapshot import Edge, Snapshot
from ..ticks import Quote
from .fair_prices import list_standard_bets

type PriceKey = tuple[str, Bet]  # a venue, empty for a bet that no venue quotes, and the bet
type PriceOrder = Literal["market", "probability", "move", "recent move", "size", "edge"]

MAX_PRICE_AGE_SECONDS = 300.0

_MARKET_RANKS = {market: rank for rank, market in enumerate((
    Market.MATCH_ODDS, Market.MONEYLINE, Market.TOTAL, Market.HANDICAP, Market.BOTH_SCORE, Market.DRAW_NO_BET,
    Market.DOUBLE_CHANCE, Market.CORRECT_SCORE,
))}  # fmt: skip
_PICK_RANKS = {"home": 0, "draw": 1, "away": 2, "yes": 0, "no": 1, "home or draw": 0, "home or away": 1}


class PriceRow(NamedTuple):
    venue: str
    bet: Bet
    fair: float | None  # the model's probability
    entry: BookEntry | None = None  # None if no venue quotes the market
    quote: Quote | None = None
    age_seconds: float = 0.0
    probability: float = math.nan  # the market's; NaN unless the quote gives a point estimate
    opening_probability: float = math.nan
    recent_probability: float = math.nan
    edge: Edge | None = None  # if highlighted
    is_disputed: bool = False  # the price is probably for another bet


class PriceList:
    """Row `i` is `keys[i]`: the rows of the quote table, then the standard bets of the unquoted markets.

    Moves are measured from the earlier snapshots `opening` and `recent`.
    """

    def __init__(self, snapshot: Snapshot, opening: Snapshot, recent: Snapshot) -> None:
        self.snapshot, self.opening, self.recent = snapshot, opening, recent
        layout, forecast = snapshot.quotes.layout, snapshot.last_fit.forecast if snapshot.last_fit else None
        bets = list_standard_bets(forecast, snapshot.match.sport) if forecast else ()
        quoted_markets = _list_markets(layout)
        self.keys = _build_keys(layout, tuple(bet for bet in bets if bet.market not in quoted_markets))
        self._edges = {(edge.venue, edge.bet): edge for edge in reversed(snapshot.edges)}
        self._probabilities = _get_point_probabilities(snapshot.quotes)
        self._opening_probabilities = _align_probabilities(opening, snapshot)
        self._recent_probabilities = _align_probabilities(recent, snapshot)

    @cached_property
    def quotes(self) -> list[Quote]:
        return [quote for _, quote in _list_quotes(self.snapshot.quotes)]

    def build_row(self, index: int) -> PriceRow:
        (venue, bet), quotes = self.keys.items[index], self.snapshot.quotes
        fair = price_selection(self.snapshot, bet)
        if index >= len(self._probabilities):
            return PriceRow(venue, bet, fair)
        columns = quotes.ages, self._probabilities, self._opening_probabilities, self._recent_probabilities
        age, probability, opening, recent = (float(column[index]) for column in columns)
        entry, quote = _list_quotes(quotes)[index]
        edge, is_disputed = self._edges.get((venue, bet)), _is_disputed(self.snapshot, index)
        return PriceRow(venue, bet, fair, entry, quote, age, probability, opening, recent, edge, is_disputed)

    def sort_rows(self, order: PriceOrder, is_reversed: bool = False) -> Ints:
        """Return the indices of the rows on offer, largest value first. Rows without a value come last."""
        indices = self.keys.market_order
        indices = indices[self._build_listed_mask()[indices]]
        if order == "market":
            return indices[::-1] if is_reversed else indices
        values = np.full(len(self.keys.items), np.nan)
        values[: len(self.quotes)] = self._compute_sort_values(order)
        return indices[np.argsort(values[indices] * (1 if is_reversed else -1), kind="stable")]

    def _compute_sort_values(self, order: PriceOrder) -> Floats | list[float]:
        if order == "size":
            return [(q.back_size or 0.0) + (q.lay_size or 0.0) or math.nan for q in self.quotes]
        if order == "edge":
            keys = self.keys.items[: len(self.quotes)]
            return [edge.ev if (edge := self._edges.get(key)) else math.nan for key in keys]
        origins = {"move": self._opening_probabilities, "recent move": self._recent_probabilities}
        return np.abs(self._probabilities - origins.get(order, 0.0))

    def _build_listed_mask(self) -> Mask:
        """Omit the bets that the score has decided. A withdrawn quote stays, so that no row moves."""
        state = self.snapshot.state
        is_known = state.score and state.is_score_certain and not self.snapshot.final_score
        return _build_undecided_mask(self.keys, state.score if is_known and state.score else (0, 0))


class PriceKeys:
    """Snapshots with the same selections share one instance, which serves as a cache key."""

    def __init__(self, items: Sequence[PriceKey]) -> None:
        self.items = items
        self.indices = {key: index for index, key in enumerate(items)}
        ranks = {bet: _get_bet_rank(bet) for bet in {bet for _, bet in items}}
        order = sorted(range(len(items)), key=lambda i: (ranks[items[i][1]], items[i][0].casefold()))
        self.market_order: Ints = np.array(order, np.int64)
        self.markets = sorted({bet.market for bet in ranks}, key=_MARKET_RANKS.__getitem__)
        self.venues = sorted({venue for venue, _ in items} - {""}, key=str.casefold)


def price_selection(snapshot: Snapshot, bet: Bet) -> float | None:
    """Return the model's probability at this tick, or None if it has no fit or cannot interpret `bet`."""
    is_ambiguous = bet.market is Market.HANDICAP and bet.basis is None and _get_lead(snapshot.state.score)
    return snapshot.fit.forecast.price_bet(bet) if snapshot.fit and not is_ambiguous else None


def price_held_bet(forecast: Forecast, bet: Bet, placement_score: Score) -> float | None:
    """Price `bet` as taken at `placement_score`, from which a rest-of-match handicap counts."""
    if bet.market is not Market.HANDICAP or bet.basis != "rest":
        return forecast.price_bet(bet)
    line = (bet.line or 0.0) - _get_lead(placement_score) * (1 if bet.pick == "home" else -1)
    return forecast.price_bet(replace(bet, line=line, basis="full"))


def is_same_contract(bet: Bet, first: Snapshot, second: Snapshot) -> bool:
    """A handicap that may count only later goals is a different bet once the lead has changed."""
    counts_whole_score = bet.market is not Market.HANDICAP or bet.basis == "full"
    return counts_whole_score or _get_lead(first.state.score) == _get_lead(second.state.score)


def iter_current_quotes(snapshot: Snapshot, bet: Bet) -> Iterator[tuple[str, Quote, bool]]:
    """Yield the venue and quote of each open, recent price of `bet`, and whether it is a point estimate."""
    quotes = snapshot.quotes
    ages, point_mask = quotes.ages, quotes.point_mask
    for row in _find_bet_rows(quotes.layout, bet):
        entry, quote = _list_quotes(quotes)[row]
        is_usable = not _is_disputed(snapshot, row) and ages[row] <= MAX_PRICE_AGE_SECONDS
        if is_usable and entry.book.status == "open":
            yield entry.book.venue, quote, bool(point_mask[row])


def find_best_odds(snapshot: Snapshot, bet: Bet) -> float | None:
    """Return the highest back or indicative price. The idle offer in an empty book does not count."""
    quotes = (quote for _, quote, is_point in iter_current_quotes(snapshot, bet) if is_point)
    return max(filter(None, (quote.back or quote.price for quote in quotes)), default=None)


@lru_cache(maxsize=4)
def _list_quotes(quotes: QuoteTable) -> list[tuple[BookEntry, Quote]]:
    return list(quotes.iter_rows())


def get_market_probability(quotes: QuoteTable, key: PriceKey) -> float:
    """Return NaN unless `quotes` has a point estimate for `key`."""
    venue, bet = key
    rows = _index_rows(quotes.layout).get(bet, ())
    row = next((row for row in rows if quotes.layout.venues[row] == venue), None)
    return float(quotes.low[row]) if row is not None and quotes.point_mask[row] else math.nan


@lru_cache(maxsize=1024)
def _find_bet_rows(layout: QuoteLayout, bet: Bet) -> list[int]:
    """Return the rows of a typed `bet`, which may omit a handicap's basis and an "other" pick's scores."""
    return [
        row
        for other, rows in _index_rows(layout).items()
        if other.selection == bet.selection
        and (bet.basis is None or other.basis in (None, bet.basis))
        and (
            other.market is bet.market or (bet.market, other.market) == (Market.MATCH_ODDS, Market.MONEYLINE)
        )
        for row in rows
    ]


def _is_disputed(snapshot: Snapshot, row: int) -> bool:
    return bool(snapshot.distrust and snapshot.distrust.disputed_mask[row])


def _get_lead(score: Score | None) -> int:
    return score[0] - score[1] if score else 0


def _get_point_probabilities(quotes: QuoteTable) -> Floats:
    return np.where(quotes.point_mask, quotes.low, np.nan)


def _align_probabilities(earlier: Snapshot, snapshot: Snapshot) -> Floats:
    """Return the probability at `earlier` of each row of `snapshot`."""
    layout = snapshot.quotes.layout
    rows = _map_rows(layout, earlier.quotes.layout)
    probabilities = np.append(_get_point_probabilities(earlier.quotes), np.nan)[rows]
    for bet, bet_rows in _index_rows(layout).items():
        if not is_same_contract(bet, earlier, snapshot):
            probabilities[bet_rows] = np.nan
    return probabilities


@lru_cache(maxsize=8)
def _map_rows(layout: QuoteLayout, other: QuoteLayout) -> Ints:
    """Return the row in `other` of each row of `layout`, or -1."""
    rows = {key: row for row, key in enumerate(zip(other.venues, other.bets, strict=True))}
    return np.array([rows.get(key, -1) for key in zip(layout.venues, layout.bets, strict=True)], np.int64)


@lru_cache(maxsize=512)
def _index_rows(layout: QuoteLayout) -> dict[Bet, list[int]]:
    rows = defaultdict(list)
    for row, bet in enumerate(layout.bets):
        rows[bet].append(row)
    return dict(rows)


@lru_cache(maxsize=8)
def _list_markets(layout: QuoteLayout) -> frozenset[Market]:
    return frozenset(bet.market for bet in layout.bets)


@lru_cache(maxsize=8)
def _build_keys(layout: QuoteLayout, unquoted_bets: tuple[Bet, ...]) -> PriceKeys:
    return PriceKeys([*zip(layout.venues, layout.bets, strict=True), *(("", bet) for bet in unquoted_bets)])


@lru_cache(maxsize=8)
def _build_undecided_mask(keys: PriceKeys, score: Score) -> Mask:
    return np.array([not _is_decided(bet, score) for _, bet in keys.items], bool)


def _is_decided(bet: Bet, score: Score) -> bool:
    if bet.market is Market.TOTAL:
        return sum(score) >= (bet.line or 0.0) + 0.5
    if bet.market is Market.BOTH_SCORE:
        return min(score) > 0
    exact_score = bet.exact_score
    return exact_score is not None and (exact_score[0] < score[0] or exact_score[1] < score[1])


def _get_bet_rank(bet: Bet) -> tuple[object, ...]:
    """The two sides of a line are neighbours."""
    line, score = bet.home_line or 0.0, bet.exact_score or (math.inf,)
    return _MARKET_RANKS[bet.market], bet.basis or "", line, score, _PICK_RANKS.get(bet.pick, 3), bet.pick
