"""Follows a Polymarket wallet's holdings in one match, as trades. They never enter a tick or a recording."""

from collections.abc import AsyncIterator
from typing import NamedTuple

from ...model.bets import Bet
from ...model.options import Options
from ...model.quotes.store import QuoteStore
from ...model.ticks import Quote, Tick
from ...model.trading.position import Trade
from ..providers.listing import Listing, MatchedListing
from ..providers.polymarket.clob import build_books
from ..providers.polymarket.gamma import build_contracts
from ..providers.polymarket.provider import PolymarketProvider
from ..providers.polymarket.wallet import WalletClient
from ..transport.errors import FeedError, RefusedError, wrap_parse_errors
from .merge import swap_sides

POLL_INTERVAL_SECONDS = 10.0  # the service caches a response for 5 s
POLLS_PER_CATALOGUE = 6  # markets and events are added during a match


class WalletUpdate(NamedTuple):
    trades: list[Trade]
    warning: str  # why `trades` may be old or incomplete


class _Catalogue(NamedTuple):
    event_ids: list[str]
    bets_by_token: dict[str, Bet]


async def stream_wallet_updates(
    listing: Listing, provider: PolymarketProvider, wallet: WalletClient
) -> AsyncIterator[WalletUpdate]:
    """Yield after each poll. A failed poll repeats the previous trades, with a warning."""
    trades: list[Trade] = []
    catalogue, poll_count = None, 0
    while True:
        try:
            if poll_count % POLLS_PER_CATALOGUE == 0:
                with wrap_parse_errors(provider.title):
                    catalogue = await _fetch_catalogue(listing, provider)
            if not catalogue:  # Polymarket does not list the match
                return
            holdings, poll_count = await wallet.fetch_holdings(catalogue.event_ids), poll_count + 1
            trades = [trade for each in holdings if (trade := each.build_trade(catalogue.bets_by_token))]
            omitted_count = len(holdings) - len(trades)
            warning = (
                f"Wallet: {omitted_count} left out, in markets that are not priced" if omitted_count else ""
            )
        except RefusedError as error:
            yield WalletUpdate(trades, f"Wallet not read: {error}")
            return
        except FeedError as error:
            warning = f"Wallet not updated: {error}"
        yield WalletUpdate(trades, warning)
        await provider.http.sleep(POLL_INTERVAL_SECONDS)


async def _fetch_catalogue(listing: Listing, provider: PolymarketProvider) -> _Catalogue | None:
    is_own = listing.feed == provider.name
    found = (
        MatchedListing(listing, False)
        if is_own
        else await provider.find_listing(listing.match, listing.league)
    )
    if not found:
        return None
    parent, children = await provider.fetch_match_events(found.listing)
    contracts = build_contracts(parent, children, found.listing.match)
    tick = Tick(None, build_books(contracts, [Quote(contract.bet) for contract in contracts]))
    # The store resolves each bet as it does for the prices, such as the scores that an "other" excludes.
    books, match = (swap_sides(tick) if found.is_swapped else tick).books, listing.match
    resolved = QuoteStore(match.sport, Options().margin).update(books, match.kickoff or 0.0).layout.bets
    bets = dict(zip((quote.bet for book in tick.books for quote in book.quotes), resolved, strict=True))
    event_ids = list(dict.fromkeys(str(event.id) for event in (parent, *children)))
    return _Catalogue(event_ids, {contract.token_id: bets[contract.bet] for contract in contracts})
