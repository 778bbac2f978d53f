"""The order books of one match, kept from the market socket's messages and checked against polls."""

import asyncio
import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec import Struct

from ....model.bets import Market
from ....model.ticks import Phase, Quote, Tick
from ..base import FINAL_PHASES, IN_PLAY_PHASES
from ..parsing import parse_number
from .clob import BookSnapshot, build_books
from .gamma import Contract
from .order_book import MIN_PRICE, NO_ASK, NO_BID, OrderBook, PriceLevel

MIN_UPDATE_INTERVAL_SECONDS = 0.16
DEPTH_UPDATE_INTERVAL_SECONDS = 1.0  # if no best price or size has changed
BURST_SECONDS = 0.02  # after a quiet period, for the other frames of the same move
FIRST_UPDATE_DELAY_SECONDS = 0.5  # for the other snapshots, so that the first update is whole
POLL_LAG_SECONDS = 1.0  # by which a polled book may be older than its request


class PriceChange(Struct, frozen=True, gc=False):
    asset_id: str
    price: float
    size: float  # the level's new total
    side: str
    best_bid: str | float | None = None
    best_ask: str | float | None = None
    epoch: str | int | None = None
    seq: int | None = None


class MarketMessage(Struct, frozen=True, gc=False):
    """The fields of both `book` and `price_change`. Sequence numbers may be here, or on each change."""

    event_type: str
    asset_id: str | None = None
    bids: list[PriceLevel] | None = None
    asks: list[PriceLevel] | None = None
    price_changes: list[PriceChange] | None = None
    epoch: str | int | None = None
    seq: int | None = None


@dataclass(eq=False, slots=True)
class Token:
    id: str
    match: MatchBooks
    is_match_odds: bool
    book: OrderBook = field(default_factory=OrderBook)
    is_connected: bool = False  # it is subscribed to on an open connection
    is_synchronized: bool = False  # a snapshot has come since then, and no gap has followed it
    message_time: float = -math.inf  # monotonic
    epoch: str | int | None = None
    seq: int | None = None


class MatchBooks:
    """Coalesces changes into calls of `publish_update`. Between them, a suspension is never overwritten."""

    def __init__(self, publish_update: Callable[[Tick], None], get_min_interval: Callable[[], float]) -> None:
        self.contracts: list[Contract] = []
        self.phase: Phase | None = None
        self.tokens: dict[str, Token] = {}  # of the open contracts
        self.is_frozen = False  # a poll saw a move that the socket missed, and it has sent no move since
        self.move_time = -math.inf  # monotonic: of the last message that was not a requested snapshot
        self._publish_update, self._get_min_interval = publish_update, get_min_interval
        self.has_snapshot = False  # since it was last connected
        self._has_books = False  # from a poll
        self._has_unpublished_suspension = False
        self._last_update: Tick | None = None
        self._publish_time = -math.inf
        self._timer: asyncio.TimerHandle | None = None
        self._scheduled_interval = math.inf

    @property
    def is_connected(self) -> bool:
        return bool(self.tokens) and all(token.is_connected for token in self.tokens.values())

    @property
    def is_pushed(self) -> bool:
        return self.has_snapshot and not self.is_frozen and self.is_connected

    def set_contracts(self, contracts: list[Contract], phase: Phase | None) -> None:
        self.contracts, self.phase = contracts, phase
        self.tokens = {
            each.token_id: self.tokens.get(each.token_id)
            or Token(each.token_id, self, each.bet.market is Market.MATCH_ODDS)
            for each in contracts
            if each.status == "open"
        }

    def build_update(self) -> Tick:
        quotes = [
            token.book.get_quote(each.bet)
            if each.status == "open" and (token := self.tokens.get(each.token_id))
            else Quote(each.bet)
            for each in self.contracts
        ]
        return Tick(
            None,
            build_books(self.contracts, quotes),
            phase=self.phase if self.phase in FINAL_PHASES else None,  # Gamma may cache any other phase
            in_play=self.phase in IN_PLAY_PHASES or None,
        )

    def apply_poll(self, snapshots: Mapping[str, BookSnapshot], request_time: float) -> bool:
        """Replace each book that the socket has not just updated. Return whether a best price differed."""
        is_pushed, has_diverged = self.is_pushed, False
        had_books, self._has_books = self._has_books, True
        for token in self.tokens.values():
            is_current = token.is_synchronized and token.message_time > request_time - POLL_LAG_SECONDS
            if not (is_pushed and is_current):
                snapshot = snapshots.get(token.id)
                book = OrderBook(snapshot.bids, snapshot.asks) if snapshot else OrderBook()
                has_diverged |= bool(snapshot and had_books) and book.best_prices != token.book.best_prices
                token.book = book
        return has_diverged

    def apply_snapshot(self, token: Token, message: MarketMessage) -> None:
        if token.is_synchronized:  # it was not requested, so it follows a trade
            self._record_move()
        token.is_synchronized, token.epoch, token.seq = True, message.epoch, message.seq
        if not self.has_snapshot and not self._has_books:
            self._publish_time = time.monotonic() + FIRST_UPDATE_DELAY_SECONDS
        self.has_snapshot = True
        if self.is_frozen:  # a frozen server's snapshot may be older than the polled book
            return
        was_empty = self._prepare_change(token)
        token.book = OrderBook(message.bids, message.asks)
        self._complete_change(token, was_empty, MIN_UPDATE_INTERVAL_SECONDS)

    def apply_changes(self, token: Token, changes: Sequence[PriceChange], message: MarketMessage) -> bool:
        """`changes` are those of `token` in `message`. Return False if an earlier change was missed."""
        last = changes[-1]
        epoch = message.epoch if last.epoch is None else last.epoch
        seq = message.seq if last.seq is None else last.seq
        has_gap = None not in (epoch, token.epoch) and str(epoch) != str(token.epoch)
        if seq is not None and token.seq is not None and not has_gap:
            if seq < token.seq:  # the snapshot includes it
                return True
            has_gap = seq > token.seq + len(changes)
        token.epoch, token.seq = epoch, seq
        self._record_move()
        was_empty, book = self._prepare_change(token), token.book
        for change in changes:
            book.set_level(change.price, change.size, is_bid=change.side.upper() == "BUY")
        bid, ask = best_prices = book.best_prices
        reported_prices = (
            _parse_best_price(last.best_bid, bid, NO_BID),
            _parse_best_price(last.best_ask, ask, NO_ASK),
        )
        if is_mismatch := reported_prices != best_prices:
            book.correct_best_prices(*reported_prices)
        is_at_top = is_mismatch or any(bid <= change.price <= ask for change in changes)
        interval = MIN_UPDATE_INTERVAL_SECONDS if is_at_top else DEPTH_UPDATE_INTERVAL_SECONDS
        self._complete_change(token, was_empty, interval)
        return not (has_gap or is_mismatch)

    def request_update(self) -> None:
        """Publish the next update even if nothing has changed, to confirm the prices."""
        self._last_update = None
        self._schedule_update(MIN_UPDATE_INTERVAL_SECONDS)

    def flush_update(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer, self._scheduled_interval, self._has_unpublished_suspension = None, math.inf, False
        if self.is_pushed and (update := self.build_update()) != self._last_update:
            self._last_update, self._publish_time = update, time.monotonic()
            self._publish_update(update)

    def _record_move(self) -> None:
        self.move_time, self.is_frozen, self.has_snapshot = time.monotonic(), False, True

    def _prepare_change(self, token: Token) -> bool:
        """Return whether the book is empty. If so, first publish the suspension that the change may end."""
        if (is_empty := token.book.is_empty) and token.is_match_odds and self._has_unpublished_suspension:
            self.flush_update()
        return is_empty

    def _complete_change(self, token: Token, was_empty: bool, interval: float) -> None:
        token.message_time = time.monotonic()
        self._has_unpublished_suspension |= token.is_match_odds and token.book.is_empty and not was_empty
        self._schedule_update(interval)

    def _schedule_update(self, interval: float) -> None:
        """Publish `interval` seconds after the last update, but not in the middle of a burst."""
        if interval < self._scheduled_interval:
            if self._timer:
                self._timer.cancel()
            delay = self._publish_time + max(interval, self._get_min_interval()) - time.monotonic()
            self._timer = asyncio.get_running_loop().call_later(max(delay, BURST_SECONDS), self.flush_update)
            self._scheduled_interval = interval


def _parse_best_price(value: str | float | None, default: float, empty_price: float) -> float:
    """Return `default` if `value` is absent, and `empty_price` if it stands for an empty side."""
    if value is None:
        return default
    return parse_number(value, MIN_PRICE, 1 - MIN_PRICE) or empty_price
