"""The Betfair Exchange: best back and lay prices. It needs an account and an application key."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import batched
from typing import Any

from msgspec import Raw

from ....model.sports import FOOTBALL
from ....model.ticks import Tick
from ...names.betfair import SPORTS_BY_EVENT_TYPE
from ...transport.decoding import decode_valid_items
from ...transport.errors import FeedError, NoUsableMarketError
from ...transport.http import HttpClient
from ...transport.retry import gather_results
from ..base import gather_listings
from ..credentials import FeedSettings
from ..listing import HOUR, Listing, ListingQuery
from ..parsing import format_timestamp
from ..polling import PollingProvider
from .schema import (
    VENUE,
    AccountDetails,
    MarketBook,
    MarketCatalogue,
    MarketTerms,
    build_book,
    build_listing,
    parse_market_terms,
)
from .scores import BetfairScoreProvider
from .session import TITLE, BetfairSession

MAX_MARKETS_PER_REQUEST = 40  # a request may weigh 200, and a market's best offers weigh 5
MAX_CATALOGUE_RESULTS = 1000  # the catalogue has no paging
FOOTBALL_MARKET_TYPES = (
    "MATCH_ODDS", "CORRECT_SCORE", "ASIAN_HANDICAP", "BOTH_TEAMS_TO_SCORE", "DRAW_NO_BET", "DOUBLE_CHANCE",
    *(f"OVER_UNDER_{goals}5" for goals in range(9)),
)  # fmt: skip
AMERICAN_MARKET_TYPES = ("MATCH_ODDS", "MONEY_LINE", "HANDICAP", "COMBINED_TOTAL")


class BetfairProvider(PollingProvider):
    name, title, lists_all_leagues = VENUE, TITLE, True
    required_settings = ("betfair_username", "betfair_password", "betfair_app_key")

    def __init__(self, http: HttpClient, settings: FeedSettings) -> None:
        super().__init__(http, settings)
        self._session = BetfairSession(http, settings)
        self._markets: dict[str, dict[str, MarketTerms]] = {}  # by event id, then by market id
        self._currency = ""
        self._get_listings = self.cache_results(self._fetch_listings, ttl_seconds=60)
        self._get_currency = self.cache_results(self._fetch_currency, ttl_seconds=HOUR)

    def create_score_provider(self) -> PollingProvider:
        return BetfairScoreProvider(self.http, self.settings, self)

    async def list_matches(self, query: ListingQuery) -> list[Listing]:
        sports = {league.sport for league in query.leagues}
        codes = {league.code for league in query.leagues}
        if query.include_other_leagues:
            sports, codes = sports | {FOOTBALL}, codes | {""}

        async def list_sport(event_type: str) -> list[Listing]:
            window = query.start // HOUR * HOUR, (query.end // HOUR + 1) * HOUR  # whole hours, for the cache
            return [
                listing
                for listing in await self._get_listings(event_type, *window)
                if listing.league in codes
            ]

        return await gather_listings(
            (sport.name, list_sport(event_type))
            for event_type, sport in SPORTS_BY_EVENT_TYPE.items()
            if sport in sports
        )

    async def load_markets(self, listing: Listing) -> None:
        market_types = FOOTBALL_MARKET_TYPES if listing.match.sport == FOOTBALL else AMERICAN_MARKET_TYPES
        items = await self._call_betting(
            "listMarketCatalogue",
            filter={"eventIds": [listing.id], "marketTypeCodes": market_types},
            marketProjection=["EVENT", "MARKET_DESCRIPTION", "RUNNER_DESCRIPTION"],
            maxResults=100,  # a description weighs 1
        )
        markets = self._markets.setdefault(listing.id, {})  # a closed market leaves the catalogue
        for entry in decode_valid_items(items, MarketCatalogue):
            is_requested = str(entry.event.id or listing.id) == listing.id
            if is_requested and (terms := parse_market_terms(entry, listing.match)):
                markets[entry.market_id] = terms
        if items and not markets:
            reason = f"none of its {len(items)} markets has a known type and runners"
            raise NoUsableMarketError(TITLE, listing.title, reason)
        self._currency = self._currency or await self._get_currency()

    async def fetch_updates(self, listings: Sequence[Listing]) -> dict[str, Tick]:
        market_ids = [market_id for listing in listings for market_id in self._markets[listing.id]]
        projection = {"priceData": ["EX_BEST_OFFERS"], "virtualise": True}  # as on Betfair's website
        results = await gather_results(
            self._call_betting("listMarketBook", marketIds=chunk, priceProjection=projection)
            for chunk in batched(market_ids, MAX_MARKETS_PER_REQUEST, strict=False)
        )
        books = {book.market_id: book for items in results for book in decode_valid_items(items, MarketBook)}
        return {listing.id: update for listing in listings if (update := self._build_update(listing, books))}

    def _build_update(self, listing: Listing, books: dict[str, MarketBook]) -> Tick | None:
        """A response omits the closed markets, unless all the requested ones are closed."""
        pairs = [(books[key], terms) for key, terms in self._markets[listing.id].items() if key in books]
        if not pairs:
            return None
        in_play = max((book.inplay for book, _ in pairs if book.inplay is not None), default=None)
        return Tick(None, tuple(build_book(*pair, self._currency) for pair in pairs), in_play=in_play)

    async def _call_betting(self, operation: str, **params: Any) -> list[Raw]:
        """Names are matched in English, and without `locale` they come in the account's language."""
        return await self._session.call_operation("betting", operation, list[Raw], locale="en", **params)

    async def _fetch_currency(self) -> str:
        """Return the account's currency, which is that of the sizes. A failure must not stop the prices."""
        with suppress(FeedError):
            details = await self._session.call_operation("account", "getAccountDetails", AccountDetails)
            return details.currency_code
        return ""

    async def _fetch_listings(self, event_type: str, start: float, end: float) -> list[Listing]:
        sport = SPORTS_BY_EVENT_TYPE[event_type]
        listings: list[Listing] = []
        while True:
            items = await self._call_betting(
                "listMarketCatalogue",
                filter={
                    "eventTypeIds": [event_type],
                    "marketTypeCodes": ["MATCH_ODDS"] if sport == FOOTBALL else AMERICAN_MARKET_TYPES[:2],
                    "marketStartTime": {"from": format_timestamp(start), "to": format_timestamp(end)},
                },
                marketProjection=["EVENT", "EVENT_TYPE", "COMPETITION", "MARKET_START_TIME"],  # weight 0
                sort="FIRST_TO_START",
                maxResults=MAX_CATALOGUE_RESULTS,
            )
            listings += [
                listing
                for entry in decode_valid_items(items, MarketCatalogue)
                if str(entry.event_type.id or event_type) == event_type
                and (listing := build_listing(entry, sport))
            ]
            last_kickoff = max((listing.match.kickoff or 0.0 for listing in listings), default=0.0)
            if len(items) < MAX_CATALOGUE_RESULTS or not start < last_kickoff <= end:
                return listings
            start = last_kickoff
