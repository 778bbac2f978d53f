"""The Odds API, v4: many bookmakers in one request, paid for in credits."""

import re
from collections.abc import Hashable, Iterator, Sequence

from msgspec import Raw, Struct

from ...model.bets import Bet, Market
from ...model.sports import FOOTBALL
from ...model.ticks import Book, Match, Quote, Tick
from ..names.leagues import LEAGUES
from ..names.text import clean_text
from ..transport.decoding import decode_json, decode_valid_items, try_decode_json
from ..transport.endpoint import Endpoint
from ..transport.errors import FeedError, RefusedError
from ..transport.http import HttpClient, Response, get_base_url
from ..validation import MAX_NAME_CHARS
from .base import gather_listings
from .credentials import FeedSettings, describe_setting_location
from .listing import HOUR, Listing, ListingQuery
from .parsing import build_match, parse_decimal_odds, parse_number, parse_timestamp, try_parse_bet
from .polling import PollingProvider

FEATURED_MARKET_KEYS = {"h2h", "spreads", "totals"}  # any other market needs one request per match
MARKETS_BY_KEY = {
    "h2h": Market.MATCH_ODDS,
    "spreads": Market.HANDICAP,
    "alternate_spreads": Market.HANDICAP,
    "totals": Market.TOTAL,
    "alternate_totals": Market.TOTAL,
    "btts": Market.BOTH_SCORE,
    "draw_no_bet": Market.DRAW_NO_BET,
    "correct_score": Market.CORRECT_SCORE,
}
_LEAGUES_BY_KEY = {league.odds_api: league for league in LEAGUES}
_EXACT_SCORE_NAME = re.compile(r"(.+):(\d+)\|(.+):(\d+)")  # Arsenal:2|Chelsea:1


class _OddsSport(Struct):
    key: str
    has_outrights: bool | None = None


class _OddsOutcome(Struct, gc=False):
    name: str
    price: float | None = None
    point: float | None = None


class _OddsMarket(Struct):
    key: str
    outcomes: list[_OddsOutcome]
    last_update: str | None = None


class _Bookmaker(Struct):
    key: str
    markets: list[Raw]
    last_update: str | None = None


class _OddsEvent(Struct):
    id: str
    home_team: str
    away_team: str
    commence_time: str | None = None
    sport_title: str | None = None
    bookmakers: list[Raw] | None = None


class _ErrorBody(Struct):
    message: str = ""
    error_code: str = ""


class OddsApiProvider(PollingProvider):
    """A listing's id is `<sport key>/<event id>`."""

    name, title, required_settings, is_metered = "odds-api", "The Odds API", ("odds_api_key",), True

    def __init__(self, http: HttpClient, settings: FeedSettings) -> None:
        super().__init__(http, settings)
        url = get_base_url("https://api.the-odds-api.com/v4", "ODDS_API", "THE_ODDS_API")
        self._api = Endpoint(  # the limit is 30 requests per second
            http, self.title, url, requests_per_second=15, inspect_response=self._inspect_response
        )
        self._is_per_match = not FEATURED_MARKET_KEYS.issuperset(settings.odds_api_markets)
        self._last_costs: dict[Hashable, int] = {}  # credits, by batch key
        self._get_sport_keys = self.cache_results(self._fetch_sport_keys, ttl_seconds=HOUR)
        self._get_listings = self.cache_results(self._fetch_listings, ttl_seconds=120)

    async def list_matches(self, query: ListingQuery) -> list[Listing]:
        """These requests cost no credits."""

        async def list_league(key: str) -> list[Listing]:
            return [one for one in await self._get_listings(key) if (one.match.kickoff or 0.0) <= query.end]

        names = {league.odds_api: league.name for league in query.leagues}
        return await gather_listings(
            (names.get(key) or clean_text(key), list_league(key))
            for key in await self._get_sport_keys()
            if key in names
            or (query.include_other_leagues and key.startswith("soccer_") and key not in _LEAGUES_BY_KEY)
        )

    def get_batch_key(self, listing: Listing) -> Hashable:
        return listing.id if self._is_per_match else listing.id.partition("/")[0]

    def get_poll_interval(self, listings: Sequence[Listing]) -> float:
        return 40.0  # its refresh interval in play

    def get_poll_cost(self, listings: Sequence[Listing]) -> int:
        """A per-match request is charged only for the markets returned, so its last cost is the estimate."""
        max_cost = len(self.settings.odds_api_markets) * len(self._get_regions(listings[0].match))
        return min(self._last_costs.get(self.get_batch_key(listings[0]), max_cost), max_cost)

    async def fetch_updates(self, listings: Sequence[Listing]) -> dict[str, Tick]:
        by_event_id = {listing.id.partition("/")[2]: listing for listing in listings}
        sport_key, event_ids = listings[0].id.partition("/")[0], ",".join(by_event_id)
        params = {
            "regions": ",".join(self._get_regions(listings[0].match)),
            "markets": ",".join(self.settings.odds_api_markets),
            "oddsFormat": "decimal",
        }
        if self._is_per_match:
            try:
                response = await self._fetch_response(
                    f"/sports/{sport_key}/events/{event_ids}/odds", **params
                )
            except FeedError as error:
                if error.status == 404:  # the match has ended
                    return {}
                raise
            events = [decode_json(self.title, response.body, _OddsEvent)]
        else:
            response = await self._fetch_response(f"/sports/{sport_key}/odds", eventIds=event_ids, **params)
            events = self._decode_items(response, _OddsEvent)
        if (cost := parse_number(response.get_numeric_header("x-requests-last"), 0, 1e6)) is not None:
            self._last_costs[self.get_batch_key(listings[0])] = max(int(cost), 1)
        return {
            listing.id: Tick(None, tuple(_build_books(event, listing.match)))
            for event in events
            if (listing := by_event_id.get(event.id))
        }

    def _get_regions(self, match: Match) -> tuple[str, ...]:
        if self.settings.odds_api_regions or match.sport != FOOTBALL:
            return self.settings.odds_api_regions or ("us",)
        # Correct scores have been reported only in the `us` region.
        return ("eu", "us") if "correct_score" in self.settings.odds_api_markets else ("eu",)

    async def _fetch_response(self, path: str, **params: str) -> Response:
        return await self._api.fetch_response(
            "GET", path, params=params | {"apiKey": self.settings.odds_api_key}
        )

    def _decode_items[T](self, response: Response, item_type: type[T]) -> list[T]:
        return decode_valid_items(decode_json(self.title, response.body, list[Raw]), item_type)

    async def _fetch_sport_keys(self) -> list[str]:
        sports = self._decode_items(await self._fetch_response("/sports"), _OddsSport)
        return [sport.key for sport in sports if not sport.has_outrights]

    async def _fetch_listings(self, sport_key: str) -> list[Listing]:
        league, listings = _LEAGUES_BY_KEY.get(sport_key), []
        for event in self._decode_items(
            await self._fetch_response(f"/sports/{sport_key}/events"), _OddsEvent
        ):
            sport, name = (league.sport, league.name) if league else (FOOTBALL, event.sport_title or "")
            kickoff = parse_timestamp(event.commence_time)
            match = build_match(event.home_team, event.away_team, sport, kickoff, name)
            listings.append(
                Listing(self.name, f"{sport_key}/{event.id}", match, league.code if league else "")
            )
        return listings

    def _inspect_response(self, response: Response) -> None:
        if (credits_left := response.get_numeric_header("x-requests-remaining")) is not None:
            self.quota = max(int(credits_left), 0)
        if response.status < 400:
            return
        error = try_decode_json(response.body, _ErrorBody) or _ErrorBody()
        is_exhausted = "USAGE" in error.error_code or "quota" in error.message.lower()
        if is_exhausted or (response.status == 401 and credits_left == 0):
            self.quota = 0
            raise RefusedError(
                f"{self.title}'s credits are spent: wait for next month's, or upgrade the plan"
            )
        if response.status == 401 or error.error_code.endswith("_KEY"):
            raise RefusedError(
                f"{self.title} refused the key: check {describe_setting_location('odds_api_key')}"
            )
        if response.status == 422:
            message = self.http.redact_text(error.message or error.error_code)
            raise RefusedError(
                f"{self.title} returned “{message}”: check odds_api_markets and odds_api_regions"
            )


def _build_books(event: _OddsEvent, match: Match) -> Iterator[Book]:
    bookmakers = {  # Betfair's one exchange is listed once for each region
        "betfair" if bookmaker.key.startswith("betfair_ex_") else clean_text(bookmaker.key): bookmaker
        for bookmaker in decode_valid_items(event.bookmakers, _Bookmaker)
    }
    for venue, bookmaker in bookmakers.items():
        odds_markets = {market.key: market for market in decode_valid_items(bookmaker.markets, _OddsMarket)}
        for key, odds_market in odds_markets.items():
            if not (market := MARKETS_BY_KEY.get(key)):
                continue
            lay_market = odds_markets.get(f"{key}_lay")
            backs = _parse_odds(odds_market, market, match)
            lays = _parse_odds(lay_market, market, match) if lay_market else {}
            if quotes := tuple(Quote(bet, backs.get(bet), lays.get(bet)) for bet in backs | lays):
                part = "alternate" if key.startswith("alternate") else ""
                updated_at = parse_timestamp(odds_market.last_update or bookmaker.last_update)
                yield Book(venue, market, quotes, part, time=updated_at)


def _parse_odds(odds_market: _OddsMarket, market: Market, match: Match) -> dict[Bet, float | None]:
    if not match.sport.can_draw and any(outcome.name == "Draw" for outcome in odds_market.outcomes):
        return {}  # a three-way market excludes overtime
    return {
        bet: parse_decimal_odds(outcome.price)
        for outcome in odds_market.outcomes
        if (bet := _parse_bet(market, outcome, match))
    }


def _parse_bet(market: Market, outcome: _OddsOutcome, match: Match) -> Bet | None:
    """A football handicap's basis stays unknown, because bookmakers differ on it in play."""
    parts = _EXACT_SCORE_NAME.fullmatch(outcome.name[:MAX_NAME_CHARS])
    return try_parse_bet(
        market, parts.expand(r"\1 \2-\4 \3") if parts else outcome.name, match, outcome.point
    )
