"""The CLOB, which serves Polymarket's order books over HTTP."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import batched

from msgspec import Raw, Struct

from ....model.bets import Market
from ....model.ticks import Book, BookStatus, Quote
from ...transport.decoding import decode_valid_items
from ...transport.endpoint import Endpoint
from ...transport.errors import FeedError
from ...transport.http import HttpClient, Response, get_base_url
from ...transport.retry import gather_results
from .gamma import Contract
from .order_book import PriceLevel

TITLE, VENUE = "Polymarket", "polymarket"
CURRENCY = "USD"
MAX_TOKENS_PER_REQUEST = 250  # the limit is 500
MISSING_BOOK_TTL_SECONDS = 60.0
_STATUS_PRECEDENCE: tuple[BookStatus, ...] = ("open", "suspended", "closed")


class BookSnapshot(Struct, frozen=True, gc=False):
    asset_id: str
    bids: list[PriceLevel] | None = None
    asks: list[PriceLevel] | None = None


class _MissingBookError(FeedError):
    pass


class OrderBookClient:
    def __init__(self, http: HttpClient) -> None:
        self._endpoint = Endpoint(  # the limit is 50 requests per second
            http,
            TITLE,
            get_clob_url(),
            requests_per_second=40,
            max_concurrency=4,
            inspect_response=_raise_for_missing_book,
        )
        self._skipped_until: dict[str, float] = {}  # by the id of a token that has no book

    async def fetch_books(self, token_ids: Iterable[str]) -> dict[str, BookSnapshot]:
        """Return the order books by token id. A token that has no book is omitted."""
        self._skipped_until = {key: end for key, end in self._skipped_until.items() if end > time.time()}
        requested_ids = [token_id for token_id in token_ids if token_id not in self._skipped_until]
        return {
            book.asset_id: book for book in await self._fetch_chunks(requested_ids, MAX_TOKENS_PER_REQUEST)
        }

    async def _fetch_chunks(self, token_ids: Sequence[str], chunk_size: int) -> list[BookSnapshot]:
        chunks = await gather_results(map(self._fetch_chunk, batched(token_ids, chunk_size, strict=False)))
        return [book for chunk in chunks for book in chunk]

    async def _fetch_chunk(self, token_ids: Sequence[str]) -> list[BookSnapshot]:
        body = [{"token_id": token_id} for token_id in token_ids]
        try:
            items = await self._endpoint.send_request("POST", "/books", list[Raw], json=body)
        except _MissingBookError:  # one settled token may fail the whole request, so bisect
            if len(token_ids) > 1:
                return await self._fetch_chunks(token_ids, (len(token_ids) + 1) // 2)
            self._skipped_until[token_ids[0]] = time.time() + MISSING_BOOK_TTL_SECONDS
            return []
        return decode_valid_items(items, BookSnapshot)


def get_clob_url() -> str:
    return get_base_url("https://clob.polymarket.com", "POLYMARKET_CLOB", "CLOB", "POLYMARKET")


def _raise_for_missing_book(response: Response) -> None:
    if response.status in (400, 404) and b"orderbook" in response.body.lower():
        raise _MissingBookError(f"{TITLE} has no order book for a requested token")


def build_books(contracts: Iterable[Contract], quotes: Iterable[Quote]) -> tuple[Book, ...]:
    """Group `quotes`, one for each of `contracts`, into one book per market."""
    groups: dict[Market, dict[Contract, Quote]] = defaultdict(dict)
    for contract, quote in zip(contracts, quotes, strict=True):
        groups[contract.bet.market][contract] = quote
    return tuple(_build_book(market, group) for market, group in groups.items())


def _build_book(market: Market, quotes: dict[Contract, Quote]) -> Book:
    costliest = max(quotes, key=lambda contract: contract.fee_rate * 0.25**contract.fee_exponent)  # at p = ½
    return Book(
        VENUE,
        market,
        tuple(quotes.values()),
        status=min((contract.status for contract in quotes), key=_STATUS_PRECEDENCE.index),
        commission=0.0,
        fee=costliest.fee_rate,
        fee_exponent=costliest.fee_exponent,
        currency=CURRENCY,
    )
