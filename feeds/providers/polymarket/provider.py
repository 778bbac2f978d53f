"""Polymarket, the default feed: order books on football, the NFL and the NBA, with no account."""

import asyncio
import math
import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from functools import partial
from typing import Any

from msgspec import Raw

from ....model.ticks import Phase, Tick
from ...names.leagues import LEAGUES_BY_CODE
from ...transport.decoding import decode_valid_items
from ...transport.endpoint import Endpoint
from ...transport.errors import FeedError, NoUsableMarketError
from ...transport.http import HttpClient, get_base_url
from ..base import Provider, Subscription, gather_listings
from ..credentials import FeedSettings
from ..listing import HOUR, Listing, ListingQuery
from ..parsing import format_timestamp
from ..polling import PollingProvider
from .clob import TITLE, OrderBookClient
from .gamma import MATCH_SLUG, EventPage, GammaEvent, GammaLeague, build_contracts, build_listing
from .history import HistoryClient, build_history
from .market_socket import MarketSocket
from .match_books import POLL_LAG_SECONDS, MatchBooks
from .sports import PolymarketScoreProvider

PAGE_SIZE = 30  # events; with its markets, one NFL game can exceed 1 MB
MAX_PAGES = 100
TEST_EVENT_PREFIX = "polyv2"  # of the slugs of events that copy real matches
CHECK_INTERVAL_SECONDS = 10.0  # between the polls that check the socket
FREEZE_TIMEOUT_SECONDS = 2.0  # for the socket to send a move that a poll has seen
MAX_UPDATES_PER_SECOND = 50  # of all the matches together: each becomes a tick, which is recorded and fitted


class PolymarketProvider(PollingProvider):
    name, title, has_history = "polymarket", TITLE, True

    def __init__(self, http: HttpClient, settings: FeedSettings) -> None:
        super().__init__(http, settings)
        url = get_base_url("https://gamma-api.polymarket.com", "POLYMARKET_GAMMA", "GAMMA", "POLYMARKET")
        self._gamma = Endpoint(http, TITLE, url, requests_per_second=40, max_concurrency=8)  # limit: 50
        self._order_books = OrderBookClient(http)
        self._history = HistoryClient(http)
        self._socket = MarketSocket(http, self)
        self._matches: dict[str, MatchBooks] = {}  # by listing id
        self._subscriptions: dict[MatchBooks, list[Subscription]] = {}
        self._get_leagues = self.cache_results(self._fetch_leagues, ttl_seconds=HOUR)
        self._get_listings = self.cache_results(self._fetch_listings, ttl_seconds=60)

    async def list_matches(self, query: ListingQuery) -> list[Listing]:
        if slug := MATCH_SLUG.search(query.text):  # a link to polymarket.com
            return await self._fetch_listings(None, slug=slug[0])
        window = {  # whole hours, so that a repeated query hits the cache
            "start_time_min": format_timestamp(query.start // HOUR * HOUR),
            "start_time_max": format_timestamp((query.end // HOUR + 1) * HOUR),
        }
        codes = {league.code for league in query.leagues}
        requests = [
            (LEAGUES_BY_CODE[league.sport].name, self._get_listings(league, series_id=series_id, **window))
            for league in await self._get_leagues()
            if league.sport in codes
            for series_id in league.series_ids
        ]
        if query.include_other_leagues and (word := max(query.text.split(), key=len, default="")):
            search = self._get_listings(None, tag_slug="soccer", title_search=word, **window)
            requests.append(("other leagues", search))
        return await gather_listings(requests)

    async def fetch_match_events(self, listing: Listing) -> tuple[GammaEvent, list[GammaEvent]]:
        """Return the parent event and its children."""
        parent = await self._fetch_parent(listing)
        return parent, await self._fetch_events(parent_event_id=parent.id, include_children=True)

    async def load_markets(self, listing: Listing) -> None:
        parent, children = await self.fetch_match_events(listing)
        contracts = build_contracts(parent, children, listing.match)
        if not contracts:
            count = sum(len(event.markets or ()) for event in (parent, *children))
            reason = f"none of its {count} markets has a known version, type and outcomes"
            raise NoUsableMarketError(TITLE, listing.title, reason if count else "its events have no markets")
        if not (match := self._matches.get(listing.id)):
            match = MatchBooks(partial(self._publish_update, listing.id), self._get_min_update_interval)
            self._matches[listing.id] = match
        match.set_contracts(contracts, parent.phase)
        if match in self._subscriptions:
            self._socket.set_tokens(match, match.tokens.values())
            match.request_update()

    def create_score_provider(self) -> Provider:
        return PolymarketScoreProvider(self, partial(self._fetch_parent, include_markets=False))

    async def check_socket(self, listing: Listing) -> str:
        if not (token_ids := list(self._matches[listing.id].tokens)):
            return ""
        await self._socket.wait_for_book(token_ids)
        return "connected, and received a book"

    async def stream_updates(self, subscription: Subscription) -> AsyncGenerator[Tick]:
        match = self._matches[subscription.listing.id]
        self._subscriptions.setdefault(match, []).append(subscription)
        self._socket.set_tokens(match, match.tokens.values())
        try:
            async with aclosing(super().stream_updates(subscription)) as updates:
                async for update in updates:
                    subscription.health.is_pushed = match.is_pushed
                    yield update
        finally:
            self._subscriptions[match].remove(subscription)
            if not self._subscriptions[match]:
                del self._subscriptions[match]
                self._socket.set_tokens(match, ())

    def is_pushed(self, listing: Listing) -> bool:
        return self._matches[listing.id].is_pushed

    def get_poll_interval(self, listings: Sequence[Listing]) -> float:
        if all(map(self.is_pushed, listings)):
            return CHECK_INTERVAL_SECONDS
        return min(
            self.settings.poll_seconds,
            CHECK_INTERVAL_SECONDS if any(map(self.is_pushed, listings)) else math.inf,
        )

    def request_update(self, subscription: Subscription) -> bool:
        if not (match := self._matches[subscription.listing.id]).is_pushed:
            return super().request_update(subscription)
        match.request_update()
        match.flush_update()
        return True

    async def fetch_updates(self, listings: Sequence[Listing]) -> dict[str, Tick]:
        matches = {listing.id: self._matches[listing.id] for listing in listings}
        request_time = time.monotonic()
        snapshots = await self._order_books.fetch_books(
            key for each in matches.values() for key in each.tokens
        )
        for match in matches.values():
            if match.apply_poll(snapshots, request_time) and match.is_connected:
                delay = self.http.timing.scale_interval(FREEZE_TIMEOUT_SECONDS)
                asyncio.get_running_loop().call_later(delay, self._reconnect_if_frozen, match, request_time)
            if match.is_pushed:
                match.request_update()
                await asyncio.sleep(0)  # the books of a whole matchday would block the event loop
        return {key: match.build_update() for key, match in matches.items() if not match.is_pushed}

    def on_socket_failure(self, match: MatchBooks, reason: str) -> None:
        for subscription in self._subscriptions.get(match, ()):
            if subscription.health.is_pushed:
                super().request_update(subscription)
            subscription.health.is_pushed, subscription.health.socket_error = False, reason

    def on_missing_snapshot(self, match: MatchBooks) -> None:
        for subscription in self._subscriptions.get(match, ()):
            super().request_update(subscription)

    def on_invalid_message(self, match: MatchBooks) -> None:
        for subscription in self._subscriptions.get(match, ()):
            subscription.health.drops["malformed message"] += 1

    async def fetch_history(
        self, listing: Listing, start: float, end: float, timeout: float | None
    ) -> list[Tick]:
        contracts, phase = self._matches[listing.id].contracts, self._matches[listing.id].phase
        token_ids = [contract.token_id for contract in contracts]
        series = await self._history.fetch_series(
            token_ids, start, end, timeout, may_have_expired=phase is Phase.FULL_TIME
        )
        return await asyncio.to_thread(build_history, listing.match, contracts, series)

    def _publish_update(self, listing_id: str, update: Tick) -> None:
        for subscription in self._subscriptions.get(self._matches[listing_id], ()):
            subscription.health.socket_error = ""
            self.push_update(subscription, update)

    def _get_min_update_interval(self) -> float:
        return len(self._subscriptions) / MAX_UPDATES_PER_SECOND

    def _reconnect_if_frozen(self, match: MatchBooks, request_time: float) -> None:
        """A frozen socket still answers heartbeats, so only a move that it does not send reveals it."""
        if match.is_connected and match.move_time < request_time - POLL_LAG_SECONDS:
            match.is_frozen = True
            self._socket.reconnect_match(match, "missed a move")

    async def _fetch_parent(self, listing: Listing, **filters: Any) -> GammaEvent:
        for event in await self._fetch_events(slug=listing.id, **filters):
            if event.slug == listing.id:
                return event
        raise FeedError(f"{TITLE} no longer lists {listing.title}")

    async def _fetch_leagues(self) -> list[GammaLeague]:
        return decode_valid_items(await self._gamma.get("/sports", list[Raw]), GammaLeague)

    async def _fetch_listings(self, league: GammaLeague | None, **filters: str) -> list[Listing]:
        events = await self._fetch_events(**filters, include_markets=False)
        return [listing for event in events if (listing := build_listing(event, self.name, league))]

    async def _fetch_events(self, **filters: Any) -> list[GammaEvent]:
        """Return the open and closed events of both protocol versions, without the test events."""
        params = filters | {"version": ["v1", "v2"], "limit": PAGE_SIZE}
        events: list[GammaEvent] = []
        for _ in range(MAX_PAGES):
            page = await self._gamma.get("/events/keyset", EventPage, params)
            events += decode_valid_items(page.events, GammaEvent)
            if not page.next_cursor or page.next_cursor == params.get("after_cursor"):
                return [event for event in events if not event.slug.startswith(TEST_EVENT_PREFIX)]
            params["after_cursor"] = page.next_cursor
        raise FeedError(f"{TITLE}'s list of events exceeds the limit of {MAX_PAGES} pages")
