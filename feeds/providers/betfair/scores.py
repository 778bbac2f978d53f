"""Betfair's unofficial in-play service: football's score, clock, red cards and corners."""

from collections.abc import Sequence
from itertools import batched

from msgspec import Raw

from ....model.bets import Team
from ....model.sports import FOOTBALL
from ....model.ticks import Event, Phase, Tick
from ...transport.decoding import CamelCaseStruct, decode_json, decode_valid_items, try_decode_json
from ...transport.endpoint import Endpoint
from ...transport.http import HttpClient, get_base_url
from ...transport.retry import gather_results
from ..credentials import FeedSettings
from ..listing import Listing, ListingQuery
from ..parsing import may_include_extra_time, parse_number, parse_score
from ..polling import PollingProvider

MAX_EVENTS_PER_REQUEST = 25
_PHASES_AND_PERIODS = {
    "KickOff": (Phase.PLAYING, 1),
    "FirstHalfEnd": (Phase.BREAK, 1),
    "SecondHalfKickOff": (Phase.PLAYING, 2),
    "SecondHalfEnd": (Phase.FULL_TIME, 2),
    "Finished": (Phase.FULL_TIME, 2),
}


class _TeamScore(CamelCaseStruct, frozen=True):
    score: str | float | None = None
    full_time_score: str | float | None = None
    number_of_red_cards: float | None = None
    number_of_corners: float | None = None


class _TeamScores(CamelCaseStruct, frozen=True):
    home: _TeamScore
    away: _TeamScore


class _EventScore(CamelCaseStruct, frozen=True):
    event_id: str | int
    score: _TeamScores
    match_status: str | None = None
    time_elapsed: float | None = None  # the current minute: 78 at 77:56
    time_elapsed_seconds: float | None = None


class BetfairScoreProvider(PollingProvider):
    """It uses the event ids of `exchange`, and therefore its listings."""

    name, title, has_prices, lists_all_leagues = "betfair-scores", "Betfair scores", False, True
    is_football_only = True

    def __init__(self, http: HttpClient, settings: FeedSettings, exchange: PollingProvider) -> None:
        super().__init__(http, settings)
        self._exchange = exchange
        url = get_base_url(
            "https://ips.betfair.com/inplayservice/v1.1", "BETFAIR_SCORES", "BETFAIR_IPS", "BETFAIR"
        )
        self._api = Endpoint(http, self.title, url, requests_per_second=5, max_concurrency=2)

    async def list_matches(self, query: ListingQuery) -> list[Listing]:
        listings = await self._exchange.list_matches(query)
        return [listing for listing in listings if listing.match.sport == FOOTBALL]

    async def fetch_updates(self, listings: Sequence[Listing]) -> dict[str, Tick]:
        chunks = await gather_results(
            map(self._fetch_scores, batched(listings, MAX_EVENTS_PER_REQUEST, strict=False))
        )
        return {str(event.event_id): _build_update(event) for chunk in chunks for event in chunk}

    async def _fetch_scores(self, listings: Sequence[Listing]) -> list[_EventScore]:
        event_ids = ",".join(listing.id for listing in listings)
        params = {"eventIds": event_ids, "alt": "json", "regionCode": "UK", "locale": "en_GB"}
        body = await self._api.get("/scores", Raw, params)
        if event := try_decode_json(body, _EventScore):  # a single event may come without a list
            return [event]
        return decode_valid_items(decode_json(self.title, body, list[Raw]), _EventScore)


def _build_update(event: _EventScore) -> Tick:
    home, away, status = event.score.home, event.score.away, event.match_status or ""
    is_extra_time = "Extra" in status or "Penalt" in status
    phase, period = (
        (Phase.EXTRA_TIME, None) if is_extra_time else _PHASES_AND_PERIODS.get(status, (None, None))
    )
    score = parse_score(home.full_time_score, away.full_time_score)
    if score is None and not may_include_extra_time(phase, event.time_elapsed):
        score = parse_score(home.score, away.score)
    minute, seconds = (
        parse_number(event.time_elapsed, 1, 150),
        parse_number(event.time_elapsed_seconds, 0, 60),
    )
    if minute is not None and seconds is not None:
        minute = round(minute - 1 + seconds / 60, 2)
    events = (*_build_events(home, "home"), *_build_events(away, "away"))
    return Tick(None, (), score, minute if phase else None, period, phase, events=events)


def _build_events(counts: _TeamScore, team: Team) -> list[Event]:
    red_cards = int(parse_number(counts.number_of_red_cards, 0, 11) or 0)
    corners = int(parse_number(counts.number_of_corners, 0, 60) or 0)
    return [Event("red-card", team)] * red_cards + [Event("corner", team)] * corners
