"""API-Football, v3: one bookmaker's in-play odds, with the score and clock. It has a daily quota."""

import math
import time
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

from msgspec import Raw, Struct
from msgspec.structs import replace

from ...model.bets import Bet, Market
from ...model.sports import FOOTBALL
from ...model.ticks import Book, BookStatus, Match, Phase, Quote, Tick
from ..names.leagues import LEAGUES
from ..transport.decoding import decode_valid_items, try_decode_json
from ..transport.endpoint import Endpoint
from ..transport.errors import FeedError, RefusedError
from ..transport.http import HttpClient, Response, get_base_url
from .credentials import FeedSettings, describe_setting_location
from .listing import DAY, Listing, ListingQuery
from .parsing import (
    build_match,
    may_include_extra_time,
    parse_decimal_odds,
    parse_number,
    parse_score,
    parse_timestamp,
    try_parse_bet,
)
from .polling import PollingProvider

VENUE = "api-football"
MARKETS_BY_BET_ID = {
    59: Market.MATCH_ODDS,
    23: Market.CORRECT_SCORE,
    36: Market.TOTAL,
    25: Market.TOTAL,
    33: Market.HANDICAP,
}
# Substrings of `status.long`, with their phase and period. The first row that matches applies.
_STATUS_RULES: tuple[tuple[tuple[str, ...], Phase, int | None], ...] = (
    (("postponed", "cancelled", "abandoned", "technical loss", "walkover"), Phase.POSTPONED, None),
    (("finished",), Phase.FULL_TIME, 2),
    (("extra time", "break time", "penalty"), Phase.EXTRA_TIME, None),
    (("not started", "to be defined"), Phase.BEFORE, None),
    (("halftime", "half time"), Phase.BREAK, 1),
    (("first half",), Phase.PLAYING, 1),
    (("second half",), Phase.PLAYING, 2),
)
# A match that was last updated earlier than this has lost coverage, and its score is stale.
_MAX_UPDATE_AGE_SECONDS: dict[Phase | None, float] = {Phase.PLAYING: 180.0, Phase.BREAK: 1200.0}
_LEAGUES_BY_ID = {league.api_football: league for league in LEAGUES if league.api_football}


class _FixtureStatus(Struct, frozen=True):
    long: str | None = None
    elapsed: float | None = None
    seconds: str | None = None  # "62:14"

    @property
    def phase_and_period(self) -> tuple[Phase | None, int | None]:
        name = (self.long or "").lower()
        for keywords, phase, period in _STATUS_RULES:
            if any(keyword in name for keyword in keywords):
                return phase, period
        return None, None

    @property
    def minute(self) -> float | None:
        minutes_text, _, seconds_text = (self.seconds or "").partition(":")
        minutes, seconds = parse_number(minutes_text, 0, 150), parse_number(seconds_text, 0, 60)
        if minutes is None or seconds is None:
            return parse_number(self.elapsed, 0, 150)
        return round(minutes + seconds / 60, 2)


class _Fixture(Struct):
    id: int
    date: str | None = None
    status: _FixtureStatus = _FixtureStatus()


class _FixtureLeague(Struct, frozen=True):
    id: int | None = None
    name: str | None = None
    country: str | None = None


class _FixtureTeam(Struct, frozen=True):
    name: str | None = None  # only in /fixtures
    goals: float | None = None  # only in /odds/live


class _FixtureTeams(Struct, frozen=True):
    home: _FixtureTeam = _FixtureTeam()
    away: _FixtureTeam = _FixtureTeam()


class _BettingStatus(Struct, frozen=True):
    stopped: bool | None = None  # by the referee
    blocked: bool | None = None


class _OddsValue(Struct, gc=False):
    value: str | float
    odd: str | float | None = None
    handicap: str | float | None = None
    main: bool | None = None
    suspended: bool | None = None


class _BetOdds(Struct):
    id: int
    values: list[Raw]


class _FixtureItem(Struct):
    fixture: _Fixture
    league: _FixtureLeague = _FixtureLeague()
    teams: _FixtureTeams = _FixtureTeams()
    status: _BettingStatus = _BettingStatus()
    update: str | None = None
    odds: list[Raw] | None = None


class _ItemEnvelope(Struct):
    response: list[Raw]


class _ErrorEnvelope(Struct):
    errors: dict[str, Any]  # a successful response has an empty list here


class ApiFootballProvider(PollingProvider):
    name, title, required_settings, is_metered = VENUE, "API-Football", ("api_football_key",), True
    lists_all_leagues = True

    def __init__(self, http: HttpClient, settings: FeedSettings) -> None:
        super().__init__(http, settings)
        url = get_base_url("https://v3.football.api-sports.io", "API_FOOTBALL")
        self._api = Endpoint(
            http,
            self.title,
            url,
            requests_per_second=2,
            max_concurrency=1,
            inspect_response=self._inspect_response,
        )
        self._get_listings = self.cache_results(self._fetch_listings, ttl_seconds=600)

    async def list_matches(self, query: ListingQuery) -> list[Listing]:
        """Each date costs one request, and the free plan covers only yesterday to tomorrow."""
        codes = {league.code for league in query.leagues if league.sport == FOOTBALL}
        if query.include_other_leagues:
            codes.add("")
        if not codes:
            return []
        now = time.time()
        dates = replace(query, start=max(query.start, now - DAY), end=min(query.end, now + DAY)).list_dates()
        listings = {listing.id: listing for day in dates for listing in await self._get_listings(day)}
        return [
            listing
            for listing in listings.values()
            if listing.league in codes and ((listing.match.kickoff or 0.0) >= query.start or listing.minute)
        ]

    def get_poll_interval(self, listings: Sequence[Listing]) -> float:
        return 10.0  # the free plan allows ten requests per minute

    async def fetch_updates(self, listings: Sequence[Listing]) -> dict[str, Tick]:
        # Without a filter, one request returns every live match.
        items = await self._fetch_items(
            "/odds/live", {"fixture": listings[0].id} if len(listings) == 1 else {}
        )
        items_by_id, now = {str(item.fixture.id): item for item in items}, time.time()
        return {
            listing.id: _build_update(item, now)
            for listing in listings
            if (item := items_by_id.get(listing.id))
        }

    async def _fetch_items(self, path: str, params: dict[str, str]) -> list[_FixtureItem]:
        headers = {"x-apisports-key": self.settings.api_football_key}
        envelope = await self._api.send_request("GET", path, _ItemEnvelope, params=params, headers=headers)
        return decode_valid_items(envelope.response, _FixtureItem)

    async def _fetch_listings(self, day: date) -> list[Listing]:
        return [_build_listing(item) for item in await self._fetch_items("/fixtures", {"date": str(day)})]

    def _inspect_response(self, response: Response) -> None:
        """Most of its errors have HTTP status 200."""
        if (requests_left := response.get_numeric_header("x-ratelimit-requests-remaining")) is not None:
            self.quota = max(int(requests_left), 0)
        envelope = try_decode_json(response.body, _ErrorEnvelope)
        errors = envelope.errors if envelope else {}
        message = f"{self.title} returned “{self.http.redact_text('; '.join(map(str, errors.values())))}”"
        if "requests" in errors:
            self.quota = 0
            raise RefusedError(f"{self.title}'s quota is spent: wait for midnight UTC, or upgrade the plan")
        if "token" in errors or response.status == 401 or (response.status == 403 and envelope):
            location = describe_setting_location("api_football_key")
            raise RefusedError(f"{self.title} refused the key: check {location}")
        if "plan" in errors or "access" in errors:
            raise RefusedError(f"{message}: see the account's dashboard")
        if errors:
            is_throttled = "rateLimit" in errors and not response.retry_after
            raise FeedError(message, retry_after=self.http.timing.scale_interval(60 if is_throttled else 0))


def _build_listing(item: _FixtureItem) -> Listing:
    league, status, teams = _LEAGUES_BY_ID.get(item.league.id or 0), item.fixture.status, item.teams
    name = league.name if league else f"{item.league.country or ''} {item.league.name or ''}"
    match = build_match(teams.home.name, teams.away.name, FOOTBALL, parse_timestamp(item.fixture.date), name)
    phase, _ = status.phase_and_period
    minute = status.minute if phase in (Phase.PLAYING, Phase.BREAK) else None
    return Listing(VENUE, str(item.fixture.id), match, league.code if league else "", phase, minute=minute)


def _build_update(item: _FixtureItem, now: float) -> Tick:
    status = item.fixture.status
    phase, period = status.phase_and_period
    is_halted = item.status.blocked or (item.status.stopped and phase not in (Phase.BEFORE, Phase.BREAK))
    books = tuple(_build_books(item, is_halted or phase in (Phase.FULL_TIME, Phase.EXTRA_TIME)))
    if phase in (Phase.BEFORE, Phase.POSTPONED):
        return Tick(None, books, phase=phase)
    if now - (parse_timestamp(item.update) or now) > _MAX_UPDATE_AGE_SECONDS.get(phase, math.inf):
        return Tick(None, books)
    score = parse_score(item.teams.home.goals, item.teams.away.goals)
    is_score_valid = not may_include_extra_time(phase, status.elapsed)
    return Tick(None, books, score if is_score_valid else None, status.minute, period, phase)


def _build_books(item: _FixtureItem, is_suspended: bool) -> Iterator[Book]:
    quotes: dict[Bet, Quote] = {}
    for odds in decode_valid_items(item.odds, _BetOdds):
        if market := MARKETS_BY_BET_ID.get(odds.id):
            # Among duplicates the main value counts. A suspended value keeps its stale odds.
            for value in sorted(
                decode_valid_items(odds.values, _OddsValue), key=lambda value: not value.main
            ):
                if bet := _parse_bet(market, value):
                    quotes.setdefault(
                        bet, Quote(bet, None if value.suspended else parse_decimal_odds(value.odd))
                    )
    # The documentation does not say whose handicap is given, so a line needs its mirrored side.
    valid_quotes = [
        q for bet, q in quotes.items() if bet.market is not Market.HANDICAP or bet.opposite in quotes
    ]
    for market in dict.fromkeys(quote.bet.market for quote in valid_quotes):
        group = tuple(quote for quote in valid_quotes if quote.bet.market is market)
        status: BookStatus = (
            "open" if not is_suspended and any(quote.back for quote in group) else "suspended"
        )
        yield Book(VENUE, market, group, status=status, time=parse_timestamp(item.update))


def _parse_bet(market: Market, value: _OddsValue) -> Bet | None:
    has_line = market in (Market.TOTAL, Market.HANDICAP) and value.handicap is not None
    return try_parse_bet(market, f"{value.value} {value.handicap}" if has_line else str(value.value), Match())
