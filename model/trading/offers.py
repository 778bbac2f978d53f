"""The prices that can be taken at one tick, level by level, and the trades that take them. Needs no fit."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..bets import Bet, Market
from ..errors import InputError
from ..options import Options
from ..quotes.implied import QuoteKind
from ..quotes.table import BookEntry, QuoteColumn
from ..snapshot import Costs, Rejection, Side, Snapshot
from ..ticks import Phase, Quote
from .payouts import get_book_costs, get_venue_costs
from .position import Placement, Trade, build_trade

MAX_IN_PLAY_AGE_SECONDS, MAX_BREAK_AGE_SECONDS = 30.0, 300.0
MIN_STAKE = 0.005  # a smaller one rounds to 0.00


class Offer(NamedTuple):
    """One price level of one side of a book."""

    venue: str
    bet: Bet
    side: Side
    odds: float
    size: float  # the backer's stake on offer; infinite if unknown
    costs: Costs
    placement: Placement
    currency: str = ""  # of `size`; empty if unknown

    def build_trade(self, stake: float) -> Trade:
        commission, fee = self.costs.commission, compute_fee(self.costs, self.odds, stake)
        terms = self.venue, self.bet, self.side, self.odds, stake, self.placement
        return build_trade(*terms, commission=commission, fee=fee, currency=self.currency)


def compute_fee(costs: Costs, odds: float, stake: float) -> float:
    """Return the money that a taker pays for a backer's `stake`, on either side."""
    return float(stake * odds * costs.fee * ((odds - 1) / odds**2) ** costs.fee_exponent)


def find_costs(venue: str, market: Market, snapshot: Snapshot, options: Options) -> Costs:
    """Return the costs of `venue`, which `snapshot` need not quote."""
    entries = [each for each in snapshot.quotes.entries if each.book.venue.casefold() == venue.casefold()]
    entry = max(entries, key=lambda each: each.book.market is market, default=None)
    return get_book_costs(entry, options) if entry else get_venue_costs(venue, options)


def find_sole_venue(market: Market, snapshot: Snapshot, needs_exchange: bool) -> str | None:
    """Return the only venue with takeable prices in `market`, or None if there are none or several."""
    venues = {
        entry.book.venue
        for bet, (entry, quote) in zip(snapshot.quotes.layout.bets, snapshot.quotes.iter_rows(), strict=True)
        if bet.market is market and (quote.back or quote.lay) and (entry.is_exchange or not needs_exchange)
    }
    return venues.pop() if len(venues) == 1 else None


def list_offers(snapshot: Snapshot, options: Options) -> list[Offer]:
    """Return every takeable level. Those of one venue, bet and side are consecutive, with the best first."""
    return [
        offer
        for row, (entry, quote) in enumerate(snapshot.quotes.iter_rows())
        if not _find_refusal_reason(snapshot, row, entry, quote)
        for offer in _iter_levels(snapshot, row, entry, quote, options)
    ]


def list_levels(snapshot: Snapshot, options: Options, venue: str, bet: Bet, side: Side) -> list[Offer]:
    """Return the levels of one listed price, with the best first. Raise `InputError` if there are none."""
    layout, reason = snapshot.quotes.layout, None
    for row, (entry, quote) in enumerate(snapshot.quotes.iter_rows()):
        if (layout.venues[row], layout.bets[row]) == (venue, bet):
            reason = _find_refusal_reason(snapshot, row, entry, quote)
            levels = [
                each for each in _iter_levels(snapshot, row, entry, quote, options) if each.side == side
            ]
            if levels and not reason:
                return levels
    raise InputError(f"the price cannot be taken ({reason or f'no {side} is on offer'})")


def fill_order(levels: Sequence[Offer], amount: float, *, is_shares: bool = False) -> list[Trade]:
    """Take `levels` in order until `amount`, a backer's stake or a number of shares, is filled."""
    trades, remaining = [], amount
    for level in levels:
        units_per_stake = level.odds if is_shares else 1.0
        if (stake := min(remaining / units_per_stake, level.size)) > 1e-9:
            trades.append(level.build_trade(stake))
            remaining -= stake * units_per_stake
    if remaining >= MIN_STAKE:
        unit = " shares" if is_shares else ""
        raise InputError(f"only {amount - remaining:,.2f}{unit} on offer, got {amount:,.2f}")
    return trades


def check_price(snapshot: Snapshot, row: int, entry: BookEntry, quote: Quote) -> Rejection | None:
    """Return why `quote`, which is at `row` of the snapshot's quotes, cannot be taken."""
    quotes, distrust = snapshot.quotes, snapshot.distrust
    is_paused = snapshot.state.clock.phase in (Phase.BEFORE, Phase.BREAK)
    max_age = MAX_BREAK_AGE_SECONDS if is_paused else MAX_IN_PLAY_AGE_SECONDS
    if entry.book.status != "open":
        return Rejection(entry.book.status)
    if entry.book.delayed:
        return Rejection.DELAYED_PRICE
    if distrust and distrust.disputed_mask[row]:
        return Rejection.DISPUTED
    if quotes.time - quotes.columns.item(QuoteColumn.SEEN_AT, row) > max_age:
        return Rejection.STALE_PRICE
    is_crossed = quote.back and quote.lay and quote.back > quote.lay
    is_valid = quotes.columns.item(QuoteColumn.KIND, row) != QuoteKind.NONE or (
        distrust and distrust.lagging_mask[row]
    )
    return Rejection.INVALID_PRICE if is_crossed or not is_valid else None


def _find_refusal_reason(snapshot: Snapshot, row: int, entry: BookEntry, quote: Quote) -> str | None:
    """Extend `check_price` to the bets whose payoff is not known."""
    bet, state = snapshot.quotes.layout.bets[row], snapshot.state
    if snapshot.final_score:
        return "the match is over"
    if bet.market is Market.HANDICAP and bet.basis != "full":
        if not (state.score and state.is_score_certain):
            return "the handicap depends on a score that is in doubt"
        if bet.basis is None and state.score[0] != state.score[1]:
            return "the handicap's basis is unknown"
    return check_price(snapshot, row, entry, quote)


def _iter_levels(
    snapshot: Snapshot, row: int, entry: BookEntry, quote: Quote, options: Options
) -> Iterator[Offer]:
    bet, costs = snapshot.quotes.layout.bets[row], get_book_costs(entry, options)
    book, placement = entry.book, Placement.from_snapshot(snapshot)
    sides: tuple[Side, Side] = "back", "lay"
    ladders = (
        [(quote.back, quote.back_size), *quote.back_depth],
        [(quote.lay, quote.lay_size), *quote.lay_depth],
    )
    for side, ladder in zip(sides, ladders, strict=True):
        for odds, size in ladder:
            if odds and size != 0:
                yield Offer(book.venue, bet, side, odds, size or math.inf, costs, placement, book.currency)
