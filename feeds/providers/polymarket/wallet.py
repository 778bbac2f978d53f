"""The shares that a wallet holds, from the Data API. It needs no key, and can change nothing."""

import re
from collections.abc import Mapping, Sequence
from itertools import batched
from typing import Annotated

from msgspec import Meta, Raw, Struct

from ....model.bets import Bet
from ....model.snapshot import Side
from ....model.trading.position import Placement, Trade, build_trade
from ...transport.decoding import try_decode_json
from ...transport.endpoint import Endpoint
from ...transport.errors import FeedError, RefusedError
from ...transport.http import HttpClient
from .clob import CURRENCY, TITLE, VENUE
from .history import get_data_api_url
from .order_book import MIN_PRICE

MAX_EVENTS_PER_REQUEST = 20
PAGE_SIZE, MAX_PAGES = 1000, 20
MIN_OPEN_SHARES = 0.1  # the service counts a holding of this size as closed

type _Amount = Annotated[float, Meta(ge=0, le=1e12)]


class Holding(Struct, frozen=True):
    token_id: str
    current_size: _Amount  # shares; `total_size` is all that was ever bought
    avg_price: Annotated[float, Meta(ge=0, le=1)]
    opposite_token_id: str | None = None
    event_id: str | int | None = None
    entry_cost_usdc: _Amount | None = None  # before fees
    entry_fees_usdc: _Amount | None = None

    def build_trade(self, bets_by_token: Mapping[str, Bet]) -> Trade | None:
        """A token that pays if a known bet loses, such as a No, is a lay of that bet."""
        is_back = self.token_id in bets_by_token
        if not (bet := bets_by_token.get(self.token_id if is_back else self.opposite_token_id or "")):
            return None
        price = min(max(self.avg_price, MIN_PRICE), 1 - MIN_PRICE)
        cost = self.current_size * price
        fee = (self.entry_fees_usdc or 0.0) * min(cost / (self.entry_cost_usdc or cost), 1.0)
        odds = 1 / price if is_back else 1 / (1 - price)
        side: Side = "back" if is_back else "lay"
        placement = Placement((0, 0), 0.0, 1, 0.0)
        return build_trade(
            VENUE, bet, side, odds, self.current_size / odds, placement, fee=fee, currency=CURRENCY
        )


class _HoldingCursor(Struct):
    next_cursor: str | None = None


class _HoldingPage(Struct):
    data: list[Raw] | None
    pagination: _HoldingCursor | None = None


class WalletClient:
    def __init__(self, http: HttpClient, address: str) -> None:
        self._address = address
        self._endpoint = Endpoint(http, TITLE, get_data_api_url(), requests_per_second=10)  # limit: 20

    async def fetch_holdings(self, event_ids: Sequence[str]) -> list[Holding]:
        """Raise `FeedError` rather than return part of the holdings in `event_ids`."""
        if not re.fullmatch(r"0x[0-9a-fA-F]{40}", self._address):  # a pasted private key must not be sent
            raise RefusedError("polymarket_wallet is not an address; expected 0x and 40 hexadecimal digits")
        holdings = {
            holding.token_id: holding
            for chunk in batched(event_ids, MAX_EVENTS_PER_REQUEST, strict=False)
            for holding in await self._fetch_pages(chunk)
            if holding.current_size > MIN_OPEN_SHARES
            and (holding.event_id is None or str(holding.event_id) in event_ids)
        }
        return list(holdings.values())

    async def _fetch_pages(self, event_ids: Sequence[str]) -> list[Holding]:
        params = {"user": self._address, "event_id": ",".join(event_ids), "limit": PAGE_SIZE}
        holdings = []
        for _ in range(MAX_PAGES):
            page = await self._endpoint.get("/v2/positions", _HoldingPage, params)
            for row in page.data or ():
                if not (holding := try_decode_json(row, Holding)):
                    raise FeedError(f"{TITLE} sent a holding without a valid token, size or price")
                holdings.append(holding)
            if not (cursor := page.pagination and page.pagination.next_cursor):
                return holdings
            params["cursor"] = cursor
        raise FeedError(f"{TITLE}'s list of holdings exceeds the limit of {MAX_PAGES} pages")
