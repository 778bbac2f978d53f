"""One token's order book. A share costs p and pays 1, so its decimal odds are 1 / p."""

from collections.abc import Iterable

from msgspec import Struct

from ....model.bets import Bet
from ....model.ticks import MAX_DEPTH_LEVELS, Level, Quote
from ..parsing import parse_number

MIN_PRICE = 0.0001
MAX_SHARES = 1e12
NO_BID, NO_ASK = 0.0, 1.0

type _Side = dict[float, float | None]  # shares by price; None: unknown


class PriceLevel(Struct, frozen=True, gc=False):
    price: float
    size: float | None = None  # shares


class OrderBook:
    __slots__ = ("_asks", "_bids", "_quote")

    def __init__(
        self, bids: Iterable[PriceLevel] | None = None, asks: Iterable[PriceLevel] | None = None
    ) -> None:
        self._bids, self._asks = _index_levels(bids), _index_levels(asks)
        self._quote: Quote | None = None

    @property
    def is_empty(self) -> bool:
        return not (self._bids or self._asks)

    @property
    def best_prices(self) -> tuple[float, float]:
        return max(self._bids, default=NO_BID), min(self._asks, default=NO_ASK)

    def set_level(self, price: float, shares: float, *, is_bid: bool) -> None:
        side, self._quote = self._bids if is_bid else self._asks, None
        if 0 < shares <= MAX_SHARES and is_valid_price(price):
            side[price] = shares
        else:
            side.pop(price, None)

    def correct_best_prices(self, bid: float, ask: float) -> None:
        """Remove the levels that are better than `bid` or `ask`. A missing best level gets no shares."""
        self._bids = {price: shares for price, shares in self._bids.items() if price <= bid}
        self._asks = {price: shares for price, shares in self._asks.items() if price >= ask}
        for side, price in ((self._bids, bid), (self._asks, ask)):
            if is_valid_price(price):
                side.setdefault(price, 0.0)
        self._quote = None

    def get_quote(self, bet: Bet) -> Quote:
        """Buying at the ask is a back, and selling at the bid is a lay."""
        if self._quote is None or self._quote.bet != bet:
            back, back_size, back_depth = _list_offers(self._asks, is_bid=False)
            lay, lay_size, lay_depth = _list_offers(self._bids, is_bid=True)
            self._quote = Quote(bet, back, lay, None, back_size, lay_size, None, back_depth, lay_depth)
        return self._quote


def is_valid_price(price: float) -> bool:
    return MIN_PRICE <= price <= 1 - MIN_PRICE


def _index_levels(levels: Iterable[PriceLevel] | None) -> _Side:
    return {
        level.price: parse_number(level.size, 0, MAX_SHARES)
        for level in levels or ()
        if is_valid_price(level.price) and level.size != 0
    }


def _list_offers(side: _Side, *, is_bid: bool) -> tuple[float | None, float | None, tuple[Level, ...]]:
    """Return the best decimal odds, their size in dollars, and the levels behind them."""
    if not (prices := sorted(side, reverse=is_bid)[: 1 + MAX_DEPTH_LEVELS]):
        return None, None, ()
    best, *others = [(1 / price, (shares := side[price]) and round(shares * price, 2)) for price in prices]
    return *best, tuple([(odds, size) for odds, size in others if size])
